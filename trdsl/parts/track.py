"""The records of one name in one shard, and the few of them that a stretch of time needs."""

import math
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from trdsl.arrays import Floats, Ids, Ints
from trdsl.data.column import NO_TEXT, Column
from trdsl.data.records import NO_ROW, ONGOING, Records

_BLOCK = 1024

# A column's numbers and its codes of text, as `Column` has them.
Cells = tuple[Floats | None, Ids | None]


@attrs.frozen(eq=False)
class Track:
    """Arrays in order of entity and start. A record starts at `origin + start[i]`."""

    entity: NDArray[Any]
    start: NDArray[Any]
    origin: int
    end: Ints | None
    value: Floats | None
    cells: Mapping[str, Cells]
    # The latest end in each block of records, to find long intervals without reading them all.
    latest_ends: Ints | None = None
    # In a cut track, single records from long before the others.
    earlier: "tuple[Track, ...]" = ()

    @classmethod
    def of(cls, records: Records, columns: Mapping[str, Column]) -> "Track":
        cells = {}
        if (row := records.row) is not None:
            for name, column in columns.items():
                numbers, codes = column.numbers, column.codes
                cells[name] = (
                    None if numbers is None else np.where(row == NO_ROW, np.nan, numbers[row]),
                    None if codes is None else np.where(row == NO_ROW, NO_TEXT, codes[row]),
                )
        return cls(records.entity, records.start, 0, records.end, records.value, cells)

    def __len__(self) -> int:
        return len(self.start)

    def compact(self) -> "Track":
        """The same records as a file holds them: in the narrowest integers, and indexed."""
        if not len(self):
            return self
        low, high = int(self.start.min()), int(self.start.max())
        blocks = np.arange(0, len(self), _BLOCK)
        return attrs.evolve(
            self,
            entity=self.entity.astype(np.min_scalar_type(int(self.entity[-1]))),
            start=(self.start - low).astype(np.uint32 if high - low < 2**32 else np.int64),
            origin=self.origin + low,
            latest_ends=None if self.end is None else np.maximum.reduceat(self.end, blocks),
        )

    def take(self, index: slice | Ints) -> "Track":
        def taken(array: Any) -> Any:
            return None if array is None else array[index]

        cells = {name: (taken(pair[0]), taken(pair[1])) for name, pair in self.cells.items()}
        entity, start, end, value = map(taken, (self.entity, self.start, self.end, self.value))
        return Track(entity, start, self.origin, end, value, cells)

    def of_entities(self, begin: int, end: int) -> slice:
        return slice(_place(self.entity, begin), _place(self.entity, end))

    def around(self, run: slice, low: float, high: float) -> "Track":
        """Of one entity's run: the records that start from `low` up to `high`, and a few more.

        Those at the last time before and at the first time after show what a series holds, and
        what an endless window finds. So do the first of all, and the last to end of the earlier.
        """
        starts = self.start[run]
        begin, end = (_place(starts, edge - self.origin) for edge in (low, high))
        if begin:
            begin = _place(starts, int(starts[begin - 1]))
        if end < len(starts):
            end = _place(starts, int(starts[end]) + 1)
        near = self.take(slice(run.start + begin, run.start + end))
        if not begin:
            return attrs.evolve(near, earlier=self.earlier)
        longest = run.start if self.end is None else self._last_to_end(run.start, run.start + begin)
        return attrs.evolve(
            near, earlier=(*self.earlier, self.take(np.unique([run.start, longest])))
        )

    def _last_to_end(self, begin: int, end: int) -> int:
        assert self.end is not None
        first, last = -(-begin // _BLOCK), end // _BLOCK
        spans = [(begin, end)]
        if self.latest_ends is not None and first < last:
            best = (first + int(self.latest_ends[first:last].argmax())) * _BLOCK
            spans = [(begin, first * _BLOCK), (best, best + _BLOCK), (last * _BLOCK, end)]
        places = [low + int(self.end[low:high].argmax()) for low, high in spans if low < high]
        return places[int(self.end[places].argmax())]

    def longest(self) -> int:
        """The greatest duration of a record that has ended."""
        if self.end is None:
            return 0
        lengths = self.end - self.origin - self.start
        return int(lengths.max(initial=0, where=self.end != ONGOING))


def _place(ordered: NDArray[Any], value: float) -> int:
    """`searchsorted`, which would copy the whole array to compare it with a wider type."""
    if not len(ordered) or value <= int(ordered[0]):
        return 0
    if value > int(ordered[-1]):
        return len(ordered)
    return int(ordered.searchsorted(ordered.dtype.type(math.ceil(value))))
