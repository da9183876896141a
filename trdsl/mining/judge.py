"""The tests that a mined rule must pass, and the evidence that it has for each."""

import functools
from collections import ChainMap
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from trdsl.arrays import Flags, Ints
from trdsl.cluster.spread import Spread, records_of_entities
from trdsl.data.dataset import Dataset
from trdsl.data.records import Records
from trdsl.engine.evaluator import Evaluator
from trdsl.engine.results import Results
from trdsl.engine.verdicts import Verdicts
from trdsl.language import ast
from trdsl.language.rules import Rule
from trdsl.language.scopes import scope_faults, without_idle_variables
from trdsl.mining.holdout import HeldOut
from trdsl.stats.rates import Rate, evidence
from trdsl.stats.trial import Chance, Trial

_RULES_REMEMBERED = 4096


class Judge:
    """Tests rules on the held-out activations, or on all if none are held out."""

    def __init__(self, data: Dataset, seed: int, held_out: HeldOut | None = None) -> None:
        self._data, self._evaluator = data, Evaluator(data, jobs=1)
        self._chance, self._held_out = Chance(seed, lambda: records_of_entities(data)), held_out
        # A rule that a miner has had tested is tested again before it is printed.
        self._expected = functools.lru_cache(_RULES_REMEMBERED)(lambda *_: dict[Any, Any]())

    @property
    def evaluator(self) -> Evaluator:
        """Rules are judged side by side, so it keeps to one thread."""
        # An evaluator keeps every name that it meets, and in the end would have fetched them all.
        return Evaluator(self._data, jobs=1) if isinstance(self._data, Spread) else self._evaluator

    def measures(self, rules: Sequence[Rule], jobs: int | None = 1) -> Results:
        """Of data on a cluster, only one rule's names are here at a time."""
        if not isinstance(self._data, Spread):
            return self._evaluator.with_jobs(jobs).evaluate(rules)
        alone = (Evaluator(self._data, jobs).evaluate([rule]) for rule in rules)
        return Results(tuple(each.detached()[0] for each in alone))

    def with_records(self, data: Dataset, name: str, records: Records) -> "Judge":
        """A judge of its data, as some rule counts time, with one more name."""

        def sizes() -> Ints:
            records.count_into(counts := self._chance.sizes().copy())
            return counts

        more = attrs.evolve(data, own=ChainMap({name: records}, data.own))  # type: ignore[arg-type]
        judge = Judge(more, self._chance.seed, self._held_out)
        judge._chance = Chance(self._chance.seed, sizes)
        return judge

    def trial(self, rule: Rule) -> Trial:
        verdicts = self.evaluator.verdicts(rule)
        known = self._expected(verdicts.parts, rule.preamble.unit, verdicts.fineness)
        return attrs.evolve(self.trial_of(verdicts), under_nulls=known)

    def trial_of(self, verdicts: Verdicts, among: Flags | None = None) -> Trial:
        if self._held_out:
            held = self._held_out(verdicts.planner.streams.timeline.data, verdicts.anchors)
            among = held if among is None else among & held
        return Trial(verdicts, self._chance, among)

    def pruned(self, rule: Rule, needed: float) -> tuple[Rule, Trial]:
        """The rule without the conditions that it has not earned, the weakest going first."""
        while True:
            trial = self.trial(rule)
            earned = [(self._earned(trial, wider), wider) for wider in without_one_condition(rule)]
            least, wider = min(earned, key=lambda pair: pair[0], default=(needed, rule))
            if least >= needed:
                return rule, trial
            rule = wider

    def _earned(self, trial: Trial, wider_rule: Rule) -> float:
        """The evidence that the activations a condition keeps beat those that it turns away."""
        wider = self.trial(wider_rule)
        turned_away = np.ones(len(wider.verdicts.anchors), bool)
        turned_away[trial.verdicts.index] = False
        rest = self.trial_of(wider.verdicts, turned_away)
        # A condition earns nothing by picking the times when the head is common anyway.
        head_start = max(0.0, trial.expected - rest.expected)
        rival = Rate(min(1.0, rest.rate.share + head_start), rest.rate.size)
        return evidence(trial.rate, rival) / wider.clumping


def without_one_condition(rule: Rule) -> Iterator[Rule]:
    """Each well-formed rule that has the same anchor and one condition fewer."""
    first, *rest = ast.conjuncts(rule.body)
    for gone in rest:
        kept = [condition for condition in rest if condition is not gone]
        wider = without_idle_variables(rule, [first, *kept], ast.conjuncts(rule.head))
        if not any(scope_faults(wider)):
            yield wider
