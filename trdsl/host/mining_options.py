"""The options that all miners share, and how any option's value is read."""

import contextlib
import re
import types
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeVar, get_args, get_type_hints

import attrs

from trdsl.errors import TrdslError
from trdsl.language import ast
from trdsl.language.spelling import SECONDS, read_seconds

T = TypeVar("T")

_DECIMAL = r"(?:\d{1,30}(?:\.\d{1,30})?|\.\d{1,30})"
_NUMBER = re.compile(rf"{_DECIMAL}(?:[eE][+-]?\d\d?)?")
_DURATION = re.compile(rf"(?:{_DECIMAL}(?:{'|'.join(SECONDS)})){{1,8}}")


def option(
    default: Any,
    help: str,
    *,
    read: Callable[[Any], Any] | None = None,
    choices: Sequence[str] = (),
    metavar: str | None = None,
) -> Any:
    """A miner's field with its help. `read` converts a user's value, or raises `ValueError`."""
    settings = {"help": help, "read": read, "choices": choices, "metavar": metavar}
    return attrs.field(default=default, metadata=settings)


def read_amount(given: Any) -> ast.Amount:
    """A length of time of 0 or more: `48h`, `2.5` or a `timedelta`."""
    if isinstance(given, timedelta):
        return read_amount(f"{given // timedelta(microseconds=1)}us")
    if _NUMBER.fullmatch(text := str(given).strip()):
        return ast.Number(text)
    if _DURATION.fullmatch(text):
        return ast.Duration(read_seconds(text))
    raise ValueError("give a length of time, such as 90s or 48h, or a number on numeric time")


def read_share(given: Any) -> Fraction:
    """A share from 0 to 1, exactly: `0.6` or `60%`."""
    text = str(given).strip()
    if not isinstance(given, Fraction) and not _NUMBER.fullmatch(text.removesuffix("%")):
        raise ValueError("give a share, such as 0.6 or 60%")
    share = Fraction(text[:-1]) / 100 if text.endswith("%") else Fraction(text)
    if share > 1:
        meant = share <= 100 and not text.endswith("%")
        raise ValueError(f"did you mean {text}%?" if meant else "a share is 100% at most")
    return share


def whole_number(least: int, most: int | None = None) -> Callable[[Any], int]:
    """A reader of whole numbers from `least` up."""

    def read(given: Any) -> int:
        if not str(given).isdecimal() or int(given) < least:
            raise ValueError(f"give a whole number of {least} or more")
        if most is not None and int(given) > most:
            raise ValueError(f"give {most:,} at most")
        return int(given)

    return read


def read_size(given: Any) -> float:
    with contextlib.suppress(TypeError, ValueError):
        if 0 <= float(given) < float("inf"):
            return float(given)
    raise ValueError("give a number of 0 or more")


def several(read: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, ...]]:
    """A reader of a list, or of text with commas. It gives the distinct values in order."""

    def read_each(given: Any) -> tuple[Any, ...]:
        parts = given if isinstance(given, list | tuple) else str(given).split(",")
        return tuple(sorted({read(str(part).strip()) for part in parts}))

    return read_each


def read_names(given: Any) -> tuple[str, ...]:
    many = isinstance(given, Iterable) and not isinstance(given, str)
    return tuple(dict.fromkeys(map(str, given if many else [given])))


def _read_seconds(given: Any) -> Decimal:
    return ast.magnitude(read_amount(given))


@attrs.frozen(kw_only=True)
class SharedOptions:
    """What every miner takes."""

    target: tuple[str, ...] = option(
        (), "only rules with this head; may be repeated", read=read_names, metavar="NAME"
    )
    horizon: ast.Amount | None = option(
        None, "the longest delay or lag to look at", read=read_amount, metavar="D"
    )
    min_confidence: Fraction = option(
        Fraction(0), "the least confidence: 0.6 or 60%", read=read_share, metavar="X"
    )
    min_support: Fraction = option(Fraction(0), "the least support", read=read_share, metavar="X")
    min_count: int = option(1, "the fewest hits", read=whole_number(0), metavar="N")
    time_limit: Decimal | None = option(
        None, "stop the search after this long, as in 30s", read=_read_seconds, metavar="D"
    )
    top: int | None = option(None, "keep only the best N rules", read=whole_number(1), metavar="N")
    seed: int = option(0, "the seed of every random choice", read=whole_number(0), metavar="N")
    jobs: int | None = option(
        None, "how many threads to use; all cores if not given", read=whole_number(1), metavar="N"
    )
    all: bool = option(False, "keep rules that are not significant, or are redundant")
    unit: str | None = option(
        None, "what the number 1 means as a time: 1m, 1d, or step", metavar="UNIT"
    )


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def option_types(kind: type) -> dict[str, Any]:
    """Each field's type, apart from any `| None`."""
    return {
        name: get_args(hint)[0] if isinstance(hint, types.UnionType) else hint
        for name, hint in get_type_hints(kind).items()
    }


def configured(kind: type[T], given: dict[str, Any]) -> T:
    """An attrs class's instance, from values as users write them. None stands for the default."""
    fields, plain = attrs.fields_dict(kind), option_types(kind)  # type: ignore[arg-type]
    values = {}
    for name, value in given.items():
        if value is not None:
            try:
                values[name] = _read(fields[name], plain.get(name), value)
            except ValueError as error:
                raise TrdslError(f"{flag(name)} cannot be {str(value)!r}; {error}") from None
    for name, field in fields.items():
        if field.init and field.default is attrs.NOTHING and name not in values:
            raise TrdslError(f"this miner needs {flag(name)}")
    try:
        return kind(**values)
    except ValueError as error:
        raise TrdslError(str(error.args[0])) from None


def _read(field: "attrs.Attribute[Any]", plain: Any, value: Any) -> Any:
    if (choices := field.metadata.get("choices")) and value not in choices:
        raise ValueError(f"give {' or '.join(choices)}")
    if read := field.metadata.get("read"):
        return read(value)
    if plain not in (int, float) or not isinstance(value, str):
        return value
    try:
        return plain(value)
    except ValueError:
        raise ValueError("give a whole number" if plain is int else "give a number") from None
