"""Counting the verdicts of rules that share an anchor, one chunk of anchors at a time."""

from collections.abc import Iterator, Mapping, Sequence

import attrs
import numpy as np

from trdsl.arrays import Bytes, Ints
from trdsl.engine import bulk
from trdsl.engine.covering import Cover
from trdsl.engine.exists import Exists
from trdsl.engine.frames import Frame, chunks
from trdsl.engine.logic import TRUE, Condition, all_of, survivors
from trdsl.engine.planner import Plan
from trdsl.engine.sharing import Sharing
from trdsl.parallel import in_threads

# Rules that are not counted in bulk each need flags for entities and for the records they cover.
_MOST_FLAGS = 128_000_000
_NO_PLACES = np.empty(0, np.int64)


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


def count(plans: Sequence[Plan], jobs: int | None) -> list[Counts]:
    """The counts of plans that all have the same anchor."""
    sharing = Sharing(plans)
    by_head: dict[Exists | None, list[Plan]] = {}
    batches: list[list[Plan]] = [[]]
    flags = 0
    for plan in plans:
        all_shared = sharing.in_bulk and sharing.shared.issuperset(plan.body + plan.verdict)
        if all_shared and ((head := _orderly_head(plan)) or not plan.parts.target):
            by_head.setdefault(head, []).append(plan)
            continue
        if flags > _MOST_FLAGS:
            batches, flags = [*batches, []], 0
        batches[-1].append(plan)
        flags += len(plan.targets or ()) + plan.anchors.entity_count
    counts: dict[Plan, Counts] = {}
    for batch in batches:
        counts.update(_one_pass(by_head, batch, sharing, jobs))
        by_head = {}
    return [counts[plan] for plan in plans]


def _orderly_head(plan: Plan) -> Exists | None:
    """The head's window, if later anchors never cover earlier records."""
    target = plan.parts.target
    for head in plan.verdict:
        if (
            target
            and isinstance(head, Exists)
            and head.variable == target.variable
            and head.is_plain
        ):
            (low, high), *others = head.window.pieces
            on_starts = plan.anchors.end is None or not (low.end or high.end)
            return head if on_starts and not others else None
    return None


def _one_pass(
    by_head: Mapping[Exists | None, Sequence[Plan]],
    singly: Sequence[Plan],
    sharing: Sharing,
    jobs: int | None,
) -> Iterator[tuple[Plan, Counts]]:
    plans = [*singly, *(plan for group in by_head.values() for plan in group)]
    used = dict.fromkeys(c for p in plans for c in p.body + p.verdict if c in sharing.shared)
    lines = {condition: line for line, condition in enumerate(used)}
    bulks = {head: bulk.Bulk(group, lines) for head, group in by_head.items()}
    by_body: dict[tuple[Condition, ...], list[_Tally]] = {}
    for plan in singly:
        by_body.setdefault(sharing.rarest_first(plan.body), []).append(_Tally(plan))
    variable, anchors = plans[0].parts.variable, plans[0].anchors

    def count_chunk(part: slice) -> list[Ints]:
        chunk = _Chunk(Frame.of(variable, anchors, part), lines)
        for body, tallies in by_body.items():
            activations, skipped = chunk.activations(body)
            for tally in tallies:
                tally.add(activations, chunk.verdict(tally.plan.verdict, activations), skipped)
        return [chunk.in_bulk(rules, head) for head, rules in bulks.items()]

    figures = zip(*in_threads(count_chunk, chunks(len(anchors)), jobs), strict=True)
    for group, parts in zip(by_head.values(), figures, strict=True):
        for plan, own in zip(group, bulk.totals(parts).tolist(), strict=True):
            activated, hits, not_missed = own[bulk.ACTIVATED], own[bulk.HITS], own[bulk.NOT_MISSED]
            verdicts = hits, activated - not_missed, not_missed - hits
            skipped = own[bulk.POSSIBLE] - activated
            yield plan, _counts(plan, [*verdicts, skipped], own[bulk.ENTITIES], own[bulk.COVERED])
    for tallies in by_body.values():
        yield from ((tally.plan, tally.counts(jobs)) for tally in tallies)


def _counts(plan: Plan, anchors: Sequence[int], entities: int, covered: int) -> Counts:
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
        self._parts: list[tuple[int, int, int, int]] = []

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
        return _counts(self.plan, anchors, int(np.count_nonzero(self._entities)), covered)


class _Chunk:
    """Some anchors. A condition with a line is judged for all of them; others only as needed."""

    def __init__(self, anchors: Frame, lines: Mapping[Condition, int]) -> None:
        self._anchors, self._lines = anchors, lines
        self._bits = bulk.Bits(lines, len(anchors) if lines else 0)
        for condition in lines:
            self._bits[condition] = condition.truth(anchors)

    def in_bulk(self, rules: bulk.Bulk, head: Exists | None) -> Ints:
        lows = highs = _NO_PLACES
        if head:
            [lows], [highs], _ = head.window.ranges(self._anchors)
        return rules.count(self._bits, self._anchors.entity, lows, highs)

    def activations(self, body: Sequence[Condition]) -> tuple[Frame, int]:
        """The anchors whose body is true, and how many have an unknown one."""
        if not body:
            return self._anchors, 0
        frame, truth = survivors(self._private(body), self._anchors, self._of_shared(body))
        activations = frame.where(truth == TRUE)
        return activations, int(np.count_nonzero(truth)) - len(activations)

    def verdict(self, conditions: Sequence[Condition], activations: Frame) -> Bytes:
        truth = self._of_shared(conditions)
        if truth is not None:
            truth = activations.origin.pick(truth)
        return all_of(self._private(conditions), activations, truth)

    def _private(self, conditions: Sequence[Condition]) -> list[Condition]:
        return [condition for condition in conditions if condition not in self._lines]

    def _of_shared(self, conditions: Sequence[Condition]) -> Bytes | None:
        shared = [condition for condition in conditions if condition in self._lines]
        return self._bits.conjunction(shared) if shared else None
