"""Lossy Counting on the prefix tree.

A bucket has 1/epsilon steps. Several buckets are counted at once, as Manku and Motwani do for
itemsets (VLDB 2002), so an episode that would be forgotten again at once is never made.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import attrs
import numpy as np

from trdsl import Search
from trdsl.arrays import Flags, Ints
from trdsl_episode.blocks import Block
from trdsl_episode.growth import MOST_EPISODES, Children, grow, parent_of, too_many
from trdsl_episode.lags import lag_table
from trdsl_episode.packing import packed, without_oldest
from trdsl_episode.steps import Episode

_TABLE_CELLS = 5_000_000
_ADVICE = "raise --min-support or --epsilon"


class Node(NamedTuple):
    """The occurrences since the episode entered the tree, and the most that it had before.

    For LossyDL, `kept` has the newest occurrences, in packed pieces. For TLT, `follows`
    is the most support that the episode can have with each item as the head, at each lag.
    """

    seen: int
    missed: int
    kept: tuple[bytes, ...] = ()
    follows: Ints | None = None

    @property
    def most(self) -> int:
        return self.seen + self.missed


@attrs.frozen(eq=False)
class Tree:
    """An episode that is not among the nodes has had no more occurrences than `buckets`."""

    within: int
    most_items: int | None
    keeps_occurrences: bool
    lags: int
    nodes: Mapping[Episode, Node] = attrs.field(factory=dict)
    buckets: int = 0

    def counted(self, block: Block, least: int, notable: int, search: Search) -> "Tree":
        """With a block added, and only the episodes that may have had `least` occurrences.

        For TLT, those that may have had `notable` get a table of their own, while there is room.
        """
        moves: dict[Episode, list[int]] = defaultdict(list)
        for parent, move in map(parent_of, self.nodes):
            moves[parent].append(move)
        width = 2 * block.steps.item_count

        def worth_counting(children: Children) -> Flags:
            parents = enumerate(children.parents.episodes)
            known = [at * width + move for at, parent in parents for move in moves.get(parent, ())]
            is_known = np.isin(children.parent * width + children.move, known)
            return is_known | (children.count + self.buckets >= least)

        room = _TABLE_CELLS // (max(block.steps.item_count, 1) * (self.lags + 1))
        room -= sum(node.follows is not None for node in self.nodes.values())
        nodes, absent = dict(self.nodes), Node(0, self.buckets)
        for level in grow(
            block.steps,
            self.within,
            1,
            search,
            most_items=self.most_items,
            choose=worth_counting,
            advice=_ADVICE,
        ):
            own = block.own[level.starts]
            counts = np.add.reduceat(own, level.bounds[:-1], dtype=np.int64).tolist()
            for at, (episode, count) in enumerate(zip(level.episodes, counts, strict=True)):
                seen, missed, kept, follows = nodes.get(episode, absent)
                if seen + missed + count < least:
                    continue
                part = slice(level.bounds[at], level.bounds[at + 1])
                if self.keeps_occurrences:
                    if count:
                        kept += (packed(np.sort(block.keys[level.starts[part][own[part]]])),)
                elif follows is not None or (room > 0 and seen + missed + count >= notable):
                    room -= follows is None
                    table = lag_table(block.steps, level.starts[part][own[part]], self.lags)
                    follows = _summed(table, follows, seen + missed)
                nodes[episode] = Node(seen + count, missed, kept, follows)
        nodes = {episode: node for episode, node in nodes.items() if node.most >= least}
        if len(nodes) > MOST_EPISODES:
            raise too_many(_ADVICE)
        return attrs.evolve(self, nodes=nodes)

    def aged(self, buckets: int) -> "Tree":
        """For each bucket that has ended, every episode loses its oldest occurrence."""
        nodes = self.nodes
        if self.keeps_occurrences:
            ended = buckets - self.buckets
            nodes = {e: n._replace(kept=without_oldest(n.kept, ended)) for e, n in nodes.items()}
        return attrs.evolve(self, nodes=nodes, buckets=buckets)


def _summed(table: Ints, earlier: Ints | None, occurrences: int) -> Ints:
    """Where there is no count, any item may have followed every earlier occurrence."""
    total = table + occurrences
    if earlier is not None:
        total[: len(earlier)] = table[: len(earlier)] + earlier
    return total
