"""The paper's stream of n-tuple events: the items of each time step, on one axis."""

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Ids, Ints, MutableIds, MutableInts

# Items are numbers, and each itemset lists its own in rising order.
Episode = tuple[tuple[int, ...], ...]

_SENTINELS = 32


def items_of(episode: Episode) -> list[int]:
    return [item for itemset in episode for item in itemset]


@attrs.frozen(eq=False)
class Steps:
    """Events in order of time and item, none twice. Entities follow each other, far apart.

    An event's key is its time, and then its item in the lowest `bits`. After the events come some
    keys that are later than any other, at which every scan stops.
    """

    keys: Ints
    has_ties: bool
    # The events of each item in turn, and where each item's begin.
    by_item: Ids
    bounds: Ints
    # For each entity: where it begins on the axis, and what that adds to its step numbers.
    begins: Ints
    shifts: Ints

    @classmethod
    def of(cls, entity: Ids, step: Ints, item: Ids, item_count: int, reach: int) -> "Steps":
        """From events in any order. No scan of `reach` steps leads to another entity."""
        first = np.full(int(entity.max(initial=0)) + 1, step.max() if len(step) else 0)
        last = np.full(len(first), step.min() if len(step) else 0)
        if len(first) == 1:
            first, last = last, first
        else:
            np.minimum.at(first, entity, step)
            np.maximum.at(last, entity, step)
        lengths = np.maximum(last - first, 0) + reach + 1
        bits = item_count.bit_length()
        if lengths.sum(dtype=float) >= 2.0 ** (62 - bits):
            raise trdsl.TrdslError("too many time steps; raise --resolution or lower --within")
        begins = np.cumsum(lengths) - lengths
        keys = np.empty(len(step) + _SENTINELS, np.int64)
        own = np.add(step, (begins - first).take(entity), out=keys[: len(step)])
        own <<= bits
        own |= item
        own.sort()
        by_item, bounds = np.empty(len(step), np.int32), np.zeros(item_count + 2, np.int64)
        has_ties, count = _index(own, bits, bounds, by_item), bounds[-1]
        keys[count:] = np.iinfo(np.int64).max
        keys, by_item = keys[: count + _SENTINELS], by_item[:count]
        return cls(keys, has_ties, by_item, bounds[:-1], begins, begins - first)

    def __len__(self) -> int:
        return len(self.by_item)

    @property
    def item_count(self) -> int:
        return len(self.bounds) - 1

    @property
    def bits(self) -> int:
        """They leave room for one item more than there is."""
        return self.item_count.bit_length()

    @property
    def counts(self) -> Ints:
        """How many steps hold each item."""
        return np.diff(self.bounds)

    def events_of(self, item: int) -> Ids:
        return self.by_item[self.bounds[item] : self.bounds[item + 1]]

    def times(self, events: Ids) -> Ints:
        return self.keys.take(events) >> self.bits

    def origins(self) -> tuple[Ints, Ints]:
        """Each event's entity and step number."""
        time = self.keys[: len(self)] >> self.bits
        entity = np.searchsorted(self.begins, time, "right") - 1
        return entity, time - self.shifts[entity]


@trdsl.kernel
def _index(keys: MutableInts, bits: int, bounds: MutableInts, by_item: MutableIds) -> bool:
    """Drop repeats, and list the events by a counting sort. Says whether any share a step."""
    mask, count, has_ties, before = (1 << bits) - 1, 0, False, -1
    for key in keys:
        if key != before:
            has_ties |= key >> bits == before >> bits
            keys[count], count, before = key, count + 1, key
            bounds[(key & mask) + 2] += 1
    for item in range(2, len(bounds)):
        bounds[item] += bounds[item - 1]
    for event in range(count):
        cursor = (keys[event] & mask) + 1
        by_item[bounds[cursor]] = event
        bounds[cursor] += 1
    return has_ties
