"""From a cluster to the hyper-cube that covers it, and leaves out the decoys around it.

On each axis a peak has a core, the shortest half of its values. Its edges move out from there, in
steps of half the core's width, until they reach the background or a valley.
"""

import numpy as np

import trdsl
from trdsl.arrays import Flags, Floats, Ints, MutableBytes, MutableInts

PASSES = 8
# An edge is at most so many steps from the core, and the background is at least so many.
STEPS, FLANK = 12, 4
# A tail is followed until it is this thin, as a share of the core's density.
THINNEST = 0.02
# The range of n values falls short of their cluster's by up to about this many n-ths of itself.
SHORTFALL = 6
# The bounds are fitted to at most so many cubes.
MOST_CUBES = 10_000


class Peaks:
    """Some hyper-cubes, one a column. The first axis is the first interval's delay, always 0."""

    def __init__(self, cubes: Ints) -> None:
        self._cubes = cubes
        self._sample = cubes[:, :: cubes.shape[1] // MOST_CUBES + 1].ravel()
        self._ranges = cubes.min(axis=1), cubes.max(axis=1)

    def covering(self, cluster: Ints) -> tuple[Ints, Ints, Flags]:
        """The bounds of the peak that a cluster sits on, and which cubes are within them.

        Clusters that are parts of one peak get the same bounds, whichever part they are.
        """
        low, high = np.zeros((2, len(cluster)), np.int64)
        misses = np.zeros(self._cubes.shape[1], np.int8)
        arrays = cluster.ravel(), self._sample, self._cubes.ravel()
        _cover(*arrays, *self._ranges, low, high, misses)
        return low, high, misses == 0


@trdsl.kernel
def _cover(
    cluster: Ints,
    sample: Ints,
    cubes: Ints,
    least: Ints,
    most: Ints,
    low: MutableInts,
    high: MutableInts,
    outside: MutableBytes,
) -> None:
    """Each axis in turn is fitted to the cubes that are about within the bounds of the others."""
    axes = len(low)
    count, size = len(cluster) // axes, len(sample) // axes
    values, spare = np.empty(max(count, size), np.int64), np.empty(max(count, size), np.int64)
    margin, misses = np.zeros(axes, np.int64), np.zeros(size, np.int8)
    # The first turn is for the cluster itself.
    for turn in range(PASSES + 1):
        moved = turn == 0
        for axis in range(axes * (turn > 0)):
            margin[axis] = int((high[axis] - low[axis] + 1) * min(SHORTFALL / count, 1) + 0.5)
            _miss(sample, axis, low[axis] - margin[axis], high[axis] + margin[axis], 1, misses)
        for axis in range(1, axes):
            was, found = (low[axis], high[axis]), 0
            if turn:
                _miss(sample, axis, was[0] - margin[axis], was[1] + margin[axis], -1, misses)
                for cube in range(size):
                    values[found] = sample[axis * size + cube]
                    found += misses[cube] == 0
                # Looking past the edges lets bounds that cut through a peak recover.
                beyond = max(margin[axis], (was[1] - was[0] + 1) // 3)
                around = was[0] - beyond, was[1] + beyond
            else:
                for cube in range(count):
                    values[cube] = cluster[axis * count + cube]
                found, around = count, (least[axis], most[axis])
            ordered = _sorted(values[:found], spare[:found], least[axis], most[axis])
            low[axis], high[axis] = _peak(ordered, around[0], around[1], least[axis], most[axis])
            moved |= was != (low[axis], high[axis])
            if turn:
                _miss(sample, axis, low[axis] - margin[axis], high[axis] + margin[axis], 1, misses)
        if not moved:
            break
        if turn:
            misses[:], count = 0, 0
            for axis in range(axes):
                _miss(sample, axis, low[axis], high[axis], 1, misses)
            for cube in range(size):
                count += misses[cube] == 0
            misses[:], count = 0, max(count, 1)
    for axis in range(axes):
        _miss(cubes, axis, low[axis], high[axis], 1, outside)


@trdsl.helper
def _miss(cubes: Ints, axis: int, low: int, high: int, sign: int, misses: MutableBytes) -> None:
    """Counts a miss, or takes it back, for each cube that is out of bounds on one axis."""
    values = cubes[axis * len(misses) :]
    for cube in range(len(misses)):
        misses[cube] += sign * ((values[cube] < low) | (values[cube] > high))


@trdsl.helper
def _sorted(values: MutableInts, spare: MutableInts, least: int, most: int) -> Ints:
    """A radix sort, a byte at a time. numba's own sort is slow to compile and to run."""
    shift = 0
    while shift < 64 and (most - least) >> shift:
        places = np.zeros(257, np.int64)
        for value in values:
            places[((value - least) >> shift & 255) + 1] += 1
        for digit in range(256):
            places[digit + 1] += places[digit]
        for value in values:
            digit = (value - least) >> shift & 255
            spare[places[digit]] = value
            places[digit] += 1
        values, spare, shift = spare, values, shift + 8
    return values


@trdsl.helper
def _slope(values: Ints, core: int, way: int, step: int) -> Floats:
    """How many values each step holds, from the core's last value on one side."""
    counts, at = np.zeros(STEPS), core + way
    while 0 <= at < len(values) and way * (values[at] - values[core]) <= STEPS * step:
        counts[(way * (values[at] - values[core]) - 1) // step] += 1
        at += way
    return counts


@trdsl.helper
def _foot(counts: Floats, height: float, room: float) -> tuple[int, float]:
    """How many steps a slope may go on, and the values in a step of background there.

    That is a valley's floor or the far flank. It is -1 if the axis has `room` for no flank.
    """
    lowest = 0
    for place in range(1, STEPS - 1):
        floor, beyond = counts[lowest], counts[place] + counts[place + 1]
        # The margins keep the holes in a small sample from counting as valleys.
        margin = 3 * np.sqrt(floor + 1)
        if floor + margin < 0.75 * height and beyond > 3 * floor + 2 * margin:
            return lowest + 1, floor
        if counts[place] < floor:
            lowest = place
    steps = min(room, STEPS)
    if steps < FLANK + 0.5:
        return STEPS, -1.0
    first, total = max(FLANK, int(steps / 2)), 0.0
    for place in range(first, STEPS):
        total += counts[place]
    return STEPS, total / (steps - first)


@trdsl.helper
def _edge(
    values: Ints, core: int, way: int, step: int, reach: int, height: float, background: float
) -> int:
    # Each value gained must pay for the time that the edge moves, and more where few peaks reach.
    # The least price is for small samples, which leave wide holes.
    near = max(min(1.5 * background, height / 2), THINNEST * height / 4, 0.2) / step
    far = max(min(3 * background, height / 2), THINNEST * height, 1) / step
    edge, best, at = values[core], 0.0, core + way
    while 0 <= at < len(values) and way * (values[at] - values[core]) <= reach * step:
        distance = way * (values[at] - values[core])
        gain = way * (at - core) - near * distance - (far - near) * max(distance - FLANK * step, 0)
        if gain >= best:
            edge, best = values[at], gain
        at += way
    return int(edge)


@trdsl.helper
def _peak(values: Ints, low: int, high: int, least: int, most: int) -> tuple[int, int]:
    """The edges of the peak from `low` to `high`, on an axis that runs from `least` to `most`."""
    first, stop = 0, len(values)
    while first < stop and values[first] < low:
        first += 1
    while stop > first and values[stop - 1] > high:
        stop -= 1
    if first == stop:
        return low, high
    half = (stop - first) // 2
    left = first
    for at in range(first, stop - half):
        if values[at + half] - values[at] < values[left + half] - values[left]:
            left = at
    right = left + half
    while left > 0 and values[left - 1] == values[left]:
        left -= 1
    while right < len(values) - 1 and values[right + 1] == values[right]:
        right += 1
    width = values[right] - values[left] + 1
    step = (width + 1) // 2
    height = (right - left + 1) * step / width
    down, up = _slope(values, left, -1, step), _slope(values, right, 1, step)
    early, below = _foot(down, height, (values[left] - least) / step)
    late, above = _foot(up, height, (most - values[right]) / step)
    return (
        _edge(values, left, -1, step, early, height, max(above, 0) if below < 0 else below),
        _edge(values, right, 1, step, late, height, max(below, 0) if above < 0 else above),
    )
