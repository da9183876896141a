"""The second phase: the rule sets of a cluster."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import attrs
import numpy as np

from trdsl.arrays import Ids, Ints
from trdsl_evolution import boxes
from trdsl_evolution.boxes import CUBES, FIGURES, HITS, STRONG
from trdsl_evolution.clusters import Cluster, Clusters
from trdsl_evolution.cubes import WITNESSES, limit
from trdsl_evolution.space import Box, holds

MOST_BOXES = 500_000
MOST_RULE_SETS = 20_000
# A base rule that is less than this many standard errors above chance starts no search.
_FAINT = 1.5
_ADVICE = (
    "raise --density or --strength, lower --bins, --length or --attributes, or leave out --all"
)


@attrs.frozen(eq=False)
class RuleSets:
    """Every rule from the min-rule `narrowest` to one of the max-rules `widest` is valid."""

    cluster: Cluster
    narrowest: Box
    widest: list[Box]

    @property
    def excess(self) -> float:
        """How many more histories follow the min-rule than independence gives."""
        sums = self.cluster.survey(self.narrowest)[-1]
        return float(sums[HITS] * (1 - 1 / self.cluster.strength(sums)))


class Budget:
    def __init__(self) -> None:
        self.boxes = limit(MOST_BOXES, f"{MOST_BOXES:,} candidate rules", _ADVICE)
        self.rule_sets = limit(MOST_RULE_SETS, f"{MOST_RULE_SETS:,} rule sets", _ADVICE)


def every_rule_set(by_head: Iterable[Clusters], budget: Budget) -> Iterator[RuleSets]:
    for cluster in itertools.chain.from_iterable(by_head):
        yield from _rule_sets(cluster, budget)


def _rule_sets(cluster: Cluster, budget: Budget) -> Iterator[RuleSets]:
    """Rule sets that hold exactly the cluster's valid rules."""
    for bounding_box in _strong_regions(cluster, budget):
        # Within a region a rule can only lose strength as it widens, and only gain support.
        supported, widest, has_narrower = [], [], set()
        pending, seen = [bounding_box], {bounding_box}
        while pending:
            budget.boxes.spend()
            box = pending.pop()
            sums = cluster.survey(box)
            wider = [each for _, each in _wider(cluster, box, sums)]
            if sums[-1][HITS] >= cluster.thresholds.support:
                supported.append(box)
                has_narrower.update(wider)
                widest += [] if wider else [box]
            pending += [each for each in wider if each not in seen]
            seen.update(wider)
        max_rules: dict[Box, list[Box]] = defaultdict(list)
        for narrowest in sorted(set(supported) - has_narrower):
            for box in sorted(each for each in widest if holds(each, narrowest)):
                budget.rule_sets.spend()
                max_rules[narrowest].append(box)
        yield from (RuleSets(cluster, *bounds) for bounds in max_rules.items())


def _strong_regions(cluster: Cluster, budget: Budget) -> Iterator[Box]:
    """The bounding boxes of subsets of the strong base rules, where dense and strong.

    By the paper's Property 1, every valid rule holds a strong base rule. By Property 2, it is no
    stronger than the threshold unless the bounding box of those that it holds is.
    """
    base_rules = cluster.bins[cluster.base_rules]
    size = base_rules.shape[1]
    pending: list[Box] = [(*cube, *cube) for cube in base_rules.tolist()]
    seen = set(pending)
    while pending:
        budget.boxes.spend()
        box = pending.pop()
        *layers, inside = cluster.survey(box)
        if not inside[CUBES]:
            continue
        if cluster.is_strong(inside):
            yield box
        # A wider box is dense only if this one's layer is, on each face that it passes.
        closed = np.array([not layer[CUBES] for layer in layers])
        wider = np.hstack([np.minimum(base_rules, box[:size]), np.maximum(base_rules, box[size:])])
        reached = set(map(tuple, wider[~((wider != box) & closed).any(1)].tolist())) - seen
        seen |= reached
        pending += sorted(reached)


def _wider(cluster: Cluster, box: Box, sums: list[list[int]]) -> Iterator[tuple[int, Box]]:
    """Each dense, strong rule that is a layer wider and holds no more strong base rules."""
    *layers, inside = sums
    for face, layer in enumerate(layers):
        if layer[CUBES] and not layer[STRONG]:
            joint = [a + b for a, b in zip(inside, layer, strict=True)]
            if cluster.is_strong(joint):
                edge = box[face] + (1 if 2 * face >= len(box) else -1)
                yield joint[HITS], (*box[:face], edge, *box[face + 1 :])


def rule_set_of(cluster: Cluster, narrowest: Box) -> RuleSets:
    """A valid rule with one max-rule, reached by the fullest layers."""
    box = narrowest
    while wider := max(_wider(cluster, box, cluster.survey(box)), default=None):
        box = wider[1]
    return RuleSets(cluster, narrowest, [box])


class Grown(NamedTuple):
    """Some rules: the base rule that each grew from, its box, its hits, and a few of those."""

    seed: Ints
    boxes: Ids
    hits: Ints
    witnesses: Ids


def best_rules(clusters: Clusters, information: float) -> Grown:
    """Valid rules that say more than their neighbours do, and at least that many nats."""
    whole, surprise = clusters.whole, clusters.surprise
    limits, size = whole.thresholds, len(whole.ordered)
    seeds = np.argsort(-surprise, kind="stable")[: np.count_nonzero(surprise > _FAINT)]
    hits = np.empty(len(seeds), np.int64)
    grown, witnesses = (np.empty((len(seeds), each), np.int32) for each in (2 * size, WITNESSES))
    bar = [whole.histories, limits.strength, limits.support, limits.confidence, max(information, 0)]
    found = boxes.grow(
        whole.bins.ravel(),
        whole.tallies.ravel(),
        clusters.witnesses.ravel(),
        clusters.extents.ravel(),
        whole.ordered,
        whole.in_head,
        np.array(bar, float),
        np.empty((2 * size + 1) * FIGURES, np.int64),
        np.zeros(len(whole.bins), bool),
        seeds,
        grown.ravel(),
        hits,
        witnesses.ravel(),
    )
    return Grown(seeds[:found], grown[:found], hits[:found], witnesses[:found])
