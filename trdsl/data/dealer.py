"""Dealing a table's rows out to their names."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from trdsl.arrays import Floats, Ids, Ints
from trdsl.data.column import NO_TEXT
from trdsl.data.converter import Rows
from trdsl.data.records import Records
from trdsl.data.spools import RecordSpool
from trdsl.data.ticks import Scale, Ticks
from trdsl.data.wanted import LeftOut
from trdsl.parallel import cores, in_threads

# Up to this many, a pass for each code is quicker than a sort.
_FEW_CODES = 6


class Dealer:
    """Records have a `row`, counted from `first_row`, unless that is None."""

    def __init__(self, scale: Scale, first_row: int | None, left_out: LeftOut | None) -> None:
        self.left_out = left_out
        # The names that have had a value in some row.
        self.valued: set[int] = set()
        self._scale = scale
        self._next_row = first_row
        self._waiting: list[tuple[Any, ...]] = []
        self._waiting_rows = 0
        self._spools: dict[int, RecordSpool] = defaultdict(RecordSpool)

    def add(self, rows: Rows) -> None:
        for ticks in filter(None, (rows.start, rows.end)):
            self._scale.admit(ticks)
        name, entity = (None if c is None else _codes(c) for c in (rows.name, rows.entity))
        self._waiting.append((name, entity, rows.start, rows.end, rows.value))
        self._waiting_rows += rows.count
        # Each name costs a few calls in every flush, so the more names, the rarer the flushes.
        if self._waiting_rows > 500 * len(self._spools):
            self.flush()

    def finish(self, places: Ids, entity_count: int) -> dict[int, Records]:
        """The sorted records of each name's code."""
        spools = list(self._spools.values())
        lengths = [spool.length for spool in spools]
        # Sorting needs room, so only about half of the records are sorted at any one time.
        largest = max(lengths, default=1)
        jobs = min(cores(), round(sum(lengths) / largest / 2)) if largest > 50_000 else 1
        finished = in_threads(
            lambda spool: spool.finish(self._scale.decimals, places, entity_count),
            spools,
            jobs=max(jobs, 1),
        )
        return dict(zip(self._spools, finished, strict=True))

    def flush(self) -> None:
        if not self._waiting:
            return
        decimals = self._scale.decimals
        name, entity, start, end, value = (
            _together(pieces, decimals) for pieces in zip(*self._waiting, strict=True)
        )
        self._waiting, self._waiting_rows, row = [], 0, None
        if self._next_row is not None:
            row = np.arange(self._next_row, self._next_row + len(start))
            self._next_row += len(start)
        if name is None:
            self._spools[NO_TEXT].add(decimals, entity, start, end, value, row)
            return
        self._note_values(name, value)
        kept = self.left_out.sift(decimals, name, entity, start, end) if self.left_out else None
        for code, index in groups(name if kept is None else name.take(kept)):
            index = index if kept is None else kept.take(index)
            own = value if code in self.valued else None
            self._spools[code].add(decimals, entity, start, end, own, row, index)

    def _note_values(self, name: Ids, value: Floats | None) -> None:
        if value is None:
            return
        news = value == value
        if len(self.valued) < _FEW_CODES:
            for code in self.valued:
                news &= name != code
        self.valued.update(np.flatnonzero(np.bincount(name.compress(news))).tolist())


def groups(codes: Ids) -> Iterator[tuple[int, Ints]]:
    """Each code, with the places that have it, in order."""
    if not len(codes):
        return
    if (highest := int(codes.max())) < _FEW_CODES:
        found = ((code, np.flatnonzero(codes == code)) for code in range(codes.min(), highest + 1))
        yield from ((code, index) for code, index in found if len(index))
        return
    # numpy's stable sort takes linear time on narrow integers.
    keys = (codes + 1).astype(np.min_scalar_type(highest + 1))
    order = keys.argsort(kind="stable")
    keys = keys.take(order)
    edges = [0, *(np.flatnonzero(keys[1:] != keys[:-1]) + 1).tolist(), len(keys)]
    for begin, end in itertools.pairwise(edges):
        yield int(keys[begin]) - 1, order[begin:end]


def _codes(cells: pl.Series) -> Ids:
    return (cells.fill_null(NO_TEXT) if cells.has_nulls() else cells).to_numpy()


def _together(pieces: tuple[Any, ...], decimals: int) -> Any:
    if isinstance(pieces[0], Ticks):
        pieces = tuple(ticks.at(decimals).values for ticks in pieces)
    return pieces[0] if pieces[0] is None or len(pieces) == 1 else np.concatenate(pieces)
