"""A table from 64-bit hashes to small integers that takes a whole array of them at a time."""

import numpy as np
from numpy.typing import NDArray

from trdsl.arrays import Ids, Ints

Hashes = NDArray[np.uint64]
_EMPTY = 0
# So many slots for each key, up to so many in all.
_ROOM = ((64, 1 << 16), (6, 1 << 20), (2, 1 << 40))


class HashTable:
    """Open addressing, with linear probing."""

    def __init__(self) -> None:
        self._count = 0
        self._keys: Hashes = np.zeros(1, np.uint64)
        self._values: Ids = np.zeros(1, np.int32)

    def get(self, keys: Hashes) -> tuple[Ids, Ints]:
        """Each key's value, and the places of the keys that have none."""
        slots, absent = self._find(keys)
        return self._values.take(slots), absent

    def add(self, keys: Hashes, values: Ids) -> None:
        """The keys must be distinct and new."""
        self._count += len(keys)
        # A key out of place is slow to find, so the table is as empty as its size allows.
        size = max(min(room * self._count, most) for room, most in _ROOM)
        if size > len(self._keys):
            held = self._keys != _EMPTY
            keys, values = np.append(self._keys[held], keys), np.append(self._values[held], values)
            size = 1 << (size - 1).bit_length()
            self._keys, self._values = np.zeros(size, np.uint64), np.zeros(size, np.int32)
        while len(keys):
            slots, _ = self._find(keys)
            self._keys[slots] = keys
            placed = self._keys.take(slots) == keys
            self._values[slots[placed]] = values[placed]
            keys, values = keys[~placed], values[~placed]

    def _find(self, keys: Hashes) -> tuple[Ints, Ints]:
        """Each key's slot, or else the empty one that it would take; and which are the latter."""
        mask = len(self._keys) - 1
        slots = keys.view(np.int64) & mask
        astray = np.flatnonzero(self._keys.take(slots) != keys)
        absent = [astray[:0]]
        while len(astray):
            at = slots.take(astray)
            held = self._keys.take(at)
            absent.append(astray[held == _EMPTY])
            taken = np.flatnonzero((held != _EMPTY) & (held != keys.take(astray)))
            astray = astray.take(taken)
            slots[astray] = (at.take(taken) + 1) & mask
        return slots, np.concatenate(absent)
