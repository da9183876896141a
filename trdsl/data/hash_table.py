"""A table from 64-bit hashes to small integers that takes a whole array of them at a time."""

import numpy as np
from numpy.typing import NDArray

from trdsl.arrays import Ids, Ints

Hashes = NDArray[np.uint64]
_EMPTY = 0
# So many slots for each key, up to so many in all.
_ROOM = ((64, 1 << 16), (6, 1 << 20), (2, 1 << 40))


class HashTable:
    """Open addressing, with linear probing. Values run from -1 to below the number of keys.

    A key's low bits choose its slot, so the slot can hold `key ^ (value + 1)`, and one read both
    finds the value and checks the key: any other key leaves high bits set.
    """

    def __init__(self) -> None:
        self._added: list[tuple[Hashes, Ids]] = []
        self._count = 0
        self._slots: Hashes = np.zeros(1, np.uint64)

    def get(self, keys: Hashes) -> tuple[Ids, Ints]:
        """Each key's value, and the places of the keys that have none."""
        mask = len(self._slots) - 1
        places = keys.view(np.int64) & mask
        found = self._slots.take(places, mode="clip")
        found ^= keys
        absent = [np.empty(0, np.int64)]
        astray = np.flatnonzero(found > mask)
        while len(astray):
            own = keys.take(astray)
            empty = found.take(astray) == own
            absent.append(astray[empty])
            astray, own = astray[~empty], own[~empty]
            places[astray] = further = (places.take(astray) + 1) & mask
            found[astray] = own = self._slots.take(further) ^ own
            astray = astray[own > mask]
        return np.subtract(found, 1, dtype=np.int32, casting="unsafe"), np.concatenate(absent)

    def add(self, keys: Hashes, values: Ids) -> None:
        """The keys must be distinct and new."""
        self._added.append((keys, values))
        self._count += len(keys)
        # A key out of place is slow to find, so the table is as empty as its size allows.
        size = max(min(room * self._count, most) for room, most in _ROOM)
        if size > len(self._slots):
            keys, values = map(np.concatenate, zip(*self._added, strict=True))
            self._slots = np.zeros(1 << (size - 1).bit_length(), np.uint64)
        mask = len(self._slots) - 1
        places, entries = keys.view(np.int64) & mask, keys ^ (values + 1).astype(np.uint64)
        while len(entries):
            free = np.flatnonzero(self._slots.take(places) == _EMPTY)
            self._slots[places.take(free)] = entries.take(free)
            left = self._slots.take(places) != entries
            places, entries = (places[left] + 1) & mask, entries[left]
