"""Episodes of one size with their minimal occurrences, and the scan that finds their children."""

import itertools

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Ids, Ints, MutableIds, MutableInts
from trdsl_episode.steps import Episode, Steps

_PART_OCCURRENCES = 100_000
_PART_EPISODES = 200
_PART_CELLS = 500_000
_RUN = 64


@attrs.frozen(eq=False)
class Level:
    """Episodes of one size. An occurrence is the places in `Steps` of its first and last events."""

    episodes: list[Episode]
    bounds: Ints
    starts: Ids
    ends: Ids

    @property
    def counts(self) -> Ints:
        return np.diff(self.bounds)

    def occurrences(self, index: int) -> tuple[Ids, Ids]:
        part = slice(self.bounds[index], self.bounds[index + 1])
        return self.starts[part], self.ends[part]

    def parts(self, cells_each: int) -> list["Level"]:
        """Runs of episodes that are each a fair piece of work for a thread."""
        load = self.bounds[:-1] // _PART_OCCURRENCES
        load += np.arange(len(load)) // np.clip(_PART_CELLS // cells_each, 1, _PART_EPISODES)
        cuts = [*np.flatnonzero(np.diff(load, prepend=-1)).tolist(), len(load)]
        return list(itertools.starmap(self._part, itertools.pairwise(cuts)))

    def _part(self, first: int, past: int) -> "Level":
        bounds = self.bounds[first : past + 1]
        own = slice(bounds[0], bounds[-1])
        episodes = self.episodes[first:past]
        return Level(episodes, bounds - bounds[0], self.starts[own], self.ends[own])


def scan(
    steps: Steps, level: Level, within: int, parents: Ints, cells: Ints, starts: Ids, ends: Ids
) -> None:
    known = steps.keys, steps.bits, steps.item_count, within, parents
    _follow(*known, level.bounds, level.starts, level.ends, cells, starts, ends)
    if steps.has_ties:
        lasts = [episode[-1] for episode in level.episodes]
        items = np.fromiter(itertools.chain.from_iterable(lasts), np.int32)
        itemsets = np.cumsum([0, *map(len, lasts)]), items
        _join(*known, level.bounds, level.starts, level.ends, *itemsets, cells, starts, ends)


# Both kernels keep a cell for each parent and move. With no room for occurrences the cells count.
# Otherwise each says where its child's next occurrence goes, or is negative.


@trdsl.kernel
def _follow(
    keys: Ints,
    bits: int,
    item_count: int,
    within: int,
    parents: Ints,
    bounds: Ints,
    starts: Ids,
    ends: Ids,
    cells: MutableInts,
    new_starts: MutableIds,
    new_ends: MutableIds,
) -> None:
    """S+X ends at the first X after S, unless the next occurrence of S is over by then.

    Places are unsigned, which spares numba a test for counting from the end.
    """
    met_in, mask = np.full(item_count, -1, np.int64), (1 << bits) - 1
    afters, limits = np.empty(_RUN, np.int64), np.empty(_RUN, np.int64)
    picks, u = np.empty(_RUN * item_count + 1, np.int64), np.uintp
    for row, parent in enumerate(parents):
        own, stop = cells[2 * item_count * row :], bounds[parent + 1]
        for first in range(bounds[parent], stop, _RUN):
            # A loop with no surprises lets the processor fetch many places of the stream at once.
            run, picked = min(_RUN, stop - first), u(0)
            for at in range(run):
                one = u(first + at)
                limit = keys[u(starts[one])] + (within << bits)
                if first + at + 1 < stop:
                    limit = min(limit, keys[u(ends[one + u(1)])])
                afters[at], limits[at] = keys[u(ends[one])] | mask, limit | mask
            for at in range(run):
                limit, event = limits[at], u(ends[u(first + at)] + 1)
                while keys[event] <= afters[at]:
                    event += u(1)
                while keys[event] <= limit:
                    item = u(keys[event] & mask)
                    picks[picked] = np.int64(event) * _RUN + at
                    picked += u((met_in[item] != first + at) & (own[u(2) * item] >= 0))
                    met_in[item], event = first + at, event + u(1)
            for pick in picks[:picked]:
                cell = u(2 * (keys[u(pick) // u(_RUN)] & mask))
                if len(new_starts):
                    new_starts[u(own[cell])] = starts[u(first) + u(pick) % u(_RUN)]
                    new_ends[u(own[cell])] = u(pick) // u(_RUN)
                own[cell] += 1


@trdsl.kernel
def _join(
    keys: Ints,
    bits: int,
    item_count: int,
    within: int,
    parents: Ints,
    bounds: Ints,
    starts: Ids,
    ends: Ids,
    last_bounds: Ints,
    last_items: Ids,
    cells: MutableInts,
    new_starts: MutableIds,
    new_ends: MutableIds,
) -> None:
    """S+_X ends at the first step with X and the last itemset of S, before the next S ends."""
    met_in, mask, u = np.full(item_count, -1, np.int64), (1 << bits) - 1, np.uintp
    for row, parent in enumerate(parents):
        base, stop = 2 * item_count * row + 1, bounds[parent + 1]
        first, past = last_bounds[parent], last_bounds[parent + 1]
        for one in range(bounds[parent], stop):
            limit, event = keys[u(starts[u(one)])] + (within << bits), u(ends[u(one)])
            if one + 1 < stop:
                limit = min(limit, keys[u(ends[u(one + 1)])] - mask - 1)
            now, awaited = keys[event] | mask, past
            while keys[event + u(1)] <= limit | mask:
                event += u(1)
                if keys[event] > now:
                    now, awaited = keys[event] | mask, first
                item = u(keys[event] & mask)
                if awaited < past:
                    awaited += item == u(last_items[u(awaited)])
                elif met_in[item] != one:
                    met_in[item], cell = one, u(base) + u(2) * item
                    if cells[cell] >= 0:
                        if len(new_starts):
                            new_starts[cells[cell]], new_ends[cells[cell]] = starts[one], event
                        cells[cell] += 1
