"""The same data on another clock."""

from collections.abc import Callable
from fractions import Fraction

import attrs
import numpy as np

from trdsl.arrays import Ints
from trdsl.data.clock import Clock, fits
from trdsl.data.dataset import Dataset
from trdsl.data.records import ONGOING, Records
from trdsl.errors import TrdslError


@attrs.frozen(eq=False, kw_only=True)
class StepClock(Clock):
    """Step `i` is the time `moments[i]` on the clock `base`."""

    moments: Ints
    base: Clock

    def moment(self, ticks: Ints) -> Ints:
        """The time at which each tick's step began."""
        return self.moments.take(ticks // self.tick.denominator, mode="clip")

    def format(self, ticks: int) -> str:
        return self.base.format(int(self.moment(np.array([ticks]))[0]))


def in_steps(data: Dataset, moments: Ints | None = None) -> Dataset:
    """Data whose time counts its distinct starts and ends, or those of data that it is part of."""
    if isinstance(data.clock, StepClock):
        return data
    steps = moments_of(data) if moments is None else moments
    clock = StepClock(moments=steps, base=data.clock)
    return _retimed(data, clock, lambda ticks: np.searchsorted(steps, ticks, "right") - 1)


def moments_of(data: Dataset) -> Ints:
    """The distinct starts and ends, in order."""
    everything = [*data.own.values(), *data.shared.values()]
    times = [array for r in everything for array in (r.start, r.end) if array is not None]
    # The series of one table share their times.
    distinct = {id(array): array for array in (data.first, *times)}
    moments = np.unique(np.concatenate([np.unique(array) for array in distinct.values()]))
    return np.asarray(moments[moments != ONGOING])


def finer(data: Dataset, parts: int) -> Dataset:
    """Data whose ticks are each cut into that many."""
    if parts == 1:
        return data
    earliest, latest = data.extent
    if not fits(earliest * parts, latest * parts + parts):
        raise TrdslError(
            "a duration in the rules is too fine to count exactly in 64 bits over this data's "
            "times; write it with fewer digits"
        )
    changes = data.clock.changes
    clock = attrs.evolve(
        data.clock,
        tick=data.clock.tick * Fraction(1, parts),
        changes=None if changes is None else changes.clip(earliest, latest + 1) * parts,
    )
    return _retimed(data, clock, lambda ticks: ticks * parts)


def _retimed(data: Dataset, clock: Clock, convert: Callable[[Ints], Ints]) -> Dataset:
    starts: dict[int, Ints] = {}

    def retimed(records: Records) -> Records:
        end = records.end
        if end is not None:
            end = np.where(end == ONGOING, ONGOING, convert(end))
        if id(records.start) not in starts:
            starts[id(records.start)] = convert(records.start)
        return attrs.evolve(records, start=starts[id(records.start)], end=end)

    return attrs.evolve(
        data,
        clock=clock,
        own={name: retimed(records) for name, records in data.own.items()},
        shared={name: retimed(records) for name, records in data.shared.items()},
        first=convert(data.first),
        last=convert(data.last),
        until=convert(data.until),
    )
