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
from trdsl.arrays import Flags, Ints
from trdsl.parallel import in_threads
from trdsl_episode.levels import Level, scan
from trdsl_episode.steps import Episode, Steps

MOST_EPISODES = 200_000
MOST_OCCURRENCES = 300_000_000

_NOTHING = np.empty(0, np.int32)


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
    level, grown = single_items(steps, least), 0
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


def single_items(steps: Steps, least: int) -> Level:
    frequent = steps.counts >= least
    places = steps.by_item[np.repeat(frequent, steps.counts)]
    episodes: list[Episode] = [((item,),) for item in np.flatnonzero(frequent).tolist()]
    return Level(episodes, np.append(0, steps.counts[frequent].cumsum()), places, places)


def _children(steps: Steps, level: Level, within: int, least: int, search: Search) -> Children:
    """The first scan of a level counts all its children."""
    moves = 2 * steps.item_count

    def frequent(part: Level) -> tuple[Ints, Ints]:
        counts = np.zeros(len(part.episodes) * moves, np.int64)
        scan(steps, part, within, np.arange(len(part.episodes)), counts, _NOTHING, _NOTHING)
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
        scan(steps, part, within, fertile, cursors, starts, ends)

    parts = level.parts(moves)
    in_threads(write, [*zip(parts, _firsts(parts), strict=True)], jobs)
    parents = map(level.episodes.__getitem__, parent.tolist())
    return Level(list(map(child_of, parents, move.tolist())), bounds, starts, ends)


def _firsts(parts: Sequence[Level]) -> list[int]:
    return [0, *itertools.accumulate(len(part.episodes) for part in parts[:-1])]
