"""The series and events that come from the columns with no role."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from trdsl.arrays import Ints
from trdsl.data.column import NO_TEXT, Column
from trdsl.data.dealer import groups
from trdsl.data.headers import ROW_NUMBERS, matching
from trdsl.data.ordering import sort_together
from trdsl.data.records import ONGOING, Records
from trdsl.data.roles import listed, shell_word
from trdsl.data.times import written_as
from trdsl.errors import TrdslError, notices

# A text column with more distinct cells than this holds ids or prose, not kinds of event.
MOST_LABELS = 10_000


@attrs.frozen(eq=False)
class OtherColumns:
    """Those of one table. Cell `i` belongs to row `first_row + i`."""

    file: str
    columns: Mapping[str, Column]
    numeric: Sequence[str]
    counters: frozenset[str]
    first_row: int
    count: int

    def as_names(self, rows: Records, stem: str) -> dict[str, Records]:
        """The series and events of a table with no name column."""
        records = {
            name: attrs.evolve(rows, value=self.columns[name].numbers) for name in self.numeric
        }
        for name, column in self.columns.items():
            if name in records or column.codes is None or not column.labels:
                continue
            if len(column.labels) > MOST_LABELS or written_as(pl.Series(column.labels[:9])):
                notices.warning(
                    f"{self.file}: column {name!r} has dates or too many labels to be "
                    "events, so rules read it only as a record's column"
                )
                continue
            numbers = pl.Series(column.labels).cast(pl.Float64, strict=False).count()
            if len(column.labels) <= 2 * numbers < 2 * len(column.labels):
                notices.warning(
                    f"{self.file}: column {name!r} mixes numbers with words, so it "
                    "gives events and not a series"
                )
            for code, index in groups(column.codes):
                if code != NO_TEXT:
                    records[f"{name}.{column.labels[code]}"] = _ended(rows.take(index))
        if not records.keys() - self.counters:
            records.setdefault(stem, rows)
        return records

    def add_series(
        self, records: dict[str, Records], everything: list[Records], kept: set[str], entities: int
    ) -> None:
        """The numeric columns of a table with a name column. Those not `kept` get no samples."""
        rows = None
        for name in self.numeric:
            if name not in kept:
                # The rows of an event of that name still count for the data's span.
                named = records.get(name, Records.empty(entities))
                records[name] = attrs.evolve(named, value=np.broadcast_to(np.nan, len(named)))
                continue
            numbers = self.columns[name].numbers
            assert numbers is not None
            if name in records:
                named = records[name]
                value = numbers[named.row - self.first_row]  # type: ignore[operator]
                if named.value is not None:
                    value = np.where(np.isnan(named.value), value, named.value)
                records[name] = attrs.evolve(named, value=value)
                continue
            rows = rows or self._all_rows(everything)
            value = numbers[rows.row - self.first_row]  # type: ignore[operator]
            samples = attrs.evolve(rows, value=value)
            empty = np.isnan(value)
            records[name] = samples.take(~empty) if empty.any() else samples

    def _all_rows(self, everything: list[Records]) -> Records:
        entity, start = np.empty(self.count, np.int32), np.empty(self.count, np.int64)
        for records in everything:
            place = records.row - self.first_row  # type: ignore[operator]
            entity[place], start[place] = records.entity, records.start
        row = np.arange(self.first_row, self.first_row + self.count)
        sort_together(entity, start, [row])
        return Records(everything[0].entity_count, entity, start, row=row)

    def refuse_repeats(self, start: Ints) -> None:
        """Series whose times repeat are nearly always several entities' series mixed together."""
        repeats = int((start[1:] == start[:-1]).sum())
        if not repeats or not set(self.numeric) - self.counters:
            return
        times = pl.Series("time", start[:100_000])
        likely = []
        for name, column in self.columns.items():
            cells = column.numbers if column.codes is None else column.codes
            keys = pl.Series("key", cells[:100_000])  # type: ignore[index]
            if pl.DataFrame([times, keys]).n_unique() == len(times) and name not in self.counters:
                likely.append((column.codes is None, keys.n_unique(), name))
        advice = f"the columns are {listed(list(self.columns))}; pass --entity COLUMN"
        if likely and min(likely)[1] < len(times):
            name = min(likely)[2]
            advice = (
                f"{name!r} tells the rows apart; pass --entity {shell_word(name)} "
                f"(or --event {shell_word(name)} if it names what was measured)"
            )
        raise TrdslError(
            f"{self.file}: {repeats:,} of its rows repeat an earlier row's time, and "
            f"there is no entity column: {advice}, or --entity none for a single stream"
        )


def _ended(records: Records) -> Records:
    """Records are points, and not ongoing, when none of them has an end."""
    unended = records.end is not None and records.end.min() == ONGOING
    return attrs.evolve(records, end=None) if unended else records


def find_counters(cells: Mapping[str, NDArray[Any] | None]) -> Iterator[str]:
    """The columns that number the rows, by their name or by rising one at a time."""
    named = matching(ROW_NUMBERS, list(cells))
    for name, array in cells.items():
        if array is None or array.dtype != np.float64 or not float(array[0]).is_integer():
            continue
        if name in named:
            counts = pl.Series(array).is_unique().all() and (np.rint(array) == array).all()
        else:
            counts = len(array) >= 10 and array[1] == array[0] + 1
            counts = counts and (array[1:] == array[:-1] + 1).all()
        if counts:
            yield name
