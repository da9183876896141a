"""Keeping the rows that are flagged."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trdsl.arrays import Flags, Ids, Ints, MutableInts
from trdsl.data.records import Records
from trdsl.jit import kernel
from trdsl.parallel import in_threads

# Fewer rows are not worth compiling a kernel for.
_MANY = 1 << 14
# Indexing with an unsigned number spares numba's test for a negative one.
_at = np.uint64


class Chosen:
    """Rows, by places in order or by flags. Flags become places only if that is needed."""

    def __init__(self, rows: Ints | Flags) -> None:
        self._rows: NDArray[Any] = rows
        self.count = int(np.count_nonzero(rows)) if rows.dtype == bool else len(rows)

    @property
    def places(self) -> Ints:
        rows = self._rows
        self._rows = places = rows.nonzero()[0] if rows.dtype == bool else rows
        return places

    def of(self, column: NDArray[Any], out: NDArray[Any] | None = None) -> NDArray[Any]:
        rows = self._rows
        if self.count < _MANY or rows.dtype != bool or column.itemsize != 8:
            return column.take(self.places, out=out, mode="clip")
        out = np.empty(self.count, column.dtype) if out is None else out
        _compress(rows, column.view(np.int64), out.view(np.int64))
        return out

    def entities(self, entity: Ids) -> Ids:
        """`of`, for a column of entities in order."""
        alone = 0 < self.count <= len(entity) and entity[0] == entity[-1]
        return entity[: self.count] if alone else self.of(entity)


@kernel
def _compress(flags: Flags, column: Ints, kept: MutableInts) -> None:
    row = count = _at(0)
    while count < _at(len(kept)):
        kept[count] = column[row]
        count += _at(flags[row])
        row += _at(1)


def chosen_records(
    whole: Records, parts: Sequence[tuple[Records, Chosen]], jobs: int | None = None
) -> Records:
    """The starts and ends that are chosen from consecutive parts of the whole."""
    stops = np.cumsum([chosen.count for _, chosen in parts]).tolist()
    alone = not len(whole) or whole.entity[0] == whole.entity[-1]
    entity = whole.entity[: stops[-1]] if alone else np.empty(stops[-1], np.int32)
    start = np.empty(stops[-1], np.int64)
    end = None if parts[0][0].end is None else np.empty_like(start)

    def fill(place: int) -> None:
        records, chosen = parts[place]
        own = slice(stops[place] - chosen.count, stops[place])
        if not alone:
            chosen.of(records.entity, entity[own])
        chosen.of(records.start, start[own])
        if end is not None:
            chosen.of(records.ends, end[own])

    in_threads(fill, range(len(parts)), jobs if stops[-1] > _MANY else 1)
    return Records(whole.entity_count, entity, start, end)
