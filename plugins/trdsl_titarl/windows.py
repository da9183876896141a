"""Looking into a window around each of many positions. It is a merge if they are in order."""

from collections.abc import Sequence

import numpy as np

import trdsl
from trdsl.arrays import Flags, Ints, MutableFlags, MutableInts

# The first and last offset of each piece of a window, in order.
Pieces = tuple[tuple[int, int], ...]


def places_from(records: Ints, at: Ints, offset: int) -> Ints:
    """For each position, the place of the first record that lies at that offset or later."""
    places = np.empty(len(at), np.int64)
    _seek_each(records, np.ascontiguousarray(at), offset, places)
    return places


def spans_in(records: Ints, at: Ints, low: int, high: int) -> tuple[Ints, Ints]:
    """For each position, where the records of its window begin and end among all of them."""
    return places_from(records, at, low), places_from(records, at, high + 1)


def count_in(records: Ints, at: Ints, low: int, high: int) -> Ints:
    """How many records each position has in its window."""
    begins, ends = spans_in(records, at, low, high)
    return np.subtract(ends, begins, out=ends)


def any_in(records: Ints, at: Ints, pieces: Pieces) -> Flags:
    """Whether each position has a record in its window."""
    found = np.zeros(len(at), bool)
    for low, high in pieces:
        _mark_each(records, np.ascontiguousarray(at), low, high, found)
    return found


def places_in(records: Ints, at: Ints, low: int, high: int) -> tuple[Ints, Ints]:
    """Each record in each position's window, as the position's index and the record's."""
    begins, ends = spans_in(records, at, low, high)
    owner, place = np.empty((2, int(ends.sum() - begins.sum())), np.int64)
    _list_pairs(begins, ends, owner, place)
    return owner, place


def pairs_in(records: Ints, at: Ints, low: int, high: int) -> tuple[Ints, Ints]:
    """The same pairs, as the position's index and the record's offset from it."""
    owner, place = places_in(records, at, low, high)
    return owner, records[place] - at[owner]


def mirrored(pieces: Pieces) -> Pieces:
    """The window in which a record finds the positions whose window holds it."""
    return tuple((-high, -low) for low, high in reversed(pieces))


def joined(pieces: Sequence[tuple[int, int]]) -> Pieces:
    """In order, with those that touch made one."""
    whole: list[tuple[int, int]] = []
    for low, high in sorted(pieces):
        if whole and low <= whole[-1][1] + 1:
            low, high = whole[-1][0], max(high, whole.pop()[1])
        whole.append((low, high))
    return tuple(whole)


def affordable(costs: Ints, budget: float) -> Flags:
    """An even sample whose costs stay within a budget. It thins the dearest most."""
    if costs.sum() <= budget:
        return np.ones(len(costs), bool)
    chances = np.minimum(1, budget / len(costs) / np.maximum(costs, 1))
    kept: Flags = np.diff(np.floor(np.cumsum(chances)), prepend=0) > 0
    return kept


@trdsl.helper
def _seek(records: Ints, place: int, wanted: int) -> int:
    """The place of the first record at or after `wanted`, given that of the last search."""
    if place > 0 and records[np.uint64(place - 1)] >= wanted:
        place = 0
    if place + 4 <= len(records) and records[np.uint64(place + 3)] >= wanted:
        # Most moves are short, and counting has no branch to guess.
        near = 0
        for ahead in range(3):
            near += records[np.uint64(place + ahead)] < wanted
        return place + near
    size = 8
    while place + size < len(records) and records[np.uint64(place + size)] < wanted:
        place += size
        size += size
    size = min(size, len(records) - place)
    while size > 0:
        half = size >> 1
        place += (size - half) * (records[np.uint64(place + half)] < wanted)
        size = half
    return place


@trdsl.kernel
def _seek_each(records: Ints, at: Ints, offset: int, places: MutableInts) -> None:
    place = 0
    for row in range(len(at)):
        places[row] = place = _seek(records, place, at[row] + offset)


@trdsl.kernel
def _mark_each(records: Ints, at: Ints, low: int, high: int, found: MutableFlags) -> None:
    place = 0
    for row in range(len(at)):
        place = _seek(records, place, at[row] + low)
        if place < len(records):
            found[row] |= records[place] <= at[row] + high


@trdsl.kernel
def _list_pairs(begins: Ints, ends: Ints, owner: MutableInts, place: MutableInts) -> None:
    pair = 0
    for row in range(len(begins)):
        for record in range(begins[row], ends[row]):
            owner[pair], place[pair] = row, record
            pair += 1
