"""When sources are active."""

import numpy as np

from trdsl.arrays import Ids, Ints, MutableInts
from trdsl.data.records import ONGOING, Records
from trdsl.engine.search import seek
from trdsl.jit import kernel


def stretches(records: Records) -> Records:
    """Each longest stretch in which some record is active."""
    firsts, ends = np.empty((2, len(records)), np.int64)
    count = _join(records.entity, records.start, records.ends, firsts, ends)
    firsts = firsts[:count]
    return Records(
        records.entity_count, records.entity[firsts], records.start[firsts], ends[:count]
    )


@kernel
def _join(entity: Ids, start: Ints, end: Ints, firsts: MutableInts, ends: MutableInts) -> int:
    count = 0
    for place in range(len(start)):
        if start[place] >= end[place]:
            continue
        if (
            count == 0
            or entity[place] != entity[firsts[count - 1]]
            or start[place] > ends[count - 1]
        ):
            firsts[count], ends[count] = place, end[place]
            count += 1
        elif end[place] > ends[count - 1]:
            ends[count - 1] = end[place]
    return count


class Activity:
    """How long a source has been active by any time."""

    def __init__(self, records: Records, latest: int) -> None:
        self._stretches = merged = stretches(records)
        # Index 0 stands for "no stretch yet". A sum may wrap, as only differences are used.
        self._ends = np.append(0, np.where(merged.ends == ONGOING, latest + 1, merged.ends))
        self._owners = np.append(np.int32(-1), merged.entity)
        self._totals = np.append(0, (self._ends[1:] - merged.start).cumsum())

    def before(self, entity: Ids, times: Ints) -> Ints:
        """The active ticks before each time, counted from an arbitrary origin."""
        begun = seek(self._stretches, entity, times)
        to_come = np.maximum(self._ends.take(begun) - times, 0) * (
            self._owners.take(begun) == entity
        )
        return np.asarray(self._totals.take(begun) - to_come)
