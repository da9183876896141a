"""Counting rules one by one, which any rule can be."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from trdsl.arrays import Bytes
from trdsl.engine import backlog, bulk
from trdsl.engine.covering import Cover
from trdsl.engine.frames import Frame
from trdsl.engine.logic import TRUE, Condition, all_of, survivors
from trdsl.engine.planner import Plan

# A chunk's anchors wait in a backlog if the shared conditions leave one in so many, or fewer.
_FEW, _BYTES_A_ROW = 16, 5


@attrs.frozen
class Counts:
    """What one pass over the anchors finds. `targets` is how many records could be covered."""

    hits: int
    misses: int
    undecided: int
    skipped: int
    entities: int
    covered: int | None
    targets: int | None


def bytes_held(plan: Plan) -> int:
    """About what a rule's flags and backlog take."""
    waiting = _BYTES_A_ROW * min(len(plan.anchors) // _FEW, backlog.ENOUGH)
    return len(plan.targets or ()) + plan.anchors.entity_count + waiting


def counts_of(plan: Plan, anchors: Sequence[int], entities: int, covered: int) -> Counts:
    hits, misses, undecided, skipped = anchors
    if plan.targets is None:
        return Counts(hits, misses, undecided, skipped, entities, None, None)
    return Counts(hits, misses, undecided, skipped, entities, covered, len(plan.targets))


def cover_of(plan: Plan) -> Cover | None:
    target = plan.parts.target
    return Cover(plan.verdict, target.variable) if target and target.variable else None


class _Tally:
    """One rule's findings. Threads add to it together: they only append, and set flags."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self._cover = plan, cover_of(plan)
        self._entities = np.zeros(plan.anchors.entity_count, bool)
        self._parts = [(0, 0, 0, 0)]

    def add(self, activations: Frame, verdict: Bytes, skipped: int) -> None:
        rows, misses = np.flatnonzero(verdict == TRUE), len(verdict) - np.count_nonzero(verdict)
        self._parts.append(
            (len(rows), int(misses), int(len(verdict) - len(rows) - misses), skipped)
        )
        if len(rows):
            entity = activations.entity
            self._entities[entity[0] if activations.is_one_entity else entity.take(rows)] = True
            if self._cover:
                self._cover.add(activations, rows)

    def counts(self, jobs: int | None) -> Counts:
        anchors = [*map(sum, zip(*self._parts, strict=True))]
        covered = int(np.count_nonzero(self._cover.flags(jobs))) if self._cover else 0
        return counts_of(self.plan, anchors, int(np.count_nonzero(self._entities)), covered)


class Body:
    """Rules with one body. Conditions with no line of bits are judged on the anchors left."""

    def __init__(
        self, body: Sequence[Condition], plans: Sequence[Plan], lines: Mapping[Condition, int]
    ) -> None:
        self.tallies, self._lines = [_Tally(plan) for plan in plans], lines
        self._shared, self._own = self._split(body)
        self._backlog = backlog.Backlog()

    def judge(self, chunk: Frame, first: int, bits: bulk.Truths) -> None:
        truth = bits.conjunction(self._shared) if self._shared else None
        if truth is None or _FEW * np.count_nonzero(truth) > len(truth):
            self._count(chunk, truth, bits)
        else:
            rows = np.flatnonzero(truth.view(bool))
            self._backlog.add(rows + first, truth.take(rows))
            self.catch_up(backlog.ENOUGH)

    def catch_up(self, least: int = 1) -> None:
        if waiting := self._backlog.take(least):
            (places, truth), plan = waiting, self.tallies[0].plan
            everything = Frame.of(plan.parts.variable, plan.anchors, slice(0, len(plan.anchors)))
            self._count(everything.take(places), truth, None)

    def _count(self, frame: Frame, truth: Bytes | None, bits: bulk.Truths | None) -> None:
        frame, truth = survivors(self._own, frame, truth)
        # The search that judges a head's window also serves to find what it covers.
        activations = frame.where(truth == TRUE).remembering(1)
        skipped = int(np.count_nonzero(truth)) - len(activations)
        for tally in self.tallies:
            shared, own = self._split(tally.plan.verdict) if bits else ((), tally.plan.verdict)
            known = activations.origin.pick(bits.conjunction(shared)) if bits and shared else None
            tally.add(activations, all_of(own, activations, known), skipped)

    def _split(self, conditions: Sequence[Condition]) -> tuple[Sequence[Condition], ...]:
        shared = [condition for condition in conditions if condition in self._lines]
        return shared, [condition for condition in conditions if condition not in self._lines]
