"""Step 4: adding to a rule the condition with the most entropy gain, for as long as one helps."""

import itertools
from collections.abc import Iterator

import attrs
import numpy as np

from trdsl.arrays import Flags, Floats, Ints
from trdsl.parallel import in_threads
from trdsl.stats.rates import clumping, divergence, evidence_needed
from trdsl_titarl import value_conditions
from trdsl_titarl.body_window import refined
from trdsl_titarl.conditions import (
    Anchors,
    Body,
    Condition,
    Occurs,
    activated,
    complexity,
    size,
    without,
)
from trdsl_titarl.entropy import gain
from trdsl_titarl.event_conditions import Cells, balanced
from trdsl_titarl.space import Stream
from trdsl_titarl.windows import places_from

_FINALISTS = 4
_DEEPEST = 3
# A body must gain this much more for each further choice in it.
_PRICE = 1.02
_LEAST_RISE = 1.03
# How much of the rule's strength a condition must leave.
_STRENGTH_KEPT = 0.6


class Grower:
    """Grows the body of one rule. `chance` is each anchor's chance of a hit without the rule."""

    def __init__(self, anchors: Anchors, head: Stream, chance: Floats, least_hits: float) -> None:
        self._anchors, self._head, self._chance = anchors, head, chance
        self._space, self._least_hits = anchors.space, least_hits
        self._needed = evidence_needed(len(self._space.streams) * len(self._space.grid) ** 2)
        self._strongest = 0.0
        self._jobs = self._space.jobs_for(len(chance))

    def bodies(self) -> Iterator[Body]:
        """The empty body, and then each better one."""
        body: Body | None = ()
        # A step may replace a condition rather than add one, so the steps have a limit too.
        for _ in range(2 * self._space.miner.max_conditions + 1):
            if body is None:
                return
            yield body
            full = size(body) >= self._space.miner.max_conditions
            body = None if full or self._space.search.stopped else self._grown(body)

    def _grown(self, body: Body) -> Body | None:
        active = activated(body, self._anchors)
        self._strongest = max(self._strongest, self._strength(active))
        found = sorted(self._extensions(body, active), key=lambda each: -each[0])[:_FINALISTS]
        promising = [f for f in found if f[0] > max(self._needed / 2, found[0][0] / 2)]
        finalists = in_threads(lambda f: self._refined(*f[1:]), promising, self._jobs)
        for longer in sorted(finalists, key=lambda each: -self._merit(each)):
            if self._improves(active, activated(longer, self._anchors)):
                for place in range(len(longer) if size(longer) > 1 else 0):
                    longer = self._refined(longer, place)
                longer = self._nested(self._pruned(longer))
                return longer if self._merit(longer) > self._merit(body) else None
        return None

    def _nested(self, body: Body) -> Body:
        """The body with one condition hung on another's record instead, if that is better.

        A child that mostly comes with its parent tells much on its own, and so is added first.
        """
        anchors, trees = self._anchors, []
        for parent, child in itertools.permutations(body, 2):
            if isinstance(parent, Occurs) and isinstance(child, Occurs) and not parent.negated:
                rest = tuple(c for c in body if c is not parent and c is not child)
                pool = activated(rest, anchors)
                found = self._trees(parent, anchors.positions[pool], anchors.hits[pool], 1)
                trees += [
                    (g, (*rest, t)) for g, t in found if t.children[-1].stream is child.stream
                ]
        best = sorted(trees, key=lambda each: -each[0])[:_FINALISTS]
        finalists = in_threads(self._twice_refined, [tree for _, tree in best], self._jobs)
        return max([body, *finalists], key=self._merit)

    def _extensions(self, body: Body, active: Flags) -> Iterator[tuple[float, Body, int]]:
        """Bodies with one more condition: its gain on a sample, the body, and the place changed."""
        anchors, head = self._anchors, self._head
        hits = anchors.hits[active]
        found: list[tuple[float, Condition]] = []
        if min(hits.sum(), (~hits).sum()) > 2:
            cells = self._cells(anchors.positions[active], hits, anchors.stream)
            sample = np.flatnonzero(active)[balanced(hits)]
            found += [
                *cells.windows(),
                *cells.counts(),
                *value_conditions.thresholds(anchors, sample),
                *value_conditions.hours(anchors, sample),
                *value_conditions.activity(anchors, sample, head),
            ]
        yield from ((g, (*body, c), len(body)) for g, c in found if self._may_use(c))
        for place, node in enumerate(body):
            if isinstance(node, Occurs):
                pool = activated(without(body, place), anchors)
                for g, tree in self._trees(node, anchors.positions[pool], anchors.hits[pool], 1):
                    yield g, (*body[:place], tree, *body[place + 1 :]), place

    def _trees(
        self, node: Occurs, at: Ints, wanted: Flags, depth: int
    ) -> Iterator[tuple[float, Occurs]]:
        """The node with one more condition somewhere below it, judged from its latest match."""
        records = node.matches()
        matched = node.holds_at(at) ^ node.negated
        at, wanted = at[matched], wanted[matched] ^ node.negated
        if depth >= _DEEPEST or min(wanted.sum(), (~wanted).sum()) <= 2:
            return
        latest = records[places_from(records, at, node.pieces[-1][1] + 1) - 1]
        for found, child in self._cells(latest, wanted, node.stream).windows():
            if self._may_use(child):
                yield found, attrs.evolve(node, children=(*node.children, child))
        for place, child in enumerate(node.children):
            for found, tree in self._trees(child, latest, wanted, depth + 1):
                children = (*node.children[:place], tree, *node.children[place + 1 :])
                yield found, attrs.evolve(node, children=children)

    def _cells(self, at: Ints, hits: Flags, own: Stream) -> Cells:
        strict = own, self._anchors.stream, self._head
        cells = Cells(self._space, at, hits, strict, self._anchors.reach)
        self._space.search.tried(cells.candidates)
        return cells

    def _may_use(self, condition: Condition) -> bool:
        """A body that may look where the head does must not look for the head."""
        looks_for_head = getattr(condition, "stream", None) is self._head
        empty = isinstance(condition, Occurs) and not condition.pieces
        return not (empty or (looks_for_head and self._space.miner.both_directions))

    def _refined(self, body: Body, place: int) -> Body:
        pool = activated(without(body, place), self._anchors)
        better = refined(body[place], self._anchors, pool, self._head)
        return (*body[:place], better, *body[place + 1 :])

    def _twice_refined(self, body: Body) -> Body:
        return self._refined(self._refined(body, len(body) - 1), len(body) - 1)

    def _pruned(self, body: Body) -> Body:
        """Without the conditions that later ones have made idle."""
        for shorter in _shortened(body):
            active = activated(body, self._anchors)
            if not self._differs(activated(shorter, self._anchors), active):
                return self._pruned(shorter)
        return body

    def _merit(self, body: Body) -> float:
        return self._gain(activated(body, self._anchors)) / _PRICE ** complexity(body)

    def _gain(self, active: Flags) -> float:
        anchors = self._anchors
        return float(gain(active.sum(), (active & anchors.hits).sum(), *anchors.totals))

    def _improves(self, before: Flags, after: Flags) -> bool:
        """Whether the new activations are enough, and better than the old by more than luck."""
        hits = self._anchors.hits
        if (hits & after).sum() < max(self._least_hits, 1):
            return False
        search = self._space.search
        too_unsure = hits[before].mean() < search.options.min_confidence
        strong = self._strength(after) >= _STRENGTH_KEPT * self._strongest
        return (too_unsure or search.options.all or strong) and self._differs(before, after)

    def _differs(self, before: Flags, after: Flags) -> bool:
        hits = self._anchors.hits
        if (gained := after & ~before).sum() > (before & ~after).sum():
            # A condition under a negation lets more anchors through.
            before, after = ~after | gained, gained
        dropped = before & ~after
        if not (after.any() and dropped.any()):
            return False
        both, (share, chance) = hits.compress(after | dropped), self._shares(after)
        kept = np.count_nonzero(after), np.count_nonzero(hits & after)
        evidence = gain(*kept, len(both), np.count_nonzero(both)) / clumping(both)
        return bool(
            evidence >= self._needed
            and share >= _LEAST_RISE * both.mean()
            and np.subtract(*self._shares(dropped)) <= (share - chance) / 2
        )

    def _shares(self, active: Flags) -> tuple[float, float]:
        """Of hits among those anchors, and what chance gives them."""
        hits = np.count_nonzero(self._anchors.hits & active)
        return float(hits / np.count_nonzero(active)), float(self._chance.compress(active).mean())

    def _strength(self, active: Flags) -> float:
        share, chance = self._shares(active) if active.any() else (0, 0)
        return int(np.count_nonzero(active)) * divergence(share, chance) if share > chance else 0.0


def _shortened(body: Body) -> Iterator[Body]:
    """Each body with one leaf fewer."""
    for place, condition in enumerate(body):
        if not (isinstance(condition, Occurs) and condition.children):
            yield without(body, place)
            continue
        for children in _shortened(condition.children):
            fewer = tuple(child for child in children if isinstance(child, Occurs))
            yield (*body[:place], attrs.evolve(condition, children=fewer), *body[place + 1 :])
