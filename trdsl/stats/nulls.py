"""Where an activation could have been if its head had nothing to do with it.

Every null moves activations within their own entity and leaves the head's records alone, so the
head keeps its bursts and each entity its rate.
"""

import math
from fractions import Fraction

import attrs
import numpy as np

from trdsl.arrays import Floats, Ids, Ints, MutableInts
from trdsl.data.dataset import Dataset
from trdsl.engine.timeline import Timeline
from trdsl.jit import kernel
from trdsl.stats.rhythm import period

_NEIGHBOURS = 8
_DAY_SECONDS = 86_400
# What a day is in hours, minutes, seconds and milliseconds, for times that have no unit.
_PLAIN_DAYS = (24, 1_440, 86_400, 86_400_000)


@attrs.frozen
class Null:
    """Moves by a whole number of `step` ticks, at most `farthest` of them, and never by none."""

    step: int
    farthest: int | None = None

    def moves(self, back: Ints, ahead: Ints, each: int, draws: Floats) -> tuple[Ints, Ints]:
        """Up to `each` different moves for activations that have so much room on either side.

        Gives the activation of each move, in order, and its length. Each move takes one of the
        `draws`, which lie from 0 up to 1.
        """
        owner, shift = np.empty((2, len(back) * each), np.int64)
        farthest = self.farthest or np.iinfo(np.int64).max
        count = _choose_moves(back, ahead, self.step, farthest, each, draws, owner, shift)
        return owner[:count], shift[:count]


@kernel
def _choose_moves(
    back: Ints,
    ahead: Ints,
    step: int,
    farthest: int,
    each: int,
    draws: Floats,
    owner: MutableInts,
    shift: MutableInts,
) -> int:
    made = 0
    for activation in range(len(back)):
        before = min(max(back[activation], 0) // step, farthest)
        choices = before + min(max(ahead[activation], 0) // step, farthest)
        count = min(choices, each)
        # One move from each equal share of the choices.
        stride = choices / max(count, 1)
        for turn in range(count):
            steps = min(int((turn + draws[made]) * stride), choices - 1) - before
            owner[made], shift[made] = activation, (steps + (steps >= 0)) * step
            made += 1
    return made


def stricter_nulls(width: int, periods: list[int], beats: list[int]) -> list[Null]:
    """The nulls that also keep what streams share: slow swings, a logger's beat, each rhythm."""
    near = (Null(each * math.ceil(width / each), _NEIGHBOURS) for each in (1, *beats))
    rhythmic = (Null(each * math.ceil(width / each)) for each in periods)
    return list(dict.fromkeys([*near, *rhythmic]))


def periods(timeline: Timeline, times: Ints) -> list[int]:
    """In ticks: the day, the week, and whatever period those times show."""
    found: list[Fraction | int | None]
    if timeline.tick_seconds:
        days = [_DAY_SECONDS / timeline.tick_seconds]
        found = [days[0], 7 * days[0]]
    else:
        days, found = [day / timeline.data.clock.tick for day in _PLAIN_DAYS], []
    found.append(period(times, [int(day) for day in days if day.denominator == 1]))
    if not timeline.tick_seconds and found[0]:
        found.append(7 * found[0])
    return [int(each) for each in found if each and each == int(each) and each < timeline.reach]


def lifetimes(data: Dataset, entities: Ids, records: Ints) -> tuple[Ints, Ints]:
    """When those entities' lives began and ended: about one mean gap outside their records."""
    first, last = data.first[entities], data.last[entities]
    gap = (last - first) // np.maximum(records - 1, 1)
    return first - gap, np.minimum(last + gap, data.until[entities])
