"""Rows that have been read, and the count of those that could not be used."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from typing import Any, NamedTuple

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from trdsl.arrays import Flags, Floats, Ids, Ints
from trdsl.data.column import NO_TEXT
from trdsl.data.ticks import Ticks
from trdsl.errors import notices

_ALL_REPORTED = 100

# Distinct texts; or for a crowd, where a Python text for each would be dear, every row's label.
Labels = Sequence[str] | pl.Series


class Parsed(NamedTuple):
    """Good rows in the order in which they came."""

    line: Ints
    start: Ticks
    end: Ticks | None
    # Places in `labels`.
    entity: Ids
    labels: Labels
    # Places in `names`, or `NO_TEXT`.
    name: Ids
    names: Sequence[str]
    value: Floats
    # The other columns that the rules need: floats, or texts and None.
    others: dict[str, NDArray[Any]]


def one_entity(count: int) -> tuple[Ids, Sequence[str]]:
    """The `entity` and `labels` of rows that have no such column."""
    return np.zeros(count, np.int32), [""]


def no_names(count: int) -> tuple[Ids, Sequence[str]]:
    return np.full(count, NO_TEXT, np.int32), []


class Arrivals(NamedTuple):
    """The records that some rows give. Those of one name are in the order of their rows."""

    rows: Parsed
    row: Ints
    name: Ids
    names: Sequence[str]
    value: Floats
    # Whether the record takes its row's end, which a sample beside a name column does not.
    lasts: Flags


class Recorder:
    """From rows to records, as `trdsl.load` has it, but only for the names that rules use."""

    def __init__(self, names: Set[str], every_event: bool) -> None:
        self._wanted, self._every_event = names, every_event
        # The numeric columns that are named like an event, and so give it its values.
        self.attached: set[str] = set()

    def of_named(self, rows: Parsed) -> Arrivals:
        row, value = (rows.name != NO_TEXT).nonzero()[0], rows.value
        series = []
        for column, cells in self._numeric(rows):
            if column in rows.names:
                self.attached.add(column)
                own = (rows.name == rows.names.index(column)) & np.isnan(value)
                value = np.where(own, cells, value)
            elif column not in self.attached:
                series.append((column, filled := (cells == cells).nonzero()[0], cells[filled]))
        events = Arrivals(
            rows, row, rows.name[row], rows.names, value[row], np.ones(len(row), bool)
        )
        return _with(events, series, lasts=False)

    def of_columns(self, rows: Parsed, stem: str | None) -> Arrivals:
        """`stem` names the rows of a table that has nothing but times and entities."""
        every = np.arange(len(rows.line))
        found = [(column, every, cells) for column, cells in self._numeric(rows)]
        found += [(stem, every, rows.value)] if stem else []
        for column, cells in rows.others.items():
            for label in dict.fromkeys(cells.tolist()) if cells.dtype == object else ():
                if label and (self._every_event or f"{column}.{label}" in self._wanted):
                    row = (cells == label).nonzero()[0]
                    found.append((f"{column}.{label}", row, rows.value[row]))
        none = Arrivals(rows, every[:0], rows.name[:0], [], rows.value[:0], np.ones(0, bool))
        return _with(none, found, lasts=True)

    def _numeric(self, rows: Parsed) -> Iterator[tuple[str, Floats]]:
        for column, cells in rows.others.items():
            if column in self._wanted and cells.dtype != object:
                yield column, cells


def _with(some: Arrivals, more: Sequence[tuple[str, Ints, Floats]], lasts: bool) -> Arrivals:
    if not more:
        return some
    names, rows, values = zip(*more, strict=True)
    codes = np.arange(len(names), dtype=np.int32).repeat([len(row) for row in rows])
    return Arrivals(
        some.rows,
        np.concatenate([some.row, *rows]),
        np.concatenate([some.name, codes + len(some.names)]),
        [*some.names, *names],
        np.concatenate([some.value, *values]),
        np.concatenate([some.lasts, np.full(len(codes), lasts)]),
    )


@attrs.define
class Skipped:
    """After the first hundred, rows are reported each time that their count doubles."""

    kind: str
    count: int = 0

    def add(self, rows: Sequence[int] | Ints, describe: Callable[[int], str]) -> None:
        before, self.count = self.count, self.count + len(rows)
        for count in _reported(before, self.count):
            more = f" ({count:,} so far; not all are listed)" if count >= _ALL_REPORTED else ""
            notices.warning(
                f"skipped a {self.kind}{more}: {describe(int(rows[count - before - 1]))}"
            )


def _reported(before: int, after: int) -> Iterable[int]:
    yield from range(before + 1, min(after + 1, _ALL_REPORTED))
    yield from (n for k in range(after.bit_length()) if before < (n := _ALL_REPORTED << k) <= after)
