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
from numpy.typing import NDArray

from trdsl.arrays import Flags, Floats, Ints, MutableInts
from trdsl.jit import helper, kernel
from trdsl.mining.limit import Limit
from trdsl.mining.search import Search

# The last axis holds 64 transactions a word, the first in the lowest bit.
Bits = NDArray[np.uint64]

MOST_FOUND = 2_000_000
_CHUNKS = 256
_WORTH_A_CHUNK = 2_000_000
_COUNTS = 3


def packed(flags: Flags) -> Bits:
    octets = np.zeros(-(-len(flags) // 64) * 8, np.uint8)
    octets[: -(-len(flags) // 8)] = np.packbits(flags, bitorder="little")
    return octets.view("<u8")


def unpacked(bits: Bits) -> Flags:
    return np.unpackbits(bits.view(np.uint8), bitorder="little").view(bool)


def count(bits: Bits) -> int:
    return int(np.bitwise_count(bits).sum())


def as_words(bits: Bits) -> Ints:
    """Bitsets as a kernel takes them."""
    return bits.view(np.int64).ravel()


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

        def from_roots(roots: tuple[int, int]) -> list[Associations]:
            rows, evidence = _grow(*items, *sizes, *least, *roots, room.left)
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

    def _best(self, found: Associations) -> Associations:
        return found.best_for_each_head(self.for_each_head) if self.for_each_head else found


def room_for(rules: int) -> Limit:
    return Limit(
        rules,
        f"more than {rules:,} rules meet the thresholds; "
        "raise --min-support or --min-confidence, or name a --target",
    )


@helper
def _ones(word: int) -> int:
    """The compiler knows this pattern, and makes it one instruction."""
    x = np.uint64(word)
    x -= (x >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    x = (x & pairs) + ((x >> np.uint64(2)) & pairs)
    x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((x * np.uint64(0x0101010101010101)) >> np.uint64(56))  # type: ignore[return-value]


@helper
def _in_both(one: Ints, other: Ints) -> int:
    total = 0
    for word in range(len(one)):
        total += _ones(one[word] & other[word])
    return total


@helper
def _in_all(bits: Ints, among: Ints, items: Ints, skip: int, joint: MutableInts) -> int:
    """How many transactions hold the items, without the one at `skip`."""
    joint[:] = -1
    for place in range(len(items)):
        if place != skip:
            row = bits[items[place] * len(joint) :]
            for word in range(len(joint)):
                joint[word] &= row[word]
    return _in_both(joint, among)


@helper
def _evidence(hits: int, bodies: int, heads: int, total: int) -> float:
    ratio = 0.0
    for seen, row, column in (
        (hits, bodies, heads),
        (bodies - hits, bodies, total - heads),
        (heads - hits, total - bodies, heads),
        (total - bodies - heads + hits, total - bodies, total - heads),
    ):
        if seen:
            ratio += seen * math.log(seen * total / (row * column))
    return ratio if hits * total > bodies * heads else -ratio


@kernel
def _grow(
    bits: Ints,
    among: Ints,
    singles: Ints,
    kinds: Ints,
    first_head: int,
    body_items: int,
    head_items: int,
    chained: bool,
    least_bodies: int,
    least_hits: int,
    confidence: float,
    least_evidence: float,
    first_root: int,
    end_root: int,
    room: int,
) -> tuple[Ints, Floats]:
    """The rules whose first item is one of the roots. It stops once they overflow the room."""
    items, deepest = len(singles), body_items + head_items
    words, total = len(among), _in_both(among, among)
    # For each depth: the next item to try, the transactions so far, and each item's count in them.
    path, upcoming = np.empty(deepest, np.int64), np.empty(deepest, np.int64)
    holding, joint = np.empty((deepest, words), np.int64), np.empty(words, np.int64)
    counts, body_counts = np.empty((deepest, items), np.int64), np.zeros(deepest, np.int64)
    for item in range(items):
        counts[0, item] = singles[item]
    holding[0, :], upcoming[0] = -1, first_root
    rows, scores = [0][:0], [0.0][:0]
    depth = size = bodies = needed = 0
    while depth >= 0 and len(scores) <= room:
        item = upcoming[depth]
        if item >= (items if depth else end_root):
            depth -= 1
            if depth >= 0 and depth < size:
                size, bodies = depth, body_counts[depth]
                needed = max(least_hits, math.ceil(confidence * bodies - 1e-7))
            continue
        upcoming[depth] += 1
        path[depth], hits = item, counts[depth, item]
        if item < first_head:
            if hits < least_bodies or (chained and kinds[item] != depth):
                continue
            size = depth + 1
        elif hits < needed:
            continue
        else:
            heads = singles[item]
            if depth > size:
                heads = _in_all(bits, among, path[size : depth + 1], -1, joint)
            # Chi-squared bounds the evidence from above, and needs no logarithm.
            excess = float(hits * total - bodies * heads)
            spread = float(bodies * heads) * (total - bodies) * (total - heads)
            wanted = not least_evidence or excess * abs(excess) * total > least_evidence * spread
            score = _evidence(hits, bodies, heads, total) if wanted else 0.0
            wanted = wanted and (not least_evidence or score >= least_evidence)
            for skip in range(size if least_evidence and size > 1 else 0):
                if wanted and (not chained or skip == size - 1):
                    wider = _in_all(bits, among, path[:size], skip, joint)
                    wider_hits = _in_all(bits, among, path[: depth + 1], skip, joint)
                    doubtful = wider_hits < confidence * wider
                    wanted = doubtful or score > _evidence(wider_hits, wider, heads, total)
            if wanted:
                scores.append(score)
                for number in (hits, bodies, heads):
                    rows.append(number)
                for place in range(body_items):
                    rows.append(path[place] if place < size else -1)
                for place in range(size, size + head_items):
                    rows.append(path[place] - first_head if place <= depth else -1)
            if depth + 1 - size == head_items:
                continue
        before, own, held, bodies_here = holding[depth], bits[item * words :], holding[depth + 1], 0
        for word in range(words):
            held[word] = before[word] & own[word]
            bodies_here += _ones(held[word] & among[word])
        if item < first_head:
            bodies = body_counts[size] = bodies_here
            needed = max(least_hits, math.ceil(confidence * bodies - 1e-7))
        upcoming[depth + 1] = item + 1 if size < body_items else max(item + 1, first_head)
        for other in range(upcoming[depth + 1], items):
            bound = 0 if kinds[other] == kinds[item] else counts[depth, other]
            due = other >= first_head or not chained or kinds[other] == depth + 1
            if due and bound >= least_hits:
                bound = _in_both(held, bits[other * words :])
            counts[depth + 1, other] = bound
        depth += 1
    return np.array(rows), np.array(scores)
