"""The frequent timed patterns, sought from each name apart."""

import functools
import math
from typing import TYPE_CHECKING, NamedTuple

from trdsl import Search, notices
from trdsl_interval.algorithms import ALGORITHMS
from trdsl_interval.clustering import CLUSTERINGS
from trdsl_interval.density import RECTANGLES, Density
from trdsl_interval.growth import Growth
from trdsl_interval.patterns import Instances, Pattern
from trdsl_interval.projection import Grid
from trdsl_interval.sequences import Sequences

if TYPE_CHECKING:
    from trdsl_interval.options import Interval

_MOST_PATTERNS_A_NAME = 2_000
# If so many names each start that many patterns, intervals of all names come at the same times.
_CROWD, _FIRST_LOOK = 8, 40
# The final test allows one false alarm in a hundred runs, and fewer hits than this never pass it.
_RUNS, _LEAST_HITS = 100, 5


class _Found(NamedTuple):
    name: int
    patterns: list[Pattern]
    tried: int
    may_have_more: bool


def frequent_patterns(
    miner: "Interval", sequences: Sequences, names: list[int], least: int, search: Search
) -> list[Pattern]:
    """Every frequent pattern of two or more intervals. `names` are those that are frequent."""
    clustering = miner.clustering or ("em" if miner.algorithm == "qtempintminer" else "kmeans")
    search.chose(**({} if miner.clustering else {"clustering": clustering}))
    notices.info(f"a pattern must be in {least:,} of {sequences.count:,} sequences")
    # A cluster may lie across the border of a rectangle, or partly before the first interval.
    density = Density(max(least / 3, 1), 0.0)
    if not search.options.all:
        needed = math.log(_RUNS * RECTANGLES * len(sequences.names))
        density = Density(max(density.count, _LEAST_HITS), needed)
    grid, size = Grid(sequences, names, search.options.jobs), miner.max_size + miner.origin

    def starting_with(name: int, most: int, by_name: bool) -> list[_Found]:
        growth = Growth(grid, search, CLUSTERINGS[clustering], density, least, size, most, by_name)
        root = Instances((name,), sequences.of_name[name][:, None])
        found = [p for p in ALGORITHMS[miner.algorithm](root, growth) if len(p) > 1 + miner.origin]
        return [_Found(name, found, growth.tried, growth.budget <= 0)]

    def of_each(names: list[int], most: int, by_name: bool = False) -> dict[int, _Found]:
        work = functools.partial(starting_with, most=most, by_name=by_name)
        return {each.name: each for each in search.each(work, names, "names")}

    firsts = [len(sequences.names)] if miner.origin else names
    if len(firsts) < _CROWD or search.options.all:
        found = of_each(firsts, _MOST_PATTERNS_A_NAME)
    else:
        found = of_each(firsts, _FIRST_LOOK)
        fertile = [name for name, each in found.items() if each.may_have_more]
        found |= of_each(fertile, _MOST_PATTERNS_A_NAME, by_name=len(fertile) >= _CROWD)
    if any(each.may_have_more for each in found.values()) and not search.stopped:
        search.cut_short("there are too many patterns; raise --min-support")
    search.tried(sum(each.tried for each in found.values()))
    return [pattern for each in found.values() for pattern in each.patterns]
