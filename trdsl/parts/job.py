"""Rules that are evaluated on the same parts, and one such part made ready for them."""

import math
from collections.abc import Mapping
from functools import cached_property

import attrs

from trdsl.data.dataset import Dataset
from trdsl.data.records import ONGOING, Records
from trdsl.data.rescale import finer, in_steps
from trdsl.engine.evaluator import Evaluator
from trdsl.engine.verdicts import Verdicts
from trdsl.language import ast
from trdsl.language.rules import Rule
from trdsl.parts.part import Part
from trdsl.parts.reach import key_of


@attrs.frozen(eq=False)
class Job:
    """Every part is put on the same ticks: in steps or not, and `fineness` to one of the data's."""

    rules: tuple[Rule, ...]
    in_steps: bool
    fineness: int
    budget: int | None
    # The derived sources that are built ahead for stretches, each after its inputs.
    built: tuple[ast.Call, ...] = ()

    def load(self, part: Part, limit: float) -> "Loaded":
        data = part.load(limit)
        own, empty = dict(data.own), part.outline.empty
        if part.is_stretch:
            # The rules still name the inputs of what is built already.
            own |= {
                name: kind
                for name, kind in (*empty.own.items(), *empty.shared.items())
                if name not in data
            }
        built = {call: own.pop(key_of(call)) for call in self.built if key_of(call) in own}
        data = attrs.evolve(data, own=own)
        data = finer(in_steps(data, part.outline.moments) if self.in_steps else data, self.fineness)
        low, high = (edge * self.fineness for edge in part.owned)
        return Loaded(self, data, built, (low, high), part.is_stretch)


@attrs.frozen(eq=False, slots=False)
class Loaded:
    job: Job
    data: Dataset
    built: Mapping[ast.Call, Records]
    owned: tuple[float, float]
    is_stretch: bool

    @cached_property
    def evaluator(self) -> Evaluator:
        """It counts only the part's own anchors. Parts run side by side, so it has one thread."""
        evaluator = Evaluator(self.data, 1, self.job.budget)
        return self._within(evaluator, *self.owned) if self.is_stretch else evaluator

    def verdicts(self, rule: Rule, low: float = -math.inf, high: float = math.inf) -> Verdicts:
        """Of the part's own anchors; in a stretch, of those from `low` up to `high`."""
        if not self.is_stretch:
            return self.evaluator.verdicts(rule)
        low, high = max(low, self.owned[0]), min(high, self.owned[1])
        return self._within(self.evaluator, low, high).verdicts(rule)

    def _within(self, evaluator: Evaluator, low: float, high: float) -> Evaluator:
        begin, end = (int(min(max(edge, -ONGOING), ONGOING)) for edge in (low, high))
        return evaluator.within((begin, end), self.built)
