"""Compiled work on a space's dense cubes: their figures, and the clusters that they form.

`bins` holds the cubes in order, one after another, with a number for each dimension.
"""

import math

import numpy as np

import trdsl
from trdsl.arrays import Flags, Ids, Ints, MutableFloats, MutableIds, MutableInts


@trdsl.helper
def _find(bins: Ids, wanted: Ids, size: int) -> int:
    low, high = 0, len(bins) // size
    while low < high:
        middle, i = (low + high) // 2, 0
        while i < size and bins[middle * size + i] == wanted[i]:
            i += 1
        if i == size:
            return middle
        if bins[middle * size + i] < wanted[i]:
            low = middle + 1
        else:
            high = middle
    return -1


@trdsl.helper
def _projected(cube: Ids, in_head: Flags, side: bool, bins: Ids, probe: MutableIds) -> int:
    """Where one side of a cube is, among the cubes of that side's own space."""
    size = 0
    for i in range(len(in_head)):
        probe[size] = cube[i]
        size += in_head[i] == side
    return _find(bins, probe, size)


@trdsl.kernel
def weigh(
    bins: Ids,
    counts: Ints,
    in_head: Flags,
    body_bins: Ids,
    body_counts: Ints,
    head_bins: Ids,
    head_counts: Ints,
    histories: int,
    strength: float,
    tallies: MutableInts,
    surprise: MutableFloats,
) -> bool:
    """Write each cube's figures, in the order of `boxes.FIGURES`, and tell if any is strong.

    A strong cube's surprise is its standard errors above chance.
    """
    probe, any_strong = np.empty(len(in_head) + 1, np.int32), False
    for cube in range(len(counts)):
        own, hits = bins[cube * len(in_head) :], counts[cube]
        body = body_counts[_projected(own, in_head, False, body_bins, probe)]
        head = head_counts[_projected(own, in_head, True, head_bins, probe)]
        expected = body / histories * head
        # Leaning to yes: a weak cube taken as strong costs time, and the reverse would cost rules.
        strong = hits >= strength * (1 - 1e-12) * expected
        figures = 1, hits, body, head, np.int64(strong)
        for figure in range(len(figures)):
            tallies[cube * len(figures) + figure] = figures[figure]
        surprise[cube] = (hits - expected) / math.sqrt(expected) if strong else 0.0
        any_strong |= strong
    return any_strong


@trdsl.helper
def _root(cluster: MutableInts, cube: int) -> int:
    while cluster[cube] != cube:
        cluster[cube] = cluster[cluster[cube]]
        cube = cluster[cube]
    return cube


@trdsl.kernel
def join_neighbours(
    bins: Ids,
    counts: Ints,
    ordered: Flags,
    support: int,
    members: MutableInts,
    extents: MutableInts,
) -> int:
    """Cluster the cubes that share a face, and count the cubes of the clusters with support.

    `members` gets those, cluster by cluster, and `extents` where each one's cluster lies.
    """
    size, probe = len(ordered), np.empty(len(ordered), np.int32)
    work = np.empty((4, len(counts)), np.int64)
    cluster, total, start, stop = work[0], work[1], work[2], work[3]
    for cube in range(len(counts)):
        cluster[cube], total[cube], stop[cube] = cube, 0, 0
    for cube in range(len(counts)):
        for i in range(size):
            probe[i] = bins[cube * size + i]
        for i in range(size):
            probe[i] += 1
            neighbour = _find(bins, probe, size) if ordered[i] else -1
            probe[i] -= 1
            if neighbour >= 0:
                cluster[_root(cluster, neighbour)] = _root(cluster, cube)
    for cube in range(len(counts)):
        root = cluster[cube] = _root(cluster, cube)
        total[root] += counts[cube]
        stop[root] += 1
    kept = 0
    for root in range(len(counts)):
        start[root] = kept
        kept += stop[root] if total[root] >= support else 0
        stop[root] = start[root]
    for cube in range(len(counts)):
        if total[cluster[cube]] >= support:
            members[stop[cluster[cube]]] = cube
            stop[cluster[cube]] += 1
    for place in range(kept):
        root = cluster[members[place]]
        extents[2 * place], extents[2 * place + 1] = start[root], stop[root]
    return kept
