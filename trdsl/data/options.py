"""How to read data: the keywords of `trdsl.load`, which are also the command line's options."""

# ruff: noqa: RUF009
import os
from collections.abc import Iterable
from typing import Any

import attrs

from trdsl.errors import TrdslError, suggest


def _several(given: Any) -> tuple[str, ...]:
    if given is None:
        return ()
    many = isinstance(given, Iterable) and not isinstance(given, str | os.PathLike)
    return tuple(map(str, given if many else [given]))


def _option(metavar: str, text: str, choices: tuple[str, ...] = ()) -> Any:
    check = attrs.validators.optional(_one_of(choices)) if choices else None
    settings = {"metavar": metavar, "help": text}
    return attrs.field(default=None, validator=check, metadata=settings)


def _repeatable(metavar: str, text: str) -> Any:
    settings = {"metavar": metavar, "help": text, "action": "append"}
    return attrs.field(default=(), converter=_several, metadata=settings)


def _switch(text: str) -> Any:
    return attrs.field(default=False, metadata={"help": text, "action": "store_true"})


def _one_of(choices: tuple[str, ...]) -> Any:
    def check(options: object, field: "attrs.Attribute[str]", given: str) -> None:
        if given not in choices:
            listed = " or ".join(map(repr, choices))
            raise TrdslError(f"{flag(field.name)} takes {listed}, not {given!r}")

    return check


@attrs.frozen(kw_only=True)
class Options:
    """A field's metadata is its command-line definition."""

    time: tuple[str, ...] = _repeatable("COLUMN", "each record's start; DATE,TIME for two columns")
    event: tuple[str, ...] = _repeatable("COLUMN", "each record's name; A,B joins two; or 'none'")
    end: tuple[str, ...] = _repeatable("COLUMN", "each record's end, or 'none'")
    duration: tuple[str, ...] = _repeatable("COLUMN", "each record's length, instead of its end")
    entity: tuple[str, ...] = _repeatable(
        "COLUMN", "the machine, patient or case; A,B for two columns; 'file'; or 'none'"
    )
    value: tuple[str, ...] = _repeatable("COLUMN", "each record's value, beside a name column")
    ignore: tuple[str, ...] = _repeatable("COLUMN", "leave this column out")
    text: tuple[str, ...] = _repeatable("COLUMN", "read this column as text, not as numbers")
    columns: tuple[str, ...] = _repeatable("A,B,...", "name the columns of a file with no header")
    names: tuple[str, ...] = _repeatable(
        "FILE", "a table of ids and their labels; once for all files, or once for each"
    )
    sequences: Any = _option("FILE", "a table of periods, each of which becomes an entity")
    prefix: bool = _switch("start each name with its file's name, to keep files apart")
    lifecycle: bool = _switch("pair 'start' and 'complete' events into intervals")

    time_format: str | None = _option("FORMAT", "such as '%%d.%%m.%%Y %%Hh%%M', 'excel' or 'epoch'")
    date_order: str | None = _option("ORDER", "dmy, mdy or ymd", ("dmy", "mdy", "ymd"))
    timezone: str | None = _option("ZONE", "where times without an offset are, as Europe/Rome")
    wall_clock: bool = _switch("take times as written, and ignore their offsets")
    from_: Any = _option("TIME", "leave out the records that start earlier")
    until: Any = _option("TIME", "when the data ends; 'entity' ends each at its own last time")
    # On the command line this one belongs to the rules.
    unit: Any = None
    # The names and columns that will be read. Any others may come with no records or cells.
    only: tuple[str, ...] | None = attrs.field(
        default=None, converter=attrs.converters.optional(_several)
    )

    reader: str | None = _option("NAME", "the files' format, as 'trdsl plugins' lists it")
    separator: str | None = _option("CHAR", "what separates cells; or 'tab' or 'space'")
    decimal: str | None = _option("MARK", "the decimal mark: '.' or ','", (".", ","))
    encoding: str | None = _option("NAME", "the text's encoding, such as cp1251")
    sheet: str | None = _option("NAME", "which sheet of a workbook to read")
    skip_bad_rows: bool = _switch("go on past rows that cannot be read, and count them")

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any]) -> "Options":
        known = attrs.fields_dict(cls)
        renamed = {"from_" if key in ("from", "since") else key: v for key, v in keywords.items()}
        for key in renamed.keys() - known.keys():
            raise TrdslError(f"load has no option {key!r}; {suggest(key, known) or 'see its help'}")
        return cls(**renamed)


def flag(field: str) -> str:
    """How a field is spelled on the command line."""
    return "--" + field.strip("_").replace("_", "-")
