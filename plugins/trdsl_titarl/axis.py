"""Every entity laid end to end on one axis of whole steps."""

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Flags, Ints
from trdsl_titarl.windows import places_from

# No window, flank or chain of conditions reaches this many horizons from its anchor.
SPACING = 4


@attrs.frozen(eq=False)
class Axis:
    """Entities lie so far apart that no window spans two, so the search never asks whose it is."""

    origin: int
    step: int
    # For each entity: its first position, what its steps are moved by, and its last tick.
    begins: Ints
    shift: Ints
    last: Ints

    @classmethod
    def of(cls, data: trdsl.Dataset, origin: int, step: int, horizon: int) -> "Axis":
        first, last = ((ticks - origin) // step for ticks in (data.first, data.last))
        lengths = last - first + SPACING * horizon + 1
        begins = np.cumsum(lengths) - lengths
        return cls(origin, step, begins, begins - first, data.last)

    def steps(self, ticks: Ints) -> Ints:
        moved = ticks - self.origin
        return moved if self.step == 1 else np.floor_divide(moved, self.step, out=moved)

    def positions(self, records: trdsl.Records) -> Ints:
        positions = self.steps(records.start)
        positions += self.shift[0] if len(self.shift) == 1 else self.shift.take(records.entity)
        return positions

    def lasting(self, records: trdsl.Records) -> Ints:
        """Where the latest end lies, of each interval and those before it."""
        ends = np.minimum(records.ends, self.last[records.entity] + 1)
        return np.maximum.accumulate(self.steps(ends - 1) + 1 + self.shift[records.entity])

    def entity_and_time(self, positions: Ints) -> tuple[Ints, Ints]:
        """Whose each position is, and its step on the clock that all entities share."""
        entity = places_from(self.begins, positions, 1) - 1
        return entity, positions - self.shift[entity]


def active_at(starts: Ints, lasting: Ints, at: Ints) -> Flags:
    """Whether one of some intervals is active at each position."""
    if not len(starts):
        return np.zeros(len(at), bool)
    latest = places_from(starts, at, 1) - 1
    return (latest >= 0) & (lasting[latest] > at)
