"""The loops over pairs of records. Tables are flat, with the last index running fastest."""

import math

import numpy as np

import trdsl
from trdsl.arrays import Flags, Ids, Ints, MutableFloats, MutableIds, MutableInts


@trdsl.kernel
def count_lags(
    positions: Ints,
    names: Ids,
    heads: Ints,
    begins: Ints,
    ends: Ints,
    rows: Ids,
    borders: Ints,
    guesses: Ids,
    shift: int,
    table: MutableInts,
) -> None:
    """Add to `table[rows[name], bin]` each record that lies that bin's lag before a head.

    Bin `b` holds the lags from `borders[b]` up to `borders[b + 1]`, and a head's records in any bin
    run from its place in `begins` up to that in `ends`. `guesses[(lag - borders[0]) >> shift]` is
    the lag's bin, or with a shift perhaps an earlier one.
    """
    bins, head, u = len(borders) - 1, 0, np.uint64
    while head < len(heads):
        time, first = heads[head], head
        while head < len(heads) and heads[head] == time:
            head += 1
        latest = time - borders[0]
        for place in range(u(begins[first]), u(ends[first])):
            slot = np.int64(guesses[u((latest - positions[place]) >> shift)])
            while shift and time - positions[place] >= borders[u(slot + 1)]:
                slot += 1
            table[u(rows[u(names[place])] * bins + slot)] += head - first


@trdsl.kernel
def best_windows(
    running: Ints,
    borders: Ints,
    windows: Ints,
    widest: Ints,
    least: float,
    scores: MutableFloats,
    best: MutableInts,
) -> None:
    """For each name, the window of bins that most outdoes both its flanks and the mean.

    `running[name, border]` counts the pairs below a border. `windows[w]` is four borders: where
    its left flank begins, where it begins and ends, and where its right flank ends.
    """
    row = len(borders)
    for name in range(len(scores)):
        base = name * row
        total = running[base + row - 1]
        mean = total / (borders[row - 1] - borders[0])
        scores[name] = 0
        for w in range(len(windows) // 4 if total >= least else 0):
            left, low, high = windows[4 * w], windows[4 * w + 1], windows[4 * w + 2]
            count = running[base + high] - running[base + low]
            width = borders[high] - borders[low]
            if count < least or width > widest[name] or count <= mean * width:
                continue
            right = windows[4 * w + 3]
            beside = running[base + right] - running[base + left] - count
            expected = width * max(mean, beside / max(borders[right] - borders[left] - width, 1))
            excess = count - expected
            if excess > 0 and excess * excess > 2 * expected * scores[name]:
                score = count * math.log(count / expected) - excess
                if score > scores[name]:
                    scores[name], best[name] = score, w


@trdsl.kernel
def tally_cells(
    positions: Ints,
    names: Ids,
    anchors: Ints,
    ends: Ints,
    borders: Ints,
    rows: Ids,
    strict: Flags,
    gaps: MutableIds,
    ranks: MutableIds,
) -> None:
    """Tally which cells of the grid hold each name, looking back from each anchor.

    `gaps[name, i, j]` counts, of the anchors that have the name somewhere, those with a whole run
    of cells without it from `i` up to `j`. `ranks[name, k, cell]` counts those whose `k + 1`-th
    latest record at or before them lies in that cell. A name marked in `strict` is not seen in
    `gaps` at the anchor's own time. In all of these a name has the place that `rows` gives it, or
    none if that is -1. `gaps` may be empty.
    """
    cells, count = len(borders) - 1, len(strict)
    side, most = cells + 1, len(ranks) // (count * cells)
    free, seen = np.zeros(count, np.int64), np.zeros(count, np.int64)
    visit, touched = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for anchor in range(len(anchors)):
        cell = found = 0
        for place in range(ends[anchor] - 1, -1, -1):
            lag, name = anchors[anchor] - positions[place], rows[names[place]]
            if lag >= borders[cells]:
                break
            if name < 0:
                continue
            while lag >= borders[cell + 1]:
                cell += 1
            if visit[name] != anchor + 1:
                visit[name], free[name], seen[name], touched[found] = anchor + 1, 0, 0, name
                found += 1
            if lag >= 0 and seen[name] < most:
                ranks[(name * most + seen[name]) * cells + cell] += 1
                seen[name] += 1
            if len(gaps) and cell >= free[name] and (lag != 0 or not strict[name]):
                gaps[(name * side + free[name]) * side + cell] += 1
                free[name] = cell + 1
        for index in range(found if len(gaps) else 0):
            name = touched[index]
            gaps[(name * side + free[name]) * side + cells] += 1
