"""Applying rules to data."""

import copy
import functools
import math
from collections.abc import Iterator, Mapping, Sequence

import attrs

from trdsl.data.dataset import Dataset
from trdsl.data.records import Records
from trdsl.data.rescale import finer
from trdsl.engine.base_rate import BaseRates
from trdsl.engine.binding import condition_faults, fineness_of, whole_amounts
from trdsl.engine.counting import count
from trdsl.engine.planner import Parts, Plan, Planner, Stretch
from trdsl.engine.results import Result, Results
from trdsl.engine.streams import Streams
from trdsl.engine.tallies import Counts
from trdsl.engine.timeline import Timeline
from trdsl.engine.verdicts import Verdicts
from trdsl.errors import TrdslError
from trdsl.language import ast
from trdsl.language.parser import Rules, as_rules
from trdsl.language.rules import Preamble, Rule, Unit

# Rules counted together share their work, but their conditions are all held at once.
_BATCH_RULES = 4096
_BATCH_BYTES = 128_000_000


@attrs.frozen(eq=False)
class _Setting:
    """What rules with one unit and one fineness of ticks have in common."""

    streams: Streams
    base_rates: BaseRates
    fineness: int


class Evaluator:
    """Evaluates rules on one dataset, and keeps its derived sources from call to call.

    `jobs` is the number of threads, by default one a core. `budget` is the most pairs of records
    that a condition joining two variables may try.
    """

    def __init__(self, data: Dataset, jobs: int | None = None, budget: int | None = None) -> None:
        if not isinstance(data, Dataset):
            raise TrdslError(
                "the data must be a Dataset; trdsl.load makes one from files or tables"
            )
        self.data, self._jobs, self._budget = data, jobs, budget
        self._timeline = functools.cache(lambda unit: Timeline(data, unit))
        self._settings: dict[tuple[Unit | None, int], _Setting] = {}
        self._checked: dict[int, tuple[Preamble, dict[ast.Condition, int]]] = {}
        self._owned: Stretch | None = None
        self._built: Mapping[ast.Call, Records] = {}

    def within(self, owned: Stretch, built: Mapping[ast.Call, Records]) -> "Evaluator":
        """For a stretch of one entity, on ticks that are fine enough for the rules.

        Only the anchors that start in it count. `built` has derived sources that the data at hand
        is too short to give.
        """
        evaluator = copy.copy(self)
        evaluator._owned, evaluator._built = owned, built
        return evaluator

    def with_jobs(self, jobs: int | None) -> "Evaluator":
        """One that shares all that this has built, and runs on so many threads."""
        evaluator = copy.copy(self)
        evaluator._jobs = jobs
        return evaluator

    def evaluate(self, rules: Rules) -> Results:
        rules = as_rules(rules)
        settings = [self._setting(rule) for rule in rules]
        parts = [Parts.of(rule) for rule in rules]
        groups: dict[tuple[_Setting, ast.Source, str], list[int]] = {}
        for index, (setting, part) in enumerate(zip(settings, parts, strict=True)):
            groups.setdefault((setting, part.source, part.variable), []).append(index)
        counts: dict[int, Counts] = {}
        for (setting, _, _), members in groups.items():
            counted = self._count([parts[index] for index in members], setting)
            counts.update(zip(members, counted, strict=True))
        return Results(
            tuple(
                self._result(rule, counts[index], parts[index], settings[index])
                for index, rule in enumerate(rules)
            )
        )

    def verdicts(self, rule: Rule | str) -> Verdicts:
        """One rule's verdict for each activation."""
        [rule] = as_rules(rule)
        return self._verdicts(Parts.of(rule), self._setting(rule))

    def streams(self, unit: Unit | None) -> Streams:
        """The sources that rules with that unit get, if the data's ticks are fine enough."""
        return self._setting_for(unit, 1).streams

    def _setting(self, rule: Rule) -> _Setting:
        conditions = (*ast.conjuncts(rule.body), *ast.conjuncts(rule.head))
        fineness = math.lcm(*(self._fineness(condition, rule) for condition in conditions))
        return self._setting_for(rule.preamble.unit, fineness)

    def _setting_for(self, unit: Unit | None, fineness: int) -> _Setting:
        timeline = self._timeline(unit)
        # A copy, since another thread may add one.
        for (known, parts), setting in self._settings.copy().items():
            if known == unit and (parts == fineness or (fineness > 1 and parts % fineness == 0)):
                return setting
        streams = Streams(Timeline(finer(timeline.data, fineness), unit), self._built, self._jobs)
        setting = _Setting(streams, BaseRates(streams), fineness)
        return self._settings.setdefault((unit, fineness), setting)

    def _fineness(self, condition: ast.Condition, rule: Rule) -> int:
        """Into how many parts the condition cuts a tick. Raises if it does not fit the data."""
        # Related rules repeat their conditions. Holding the preamble keeps its id from reuse.
        _, checked = self._checked.setdefault(id(rule.preamble), (rule.preamble, {}))
        if (fineness := checked.get(condition)) is None:
            timeline = self._timeline(rule.preamble.unit)
            for fault in condition_faults(condition, rule.preamble, timeline):
                raise fault
            fineness = checked[condition] = fineness_of(whole_amounts(rule, condition), timeline)
        return fineness

    def _count(self, rules: Sequence[Parts], setting: _Setting) -> Iterator[Counts]:
        batch: list[Plan] = []
        for index, parts in enumerate(rules, 1):
            if not batch:
                planner = self._planner(setting)
            batch.append(planner.plan(parts))
            if index == len(rules) or len(batch) == _BATCH_RULES or planner.held > _BATCH_BYTES:
                yield from count(batch, self._jobs)
                batch = []

    def _result(self, rule: Rule, counts: Counts, parts: Parts, setting: _Setting) -> Result:
        base_rate = functools.cache(lambda: setting.base_rates.of(self._verdicts(parts, setting)))
        return Result(**attrs.asdict(counts, recurse=False), rule=rule, base_rate=base_rate)

    def _verdicts(self, parts: Parts, setting: _Setting) -> Verdicts:
        return Verdicts(parts, self._planner(setting), setting.fineness, self._jobs)

    def _planner(self, setting: _Setting) -> Planner:
        return Planner(setting.streams, self._budget, self._jobs, self._owned)
