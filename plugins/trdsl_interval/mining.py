"""Mining temporal patterns with quantitative intervals, after Guyet and Quiniou (2008, 2011)."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import trdsl
from trdsl import notices
from trdsl.mining.search import BY_CHANCE, Search
from trdsl_interval.algorithms import ALGORITHMS
from trdsl_interval.clustering import CLUSTERINGS
from trdsl_interval.density import LEAST_LIFT, RECTANGLES, Density
from trdsl_interval.growth import Growth
from trdsl_interval.largest import largest
from trdsl_interval.patterns import Instances, Pattern
from trdsl_interval.projection import Grid
from trdsl_interval.relations import RELATIONS, related_pairs
from trdsl_interval.sequences import Sequences, read_sequences
from trdsl_interval.shuffling import needs_its_names
from trdsl_interval.writing import Writer

if TYPE_CHECKING:
    from trdsl_interval.options import Interval

_MOST_PATTERNS_A_NAME = 2_000
# If so many names each start that many patterns, intervals of all names come at the same times.
_CROWD, _FIRST_LOOK = 8, 40
# The final test allows one false alarm in a hundred runs, and fewer hits than this never pass it.
_RUNS, _LEAST_HITS = 100, 5


def mine(miner: "Interval", search: Search) -> list[trdsl.Rule]:
    sequences = read_sequences(miner, search)
    least = max(math.ceil(search.options.min_support * sequences.count), 1)
    timed = frequent_patterns(miner, sequences, least, search)
    untimed = [] if miner.origin else frequent_relations(sequences, least, timed, search)
    patterns, last, count = timed + untimed, {*untimed}, len(timed + untimed)
    writer, options = Writer(sequences, search), search.options

    def is_sound(asked: tuple[Pattern, bool]) -> bool:
        pattern, is_timed = asked
        rule = writer.rule(pattern)
        if (is_timed or _is_dense(rule, search)) and needs_its_names(pattern, sequences, count):
            return search.admits(rule)
        search.removed(BY_CHANCE)
        return False

    def are_sound(asked: list[Pattern]) -> list[bool]:
        return search.map(
            is_sound, [(each, each not in last) for each in asked], "patterns to test"
        )

    if options.target:
        heads = {pattern: pattern.signature[pattern.order[-1]] for pattern in patterns}
        patterns = [p for p in patterns if sequences.names[heads[p]] in options.target]
        search.removed("--target", count - len(patterns))
    printed = patterns if options.all else largest(patterns, last, len(sequences.name), are_sound)
    if not printed and not options.all and sequences.count < 20:
        notices.warning(
            f"with only {sequences.count} sequence{'s' * (sequences.count > 1)}, little can beat "
            "chance; cut a long recording with --gap or --window, or see every pattern with --all"
        )
    return search.map(writer.finished, printed, "patterns to write")


def _is_dense(rule: trdsl.Rule, search: Search) -> bool:
    """Long intervals overlap a little more than chance says, only because they must all fit."""
    [result] = trdsl.Evaluator(search.timeline.data, jobs=1).evaluate([rule])
    return (result.confidence or 0) >= LEAST_LIFT * (result.base_rate or 0)


def frequent_relations(
    sequences: Sequences, least: int, timed: Sequence[Pattern], search: Search
) -> list[Pattern]:
    """The related pairs that no timed pattern has in full. By default they must also be usual:
    in over half of the sequences that have their first name."""
    names = range(len(sequences.names))
    search.tried(len(names) ** 2 * RELATIONS)
    pairs: dict[tuple[int, ...], list[Pattern]] = {}
    for pattern in timed:
        pairs.setdefault(tuple(sorted(pattern.signature)), []).append(pattern)

    def starting_with(name: int) -> list[Pattern]:
        usual = 0 if search.options.all else sequences.support(sequences.of_name[name]) // 2 + 1
        return [
            pair
            for pair in related_pairs(name, sequences, max(least, usual))
            if not any(map(pair.is_within, pairs.get(tuple(sorted(pair.signature)), ())))
        ]

    return search.each(starting_with, names, "relations")


def frequent_patterns(
    miner: "Interval", sequences: Sequences, least: int, search: Search
) -> list[Pattern]:
    """Every frequent pattern of two or more intervals."""
    clustering = miner.clustering or ("em" if miner.algorithm == "qtempintminer" else "kmeans")
    search.chose(**({} if miner.clustering else {"clustering": clustering}))
    notices.info(f"a pattern must be in {least:,} of {sequences.count:,} sequences")
    # A cluster may lie across the border of a rectangle, or partly before the first interval.
    density = Density(max(least / 3, 1), 0.0)
    if not search.options.all:
        needed = math.log(_RUNS * RECTANGLES * len(sequences.names))
        density = Density(max(density.count, _LEAST_HITS), needed)
    grid, size = Grid(sequences, search.options.jobs), miner.max_size + miner.origin

    def starting_with(name: int, budget: int, by_name: bool) -> list[tuple[int, list[Pattern]]]:
        """Nothing, if a first look proves too short."""
        growth = Growth(
            grid, search, CLUSTERINGS[clustering], density, least, size, budget, by_name
        )
        root = Instances((name,), sequences.of_name[name][:, None])
        found = [p for p in ALGORITHMS[miner.algorithm](root, growth) if len(p) > 1 + miner.origin]
        if growth.budget <= 0 and not search.stopped:
            if budget < _MOST_PATTERNS_A_NAME:
                return []
            search.cut_short("there are too many patterns; raise --min-support")
        search.tried(growth.tried)
        return [(name, found)]

    def of_each(names: list[int], budget: int, by_name: bool = False) -> dict[int, list[Pattern]]:
        return dict(search.each(lambda name: starting_with(name, budget, by_name), names, "names"))

    names = [len(sequences.names)] if miner.origin else range(len(sequences.names))
    frequent = [name for name in names if sequences.support(sequences.of_name[name]) >= least]
    search.removed("--min-support", len(names) - len(frequent))
    may_crowd = len(frequent) >= _CROWD and not search.options.all
    found = of_each(frequent, _FIRST_LOOK if may_crowd else _MOST_PATTERNS_A_NAME)
    fertile = [name for name in frequent if name not in found]
    found |= of_each(fertile, _MOST_PATTERNS_A_NAME, by_name=len(fertile) >= _CROWD)
    return [pattern for name in sorted(found) for pattern in found[name]]
