"""Choosing, of all the values that would do, the one that reads best."""

import math
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from trdsl.arrays import Ids, Ints

if TYPE_CHECKING:
    from trdsl.engine.timeline import Timeline

_CLOCK_SECONDS = (1, 5, 10, 15, 30, 60, 300, 600, 900, 1800, 3600, 10800, 21600, 43200, 86400)
_DAYS = (7, 30)


def round_steps(tick: Fraction, in_seconds: bool) -> tuple[int, ...]:
    """The round lengths of time that are a whole number of such ticks, longest first."""
    lengths = [digit * Fraction(10) ** power for power in range(-12, 19) for digit in (1, 5)]
    if in_seconds:
        lengths = [length for length in lengths if length < 1]
        lengths += map(Fraction, [*_CLOCK_SECONDS, *(86400 * days for days in _DAYS)])
    whole = {int(length / tick) for length in lengths if length % tick == 0}
    return tuple(sorted(whole | {1}, reverse=True))


def common_step(ticks: Ints, origin: int = 0) -> int:
    """The step of the coarsest grid from `origin` that holds the ticks, or 0 if all are there."""
    # A few ticks mostly show that there is no grid.
    if np.gcd.reduce(ticks[:1000] - origin) == 1:
        return 1
    return int(np.gcd.reduce(ticks - origin))


def usual_gap(entity: Ids, time: Ints) -> int:
    """The median time from one record to the next of its entity, ties aside, or else 0.

    The records are in order.
    """
    gaps = np.diff(time) * (entity[1:] == entity[:-1])
    # Sorting is quicker than numpy's median.
    gaps.sort()
    gaps = gaps[np.searchsorted(gaps, 1) :]
    return (int(gaps[len(gaps) // 2]) + int(gaps[(len(gaps) - 1) // 2])) // 2 if len(gaps) else 0


def roundest_time(low: int, high: int, near: int, steps: Iterable[int]) -> int:
    """The roundest whole number from `low` to `high`, and of several, the nearest to `near`."""
    for step in steps:
        first, last = -(-low // step), high // step
        if first <= last:
            return step * min(max((2 * near + step) // (2 * step), first), last)
    return near


class Lengths:
    """Round lengths of time, in the ticks of a timeline. `steps` has them all, longest first."""

    def __init__(self, timeline: "Timeline") -> None:
        self._timeline, seconds = timeline, timeline.tick_seconds
        self.steps = round_steps(seconds or timeline.data.clock.tick, bool(seconds))

    def between(self, low: int, high: int, near: int | None = None) -> int:
        """Of several that are as round, the nearest to `near`, or else the least."""
        return roundest_time(low, high, low if near is None else near, self.steps)

    def near(self, ticks: int) -> int:
        return self.between(ticks - ticks // 8, ticks + ticks // 8, ticks)

    def above(self, ticks: int) -> int:
        return self.between(ticks, ticks + ticks // 4)

    def text(self, ticks: int) -> str:
        return str(self._timeline.amount(ticks)) if ticks else "0"


def roundest_number(low: float, high: float, near: float) -> float:
    """The number with the fewest digits that is above `low` and at most `high`."""
    if low < 0 <= high:
        return 0.0
    start, stop, wanted = (Decimal(repr(float(x))) for x in (low, high, near))
    largest = max(abs(start), abs(stop)).adjusted()
    for power in range(largest, largest - 17, -1):
        for step in (Decimal(5).scaleb(power), Decimal(1).scaleb(power)):
            first, last = math.floor(start / step) + 1, math.floor(stop / step)
            if first <= last:
                return float(step * min(max(round(wanted / step), first), last))
    return high
