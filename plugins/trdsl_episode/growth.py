"""Growing the prefix tree of serial episodes, a level at a time, by their minimal occurrences.

A child is S+X, in which the item X follows S, or S+_X, in which X joins the last itemset of S.
Each minimal occurrence of a child starts where one of its parent does, so no child is more
frequent than its parent, and neither is any rule that it is part of.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence

import attrs
import numpy as np

import trdsl
from trdsl import Search
from trdsl.arrays import Flags, Ids, Ints, MutableIds, MutableInts
from trdsl.parallel import in_threads
from trdsl_episode.steps import Episode, Steps

MOST_EPISODES = 200_000
MOST_OCCURRENCES = 300_000_000

_PART_OCCURRENCES = 100_000
_PART_EPISODES = 200
_PART_CELLS = 500_000
_RUN = 64
_NOTHING = np.empty(0, np.int32)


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


@attrs.frozen(eq=False)
class Children:
    """Candidates for the next level. The `move` to S+X is `2 * X`, and to S+_X one more."""

    parents: Level
    parent: Ints
    move: Ints
    count: Ints

    def only(self, kept: Flags) -> "Children":
        return Children(self.parents, self.parent[kept], self.move[kept], self.count[kept])


def child_of(parent: Episode, move: int) -> Episode:
    item, joins = divmod(move, 2)
    return (*parent[:-1], (*parent[-1], item)) if joins else (*parent, (item,))


def parent_of(episode: Episode) -> tuple[Episode, int]:
    """The episode without its last item, and the move that leads back."""
    *earlier, (*others, item) = episode
    return ((*earlier, tuple(others)), 2 * item + 1) if others else (tuple(earlier), 2 * item)


def grow(
    steps: Steps,
    within: int,
    least: int,
    search: Search,
    *,
    most_items: int | None = None,
    choose: Callable[[Children], Flags] | None = None,
    advice: str = "raise --min-support or --min-count",
) -> Iterator[Level]:
    """The episodes that have `least` valid minimal occurrences, and that `choose` keeps."""
    level, grown = _items(steps, least), 0
    for size in itertools.count(1):
        if not level.episodes:
            return
        yield level
        if size == most_items:
            return
        grown += len(level.episodes)
        children = _children(steps, level, within, least, search)
        children = children.only(choose(children)) if choose else children
        if grown + len(children.count) > MOST_EPISODES or children.count.sum() > MOST_OCCURRENCES:
            raise too_many(advice)
        level = _listed(steps, children, within, search.options.jobs)


def too_many(advice: str) -> trdsl.TrdslError:
    return trdsl.TrdslError(
        f"the search passed its limit of {MOST_EPISODES:,} episodes, or {MOST_OCCURRENCES:,} "
        f"occurrences of one size; {advice}, or lower --within or --max-items"
    )


def _items(steps: Steps, least: int) -> Level:
    frequent = steps.counts >= least
    places = steps.by_item[np.repeat(frequent, steps.counts)]
    episodes: list[Episode] = [((item,),) for item in np.flatnonzero(frequent).tolist()]
    return Level(episodes, np.append(0, steps.counts[frequent].cumsum()), places, places)


def _children(steps: Steps, level: Level, within: int, least: int, search: Search) -> Children:
    """The first scan of a level counts all its children."""
    moves = 2 * steps.item_count

    def frequent(part: Level) -> tuple[Ints, Ints]:
        counts = np.zeros(len(part.episodes) * moves, np.int64)
        _scan(steps, part, within, np.arange(len(part.episodes)), counts, _NOTHING, _NOTHING)
        return (cells := np.flatnonzero(counts >= least)), counts[cells]

    parts = level.parts(moves)
    cells, counts = zip(*search.map(frequent, parts, "groups of episodes"), strict=True)
    cell = np.concatenate([c + moves * at for c, at in zip(cells, _firsts(parts), strict=True)])
    return Children(level, cell // moves, cell % moves, np.concatenate(counts))


def _listed(steps: Steps, children: Children, within: int, jobs: int | None) -> Level:
    """The second lists the occurrences of some. That is quicker than sending them anywhere."""
    level, parent, move, moves = (
        children.parents,
        children.parent,
        children.move,
        2 * steps.item_count,
    )
    bounds = np.append(0, children.count.cumsum())
    starts, ends = np.empty(bounds[-1], np.int32), np.empty(bounds[-1], np.int32)

    def write(placed: tuple[Level, int]) -> None:
        part, first = placed
        own = slice(*np.searchsorted(parent, [first, first + len(part.episodes)]))
        fertile, row = np.unique(parent[own] - first, return_inverse=True)
        cursors = np.full(len(fertile) * moves, -1)
        cursors[row * moves + move[own]] = bounds[own]
        _scan(steps, part, within, fertile, cursors, starts, ends)

    parts = level.parts(moves)
    in_threads(write, [*zip(parts, _firsts(parts), strict=True)], jobs)
    parents = map(level.episodes.__getitem__, parent.tolist())
    return Level(list(map(child_of, parents, move.tolist())), bounds, starts, ends)


def _firsts(parts: Sequence[Level]) -> list[int]:
    return [0, *itertools.accumulate(len(part.episodes) for part in parts[:-1])]


def _scan(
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
