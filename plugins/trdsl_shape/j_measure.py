"""The J-measure of one shape following another, and the window of lags that makes it highest."""

import math

import trdsl
from trdsl.arrays import Floats, Ints, MutableFloats, MutableInts

# What is known of a pair's best window, as places in a row.
SCORE, DIVERGENCE, FIRST, MORE, FIGURES = range(5)


@trdsl.helper
def _count_first_hits(body: Ints, head: Ints, least: int, lags: int, table: MutableInts) -> None:
    """Summed down to row `r`, a column counts the bodies whose first head from lag `r` is there."""
    first = 0
    for anchor in body:
        while first < len(head) and head[first] < anchor + least:
            first += 1
        follower, row = first, 0
        while follower < len(head) and head[follower] < anchor + least + lags:
            lag = head[follower] - anchor - least
            table[row * lags + lag] += 1
            row = lag + 1
            if row < lags:
                table[row * lags + lag] -= 1
            follower += 1


@trdsl.helper
def _offer(
    best: MutableFloats, confidence: float, base_rate: float, first: int, more: int, weight: float
) -> None:
    """Keep a window if it scores more than the best so far."""
    if confidence > base_rate:
        usual = min(max(base_rate, 1e-12), 1 - 1e-12)
        miss = (1 - confidence) * math.log(max(1 - confidence, 1e-300) / (1 - usual))
        divergence = confidence * math.log(confidence / usual) + miss
        if weight * divergence > best[SCORE]:
            best[SCORE], best[DIVERGENCE] = weight * divergence, divergence
            best[FIRST], best[MORE] = first, more


@trdsl.kernel
def best_windows(
    body: Ints,
    share: float,
    heads: Ints,
    ends: Ints,
    base_rates: Floats,
    least: int,
    widths: Ints,
    in_frames: bool,
    least_confidence: float,
    scratch: MutableInts,
    best: MutableFloats,
) -> None:
    """Fill a row of `best` for each head. Their keys lie end to end, as do their base rates.

    A window starts `first` lags after `least`, and takes in under `widths[first]` more.
    """
    lags, bodies = len(widths), max(len(body), 1)
    table, firsts, most, at = scratch[3 * lags :], scratch, scratch[lags:], scratch[2 * lags :]
    for number in range(len(ends)):
        head = heads[ends[number - 1] if number else 0 : ends[number]]
        _count_first_hits(body, head, least, lags, table)
        found, usual = best[number * FIGURES :], base_rates[number * lags :]
        for lag in range(lags):
            firsts[lag] = most[lag] = at[lag] = 0
        for first in range(lags):
            row, later, hits = table[first * lags + first :], firsts[first:], 0
            for more in range(lags - first):
                later[more] += row[more]
                row[more] = 0
            if first:
                table[first * lags + first - 1] = 0
            for more in range(widths[first]):
                hits += later[more]
                # Windows of one width share p(B), so the one with the most hits has the highest J.
                if hits > most[more]:
                    most[more], at[more] = hits, first
                    if in_frames and hits / bodies >= least_confidence:
                        # A chain of frames links each to all that follow. The nearest is direct.
                        weight = share / math.sqrt(least + first + more)
                        _offer(found, hits / bodies, usual[more], first, more, weight)
        for more in range(0 if in_frames else lags):
            if most[more] / bodies >= least_confidence:
                _offer(found, most[more] / bodies, usual[more], at[more], more, share)
