"""The compiled loops over sets of transactions, which are held as bits."""

import math

import numpy as np

from trdsl.arrays import Floats, Ints, MutableInts
from trdsl.bits import Bits
from trdsl.jit import helper, kernel


def as_words(bits: Bits) -> Ints:
    """Bitsets as a kernel takes them."""
    return bits.view(np.int64).ravel()


def shifted(bits: Bits, steps: int, within: Bits) -> Bits:
    """At each of the places `within`, each row's bit so many places later."""
    later = np.empty(bits.shape, np.uint64)
    _shift_bits(as_words(bits), as_words(within), steps, as_words(later))
    return later


def moved(bits: Bits, sources: Ints, targets: Ints, lengths: Ints, size: int) -> Bits:
    """Rows of that size, into which runs of each row's bits are copied."""
    rows = np.zeros((len(bits), -(-size // 64)), np.uint64)
    for row, given in zip(rows, bits, strict=True):
        _copy_runs(as_words(given), sources, targets, lengths, as_words(row))
    return rows


def cells(body: Bits, head: Bits, among: Bits) -> tuple[int, int, int, int]:
    """Among some transactions, how many hold both, the body, the head, and how many there are."""
    return _cells(as_words(body), as_words(head), as_words(among))


@kernel
def _shift_bits(bits: Ints, within: Ints, steps: int, later: MutableInts) -> None:
    """Rows lie end to end, and `within` clears what a row takes from its neighbours."""
    skip, up, down = steps // 64, np.uint64(63 - steps % 64), np.uint64(steps % 64)
    for begin in range(0, len(bits), len(within)):
        for word in range(len(within)):
            at = begin + word + skip
            low = np.uint64(bits[at] if 0 <= at < len(bits) else 0)
            high = np.uint64(bits[at + 1] if 0 <= at + 1 < len(bits) else 0)
            later[begin + word] = np.int64(low >> down | high << up << np.uint64(1)) & within[word]


@kernel
def _copy_runs(bits: Ints, sources: Ints, targets: Ints, lengths: Ints, row: MutableInts) -> None:
    for run in range(len(lengths)):
        source, target, left = sources[run], targets[run], lengths[run]
        while left > 0:
            size = min(left, 64 - source % 64, 64 - target % 64)
            taken = bits[source // 64] >> source % 64 & ~(-2 << size - 1)
            row[target // 64] |= taken << target % 64
            source, target, left = source + size, target + size, left - size


@helper
def _ones(word: int) -> int:
    """The compiler knows this pattern, and makes it one instruction."""
    x = np.uint64(word)
    x -= (x >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    x = (x & pairs) + ((x >> np.uint64(2)) & pairs)
    x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((x * np.uint64(0x0101010101010101)) >> np.uint64(56))  # type: ignore[return-value]


@kernel
def _cells(body: Ints, head: Ints, among: Ints) -> tuple[int, int, int, int]:
    hits = bodies = heads = total = 0
    for word in range(len(among)):
        one, other = body[word] & among[word], head[word] & among[word]
        hits, bodies = hits + _ones(one & other), bodies + _ones(one)
        heads, total = heads + _ones(other), total + _ones(among[word])
    return hits, bodies, heads, total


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


@helper
def _may_have(evidence: float, hits: int, bodies: int, heads: int, total: int) -> bool:
    """Chi-squared bounds the evidence from above, and needs no logarithm."""
    excess = float(hits * total - bodies * heads)
    spread = float(bodies * heads) * (total - bodies) * (total - heads)
    return not evidence or excess * abs(excess) * total > evidence * spread


@kernel
def grow(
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
        # Most heads fail, and a loop of their own passes over them far sooner.
        while head_items == 1 and depth and first_head <= item < items:
            hits = counts[depth, item]
            if (hits >= needed) & _may_have(least_evidence, hits, bodies, singles[item], total):
                break
            item += 1
        if item >= (items if depth else end_root):
            depth -= 1
            if depth >= 0 and depth < size:
                size, bodies = depth, body_counts[depth]
                needed = max(least_hits, math.ceil(confidence * bodies - 1e-7))
            continue
        upcoming[depth] = item + 1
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
            wanted = _may_have(least_evidence, hits, bodies, heads, total)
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
