"""Frequent itemsets over bitsets, and the rules between them.

An item is the bitset of the transactions that hold it. Itemsets grow depth first, and by the
Apriori property an item that is rare beside a set is never tried beside a larger one.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from trdsl.arrays import Flags, Floats, Ints
from trdsl.bits import Bits, count, packed, unpacked
from trdsl.mining.bitsets import as_words, grow
from trdsl.mining.limit import Limit
from trdsl.mining.search import Search

__all__ = [
    "MOST_FOUND",
    "Association",
    "Associations",
    "Bits",
    "ItemsetSearch",
    "count",
    "packed",
    "room_for",
    "unpacked",
]

MOST_FOUND = 2_000_000
_CHUNKS = 256
_WORTH_A_CHUNK = 2_000_000
_COUNTS = 3


class Association(NamedTuple):
    """Items by their rows, and how many transactions hold both sides, the body, and the head.

    `evidence` is the log-likelihood ratio against independence, negative if the sides repel.
    """

    body: tuple[int, ...]
    head: tuple[int, ...]
    hits: int
    bodies: int
    heads: int
    evidence: float


@attrs.frozen(eq=False)
class Associations:
    """Rules as arrays. A row has the three counts, then each side's items, filled up with -1."""

    rows: Ints
    evidence: Floats
    body_items: int

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Association:
        hits, bodies, heads, *items = self.rows[index].tolist()
        sides = items[: self.body_items], items[self.body_items :]
        body, head = (tuple(item for item in side if item >= 0) for side in sides)
        return Association(body, head, hits, bodies, heads, float(self.evidence[index]))

    def best_for_each_head(self, most: int) -> "Associations":
        heads = self.rows[:, _COUNTS + self.body_items]
        order = np.lexsort((-self.evidence, heads))
        kept = order[np.arange(len(order)) - np.searchsorted(heads[order], heads[order]) < most]
        return Associations(self.rows[kept], self.evidence[kept], self.body_items)


@attrs.frozen(kw_only=True)
class ItemsetSearch:
    """What a rule must meet. The `least` figures count transactions."""

    body_items: int
    head_items: int = 1
    least_bodies: int = 1
    least_hits: int = 1
    confidence: float = 0
    # A body's first item is of kind 0, its second of kind 1, and so on.
    chained: bool = False
    # If given, a rule needs this much evidence, and more than any confident rule an item shorter.
    least_evidence: float = 0
    # If given, only so many of the best rules are kept for each head.
    for_each_head: int = 0
    # Whether `least_bodies` also counts the transactions that are not `among` those searched.
    bodies_anywhere: bool = False

    def run(
        self,
        body: Bits,
        head: Bits,
        kinds: Sequence[int] | Ints,
        among: Bits,
        search: Search | None = None,
    ) -> Associations:
        """The rules from the rows of `body` to those of `head`, in the transactions `among`.

        `kinds` has a number for each row of both. No rule has two items of one kind. With a
        `search`, its `each` shares out the work.
        """
        bits = np.concatenate([body, head])
        bits[len(body) * self.bodies_anywhere :] &= among
        singles = np.bitwise_count(bits).sum(axis=1, dtype=np.int64)
        least_hits, room = max(self.least_hits, 1), room_for(MOST_FOUND)
        width = _COUNTS + self.body_items + self.head_items
        items = as_words(bits), as_words(among), singles, np.asarray(kinds, np.int64), len(body)
        sizes = self.body_items, self.head_items, self.chained
        least = max(self.least_bodies, least_hits), least_hits, self.confidence, self.least_evidence
        given = (*items, *sizes, *least)

        def from_roots(roots: tuple[int, int]) -> list[Associations]:
            rows, evidence = grow(*given, roots[0], roots[1], room.left)
            found = Associations(rows.reshape(-1, width), evidence, self.body_items)
            # Where only the best are kept, the others take room only for now.
            (room_for(MOST_FOUND) if self.for_each_head else room).spend(len(found))
            return [self._best(found)]

        work = math.comb(len(body), min(self.body_items, 3, len(body))) * head.size
        chunks = min(_CHUNKS, len(body), work // _WORTH_A_CHUNK + 1)
        if not search or chunks <= 1:
            return from_roots((0, len(body)))[0]
        edges = np.linspace(0, len(body), chunks + 1).astype(int).tolist()
        parts = search.each(from_roots, [*itertools.pairwise(edges)], "itemsets")
        rows = np.concatenate([np.empty((0, width), np.int64), *(part.rows for part in parts)])
        evidence = np.concatenate([np.empty(0), *(part.evidence for part in parts)])
        return self._best(Associations(rows, evidence, self.body_items))

    def may_pass(self, hits: Floats, bodies: Floats, heads: Floats, total: Floats) -> Flags:
        """False where a rule with these counts is sure to fail."""
        passing = hits >= np.maximum(self.confidence * bodies - 1e-6, max(self.least_hits, 1))
        if self.least_evidence:
            excess = np.maximum(hits * total - bodies * heads, 0)
            spread = bodies * heads * (total - bodies) * (total - heads)
            passing &= excess * excess * total > self.least_evidence * spread
        return passing

    def _best(self, found: Associations) -> Associations:
        return found.best_for_each_head(self.for_each_head) if self.for_each_head else found


def room_for(rules: int) -> Limit:
    return Limit(
        rules,
        f"more than {rules:,} rules meet the thresholds; "
        "raise --min-support or --min-confidence, or name a --target",
    )
