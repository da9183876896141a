"""Sources whose records are the stretches in which something holds."""

import functools

import numpy as np

from trdsl.arrays import Floats, Ids, Ints, MutableIds, MutableInts
from trdsl.data.dataset import Dataset
from trdsl.data.records import ONGOING, Records
from trdsl.data.rescale import StepClock
from trdsl.engine.activity import stretches
from trdsl.jit import kernel


def all_of(data: Dataset, *sources: Records) -> Records:
    return functools.reduce(_overlaps, map(stretches, sources))


def _overlaps(a: Records, b: Records) -> Records:
    room = len(a) + len(b)
    entity, (start, end) = np.empty(room, np.int32), np.empty((2, room), np.int64)
    count = _meet(a.entity, a.start, a.ends, b.entity, b.start, b.ends, entity, start, end)
    return Records(a.entity_count, entity[:count].copy(), start[:count].copy(), end[:count].copy())


@kernel
def _meet(
    a_entity: Ids,
    a_start: Ints,
    a_end: Ints,
    b_entity: Ids,
    b_start: Ints,
    b_end: Ints,
    entity: MutableIds,
    start: MutableInts,
    end: MutableInts,
) -> int:
    """Where two sources' stretches meet. Of the two at hand, the one that ends first is done."""
    a = b = count = 0
    while a < len(a_start) and b < len(b_start):
        entity[count], same = a_entity[a], a_entity[a] == b_entity[b]
        start[count], end[count] = max(a_start[a], b_start[b]), min(a_end[a], b_end[b])
        count += same & (start[count] < end[count])
        a_is_done = (a_entity[a] < b_entity[b]) | (same & (a_end[a] < b_end[b]))
        a, b = a + a_is_done, b + 1 - a_is_done
    return count


def state(
    data: Dataset,
    series: Records,
    min: float = -np.inf,
    max: float | None = None,
    lasting: int = 0,
) -> Records:
    held, values = held_samples(data, series)
    inside = (values >= min) if max is None else (values >= min) & (values < max)
    same_entity = held.entity[1:] == held.entity[:-1]
    goes_on = inside[1:] & inside[:-1] & same_entity
    begins = np.flatnonzero(inside & np.append(True, ~goes_on)[: len(held)])
    lasts = np.flatnonzero(inside & np.append(~goes_on, True)[: len(held)])
    next_start = np.append(np.where(same_entity, held.start[1:], ONGOING), ONGOING)
    found = Records(held.entity_count, held.entity[begins], held.start[begins], next_start[lasts])
    so_far = np.minimum(found.ends, data.last[found.entity]) - found.start
    return found.take(so_far >= lasting)


def held_samples(data: Dataset, series: Records) -> tuple[Records, Floats]:
    """The samples that set a series' value, and their values: of several at one time, the last."""
    if isinstance(data.clock, StepClock):
        # A step with no sample is an empty one. A real sample there supersedes this stand-in.
        following = Records(
            series.entity_count, series.entity, series.start + int(1 / data.clock.tick)
        )
        series = Records.merged(
            [following.take(following.start <= data.last[series.entity]), series]
        )
    last = np.ones(len(series), bool)
    last[:-1] = (series.start[1:] != series.start[:-1]) | (series.entity[1:] != series.entity[:-1])
    held = series if last.all() else series.take(last)
    return held, np.full(len(held), np.nan) if held.value is None else held.value
