"""Gathering one table's records and other columns."""

from collections.abc import Iterable, Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from trdsl.arrays import Ids
from trdsl.data.column import NO_TEXT, Column
from trdsl.data.converter import Converter, Rows
from trdsl.data.dealer import Dealer
from trdsl.data.headers import is_made_up
from trdsl.data.ordering import permute
from trdsl.data.other_columns import OtherColumns, find_counters
from trdsl.data.records import Records
from trdsl.data.spools import Spool
from trdsl.data.ticks import Scale
from trdsl.data.wanted import LeftOut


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

    def __init__(
        self, converter: Converter, batches: Iterable[Rows], scale: Scale, stem: str, first_row: int
    ) -> None:
        """The converter, whose batches they are, must give entities as codes."""
        self.converter = converter
        self.count = 0
        self._scale, self._stem, self._first_row = scale, stem, first_row
        self._others: dict[str, Spool] = {}
        self._owners = Spool(np.int32)
        for rows in batches:
            if rows.count:
                self._add(rows)
        if self.count:
            self._dealer.flush()

    def _begin(self, first: Rows) -> None:
        converter, wanted = self.converter, self.converter.wanted
        self._kept = set(filter(converter.keeps, converter.others))
        if converter.roles.time and not converter.roles.event:
            # With fractions in it, a column neither counts the rows nor tells entities apart.
            unwanted = (name for name in first.others if name not in wanted)
            self._kept -= {name for name in unwanted if _has_fractions(first.others[name])}
        # A numeric column's series takes its times from the rows of every name.
        series = any(name in wanted and r.kind != "text" for name, r in converter.others.items())
        sifts = converter.roles.event and not (wanted.is_all or series)
        left_out = LeftOut(wanted, converter.names) if sifts else None
        self._dealer = Dealer(self._scale, self._first_row if self._kept else None, left_out)

    def _add(self, rows: Rows) -> None:
        if not self.count:
            self._begin(rows)
        for name in self._kept.intersection(rows.others):
            cells = rows.others[name]
            if name not in self._others:
                blank = np.nan if cells.dtype == np.float64 else NO_TEXT
                self._others[name] = Spool(cells.dtype, blank)
            self._others[name].write(self.count, cells)
        if rows.start is None:
            assert rows.entity is not None
            self._owners.write(self.count, rows.entity.to_numpy())
        else:
            self._dealer.add(rows)
        self.count += rows.count

    def finish(self, places: Ids, entity_count: int, single: bool) -> Part:
        """For a table with rows. `single` says that it is one stream, so times may repeat."""
        converter, roles = self.converter, self.converter.roles
        cells = {name: spool.array(self.count) for name, spool in self._others.items()}
        counters = frozenset(find_counters(cells))
        entity_count = entity_count if roles.entity else 1
        by_code = self._dealer.finish(places, entity_count)
        rows = None if roles.event else by_code.get(NO_TEXT)
        if rows and rows.row is not None:
            rows = self._sort_cells(rows, cells)
        others = self._other_columns(cells, counters)
        numeric, spans = frozenset(others.numeric), None
        if roles.event:
            names = converter.names.texts().to_list()
            records = {names[code]: found for code, found in by_code.items() if code != NO_TEXT}
            if left_out := self._dealer.left_out:
                records |= left_out.names(entity_count, self._dealer.valued)
                owned = places if roles.entity else None
                spans = left_out.spans(self._scale.decimals, owned, entity_count)
            numeric = numeric.difference(records)
            if not left_out and numeric - self._kept and (nameless := by_code.get(NO_TEXT)):
                spans = attrs.evolve(nameless, end=None)
            others.add_series(records, list(by_code.values()), self._kept, entity_count)
        else:
            records = others.as_names(rows, self._stem) if rows else {}
            if rows and not roles.entity and not single:
                others.refuse_repeats(rows.start)
        owners = self._owners.array(self.count)
        return Part(
            file=converter.file,
            shared=not roles.entity,
            records=records,
            rows=rows,
            columns=others.columns,
            first_row=self._first_row,
            count=self.count,
            owners=None if owners is None else places[owners],
            numeric=numeric,
            counters=counters & numeric,
            spans=spans,
        )

    def _other_columns(
        self, cells: Mapping[str, NDArray[Any] | None], counters: frozenset[str]
    ) -> OtherColumns:
        readers = self.converter.others
        # This takes no memory.
        blank = Column(np.broadcast_to(np.nan, self.count))
        columns = {
            name: reader.column(cells.get(name), self.count) if name in self._kept else blank
            for name, reader in readers.items()
            if reader.kind or not is_made_up(name)
        }
        numeric = [name for name in columns if readers[name].kind in ("number", "flag")]
        file = self.converter.file
        return OtherColumns(file, columns, numeric, counters, self._first_row, self.count)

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


def _has_fractions(cells: NDArray[Any]) -> bool:
    return bool((np.floor(cells) < cells).any())
