"""Looking into a window around each of many positions. It is a merge if they are in order."""

import functools
from collections.abc import Sequence

import numpy as np

import trdsl
from trdsl.arrays import Flags, Ids, Ints, MutableFlags
from trdsl.engine.search import seek

# The first and last offset of each piece of a window, in order.
Pieces = tuple[tuple[int, int], ...]


def places_from(records: Ints, at: Ints, offset: int) -> Ints:
    """For each position, the place of the first record that lies at that offset or later."""
    entity = _zeros(max(len(records), len(at)).bit_length())
    in_one = trdsl.Records(1, entity[: len(records)], records.view())
    return seek(in_one, entity[: len(at)], np.ascontiguousarray(at), offset)


@functools.cache
def _zeros(bits: int) -> Ids:
    """They are never written, and so take no memory."""
    return np.zeros(1 << bits, np.int32)


def spans_in(records: Ints, at: Ints, low: int, high: int) -> tuple[Ints, Ints]:
    """For each position, where the records of its window begin and end among all of them."""
    return places_from(records, at, low), places_from(records, at, high + 1)


def count_in(records: Ints, at: Ints, low: int, high: int) -> Ints:
    """How many records each position has in its window."""
    begins, ends = spans_in(records, at, low, high)
    return np.subtract(ends, begins, out=ends)


def any_in(records: Ints, at: Ints, pieces: Pieces) -> Flags:
    """Whether each position has a record in its window."""
    found, at = np.zeros(len(at), bool), np.ascontiguousarray(at)
    for low, high in pieces:
        _mark_each(records, at, places_from(records, at, low), high, found)
    return found


def places_in(records: Ints, at: Ints, low: int, high: int) -> tuple[Ints, Ints]:
    """Each record in each position's window, as the position's index and the record's."""
    begins, ends = spans_in(records, at, low, high)
    owner = np.arange(len(at)).repeat(ends - begins)
    return owner, np.arange(len(owner)) + (ends - (ends - begins).cumsum()).take(owner)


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


@trdsl.kernel
def _mark_each(records: Ints, at: Ints, places: Ints, high: int, found: MutableFlags) -> None:
    for row in range(len(at)):
        if places[row] < len(records):
            found[row] |= records[np.uint64(places[row])] <= at[row] + high
