"""The significant rules of a stream that is gone, judged by its time-lag tables.

Those are exact, but know only pairs of items. So a rule is built around a pair that beats chance,
and takes in another item only if that item's own pair does too.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import attrs
import numpy as np

from trdsl.arrays import Flags, Floats, Ints
from trdsl.stats.rates import evidence_needed
from trdsl_episode.lags import FIGURES, best_windows
from trdsl_episode.lossy import Node
from trdsl_episode.lossydl import LossyDL
from trdsl_episode.pairing import Support, Thresholds
from trdsl_episode.steps import Episode, items_of
from trdsl_episode.tlt import TLT
from trdsl_episode.wholes import LEAST_GAIN, MOST, NEARLY_ALL, Whole, contains, without_parts
from trdsl_episode.writing import Lagged

# With fewer lags than this, their median says nothing of chance.
_LAGS_FOR_MEDIAN = 6
# The share of the lags over which a rhythm is taken to keep its rate.
_SHORTEST_LAGS = 0.1


class Link(NamedTuple):
    low: int
    high: int
    score: float
    excess: float


Links = Mapping[tuple[int, int], Link]


def significant_links(tables: Ints, step_count: int, lags: int, kin: Ints) -> Links:
    """Chance is the highest of an item's own rate, its usual rate after the other item, and the
    rate that a rhythm could give it if both shared one.
    """
    counts = tables[:, :, 0].diagonal()
    rates, found = counts / step_count, np.empty((len(counts), FIGURES))
    # An item that comes in bursts gives fewer independent trials than it has events.
    repeats = tables[:, :, 1:].diagonal().T / np.maximum(counts, 1)[:, None] - rates[:, None]
    clumping = 1 + 2 * np.maximum(repeats.sum(axis=1), 0)
    rhythm = _by_shared_rhythm(tables, rates, math.ceil(lags * _SHORTEST_LAGS))
    needed, links = evidence_needed(len(counts) ** 2 * math.comb(lags + 1, 2)), {}
    for a in np.flatnonzero(counts).tolist():
        chance = np.maximum(rates, rhythm[a])
        if tables.shape[2] > _LAGS_FOR_MEDIAN:
            chance = np.maximum(chance, np.median(tables[a, :, 1:], axis=1) / counts[a])
        table, trials = tables[a, :, : lags + 1].T.ravel(), np.full(lags + 1, counts[a])
        chance = np.where(kin == kin[a], 0, chance)
        count = best_windows(table, trials, chance, rates.sum(), needed, found.ravel())
        for b, low, high, score, excess, _ in found[:count].tolist():
            if (score := score / (clumping[a] * clumping[int(b)])) >= needed:
                links[a, int(b)] = Link(int(low), int(high), score, excess)
    return links


def _by_shared_rhythm(tables: Ints, rates: Floats, lags: int) -> Floats:
    """For each A and B, the rate of B just before A, as far as a common rhythm can explain it.

    An item's own repeats show how its rate swings, and by Cauchy-Schwarz two rates covary by at
    most the product of their swings.
    """
    counts = np.maximum(tables[:, :, 0].diagonal(), 1)
    before = tables[:, :, 1 : lags + 1].mean(axis=2).T / counts[:, None]
    swing = np.sqrt(np.maximum(before.diagonal() / np.where(rates, rates, 1) - 1, 0))
    rhythm: Floats = np.minimum(before, rates * (1 + np.outer(swing, swing)))
    return rhythm


def sound_rules(
    links: Links,
    nodes: Mapping[Episode, Node],
    summary: LossyDL | TLT,
    thresholds: Thresholds,
    targets: Flags,
) -> Iterator[tuple[Lagged, Support]]:
    """The rules, best first."""
    starting_with: dict[int, list[Episode]] = defaultdict(list)
    for episode in sorted(nodes, key=lambda episode: (len(items_of(episode)), episode)):
        for item in episode[0]:
            starting_with[item].append(episode)

    def gain(rule: Lagged) -> float:
        return summary.support(rule).estimate / nodes[rule.body].seen

    def passes(rule: Lagged) -> bool:
        return summary.support(rule).most >= thresholds.hits_needed(nodes[rule.body].seen)

    wholes: dict[tuple[Episode, Episode], Whole] = {}
    for (a, b), link in sorted(links.items(), key=lambda pair: -pair[1].score):
        if not (targets[b] and starting_with[a] and starting_with[b]):
            continue
        rule = pair = Lagged(((a,),), ((b,),), link.low, link.high)
        enough = MOST * min(link.excess, summary.support(pair).estimate)
        for body in starting_with[a][1:]:
            # One hit of `a a` accounts for two of the pair's.
            needed = enough / items_of(body).count(a)
            linked = all((x, b) in links for x in items_of(body))
            # A body of n steps takes n lags at least, and its head comes after it.
            if linked and nodes[body].most >= needed and len(body) <= link.high:
                longer = attrs.evolve(rule, body=body)
                hits, before = summary.support(longer).estimate, summary.support(rule).estimate
                is_closed = contains(body, rule.body) and hits >= NEARLY_ALL * before
                factor = NEARLY_ALL if is_closed else LEAST_GAIN
                if hits >= needed and gain(longer) >= factor * gain(rule):
                    rule = longer
        own = items_of(rule.body)
        for head in starting_with[b][1:]:
            items = items_of(head)
            linked = all(targets[y] and (x, y) in links for x in own for y in items)
            # An item that is farther from the head than the body is makes a rule of its own.
            linked = linked and all(links[a, y].low - link.high <= link.low for y in items)
            # TLT's bounds say little of a head whose steps follow each other only by chance.
            linked = linked and bool(nodes[head].kept or _is_linked(head, links))
            if linked and len({*items}) > len(items_of(rule.head)) and len({*items}) == len(items):
                longer = attrs.evolve(rule, head=head)
                if summary.support(longer).estimate >= enough and passes(longer):
                    rule = longer
        if passes(rule) and not (rule == pair and _is_indirect(a, b, links)):
            wholes.setdefault((rule.body, rule.head), Whole(rule, link.excess, link.score))
    for whole in without_parts(list(wholes.values())):
        yield whole.rule, summary.support(whole.rule)


def _is_linked(episode: Episode, links: Links) -> bool:
    return all((x, y) in links for one, later in pairwise(episode) for x in one for y in later)


def _is_indirect(a: int, b: int, links: Links) -> bool:
    """Whether A leads to another item that foretells B better, at lags that add up."""
    whole = links[a, b]
    return any(
        (second := links.get((middle, b)))
        and second.score >= whole.score
        and first.excess >= MOST * whole.excess
        and first.low + second.low <= whole.high
        and first.high + second.high >= whole.low
        for (start, middle), first in links.items()
        if start == a
    )
