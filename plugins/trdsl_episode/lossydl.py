"""LossyDL: rules from the minimal occurrences that the prefix tree has kept."""

import functools
from collections.abc import Iterator

import numpy as np

import trdsl
from trdsl.arrays import Flags, Ids, Ints
from trdsl_episode.lossy import Tree
from trdsl_episode.packing import ENTITY_BITS, unpacked
from trdsl_episode.pairing import Support, Thresholds, heads_among, pair_up
from trdsl_episode.scale import Scale
from trdsl_episode.steps import Episode, Steps
from trdsl_episode.writing import Lagged


class LossyDL:
    """Both lists of a rule lack only their oldest entries, so it loses a hit a bucket at most."""

    def __init__(self, tree: Tree, item_count: int, scale: Scale) -> None:
        self._tree, self._scale = tree, scale
        singles = [item for item in range(item_count) if ((item,),) in tree.nodes]
        entities, steps = zip(*(self._kept(((item,),)) for item in singles), strict=True)
        items = np.repeat(np.array(singles, np.int32), list(map(len, steps)))
        # An episode starts only where its first item does, and that item's list has kept more.
        self._steps = Steps.of(
            np.concatenate(entities), np.concatenate(steps), items, item_count, scale.reach
        )
        self._times = functools.lru_cache(256)(self._sorted_times)

    def support(self, rule: Lagged) -> Support:
        starts, heads = self._times(rule.body), self._times(rule.head)
        first = np.searchsorted(heads, starts + rule.low)
        hits = first < np.searchsorted(heads, starts + rule.high, "right")
        return self._bounds(rule, int(hits.sum()))

    def every_rule(
        self, thresholds: Thresholds, targets: Flags, search: trdsl.Search
    ) -> Iterator[tuple[Lagged, Support]]:
        steps, nodes, episodes = self._steps, self._tree.nodes, sorted(self._tree.nodes)
        wanted = (self._times(episode) << steps.bits | episode[0][0] for episode in episodes)
        starts = [np.searchsorted(steps.keys, each).astype(np.int32) for each in wanted]
        needed = [thresholds.hits_needed(nodes[e].seen) - self._tree.buckets for e in episodes]
        is_head = heads_among(episodes, targets)
        for body, head, lag, hits in pair_up(
            steps, starts, needed, is_head, self._scale.lags, search
        ):
            rule = Lagged(episodes[body], episodes[head], lag, lag)
            yield rule, self._bounds(rule, hits)

    def _bounds(self, rule: Lagged, hits: int) -> Support:
        lost = self._tree.buckets * (rule.high - rule.low + 1)
        return Support(hits, min(hits + lost, self._tree.nodes[rule.body].most))

    def _kept(self, episode: Episode) -> tuple[Ids, Ints]:
        keys = np.concatenate([*map(unpacked, self._tree.nodes[episode].kept)])
        return (keys & (1 << ENTITY_BITS) - 1).astype(np.int32), keys >> ENTITY_BITS

    def _sorted_times(self, episode: Episode) -> Ints:
        entity, step = self._kept(episode)
        return np.sort(step + self._steps.shifts[entity])
