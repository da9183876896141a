"""Mining temporal patterns with quantitative intervals, after Guyet and Quiniou (2008, 2011)."""

import math
from typing import TYPE_CHECKING

import trdsl
from trdsl import notices
from trdsl.mining.search import BY_CHANCE, Search
from trdsl_interval.density import LEAST_LIFT
from trdsl_interval.frequent import frequent_patterns
from trdsl_interval.largest import largest
from trdsl_interval.patterns import Pattern
from trdsl_interval.relations import frequent_relations
from trdsl_interval.sequences import read_sequences
from trdsl_interval.shuffling import needs_its_names
from trdsl_interval.writing import Writer

if TYPE_CHECKING:
    from trdsl_interval.options import Interval


def mine(miner: "Interval", search: Search) -> list[trdsl.Rule]:
    sequences = read_sequences(miner, search)
    least = max(math.ceil(search.options.min_support * sequences.count), 1)
    names = [name for name in range(len(sequences.names)) if sequences.supports[name] >= least]
    search.removed("--min-support", len(sequences.names) - len(names))
    timed = frequent_patterns(miner, sequences, names, least, search)
    untimed = [] if miner.origin else frequent_relations(sequences, names, least, timed, search)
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
        return search.map(is_sound, [(p, p not in last) for p in asked], "patterns to test")

    if options.target:
        patterns = [p for p in patterns if sequences.names[p.head] in options.target]
        search.removed("--target", count - len(patterns))
    printed = patterns if options.all else largest(patterns, last, len(sequences.name), are_sound)
    if not printed and not options.all and sequences.count < 20:
        notices.warning(
            f"with only {sequences.count} sequence{'s' * (sequences.count > 1)}, little can beat "
            "chance; cut a long recording with --gap or --window, or see every pattern with --all"
        )
    return search.map(writer.finished, printed, "patterns to write", forks=True)


def _is_dense(rule: trdsl.Rule, search: Search) -> bool:
    """Long intervals overlap a little more than chance says, only because they must all fit."""
    [result] = trdsl.Evaluator(search.timeline.data, jobs=1).evaluate([rule])
    return (result.confidence or 0) >= LEAST_LIFT * (result.base_rate or 0)
