"""From a table's batches to rows of exact times, labels and numbers."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from trdsl.arrays import Flags, Floats, Ids
from trdsl.data.cells import CellReader
from trdsl.data.column import NO_TEXT
from trdsl.data.faults import BadRows, Batch
from trdsl.data.headers import is_transition
from trdsl.data.labels import Labels, as_ids, as_text
from trdsl.data.numbers import Notation, filled
from trdsl.data.options import Options
from trdsl.data.roles import Roles, shell_word
from trdsl.data.ticks import Ticks
from trdsl.data.times import NUMBER, TimeReader, read_durations
from trdsl.data.wanted import Wanted
from trdsl.data.zones import Zones
from trdsl.errors import TrdslError, in_file
from trdsl.host.reader import Table


@attrs.frozen(eq=False)
class Rows:
    """The good rows of a batch, in the file's order. A role that the table lacks is None."""

    count: int
    start: Ticks | None
    end: Ticks | None
    name: pl.Series | None
    entity: pl.Series | None
    value: Floats | None
    # Floats, or codes of text. A column is left out until it has had a filled cell.
    others: Mapping[str, NDArray[Any]]

    def take(self, keep: Flags) -> "Rows":
        def part(cells: Any) -> Any:
            if isinstance(cells, Ticks):
                return attrs.evolve(cells, values=cells.values[keep])
            if isinstance(cells, pl.Series):
                return cells.filter(keep)
            return None if cells is None else cells[keep]

        start, end, name, entity, value = map(
            part, (self.start, self.end, self.name, self.entity, self.value)
        )
        others = {column: cells[keep] for column, cells in self.others.items()}
        return Rows(int(keep.sum()), start, end, name, entity, value, others)


class Converter:
    """Reads one table. What it learns about a column from one batch holds for all later ones.

    Given `entities`, its rows have their codes in place of text, and those of `names` too.
    """

    def __init__(
        self,
        table: Table,
        roles: Roles,
        options: Options,
        zones: Zones,
        bad_rows: BadRows,
        entities: Callable[[pl.Series], Ids] | None = None,
    ) -> None:
        self.file = bad_rows.file
        self.roles = roles
        self.names = Labels()
        self.wanted = Wanted(options)
        self._entities = entities
        self._types = table.types
        self._bad_rows = bad_rows
        self._options = options
        self._zones = zones
        self.notation = notation = Notation(options.decimal, table.decimal)
        self.start = TimeReader("+".join(roles.time), notation, options)
        self._end = TimeReader("+".join(roles.end), notation, options)
        self._value = CellReader("+".join(roles.value), notation, "number")
        text = {*roles.text, *table.text}
        self.others = {
            name: CellReader(name, notation, "text" if name in text else None)
            for name in roles.others
        }

    def convert(self, frames: Iterable[pl.DataFrame]) -> Iterator[Rows]:
        """The rows of batches that `BadRows.sift` has passed.

        Batches wait while a column can be read in two ways, for a later cell may settle it.
        """
        waiting: list[pl.DataFrame] = []
        question = None
        for frame in frames:
            waiting.append(frame := self._parsed(frame))
            with in_file(self.file):
                question = self._study(frame)
            while waiting and not question:
                yield self._rows(waiting.pop(0))
        if question:
            raise TrdslError(f"{self.file}: {question}")

    def keeps(self, column: str) -> bool:
        """Without a column of names, the other columns are what says which names there are."""
        return column in self.wanted or not self.roles.event or is_transition(column)

    def choices(self) -> dict[str, str]:
        """For each column whose text could be read in two ways, the option that says how it was."""
        choices = {name: f"--decimal {mark}" for name, mark in self.notation.marks.items()}
        for reader in (self.start, self._end):
            if order := re.match(r"[^Yy]*?%([dm]).*%[dm]", reader.form):
                choices[reader.name] = f"--date-order {'dmy' if order[1] == 'd' else 'mdy'}"
        return choices

    def _parsed(self, frame: pl.DataFrame) -> pl.DataFrame:
        """With numbers for the text that studying and reading would otherwise each parse."""
        numeric = {name for name, reader in self.others.items() if reader.kind == "number"}
        numeric.update(self.roles.value)
        # Times must be whole for this, since a float could lose their last digits.
        if self.start.readings == [NUMBER] and not self.notation.is_settled(self.start.name):
            numeric.add(self.start.name)
        numeric -= {*self.roles.event, *self.roles.entity}
        parsed = {
            cells.name: numbers
            for cells in frame
            if cells.name in numeric and (numbers := self.notation.parsed(cells)) is not None
        }
        self._types.update((name, numbers.dtype) for name, numbers in parsed.items())
        return pl.DataFrame([parsed.get(cells.name, cells) for cells in frame]) if parsed else frame

    def _study(self, frame: pl.DataFrame) -> TrdslError | None:
        for reader, columns in ((self.start, self.roles.time), (self._end, self.roles.end)):
            if columns:
                reader.study(_joined(frame, columns, " "))
        self.start.follow(self._end)
        self._end.follow(self.start)
        for column in self.roles.value + self.roles.duration:
            self.notation.study(frame[column])
        for column, cell_reader in self.others.items():
            cell_reader.study(frame[column])
        if self.start.readings and self._end.readings and self.start.dated != self._end.dated:
            raise TrdslError(
                f"only one of {self.start.name!r} and {self._end.name!r} has dates; "
                f"pass --end none, or --duration {shell_word(self._end.name)}"
            )
        return self.start.question() or self._end.question() or self.notation.question()

    def _rows(self, frame: pl.DataFrame) -> Rows:
        roles, coded = self.roles, self._entities
        batch = Batch(frame, self._bad_rows)
        start = self._times(batch, self.start, roles.time, True) if roles.time else None
        end = self._ends(batch, start) if start else None
        entity = name = value = None
        if roles.value:
            cells = frame[self._value.name]
            value, bad = self._value.read(cells)
            both = shell_word(",".join(roles.event + roles.value))
            batch.reject(bad, cells, f"is not a number (--event {both} makes it part of the name)")
        others = self._others(batch)
        if roles.event:
            cells = _joined(frame, roles.event, ".")
            name = _coded(self.names.encode, batch.spared(cells)) if coded else as_text(cells)
            if name.has_nulls():
                # A row with no name may still carry samples of the numeric columns.
                samples = [~np.isnan(c) for c in others.values() if c.dtype == np.float64]
                useful = np.logical_or.reduce(samples) & (value is None or np.isnan(value))
                batch.reject(name.is_null().to_numpy() & ~useful, cells, "names no event")
        if roles.entity:
            cells = _joined(frame, roles.entity, "/")
            # A bad row must not add an entity.
            entity = _coded(coded, batch.spared(cells)) if coded else as_ids(cells)
            if entity.has_nulls():
                batch.reject(entity.is_null().to_numpy(), cells, "names no entity")
        rows = Rows(len(frame), start, end, name, entity, value, others)
        return rows if (keep := batch.good()) is None else rows.take(keep)

    def _others(self, batch: Batch) -> dict[str, NDArray[Any]]:
        others = {}
        for column, reader in self.others.items():
            if reader.kind == "text" and not self.keeps(column):
                continue
            cells = batch.frame[column]
            read, bad = reader.read(cells)
            if read is not None:
                others[column] = read
            if bad is not None:
                kind = "true or false" if reader.kind == "flag" else "a number"
                hint = f"--text {shell_word(column)} reads the column as text"
                batch.reject(bad, cells, f"is not {kind} ({hint})")
        return others

    def _times(
        self, batch: Batch, reader: TimeReader, columns: tuple[str, ...], required: bool
    ) -> Ticks:
        cells = _joined(batch.frame, columns, " ")
        written = reader.read(cells)
        why = "is not a date (--time-format says how to read one)"
        if not reader.dated:
            why = "is not a number that fits in 64 bits, as the other times are"
        elif reader.form.count("%"):
            why = f"is not a time of the form {reader.form} (--time-format gives another)"
        _reject_missing(batch, written.local, cells, why, required)
        if not reader.dated:
            return written.local
        ticks, skipped = self._zones.place(written, lambda row: batch.where(row, cells))
        batch.reject(skipped, cells, f"does not exist in {self._options.timezone}")
        return ticks

    def _ends(self, batch: Batch, start: Ticks) -> Ticks | None:
        if self.roles.duration:
            cells = batch.frame[self.roles.duration[0]]
            with in_file(self.file):
                lengths = read_durations(cells, self.notation, self.start.dated, self._options.unit)
            _reject_missing(batch, lengths, cells, "is not a duration", required=False)
            batch.reject(lengths.values < 0, cells, "is negative, so it ends before its start")
            return start.plus(lengths)
        if not self.roles.end:
            return None
        end = self._times(batch, self._end, self.roles.end, required=False)
        early = end.before(start) & ~start.missing
        batch.reject(early, _joined(batch.frame, self.roles.end, " "), "is before its start")
        return end


def _coded(encode: Callable[[pl.Series], Ids], cells: pl.Series) -> pl.Series:
    codes = pl.Series(encode(cells))
    return codes.replace(NO_TEXT, None) if codes.min() == NO_TEXT else codes


def _reject_missing(batch: Batch, ticks: Ticks, cells: pl.Series, why: str, required: bool) -> None:
    if ticks.gaps > (0 if required else cells.null_count()):
        empty = filled(cells).is_null().to_numpy()
        batch.reject(ticks.missing & ~empty, cells, why)
        batch.reject(empty if required else None, cells, "gives no time")


def _joined(frame: pl.DataFrame, columns: tuple[str, ...], separator: str) -> pl.Series:
    if len(columns) == 1:
        return frame[columns[0]]
    parts = [as_text(frame[column]) for column in columns]
    if separator == " ":
        # A spreadsheet or pandas gives a plain date the time of midnight.
        parts[0] = parts[0].str.replace(r"[ T]00:00:00(\.0+)?$", "")
    joined = pl.concat_str(parts, separator=separator, ignore_nulls=separator == ".")
    return pl.select(joined.alias("+".join(columns))).to_series()
