"""A counting sort by entity, for records that are in order of time already, as a log's are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trdsl.arrays import Ids, Ints, MutableInts
from trdsl.jit import kernel


def group_by_entity(entity: Ids, columns: Sequence[NDArray[Any]]) -> None:
    """In place, and stable."""
    owners = np.ascontiguousarray(entity, np.int32)
    counts, grouped = np.zeros(int(owners.max()) + 1, np.int64), np.empty(len(owners), np.int64)
    _scatter(owners, counts, grouped[:0], grouped)
    for column in columns:
        cells = np.ascontiguousarray(column, np.float64 if column.dtype.kind == "f" else np.int64)
        _scatter(owners, counts.cumsum() - counts, cells.view(np.int64), grouped)
        column[:] = grouped.view(cells.dtype)
    del grouped
    entity[:] = np.arange(len(counts), dtype=np.int32).repeat(counts)


@kernel
def _scatter(entity: Ids, places: MutableInts, column: Ints, grouped: MutableInts) -> None:
    """Put each cell at its entity's next place. With no cells, it only counts."""
    for row in range(len(entity)):
        owner = entity[row]
        if len(column):
            grouped[np.uint64(places[owner])] = column[row]
        places[owner] += 1
