"""Rows kept by entity, so that the cost of a step depends only on the entities in it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trdsl.arrays import Ids, Ints

# Parallel arrays. Those of a step also have "entity", which numbers the entities in that step.
Columns = dict[str, NDArray[Any]]

_LEAST_ROOM = 1024


def picked(columns: Columns, index: NDArray[Any] | slice) -> Columns:
    if isinstance(index, slice):
        return {name: array[index] for name, array in columns.items()}
    index = index.nonzero()[0] if index.dtype == bool else index
    return {name: array.take(index) for name, array in columns.items()}


def joined(parts: Sequence[Columns]) -> Columns:
    """The rows of all the parts. There must be at least one, though it may be empty."""
    filled = [part for part in parts if len(part["entity"])] or parts[:1]
    if len(filled) == 1:
        return filled[0]
    return {name: np.concatenate([part[name] for part in filled]) for name in filled[0]}


def stable_order(keys: NDArray[Any], limit: int) -> Ints:
    """numpy sorts 16-bit keys in linear time, and plain integers far faster than indices."""
    if limit < 2**16:
        return keys.astype(np.min_scalar_type(limit), copy=False).argsort(kind="stable")
    bits = len(keys).bit_length()
    if limit >> (63 - bits):
        return keys.argsort(kind="stable")
    packed: Ints = keys.astype(np.int64) << bits | np.arange(len(keys))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


class Shelf:
    """Each entity's rows lie together. New ones go at the end, and gaps are closed when full."""

    def __init__(self, types: Mapping[str, Any]) -> None:
        self.columns: Columns = {name: np.empty(0, kind) for name, kind in types.items()}
        self._first, self._count = np.zeros(0, np.int64), np.zeros(0, np.int64)
        self._used = 0

    def make_room(self, entities: int) -> None:
        self._first, self._count = extended(self._first, entities), extended(self._count, entities)

    def counts(self, slots: Ints) -> Ints:
        return self._count[slots]

    def get(self, slots: Ints) -> Columns:
        """The rows of those entities, each entity's in the order in which they were put."""
        if len(slots) == 1:
            first, count = self._first[slots[0]], self._count[slots[0]]
            rows = picked(self.columns, slice(first, first + count))
            return rows | {"entity": np.zeros(count, np.int32)}
        counts = self._count[slots]
        entity: Ids = np.arange(len(slots), dtype=np.int32).repeat(counts)
        index = (self._first[slots] + counts - counts.cumsum()).take(entity)
        index += np.arange(len(entity))
        return picked(self.columns, index) | {"entity": entity}

    def put(self, slots: Ints, rows: Columns) -> None:
        """Replace the rows of those entities."""
        entity = rows["entity"]
        if self._used + len(entity) > len(self.columns["start"]):
            self._count[slots] = 0
            self._close_gaps(len(entity))
        if len(slots) > 1:
            rows = picked(
                {name: rows[name] for name in self.columns}, stable_order(entity, len(slots))
            )
        for name, array in self.columns.items():
            array[self._used : self._used + len(entity)] = rows[name]
        self._count[slots] = counts = np.bincount(entity, minlength=len(slots))
        self._first[slots] = counts.cumsum() - counts + self._used
        self._used += len(entity)

    def renumber(self, slots: Ints) -> None:
        """Keep only those entities, as the first ones."""
        self._first, self._count = self._first[slots], self._count[slots]

    def _close_gaps(self, coming: int) -> None:
        rows = self.get(np.arange(len(self._count)))
        self._first, self._used = self._count.cumsum() - self._count, len(rows["entity"])
        room = 2 * (self._used + coming) + len(self._count) + _LEAST_ROOM
        self.columns = {name: extended(rows[name], room) for name in self.columns}


def extended(array: NDArray[Any], size: int, fill: Any = 0) -> NDArray[Any]:
    longer = np.full(size, fill, array.dtype)
    longer[: len(array)] = array
    return longer
