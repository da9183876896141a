"""Arrays that grow in place, batch by batch, so that loading never holds its data twice."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from trdsl.arrays import Floats, Ids, Ints
from trdsl.data.ordering import sort_together
from trdsl.data.records import Records
from trdsl.data.ticks import MISSING, Ticks


class Spool:
    """One array. Places that are never written hold `blank`."""

    def __init__(self, dtype: Any, blank: float = 0) -> None:
        self._array = np.empty(0, dtype)
        self._blank = blank
        self._length = 0

    def write(self, place: int, values: NDArray[Any], index: Ints | None = None) -> None:
        """Put the values, or those at `index`, at a place beyond all that has been written."""
        end = place + len(values if index is None else index)
        if end > len(self._array):
            self._resize(end + end // 8)
        self._array[self._length : place] = self._blank
        if index is None:
            self._array[place:end] = values
        else:
            values.take(index, out=self._array[place:end], mode="clip")
        self._length = end

    def array(self, length: int) -> NDArray[Any] | None:
        """All of it, or None if nothing was written. No view of it may outlive the next write."""
        if not self._length:
            return None
        self._resize(length)
        self._array[self._length :] = self._blank
        self._length = length
        return self._array

    def _resize(self, length: int) -> None:
        # numpy zeroes the new part only of a writeable array, and would hold the GIL to do so.
        self._array.flags.writeable = False
        self._array.resize(length, refcheck=False)
        self._array.flags.writeable = True


class RecordSpool:
    """The records of one name, in the file's order."""

    def __init__(self) -> None:
        self.length = 0
        self._decimals = 0
        self._entity = Spool(np.int32)
        self._start = Spool(np.int64)
        self._end = Spool(np.int64, MISSING)
        self._value = Spool(np.float64, np.nan)
        self._row = Spool(np.int64)

    def add(
        self,
        decimals: int,
        entity: Ids | None,
        start: Ints,
        end: Ints | None,
        value: Floats | None,
        row: Ints | None,
        index: Ints | None = None,
    ) -> None:
        """All the rows, or those at `index`."""
        self._rescale(decimals)
        for spool, array in ((self._entity, entity), (self._start, start), (self._row, row)):
            if array is not None:
                spool.write(self.length, array, index)
        if end is not None:
            end = end if index is None else end.take(index)
            if end.min() != MISSING:
                self._end.write(self.length, end)
        if value is not None:
            self._value.write(self.length, value, index)
        self.length += len(start if index is None else index)

    def finish(self, decimals: int, places: Ids, entity_count: int) -> Records:
        """Sorted records, with each entity's code replaced by its place."""
        self._rescale(decimals)
        spools = (self._entity, self._start, self._end, self._value, self._row)
        entity, start, end, value, row = (spool.array(self.length) for spool in spools)
        assert start is not None
        carried = [array for array in (end, value, row) if array is not None]
        if entity is None:
            entity = np.zeros(self.length, np.int32)
            if (start[1:] >= start[:-1]).all():
                return Records(entity_count, entity, start, end, value, row)
        else:
            for begin in range(0, self.length, 1 << 16):
                part = entity[begin : begin + (1 << 16)]
                part[:] = places.take(part)
        sort_together(entity, start, carried)
        return Records(entity_count, entity, start, end, value, row)

    def _rescale(self, decimals: int) -> None:
        if decimals != self._decimals:
            for spool in (self._start, self._end):
                if (ticks := spool.array(self.length)) is not None:
                    ticks[:] = Ticks(ticks, self._decimals).at(decimals).values
            self._decimals = decimals
