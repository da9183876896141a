"""Choosing the order of each body's conditions, and those to judge once for all rules."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from trdsl.engine.frames import Frame
from trdsl.engine.logic import Condition
from trdsl.engine.planner import Plan

_SAMPLE = 512
_WORTH_SAMPLING = 50_000
# Costs are in passes over all the anchors. An anchor is dearer when picked out than in a run.
_PICKING = 4.0
# Among many rules, one that has any condition of its own also loses being counted in bulk.
_MANY_RULES, _LEAVING_BULK = 5, 0.6
_ROUNDS = 3


class Sharing:
    """Sharing pays only if the rules would otherwise judge more anchors than there are."""

    def __init__(self, plans: Sequence[Plan]) -> None:
        anchors, self.in_bulk = plans[0].anchors, len(plans) >= _MANY_RULES
        middle, size = len(anchors) // 2, _SAMPLE * (len(anchors) > _WORTH_SAMPLING)
        sample = Frame.of(plans[0].parts.variable, anchors, slice(middle, middle + size))
        self._passing: dict[Condition, float] = {}
        for condition in {condition for plan in plans for condition in plan.body}:
            tried = len(sample) and not condition.scans
            passed = int(np.count_nonzero(condition.truth(sample))) if tried else len(sample)
            self._passing[condition] = (passed + 1) / (len(sample) + 1)
        # Sharing keeps no rule in bulk that has a condition of its own in any case.
        hopeful = {*plans} if self.in_bulk else set()
        self.shared = self._worth_sharing(plans, hopeful)
        for _ in range(_ROUNDS):
            if lost := {p for p in hopeful if not self.shared.issuperset(p.body + p.verdict)}:
                hopeful -= lost
                self.shared = self._worth_sharing(plans, hopeful)

    def _worth_sharing(self, plans: Sequence[Plan], hopeful: set[Plan]) -> set[Condition]:
        work: dict[Condition, float] = defaultdict(float)
        for plan in plans:
            left = _PICKING
            for condition in dict.fromkeys(self.rarest_first(plan.body) + plan.verdict):
                work[condition] += min(left, 1) + _LEAVING_BULK * (plan in hopeful)
                left *= self._passing.get(condition, 1)
        return {c for c, judged in work.items() if judged > 1 and not c.scans}

    def rarest_first(self, body: Sequence[Condition]) -> tuple[Condition, ...]:
        return tuple(sorted(dict.fromkeys(body), key=lambda c: (c.scans, self._passing[c])))
