"""The first misses of some rules, from data in memory or in parts."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import attrs

from trdsl.audit.examples import Example, examples
from trdsl.data.records import Records
from trdsl.engine.evaluator import Evaluator
from trdsl.engine.frames import Frame
from trdsl.engine.logic import FALSE
from trdsl.language.rules import Rule

if TYPE_CHECKING:
    from trdsl.parts.evaluator import PartEvaluator
    from trdsl.parts.job import Loaded
    from trdsl.parts.measuring import Total
    from trdsl.parts.run import Run


def first_misses(
    rules: Sequence[Rule], evaluator: "Evaluator | PartEvaluator", count: int
) -> list[list[Example]]:
    """For each rule, up to `count` of them."""
    if isinstance(evaluator, Evaluator):
        return [examples(rule, evaluator, FALSE, count) for rule in rules]
    places = list(map(evaluator.place, rules))
    found = {
        run: _in_parts(run, [i for own, i in places if own is run], count) for run in evaluator.runs
    }
    return [
        heapq.nsmallest(
            count, (e for part in found[run][index].values() for e in part), key=lambda e: e.tick
        )
        for run, index in places
    ]


def _in_parts(run: "Run", rules: Sequence[int], count: int) -> dict[int, dict[int, list[Example]]]:
    tasks: dict[int, dict[int, int]] = defaultdict(dict)
    for index in rules:
        for place in _earliest_parts(run.totals[index], count):
            tasks[place][index] = count
    return run.by_rule(_misses_of, tasks)


def _earliest_parts(total: "Total", count: int) -> Iterator[int]:
    """Of an entity's stretches, only the first that have misses can hold its first."""
    for group in total.groups:
        missing = count
        for place in group:
            if missing > 0 and (misses := total.findings[place].counts.misses):
                missing -= misses
                yield place


def _misses_of(part: "Loaded", counts: Mapping[int, int]) -> dict[int, list[Example]]:
    return {
        index: list(map(_detached, examples(part.job.rules[index], part.evaluator, FALSE, count)))
        for index, count in counts.items()
    }


def _detached(example: Example) -> Example:
    """Without its frames, which hold all the part's records."""
    nothing = Frame.of("", Records.empty(1), slice(0, 0))
    return attrs.evolve(example, steps=tuple(attrs.evolve(s, frame=nothing) for s in example.steps))
