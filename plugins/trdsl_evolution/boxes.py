"""Compiled work on boxes of dense cubes.

`bins` holds the cubes one after another, `size` numbers each. `tallies` holds, for each cube, the
figures that add up over a box.
"""

import math

import trdsl
from trdsl.arrays import Flags, Floats, Ids, Ints, MutableFlags, MutableIds, MutableInts

# The cube itself, its histories, those that follow its body and its head, and 1 if it is strong.
CUBES, HITS, BODY, HEAD, STRONG, FIGURES = range(6)
# What a rule is held to, as places in an array.
HISTORIES, STRENGTH, SUPPORT, CONFIDENCE, INFORMATION = range(5)


@trdsl.helper
def _face(bins: Ids, cube: int, box: Ids) -> int:
    """Which face of the box a cube touches from outside: `len(box)` if inside, -1 if apart."""
    size, face = len(box) // 2, len(box)
    for i in range(size):
        at = bins[cube * size + i]
        if at < box[i] or at > box[size + i]:
            if face < len(box) or at < box[i] - 1 or at > box[size + i] + 1:
                return -1
            face = i if at < box[i] else size + i
    return face


@trdsl.helper
def _survey(bins: Ids, tallies: Ints, ordered: Flags, box: Ids, sums: MutableInts) -> None:
    size, volume = len(ordered), 1.0
    for i in range(len(sums)):
        sums[i] = 0
    for cube in range(len(bins) // size):
        face = _face(bins, cube, box)
        if face >= 0:
            for figure in range(FIGURES):
                sums[face * FIGURES + figure] += tallies[cube * FIGURES + figure]
    for i in range(size):
        volume *= box[size + i] - box[i] + 1
    for face in range(2 * size):
        i = face % size
        if not ordered[i] or sums[face * FIGURES] * (box[size + i] - box[i] + 1) < volume:
            sums[face * FIGURES] = 0
    if sums[2 * size * FIGURES] < volume:
        sums[2 * size * FIGURES] = 0


@trdsl.kernel
def survey(bins: Ids, tallies: Ints, ordered: Flags, box: Ids, sums: MutableInts) -> None:
    """Add up the layer of cubes on each face of a box, and last the box itself.

    Where not all the cubes are dense, the sum of `CUBES` is left 0.
    """
    _survey(bins, tallies, ordered, box, sums)


@trdsl.helper
def _information(hits: float, body: float, head: float, histories: float) -> float:
    """The log-likelihood ratio of the table of body against head."""
    total = 0.0
    for count in (hits, body - hits, head - hits, histories - body - head + hits, histories):
        total += count * math.log(max(count, 1.0))
    for count in (body, head, histories - body, histories - head):
        total -= count * math.log(max(count, 1.0))
    return total


@trdsl.helper
def _grow(
    bins: Ids,
    tallies: Ints,
    ordered: Flags,
    in_head: Flags,
    bar: Floats,
    box: MutableIds,
    sums: MutableInts,
) -> float:
    """Widen a base rule, a layer at a time, until it has support and no layer makes it say more.

    It stays dense and strong. Gives its information, or -1 if it never meets the thresholds.
    """
    size = len(ordered)
    while True:
        _survey(bins, tallies, ordered, box, sums)
        inside, best, most, met = 2 * size * FIGURES, -1, -1.0, False
        for face in range(2 * size, -1, -1):
            if sums[face * FIGURES]:
                layer = 1.0 if face < 2 * size else 0.0
                hits = sums[inside + HITS] + layer * sums[face * FIGURES + HITS]
                body = sums[inside + BODY] + layer * sums[face * FIGURES + BODY]
                head = sums[inside + HEAD] + layer * sums[face * FIGURES + HEAD]
                # Each cube of the body is counted once for each cube of the head, and the reverse.
                body_cubes = head_cubes = 1.0
                for i in range(size):
                    width = box[size + i] - box[i] + 1 + (layer if face % size == i else 0.0)
                    head_cubes *= width if in_head[i] else 1.0
                    body_cubes *= 1.0 if in_head[i] else width
                body, head = body / head_cubes, head / body_cubes
                if hits * bar[HISTORIES] >= bar[STRENGTH] * body * head:
                    meets = hits >= bar[SUPPORT] and hits >= bar[CONFIDENCE] * body
                    says = _information(hits, body, head, bar[HISTORIES])
                    better = says > most or (best == 2 * size and not met)
                    if (meets and not met) or (meets == met and better):
                        best, most, met = face, says, meets
        if best in (-1, 2 * size):
            break
        box[best] += 1 if best >= size else -1
    return most if met else -1.0


@trdsl.kernel
def grow(
    bins: Ids,
    tallies: Ints,
    witnesses: Ids,
    extents: Ints,
    ordered: Flags,
    in_head: Flags,
    bar: Floats,
    sums: MutableInts,
    covered: MutableFlags,
    seeds: MutableInts,
    boxes: MutableIds,
    hits: MutableInts,
    drawn: MutableIds,
) -> int:
    """Grow a rule from each seed that no earlier rule took in, and count those that meet the bar.

    `extents` has the start and stop of each cube's cluster. The last four arrays are filled with
    each such rule's seed, box, hits, and witnesses drawn from its cubes in proportion.
    """
    size, each, found = len(ordered), len(witnesses) // len(covered), 0
    for seed in seeds:
        if covered[seed]:
            continue
        start, stop = extents[2 * seed], extents[2 * seed + 1]
        box = boxes[2 * size * found : 2 * size * (found + 1)]
        for i in range(size):
            box[i] = box[size + i] = bins[seed * size + i]
        own = bins[start * size : stop * size], tallies[start * FIGURES : stop * FIGURES]
        information = _grow(own[0], own[1], ordered, in_head, bar, box, sums)
        total, passed, taken = sums[2 * size * FIGURES + HITS], 0, 0
        for cube in range(start, stop):
            if _face(bins, cube, box) == 2 * size:
                covered[cube] = True
                passed += tallies[cube * FIGURES + HITS]
                while taken * total < passed * each:
                    drawn[found * each + taken] = witnesses[cube * each + taken]
                    taken += 1
        seeds[found], hits[found] = seed, total
        found += information >= bar[INFORMATION]
    return found
