"""Entropy gain, and the cut of a feature or the set of cells that has the most of it."""

import functools
from typing import Any

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Flags, Floats, Ints, MutableFlags, MutableFloats, MutableIds, MutableInts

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
    _gain_each(_x_log_x(count), next(flat), next(flat), count, hits, gains.reshape(-1))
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
    ordered, of_hits = np.sort(values), np.sort(values.compress(hits))
    gains, cuts = np.empty(len(values)), np.zeros(3, np.int64)
    if not _scan_cuts(_x_log_x(totals[0]), ordered, of_hits, below, *totals, gains, cuts):
        return None
    best, low, high = cuts
    return Cut(float(gains[best]), ordered[best], ordered[low], ordered[high + 1])


def best_cells(occupied: Any, hits: Flags, start: Flags, negated: bool) -> tuple[float, Ints]:
    """Flip one cell at a time while that gains. `occupied[cell, anchor]` marks the matches."""
    chosen, matches = start.copy(), occupied[start].sum(axis=0, dtype=np.int32)
    sign, table = -1 if negated else 1, _x_log_x(len(hits))
    return _descend(table, occupied.ravel(), hits, sign, chosen, matches), np.flatnonzero(chosen)


def _x_log_x(most: int) -> Floats:
    """For every count up to that one at least."""
    return _table(max(int(most).bit_length(), 16))


@functools.cache
def _table(bits: int) -> Floats:
    counts = np.arange(1 << bits, dtype=np.float64)
    table: Floats = counts * np.log(np.maximum(counts, 1))
    return table


@trdsl.helper
def _entropy(table: Floats, count: int, hits: int) -> float:
    return float(table[count] - table[hits] - table[count - hits])


@trdsl.helper
def _gain(table: Floats, kept: int, kept_hits: int, count: int, hits: int) -> float:
    removed = _entropy(table, count, hits) - _entropy(table, kept, kept_hits)
    removed -= _entropy(table, count - kept, hits - kept_hits)
    lead = kept_hits * count - hits * kept
    return removed if lead > 0 else -removed if lead < 0 else 0.0


@trdsl.kernel
def _gain_each(
    table: Floats, kept: Ints, kept_hits: Ints, count: int, hits: int, gains: MutableFloats
) -> None:
    for place in range(len(gains)):
        gains[place] = _gain(table, kept[place], kept_hits[place], count, hits)


@trdsl.kernel
def _scan_cuts(
    table: Floats,
    ordered: Floats,
    of_hits: Floats,
    below: bool,
    count: int,
    hits: int,
    gains: MutableFloats,
    cuts: MutableInts,
) -> bool:
    """The gain of a cut after each value, and the places of the best, first and last good one."""
    known, known_hits = len(ordered), len(of_hits)
    while known and np.isnan(ordered[known - 1]):
        known -= 1
    while known_hits and np.isnan(of_hits[known_hits - 1]):
        known_hits -= 1
    passed, best, most = 0, -1, -np.inf
    for place in range(known - 1):
        gains[place] = -np.inf
        if ordered[place] == ordered[place + 1]:
            continue
        while passed < known_hits and of_hits[passed] <= ordered[place]:
            passed += 1
        kept, kept_hits = (place + 1, passed) if below else (known - place - 1, known_hits - passed)
        gains[place] = _gain(table, kept, kept_hits, count, hits)
        if gains[place] > most:
            best, most = place, gains[place]
    if best < 0:
        return False
    good, first, last = most - _SLACK - _RELATIVE_SLACK * abs(most), 0, known - 2
    while gains[first] < good:
        first += 1
    while gains[last] < good:
        last -= 1
    cuts[0], cuts[1], cuts[2] = best, first, last
    return True


@trdsl.kernel
def _descend(
    table: Floats,
    occupied: Flags,
    hits: Flags,
    sign: int,
    chosen: MutableFlags,
    matches: MutableIds,
) -> float:
    """`matches` counts, for each anchor, the chosen cells that it has a record in."""
    count, all_hits, reached = len(hits), 0, 0.0
    for anchor in range(count):
        all_hits += hits[anchor]
    for _ in range(2 * len(chosen)):
        best = -1
        most = reached + _LEAST_STEP
        for cell in range(len(chosen)):
            own, change = occupied[cell * count :], -1 if chosen[cell] else 1
            kept = kept_hits = 0
            for anchor in range(count):
                matched = matches[anchor] + change * own[anchor] > 0
                kept += matched
                kept_hits += matched & hits[anchor]
            found = sign * _gain(table, kept, kept_hits, count, all_hits)
            if found > most:
                best, most = cell, found
        if best < 0:
            break
        own, change = occupied[best * count :], -1 if chosen[best] else 1
        for anchor in range(count):
            matches[anchor] += change * own[anchor]
        chosen[best] = not chosen[best]
        reached = most
    return reached
