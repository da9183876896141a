"""All that a monitor remembers: its entities, their records, and the anchors that wait."""

from collections.abc import Callable, Sequence

import numpy as np

from trdsl.arrays import Ids, Ints
from trdsl.data.records import ONGOING
from trdsl.engine.monitor.arrivals import Labels
from trdsl.engine.monitor.roster import Roster
from trdsl.engine.monitor.shelf import Columns, Shelf, extended

NEVER = ONGOING
# A record's cells in the columns that rules read are kept under this prefix.
CELL = "cell:"


class Buffer:
    """Entities have numbered slots. `times` has their `first`, `last`, and derived frontiers."""

    def __init__(self, cells: Sequence[str], times: Sequence[str]) -> None:
        self.records = Shelf(
            {"source": np.int32, "start": np.int64, "end": np.int64, "value": np.float64}
            | {CELL + column: object for column in cells}
        )
        self.waiting = Shelf(
            {"rule": np.int32, "start": np.int64, "tie": np.int64}
            | {"status": np.int8, "time": np.int64, "wake": np.int64}
        )
        self.roster = Roster()
        # An entity needs no attention until it has a row, or the watermark reaches its `wake`.
        self.times: Columns = {name: np.empty(0, np.int64) for name in ("wake", *times)}

    def __len__(self) -> int:
        return len(self.roster.slots)

    def admit(self, labels: Labels, earliest: int) -> Ints:
        """The slot of each label. Nothing has happened before `earliest`."""
        before, slots = len(self), self.roster.admit(labels)
        if (after := len(self)) > len(self.times["wake"]):
            self._make_room(2 * after)
        for name, times in self.times.items() if after > before else ():
            times[before:after] = NEVER if name in ("first", "wake") else earliest
        return slots

    def widen(self, slots: Ints, first: Ints, last: Ints) -> None:
        """Take in the times of some rows."""
        np.minimum.at(self.times["first"], slots, first)
        np.maximum.at(self.times["last"], slots, last)

    def places(self, slots: Ints, some: Ints) -> Ids:
        """Where each of some slots is among `slots`, which are in order."""
        if 16 * len(some) < len(self):
            return slots.searchsorted(some).astype(np.int32)
        places = np.empty(len(self), np.int32)
        places[slots] = np.arange(len(slots))
        return places.take(some)

    def due(self, watermark: int) -> Ints:
        return (self.times["wake"][: len(self)] <= watermark).nonzero()[0]

    def forget_idle(self, watermark: int) -> int:
        """Drop the entities that nothing is kept for, and give the number of rows that are left."""
        slots = np.arange(len(self))
        sizes = self.records.counts(slots) + self.waiting.counts(slots)
        kept = np.flatnonzero((sizes > 0) | (self.times["last"][slots] >= watermark))
        # Renumbering takes a while, so it waits until a good share of the entities are idle.
        if len(kept) < 0.8 * len(slots):
            self.roster.keep(kept)
            self.times = {name: times[kept] for name, times in self.times.items()}
            self.records.renumber(kept)
            self.waiting.renumber(kept)
        return int(sizes.sum()) + len(kept)

    def retime(self, convert: Callable[[Ints], Ints]) -> None:
        """Put every time on another scale."""
        records, waiting = self.records.columns, self.waiting.columns
        shelved = (
            records["start"],
            records["end"],
            waiting["start"],
            waiting["time"],
            waiting["wake"],
        )
        for times in (*shelved, *self.times.values()):
            times[:] = np.where(times == ONGOING, ONGOING, convert(times))

    def _make_room(self, entities: int) -> None:
        self.times = {name: extended(times, entities) for name, times in self.times.items()}
        self.records.make_room(entities)
        self.waiting.make_room(entities)
