"""The loops behind matching shapes."""

import math

import numpy as np

import trdsl
from trdsl.arrays import Floats, Ids, Ints, MutableFloats, MutableIds, MutableInts

NO_SCORE = -2.0
_BLOCK = 512
# Scores are rounded, so that windows which are equal on paper tie.
DIGITS = 6
_PLACES = 10.0**DIGITS
# A window whose spread is below this share of its level differs only by rounding.
FLAT = 1e-13


@trdsl.kernel
def average_steps(
    entity: Ids,
    start: Ints,
    value: Floats,
    step: int,
    born: Ints,
    owners: MutableIds,
    slots: MutableInts,
    means: MutableFloats,
) -> int:
    """Write the mean of each step that has a sample, with a NaN at each break. Gives the count."""
    count = sample = slot = 0
    while sample < len(start):
        owner, first = entity[sample], value[sample]
        # Most samples lie in the next step, which saves a division.
        slot = slot + 1 if 0 <= start[sample] - (slot + 1) * step < step else start[sample] // step
        if not math.isfinite(first) or slot * step < born[owner]:
            sample += 1
            continue
        total, seen, end = 0.0, 0, (slot + 1) * step
        while sample < len(start) and start[sample] < end and entity[sample] == owner:
            if math.isfinite(value[sample]):
                total += value[sample] - first
                seen += 1
            sample += 1
        if count and (owners[count - 1] != owner or slots[count - 1] != slot - 1):
            owners[count], slots[count], means[count] = owner, slot - 1, np.nan
            count += 1
        owners[count], slots[count], means[count] = owner, slot, first + total / seen
        count += 1
    return count


@trdsl.kernel
def correlate(means: Floats, curves: Floats, points: int, scores: MutableFloats) -> None:
    """Each window's correlation with each normalised curve. Both lie curve after curve."""
    windows = len(means) - points + 1
    sums, scale, dots = np.empty(_BLOCK), np.empty(_BLOCK), np.empty(_BLOCK)
    for low in range(0, windows, _BLOCK):
        size = min(_BLOCK, windows - low)
        # Values count from each window's first, which keeps the digits of a high, quiet series.
        level = means[low:]
        for i in range(size):
            sums[i] = scale[i] = 0.0
        for point in range(1, points):
            later = means[low + point :]
            for i in range(size):
                change = later[i] - level[i]
                sums[i] += change
                scale[i] += change * change
        for i in range(size):
            spread = math.sqrt(scale[i] - sums[i] * sums[i] / points)
            scale[i] = _PLACES / spread if FLAT * abs(level[i]) < spread < np.inf else 0.0
        for curve in range(len(curves) // points):
            for i in range(size):
                dots[i] = 0.0
            for point in range(1, points):
                later, weight = means[low + point :], curves[curve * points + point]
                for i in range(size):
                    dots[i] += weight * (later[i] - level[i])
            row = scores[curve * windows + low :]
            for i in range(size):
                row[i] = np.rint(dots[i] * scale[i]) / _PLACES if scale[i] else NO_SCORE


@trdsl.kernel
def find_peaks(scores: Floats, least: float, radius: int, peaks: MutableInts) -> int:
    """Write the places that none within `radius` beats, the earlier winning a tie."""
    count = place = 0
    while place < len(scores):
        score, ahead = scores[place], place + 1
        if score >= least:
            end = min(place + radius + 1, len(scores))
            while ahead < end and scores[ahead] <= score:
                ahead += 1
            if ahead == end:
                back, begin = place - 1, max(place - radius, 0)
                while back >= begin and scores[back] < score:
                    back -= 1
                if back < begin:
                    peaks[count] = place
                    count += 1
        place = ahead
    return count
