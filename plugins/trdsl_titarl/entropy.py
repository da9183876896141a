"""Entropy gain, and the cut of a feature or the set of cells that has the most of it."""

import functools
from typing import Any

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Flags, Floats, Ints, MutableFloats

# A cut whose gain is this near the best is as good, and may be taken for being rounder.
_SLACK = 2.0
_RELATIVE_SLACK = 0.004
# What one more flip of a cell must gain.
_LEAST_STEP = 2.0


def gain(kept: Any, kept_hits: Any, count: Any, hits: Any) -> Any:
    """The entropy removed by keeping some verdicts apart; negative if they hit less often.

    It is in nats. `kept` and `kept_hits` may be tables of one shape.
    """
    gains = np.empty(np.shape(kept))
    flat = (np.asarray(each, np.int64).ravel() for each in (kept, kept_hits))
    table = _x_log_x(max(int(count).bit_length(), 16))
    _gain_each(table, next(flat), next(flat), count, hits, gains.reshape(-1))
    return gains[()]


@attrs.frozen
class Cut:
    """The best cut lies just above the value `best`. Any from `low` up to `high` is as good."""

    gain: float
    best: float
    low: float
    high: float


def best_cut(values: Floats, hits: Flags, below: bool, totals: tuple[int, int]) -> Cut | None:
    """Where to cut so as to keep the values at or below the cut, or else those above it.

    `totals` counts all the anchors and their hits, those that other conditions turn away included.
    A NaN is never kept.
    """
    ordered, of_hits = (np.sort(v.compress(~np.isnan(v))) for v in (values, values.compress(hits)))
    if not len(cuts := np.flatnonzero(ordered[1:] != ordered[:-1])):
        return None
    kept, kept_hits = cuts + 1, of_hits.searchsorted(ordered[cuts], "right")
    if not below:
        kept, kept_hits = len(ordered) - kept, len(of_hits) - kept_hits
    gains = gain(kept, kept_hits, *totals)
    most = float(gains[best := gains.argmax()])
    good = cuts[gains >= most - _SLACK - _RELATIVE_SLACK * abs(most)]
    return Cut(most, ordered[cuts[best]], ordered[good[0]], ordered[good[-1] + 1])


def best_cells(occupied: Any, hits: Flags, start: Flags, negated: bool) -> tuple[float, Ints]:
    """Flip one cell at a time while that gains. `occupied[cell, anchor]` marks the matches."""
    chosen, reached, totals = start.copy(), 0.0, (len(hits), int(hits.sum()))
    cells, of_hits = np.packbits(occupied, axis=1), np.packbits(hits)
    for _ in range(2 * len(chosen)):
        flipped = chosen ^ np.eye(len(chosen), dtype=bool)
        matched = np.bitwise_or.reduce(flipped[:, :, None] * cells, axis=1)
        kept = (np.bitwise_count(each).sum(axis=1) for each in (matched, matched & of_hits))
        gains = gain(next(kept), next(kept), *totals) * (-1 if negated else 1)
        if gains.max() <= reached + _LEAST_STEP:
            break
        chosen, reached = flipped[gains.argmax()], float(gains.max())
    return reached, np.flatnonzero(chosen)


@functools.cache
def _x_log_x(bits: int) -> Floats:
    counts = np.arange(1 << bits, dtype=np.float64)
    table: Floats = counts * np.log(np.maximum(counts, 1))
    return table


@trdsl.helper
def _entropy(table: Floats, count: int, hits: int) -> float:
    return float(table[count] - table[hits] - table[count - hits])


@trdsl.kernel
def _gain_each(
    table: Floats, kept: Ints, kept_hits: Ints, count: int, hits: int, gains: MutableFloats
) -> None:
    for at in range(len(gains)):
        removed = _entropy(table, count, hits) - _entropy(table, kept[at], kept_hits[at])
        removed -= _entropy(table, count - kept[at], hits - kept_hits[at])
        lead = kept_hits[at] * count - hits * kept[at]
        gains[at] = removed if lead > 0 else -removed if lead < 0 else 0.0
