"""Counting the verdicts of rules that share an anchor, one chunk of anchors at a time."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from trdsl.arrays import Ints
from trdsl.engine import backlog, bulk
from trdsl.engine.exists import Exists
from trdsl.engine.frames import Frame, chunks
from trdsl.engine.logic import Condition
from trdsl.engine.planner import Plan
from trdsl.engine.sharing import Sharing
from trdsl.engine.tallies import Body, Counts, bytes_held, counts_of
from trdsl.parallel import in_threads

# Rules that are not counted in bulk each hold memory of their own.
_MOST_BYTES = 128_000_000
_NO_PLACES = np.empty(0, np.int64)


def count(plans: Sequence[Plan], jobs: int | None) -> list[Counts]:
    """The counts of plans that all have the same anchor."""
    sharing = Sharing(plans)
    by_head: dict[Exists | None, list[Plan]] = {}
    batches: list[list[Plan]] = [[]]
    held = 0
    for plan in plans:
        all_shared = sharing.in_bulk and sharing.shared.issuperset(plan.body + plan.verdict)
        if all_shared and ((head := _orderly_head(plan)) or not plan.parts.target):
            by_head.setdefault(head, []).append(plan)
            continue
        if held > _MOST_BYTES:
            batches, held = [*batches, []], 0
        batches[-1].append(plan)
        held += bytes_held(plan)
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
    by_body: dict[tuple[Condition, ...], list[Plan]] = {}
    for plan in singly:
        by_body.setdefault(sharing.rarest_first(plan.body), []).append(plan)
    bodies = [Body(body, group, lines) for body, group in by_body.items()]
    variable, anchors = plans[0].parts.variable, plans[0].anchors

    def count_chunk(part: slice) -> list[Ints]:
        frame = Frame.of(variable, anchors, part)
        bits = bulk.Truths(lines, len(frame) if lines else 0)
        for condition in lines:
            bits[condition] = condition.truth(frame.remembering())
        for body in bodies:
            body.judge(frame, part.start, bits)
        return [_in_bulk(rules, head, frame, bits) for head, rules in bulks.items()]

    figures = zip(*in_threads(count_chunk, chunks(len(anchors)), jobs), strict=True)
    in_threads(Body.catch_up, bodies, jobs if len(anchors) > backlog.ENOUGH else 1)
    for group, parts in zip(by_head.values(), figures, strict=True):
        for plan, own in zip(group, bulk.totals(parts).tolist(), strict=True):
            activated, hits, not_missed = own[bulk.ACTIVATED], own[bulk.HITS], own[bulk.NOT_MISSED]
            verdicts = hits, activated - not_missed, not_missed - hits
            skipped = own[bulk.POSSIBLE] - activated
            yield plan, counts_of(plan, [*verdicts, skipped], own[bulk.ENTITIES], own[bulk.COVERED])
    yield from ((tally.plan, tally.counts(jobs)) for body in bodies for tally in body.tallies)


def _in_bulk(rules: bulk.Bulk, head: Exists | None, frame: Frame, bits: bulk.Truths) -> Ints:
    lows = highs = _NO_PLACES
    if head:
        [lows], [highs], _ = head.window.ranges(frame)
    return rules.count(bits, frame.entity, lows, highs)
