"""TLT: rules that the time-lag tables, which count pairs of single items, cannot rule out."""

import functools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

import trdsl
from trdsl.arrays import Flags, Ints
from trdsl_episode.blocks import Block
from trdsl_episode.growth import parent_of
from trdsl_episode.lags import lag_table
from trdsl_episode.lossy import Tree
from trdsl_episode.pairing import Support, Thresholds, rule_limit
from trdsl_episode.scale import Scale
from trdsl_episode.steps import Episode, items_of
from trdsl_episode.writing import Lagged

MOST_CELLS = 25_000_000


def with_block(tables: Ints, block: Block) -> Ints:
    """`tables[A, B, L]` is the support of the reduced rule from A to B at the lag L, 0 included."""
    steps, (known, _, width) = block.steps, tables.shape
    count = steps.item_count
    if count * count * width > MOST_CELLS:
        raise trdsl.TrdslError(
            f"time-lag tables for {count:,} items and {width:,} lags pass the limit of "
            f"{MOST_CELLS:,} cells; raise --resolution, lower --horizon or --within, "
            "or use --algorithm exact"
        )
    added = np.zeros((count, count, width), np.int64)
    for item in np.flatnonzero(steps.counts).tolist():
        starts = steps.events_of(item)
        starts = starts[block.own[starts]]
        added[item] = lag_table(steps, starts, width - 1)
        added[item, item, 0] = len(starts)
    added[:, :, 0] = np.maximum(added[:, :, 0], added[:, :, 0].T)
    added[:known, :known] += tables
    return added


class TLT:
    """Each of the paper's observations is a bound on a rule's support, and the least one holds.

    Those rule out nothing where every pair of items is frequent. So beyond the paper, an episode
    that is nearly frequent has a time-lag table too, which gives one more bound.
    """

    def __init__(self, tree: Tree, tables: Ints, scale: Scale) -> None:
        self._nodes, self._tables, self._scale = tree.nodes, tables, scale
        self._lags = np.arange(scale.lags + 1)
        self._to_items = functools.lru_cache(16)(self._with_single_heads)
        self._through = functools.lru_cache(1 << 16)(self._by_way_of)

    def support(self, rule: Lagged) -> Support:
        most = int(self._most(rule.body, rule.head)[rule.low : rule.high + 1].sum())
        return Support(None, min(most, self._nodes[rule.body].most))

    def every_rule(
        self, thresholds: Thresholds, targets: Flags, search: trdsl.Search
    ) -> Iterator[tuple[Lagged, Support]]:
        children: dict[Episode, list[Episode]] = defaultdict(list)
        for episode in sorted(self._nodes):
            children[parent_of(episode)[0]].append(episode)
        limit = rule_limit()
        for body, node in sorted(self._nodes.items()):
            needed = thresholds.hits_needed(node.seen)
            reduced = self._to_items(body)[:, 1:].max(axis=1)
            heads = [head for head in children[()] if reduced[head[0][0]] >= needed]
            while heads:
                most = self._most(body, head := heads.pop())
                # A head that fails prunes all that lies below it in the prefix tree.
                if lags := (np.flatnonzero(most[1:] >= needed) + 1).tolist():
                    heads += children.get(head, ())
                for lag in lags if targets[items_of(head)].any() else ():
                    limit.spend()
                    yield Lagged(body, head, lag, lag), Support(None, int(most[lag]))

    def _most(self, body: Episode, head: Episode) -> Ints:
        """For each lag, the most support that the rule can have."""
        most = np.full(len(self._lags), min(self._nodes[body].most, self._nodes[head].most))
        for b in head[0]:
            np.minimum(most, self._to_items(body)[b], out=most)
            for a in body[0]:
                for episode, in_body in ((body, True), (head, False)):
                    for place, itemset in enumerate(episode[1:], 1):
                        delays = place, self._scale.within_steps - (len(episode) - 1 - place)
                        for x in itemset:
                            np.minimum(most, self._through(a, b, x, in_body, *delays), out=most)
        return most

    def _with_single_heads(self, body: Episode) -> Ints:
        """For each item as the head, and each lag, the most support."""
        most: Ints = self._tables[list(body[0]), :, : len(self._lags)].min(axis=0)
        if (own := self._nodes[body].follows) is not None:
            np.minimum(most[: len(own)], own, out=most[: len(own)])
        return most

    def _by_way_of(self, a: int, b: int, x: int, in_body: bool, least: int, most: int) -> Ints:
        """A bound from a later item X, summed over its delays p from the start of its episode.

        In the body that is min(Supp(A p X), Supp(X L-p B)), and in the head it is
        min(Supp(B p X), Supp(A L+p X)).
        """
        tables, lag, delay = self._tables, self._lags[:, None], np.arange(least, most + 1)
        if in_body:
            apart = np.abs(lag - delay)
            onward = np.where(lag >= delay, tables[x, b, apart], tables[b, x, apart])
        else:
            onward = tables[a, x, lag + delay]
        bound: Ints = np.minimum(tables[a if in_body else b, x, delay], onward).sum(axis=1)
        return bound
