"""Gathering one table's rows by name."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from trdsl.arrays import Floats, Ids
from trdsl.data.column import NO_TEXT, Column
from trdsl.data.converter import Converter, Rows
from trdsl.data.headers import is_made_up
from trdsl.data.ordering import permute
from trdsl.data.other_columns import FEW_CODES, OtherColumns, find_counters, groups
from trdsl.data.records import Records
from trdsl.data.spools import RecordSpool, Spool
from trdsl.data.ticks import Scale, Ticks
from trdsl.data.wanted import LeftOut
from trdsl.parallel import cores, in_threads


@attrs.frozen(eq=False)
class Part:
    """What one table adds to a dataset."""

    file: str
    # Whether the table has no entity column.
    shared: bool
    records: dict[str, Records]
    # With no name column, a record for each row.
    rows: Records | None
    # Cell `i` belongs to row `first_row + i`, or in a table of facts to the entity `owners[i]`.
    columns: Mapping[str, Column]
    first_row: int
    count: int
    owners: Ids | None
    # The columns that have become series, or for facts, will.
    numeric: frozenset[str]
    counters: frozenset[str]
    # When each entity has rows, if some are left out.
    spans: Records | None


class Collector:
    """Holds a table until the entities and the tick of the whole dataset are known."""

    def __init__(self, converter: Converter, scale: Scale, stem: str, first_row: int) -> None:
        self.converter = converter
        self.count = 0
        self._scale = scale
        self._waiting: list[tuple[Any, ...]] = []
        self._flushed = 0
        self._stem = stem
        self._first_row = first_row
        self._names = converter.names
        self._kept = set(filter(converter.keeps, converter.others))
        self._spools: dict[int, RecordSpool] = defaultdict(RecordSpool)
        self._others: dict[str, Spool] = {}
        self._owners = Spool(np.int32)

    @cached_property
    def _left_out(self) -> LeftOut | None:
        """A numeric column's series takes its times from the rows of every name."""
        converter, wanted = self.converter, self.converter.wanted
        series = any(name in wanted and r.kind != "text" for name, r in converter.others.items())
        sifts = converter.roles.event and not (wanted.is_all or series)
        return LeftOut(wanted, self._names) if sifts else None

    def add(self, rows: Rows, entity: Ids | None) -> None:
        for name, cells in rows.others.items():
            if name not in self._kept:
                continue
            if name not in self._others:
                blank = np.nan if cells.dtype == np.float64 else NO_TEXT
                self._others[name] = Spool(cells.dtype, blank)
            self._others[name].write(self.count, cells)
        if rows.start is None:
            assert entity is not None
            self._owners.write(self.count, entity)
        else:
            for ticks in filter(None, (rows.start, rows.end)):
                self._scale.admit(ticks)
            codes = None if rows.name is None else self._codes(rows.name)
            self._waiting.append((codes, entity, rows.start, rows.end, rows.value))
        self.count += rows.count
        # Each name costs a few calls in every flush, so the more names, the rarer the flushes.
        if self.count - self._flushed > 500 * len(self._spools):
            self.flush()

    def flush(self) -> None:
        """Deal the waiting rows out to their names."""
        if not self._waiting:
            return
        decimals = self._scale.decimals
        name, *arrays = (_together(pieces, decimals) for pieces in zip(*self._waiting, strict=True))
        rows = (self._first_row + self._flushed, self._first_row + self.count)
        self._waiting, self._flushed = [], self.count
        entity, start, end, value = arrays
        valued = _valued(name, value)
        kept = None
        if self._left_out:
            kept = self._left_out.sift(decimals, name, entity, start, end, valued)
        row = np.arange(*rows) if self._kept else None
        if name is None:
            self._spools[NO_TEXT].add(decimals, entity, start, end, value, row)
            return
        for code, index in groups(name if kept is None else name.take(kept)):
            index = index if kept is None else kept.take(index)
            own = value if code in valued else None
            self._spools[code].add(decimals, entity, start, end, own, row, index)

    def _codes(self, names: pl.Series) -> Ids:
        if names.dtype == pl.String:
            return self._names.encode(names)
        return (names.fill_null(NO_TEXT) if names.has_nulls() else names).to_numpy()

    def finish(self, places: Ids, entity_count: int, single: bool) -> Part:
        """`single` says that the user wants one stream, so times may repeat."""
        converter, roles = self.converter, self.converter.roles
        cells = {name: spool.array(self.count) for name, spool in self._others.items()}
        counters = frozenset(find_counters(cells))
        entity_count = entity_count if roles.entity else 1
        spools = list(self._spools.values())
        # Sorting needs room, so only about half of the records are sorted at any one time.
        largest = max((spool.length for spool in spools), default=1)
        jobs = min(cores(), round(self.count / largest / 2)) if largest > 50_000 else 1
        finished = in_threads(
            lambda spool: spool.finish(self._scale.decimals, places, entity_count),
            spools,
            jobs=max(jobs, 1),
        )
        by_code = dict(zip(self._spools, finished, strict=True))
        unnamed = by_code.pop(NO_TEXT, None)
        if unnamed and not roles.event and unnamed.row is not None:
            unnamed = self._sort_cells(unnamed, cells)
        # This takes no memory.
        blank = Column(np.broadcast_to(np.nan, self.count))
        columns = {
            name: reader.column(cells.get(name), self.count) if name in self._kept else blank
            for name, reader in converter.others.items()
            if reader.kind or not is_made_up(name)
        }
        owners = self._owners.array(self.count)
        kinds = {name: reader.kind for name, reader in converter.others.items()}
        in_order = [name for name in columns if kinds[name] in ("number", "flag")]
        spans = None
        others = OtherColumns(
            converter.file, columns, in_order, counters, self._first_row, self.count
        )
        numeric = frozenset(in_order)
        if roles.event:
            names = self._names.texts().to_list()
            records = {names[code]: by_code[code] for code in by_code}
            if left_out := self._left_out:
                records |= left_out.names(entity_count)
                owned = places if roles.entity else None
                spans = left_out.spans(self._scale.decimals, owned, entity_count)
            numeric = numeric.difference(records)
            others.add_series(records, finished, self._kept, entity_count)
        else:
            records = others.as_names(unnamed, self._stem) if unnamed else {}
            if unnamed and not roles.entity and not single:
                others.refuse_repeats(unnamed.start)
        return Part(
            file=converter.file,
            shared=not roles.entity,
            records=records,
            rows=None if roles.event else unnamed,
            columns=columns,
            first_row=self._first_row,
            count=self.count,
            owners=None if owners is None else places[owners],
            numeric=numeric,
            counters=counters & numeric,
            spans=spans,
        )

    def _sort_cells(self, rows: Records, cells: Mapping[str, NDArray[Any] | None]) -> Records:
        """With its cells in the records' order, a column serves as its series' values too."""
        assert rows.row is not None
        if (rows.row[1:] > rows.row[:-1]).all():
            return rows
        order = rows.row
        order.flags.writeable = True
        order -= self._first_row
        for array in cells.values():
            if array is not None:
                permute(array, order)
        order[:] = np.arange(self._first_row, self._first_row + self.count)
        return attrs.evolve(rows, row=order)


def _valued(name: Ids, value: Floats | None) -> set[int]:
    """The names that have a value in some row."""
    if value is None:
        return set()
    codes = (name + 1) * (value == value)
    if (highest := int(codes.max())) <= FEW_CODES:
        return {code for code in range(highest) if (codes == code + 1).any()}
    return set(np.flatnonzero(np.bincount(codes.take(np.flatnonzero(codes != 0)))[1:]).tolist())


def _together(pieces: tuple[Any, ...], decimals: int) -> Any:
    if isinstance(pieces[0], Ticks):
        pieces = tuple(ticks.at(decimals).values for ticks in pieces)
    return pieces[0] if pieces[0] is None or len(pieces) == 1 else np.concatenate(pieces)
