"""Kernels that read the records at, or between, places that a search has found."""

import numpy as np

from trdsl.arrays import Flags, Floats, Ids, Ints, MutableFlags, MutableFloats, MutableInts
from trdsl.data.records import Records
from trdsl.jit import kernel

# Further than any window reaches.
FAR = np.iinfo(np.int64).max
_FEW = 16
# Setting this many flags costs about as much as sorting one range.
_FLAGS_A_RANGE = 256
_NAN = np.array(np.nan).view(np.int64).item()
# Indexing with an unsigned number spares numba's test for a negative one.
_at = np.uint64


def alone(records: Records, entity: Ids) -> bool:
    """Whether the records and the rows are all of one entity."""
    if not len(records) or not len(entity):
        return False
    return bool(records.entity[0] == records.entity[-1] == entity[0] == entity[-1])


def lags(records: Records, entity: Ids, places: Ints, times: Ints, step: int = 0) -> Ints:
    """From each time to the start of the record so many steps on from the place, or back.

    Where the entity has no such record, it is `FAR` in that direction.
    """
    found = np.empty(len(places), np.int64)
    missing = -FAR if step < 0 else FAR
    _read(records.entity, records.start, entity, places, step, missing, times, found)
    return found


def lags_within(
    records: Records, entity: Ids, places: Ints, times: Ints, step: int, limit: int
) -> Flags:
    """Whether each of those lags is no further than the limit, without holding them."""
    found = np.empty(len(places), bool)
    _within(records.entity, records.start, entity, places, times, step, limit, found)
    return found


def values_before(records: Records, values: Floats, entity: Ids, places: Ints) -> Floats:
    """The value of the entity's record before each place, or NaN."""
    found = np.empty(len(places), np.int64)
    _read(records.entity, values.view(np.int64), entity, places, -1, _NAN, places[:0], found)
    return found.view(np.float64)


def values_along(
    records: Records, values: Floats, places: Ints, offset: int
) -> tuple[Floats, Ints]:
    """The value that is sampled just so long after each record, and the rows that are astray.

    In a table of series that sample is mostly a fixed number of places on, which is all it tries.
    """
    found, astray = np.empty(len(places)), np.empty(len(places), np.int64)
    middle = np.diff(records.start[len(records) // 2 :][:_FEW])
    step = max(int(np.sort(middle)[len(middle) // 2]), 1) if len(middle) else 1
    count = _along(
        records.entity, records.start, values, places, offset // step, offset, found, astray
    )
    return found, astray[:count]


@kernel
def _along(
    owners: Ids,
    starts: Ints,
    values: Floats,
    places: Ints,
    shift: int,
    offset: int,
    found: MutableFloats,
    astray: MutableInts,
) -> int:
    count = 0
    for row in range(_at(len(places))):
        own, place = _at(places[row]), _at(places[row] + shift)
        if own < _at(len(starts)) and place < _at(len(starts) - 1):
            time = starts[place]
            # Of samples that tie, the last one holds.
            is_last = starts[place + _at(1)] != time
            if (time - starts[own] == offset) & (owners[place] == owners[own]) & is_last:
                found[row] = values[place]
                continue
        astray[_at(count)], count = row, count + 1
    return count


@kernel
def _read(
    owners: Ids,
    column: Ints,
    entity: Ids,
    places: Ints,
    step: int,
    missing: int,
    less: Ints,
    found: MutableInts,
) -> None:
    if not len(owners) or not len(places):
        found[:] = missing
        return
    alone = max(owners[-1], entity[-1]) == min(owners[0], entity[0])
    for row in range(_at(len(places))):
        place = _at(places[row] + step)
        if place >= _at(len(owners)):
            found[row] = missing
            continue
        read = column[place] - (less[row] if len(less) else 0)
        # A mask, because small entities would make a branch here a matter of chance.
        foreign = 0 if alone else -np.int64(owners[place] ^ entity[row]) >> 63
        found[row] = read ^ ((read ^ missing) & foreign)


@kernel
def _within(
    owners: Ids,
    starts: Ints,
    entity: Ids,
    places: Ints,
    times: Ints,
    step: int,
    limit: int,
    found: MutableFlags,
) -> None:
    some = len(owners) and len(places)
    alone = some and max(owners[-1], entity[-1]) == min(owners[0], entity[0])
    flip = step >> 63
    for row in range(_at(len(places))):
        place, inside = _at(places[row] + step), False
        if place < _at(len(owners)):
            # Flipping every bit reverses the order.
            inside = (starts[place] - times[row]) ^ flip <= limit ^ flip
            if not alone:
                inside &= owners[place] == entity[row]
        found[row] = inside


@kernel
def mark_few(
    owners: Ids,
    starts: Ints,
    entity: Ids,
    places: Ints,
    times: Ints,
    offset: int,
    rows: MutableInts,
    marks: MutableFlags,
) -> int:
    """For some rows, flag the entity's records from the place on that start by `time + offset`.

    Rows that have more than a few are moved to the front of `rows`, and counted.
    """
    left = 0
    for at in range(_at(len(rows))):
        row = _at(rows[at])
        first, owner, last = places[row], entity[row], times[row] + offset
        far = _at(first + _FEW)
        if far < _at(len(starts)) and starts[far] <= last and owners[far] == owner:
            rows[_at(left)], left = row, left + 1
            continue
        place = _at(first)
        while place < _at(len(starts)) and starts[place] <= last and owners[place] == owner:
            marks[place] = True
            place += _at(1)
    return left


def mark_between(lows: Ints, highs: Ints, marks: Flags) -> None:
    """Flag the places in each range."""
    if not _mark_between(lows, highs, marks):
        # Lows and highs that are sorted apart still cover the same places.
        _mark_between(np.sort(lows), np.sort(highs), marks)


@kernel
def _mark_between(lows: Ints, highs: Ints, marks: MutableFlags) -> bool:
    """Joins long ranges that overlap. Gives up if, out of order, they repeat too much work."""
    first, stop, allowed = 0, 0, len(marks) + _FLAGS_A_RANGE * len(lows)
    for row in range(_at(len(lows))):
        low, high = lows[row], highs[row]
        if high - low > 3:
            if low > stop or high < first:
                allowed -= stop - first
                if allowed < 0:
                    return False
                for place in range(_at(first), _at(stop)):
                    marks[place] = True
                first, stop = low, high
            first, stop = min(first, low), max(stop, high)
        elif low < high:
            marks[_at(low)] = marks[_at((low + high) >> 1)] = marks[_at(high - 1)] = True
    for place in range(_at(first), _at(stop)):
        marks[place] = True
    return True
