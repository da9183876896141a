"""Sorting histories into base cubes, one dimension at a time."""

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Ids, Ints, MutableIds, MutableInts
from trdsl.mining.limit import Limit
from trdsl_evolution.space import Space
from trdsl_evolution.tracks import Codes, Track

WITNESSES = 16
_MOST_COUNTERS = 50_000_000
_ADVICE = "raise --density, or lower --length or --attributes"


def limit(most: int, what: str, advice: str = _ADVICE) -> Limit:
    return Limit(most, f"the search passed its limit of {what}; {advice}")


@attrs.frozen(eq=False)
class Cubes:
    """Base cubes in order: a row of bins for each, its count of histories, and a few of them."""

    bins: Ids
    counts: Ints
    witnesses: Ids

    def holding(self, rows: Ids, space: Space) -> Ints:
        """How many of some histories lie in each cube."""
        size, found = self.bins.shape[1], len(rows)
        rows, cube = rows.copy(), np.zeros(len(rows), np.int32)
        alike = np.zeros(len(self.counts), np.int32)
        for column, (track, step) in enumerate(space.dimensions):
            own = self.bins.ravel()[column:], size, len(track.bins) + 1, track.codes[step:]
            found = _follow(*own, alike, rows[:found], cube)
        return np.bincount(cube[:found], minlength=len(self.counts))


@attrs.frozen(eq=False)
class Sorted:
    """Histories, each known by its first row, sorted into cubes."""

    rows: Ids
    cube: Ids
    bins: Ids
    counts: Ints

    @classmethod
    def of(cls, rows: Ids) -> "Sorted":
        one_cube = np.empty((1, 0), np.int32), np.array([len(rows)])
        return cls(rows, np.zeros(len(rows), np.int32), *one_cube)

    def cubes(self) -> Cubes:
        witnesses = np.empty((len(self.counts), WITNESSES), np.int32)
        due = np.zeros(2 * len(self.counts), np.int64)
        _draw(self.rows, self.cube, self.counts, due, witnesses.ravel())
        return Cubes(self.bins, self.counts, witnesses)

    def split(self, track: Track, step: int, least: int) -> "Sorted":
        """Cut each cube along one more dimension, and keep the parts with that many histories."""
        slots = len(track.bins) + 1
        if len(self.counts) > (most := _MOST_COUNTERS // slots):
            limit(most, f"{most:,} dense cubes in one space").spend(len(self.counts))
        given = self.rows, self.cube, track.codes[step:], slots
        parts = np.zeros(len(self.counts) * slots, np.int32)
        size, total = _tally(*given, least, parts)
        rows, cube = np.empty((2, total + 1), np.int32)
        bins, counts = np.empty((size, self.bins.shape[1] + 1), np.int32), np.empty(size, np.int64)
        if size:
            _sort_into(*given, self.bins.ravel(), parts, rows, cube, bins.ravel(), counts)
        return Sorted(rows[:-1], cube[:-1], bins, counts)


@trdsl.kernel
def _tally(
    rows: Ids, cube: Ids, codes: Codes, slots: int, least: int, parts: MutableIds
) -> tuple[int, int]:
    """Count each cube's parts, and clear gaps and sparse ones. Gives those left, and their sum."""
    for i in range(len(rows)):
        parts[np.uint64(cube[i] * slots + codes[np.uint32(rows[i])] + 1)] += 1
    for gap in range(0, len(parts), slots):
        parts[gap] = 0
    size = total = 0
    for part in range(len(parts)):
        parts[part] *= parts[part] >= least
        size, total = size + (parts[part] > 0), total + parts[part]
    return size, total


@trdsl.kernel
def _sort_into(
    rows: Ids,
    cube: Ids,
    codes: Codes,
    slots: int,
    old_bins: Ids,
    parts: MutableIds,
    kept: MutableIds,
    into: MutableIds,
    bins: MutableIds,
    counts: MutableInts,
) -> None:
    width, new = len(bins) // len(counts) - 1, 0
    for part in range(len(parts)):
        count, parts[part] = parts[part], -1
        if count:
            for i in range(width):
                bins[new * (width + 1) + i] = old_bins[part // slots * width + i]
            bins[new * (width + 1) + width], counts[new], parts[part] = part % slots - 1, count, new
            new += 1
    # Every history is written, and the next overwrites it unless its cube is kept.
    size = np.uint64(0)
    for i in range(len(rows)):
        found = parts[np.uint64(cube[i] * slots + codes[np.uint32(rows[i])] + 1)]
        kept[size], into[size] = rows[i], found
        size += np.uint64(found >= 0)


@trdsl.kernel
def _draw(rows: Ids, cube: Ids, counts: Ints, due: MutableInts, witnesses: MutableIds) -> None:
    """Take each cube's histories at even intervals. `due` holds its progress and its next place."""
    for i in range(len(rows)):
        own = cube[i]
        due[2 * own] += WITNESSES
        while due[2 * own] > 0:
            witnesses[own * WITNESSES + due[2 * own + 1]] = rows[i]
            due[2 * own] -= counts[own]
            due[2 * own + 1] += 1


@trdsl.kernel
def _follow(
    column: Ids,
    stride: int,
    slots: int,
    codes: Codes,
    alike: MutableIds,
    rows: MutableIds,
    cube: MutableIds,
) -> int:
    """Keep the histories that match some cube in one more dimension, and count them.

    Cubes that agree so far are adjacent. `alike` numbers their runs, and `cube` each history's.
    """
    parts, runs = np.empty((alike[-1] + 1) * slots, np.int32), 0
    for part in range(len(parts)):
        parts[part] = -1
    for each in range(len(alike)):
        part = alike[each] * slots + column[each * stride] + 1
        if parts[part] < 0:
            parts[part], runs = runs, runs + 1
        alike[each] = parts[part]
    kept = 0
    for i in range(len(rows)):
        found = parts[cube[i] * slots + codes[rows[i]] + 1]
        rows[kept], cube[kept] = rows[i], found
        kept += found >= 0
    return kept
