"""Undoing the blur that bursts of anchors put on a histogram of delays.

Each head is also counted from its cause's neighbours, so the histogram is wider than the delay.
Seen from the heads there is no such blur: they come at a rate that rises by the same amount for
each anchor whose window holds them.
"""

import functools

import numpy as np

from trdsl.arrays import Ints
from trdsl_titarl.windows import count_in, pairs_in

_MOST_PAIRS = 10_000
_CROWDED = 1.5
_TRIED_EDGES = 9
_EVIDENCE = 15


def sharpened(
    anchors: Ints, heads: Ints, low: int, high: int, background: float
) -> tuple[int, int] | None:
    """A clearly likelier window within that one. Chance gives a step `background` heads."""
    causes = count_in(anchors, heads, -high, -low)
    total = int(causes.sum())
    if total <= _CROWDED * np.count_nonzero(causes) or not _in_bursts(anchors, high - low + 1):
        return None
    stride = total // _MOST_PAIRS + 1
    owner, offsets = pairs_in(anchors, heads[causes > 0][::stride], -high, -low)
    order = np.argsort(-offsets, kind="stable")
    owner, lags = owner[order], -offsets[order]

    @functools.cache
    def likelihood(first: int, last: int) -> float:
        inside = slice(np.searchsorted(lags, first), np.searchsorted(lags, last, "right"))
        heads_with = np.bincount(np.bincount(owner[inside]))[1:]
        causes = np.arange(1, len(heads_with) + 1)
        exposure = len(anchors) * (last - first + 1) / stride
        rise = heads_with.sum() / exposure
        for _ in range(5):
            rise = heads_with @ (rise * causes / (rise * causes + background)) / exposure
        return float(heads_with @ np.log1p(rise * causes / background) - rise * exposure)

    def near(edge: int, reach: float, least: int, most: int) -> list[int]:
        tried = np.linspace(edge - reach, edge + reach, _TRIED_EDGES).round()
        return [edge, *map(int, tried.clip(least, most))]

    first, last, reach = low, high, (high - low) / 2
    while reach >= max(1, (last - first) / 200):
        first = max(near(first, reach, low, last), key=lambda edge: likelihood(edge, last))
        last = max(near(last, reach, first, high), key=lambda edge: likelihood(first, edge))
        reach /= 2
    clear = likelihood(first, last) > likelihood(low, high) + _EVIDENCE
    return (first, last) if clear else None


def _in_bursts(anchors: Ints, width: int) -> bool:
    """Whether neighbours crowd close to each anchor. Anchors that are only many blur nothing."""
    near, far = (int(count_in(anchors, anchors, k + 1, k + width).sum()) for k in (0, 3 * width))
    return near > _CROWDED * far
