"""The first phase: the dense base cubes of every evolution space, bottom up."""

import functools
from collections.abc import Callable, Iterator, Sequence

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Flags, Ids, Ints, MutableIds, MutableInts
from trdsl.mining.limit import Limit
from trdsl_evolution.options import MOST_LENGTH
from trdsl_evolution.space import Space
from trdsl_evolution.tracks import Codes, Track

WITNESSES = 16
MOST_CUBES = 2_000_000
MOST_SPACES = 100_000
_MOST_COUNTERS = 50_000_000
_ADVICE = "raise --density, or lower --length or --attributes"


@trdsl.kernel
def _tally(rows: Ids, cube: Ids, codes: Codes, slots: int, counts: MutableInts) -> None:
    for i in range(len(rows)):
        counts[np.uint64(cube[i] * slots + codes[np.uint32(rows[i])] + 1)] += 1


@trdsl.kernel
def _sort_into(
    rows: Ids, cube: Ids, codes: Codes, slots: int, new: Ids, kept: MutableIds, into: MutableIds
) -> None:
    """Every history is written, and the next overwrites it unless its cube is kept."""
    size = np.uint64(0)
    for i in range(len(rows)):
        found = new[np.uint64(cube[i] * slots + codes[np.uint32(rows[i])] + 1)]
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


@attrs.frozen(eq=False)
class Cubes:
    """Base cubes in order: a row of bins for each, its count of histories, and a few of them."""

    bins: Ids
    counts: Ints
    witnesses: Ids


@attrs.frozen(eq=False)
class _Sorted:
    """Histories, each known by its first row, sorted into cubes."""

    rows: Ids
    cube: Ids
    bins: Ids
    counts: Ints

    @classmethod
    def of(cls, rows: Ids) -> "_Sorted":
        one_cube = np.empty((1, 0), np.int32), np.array([len(rows)])
        return cls(rows, np.zeros(len(rows), np.int32), *one_cube)

    def cubes(self) -> Cubes:
        witnesses = np.empty((len(self.counts), WITNESSES), np.int32)
        due = np.zeros(2 * len(self.counts), np.int64)
        _draw(self.rows, self.cube, self.counts, due, witnesses.ravel())
        return Cubes(self.bins, self.counts, witnesses)

    def split(self, track: Track, step: int, keep: int | Ints) -> "_Sorted":
        """Cut each cube along one more dimension. `keep` lists parts, or is their least count."""
        slots, codes = len(track.bins) + 1, track.codes[step:]
        if len(self.counts) > (most := _MOST_COUNTERS // slots):
            limit(most, f"{most:,} dense cubes in one space").spend(len(self.counts))
        counts = np.zeros(len(self.counts) * slots, np.int64)
        _tally(self.rows, self.cube, codes, slots, counts)
        counts[::slots] = 0
        chosen = np.flatnonzero(counts >= keep) if isinstance(keep, int) else keep
        new = np.full(len(counts), -1, np.int32)
        new[chosen] = np.arange(len(chosen))
        counts = counts[chosen]
        rows, cube = np.empty((2, counts.sum() + 1), np.int32)
        if len(chosen):
            _sort_into(self.rows, self.cube, codes, slots, new, rows, cube)
        bins = np.empty((len(chosen), self.bins.shape[1] + 1), np.int32)
        bins[:, :-1], bins[:, -1] = self.bins[chosen // slots], chosen % slots - 1
        return _Sorted(rows[:-1], cube[:-1], bins, counts)


class DenseCubes:
    """The cubes with at least `least` histories, in spaces of up to `snapshots`.

    A cube holds no more histories than its projections do (the Apriori property). So a space
    only counts the histories in the dense cubes of the space below it, and one with no dense
    cube has no space above it.
    """

    def __init__(
        self,
        tracks: Sequence[Track],
        least: int,
        snapshots: int,
        may_join: Callable[[tuple[Track, ...]], bool],
        search: trdsl.Search,
    ) -> None:
        self._tracks, self._least, self._snapshots = tracks, least, snapshots
        self._may_join, self._search = may_join, search
        self._room = _room()
        self._complete = functools.lru_cache(maxsize=16)(_complete)
        self._remaining = functools.cache(self._count_remaining)
        self._history_counts: dict[tuple[frozenset[bytes], int], int] = {}
        self.spaces = dict(search.each(self._starting_with, tracks, "finding dense cubes"))
        _room().spend(sum(map(_size, self.spaces.values())))

    def _starting_with(self, track: Track) -> list[tuple[Space, Cubes]]:
        every = np.arange(len(track.codes) - MOST_LENGTH, dtype=np.int32)
        return list(self._above((track,), _Sorted.of(every)))

    def _above(self, tracks: tuple[Track, ...], below: _Sorted) -> Iterator[tuple[Space, Cubes]]:
        """The spaces of these tracks at each length, and then those with further tracks."""
        first = below.split(tracks[-1], 0, self._least)
        del below
        space, longer = Space(tracks, 1), first
        while len(longer.rows) and space.snapshots <= self._snapshots:
            self._room.spend(_size(cubes := longer.cubes()))
            yield space, cubes
            if space.snapshots < self._snapshots:
                for track in tracks:
                    longer = longer.split(track, space.length, self._least)
            space = Space(tracks, space.length + 1)
        if space.length > 1:
            del longer
            for track in self._tracks[self._tracks.index(tracks[-1]) + 1 :]:
                if self._may_join((*tracks, track)) and not self._search.stopped:
                    yield from self._above((*tracks, track), first)

    def histories(self, space: Space) -> Flags:
        """The rows that start a history with no gap in any of the space's tracks."""
        return self._complete(gaps_of(space), space.length)

    def history_count(self, space: Space) -> int:
        key = gaps_of(space), space.length
        if key not in self._history_counts:
            self._history_counts[key] = int(np.count_nonzero(self.histories(space)))
        return self._history_counts[key]

    def counts_within(self, part: Space, whole: Space) -> Ints:
        """The counts of a space's dense cubes, of only the histories that a wider space has too."""
        counts = self.spaces[part].counts
        return counts if gaps_of(part) == gaps_of(whole) else self._remaining(part, gaps_of(whole))

    def _count_remaining(self, part: Space, gaps: frozenset[bytes]) -> Ints:
        cubes = self.spaces[part]
        lost = self.histories(part) > self._complete(gaps, part.length)
        found = _Sorted.of(np.flatnonzero(lost).astype(np.int32))
        cube = np.zeros(len(cubes.counts), np.int64)
        for column, (track, step) in zip(cubes.bins.T, part.dimensions, strict=True):
            # The cubes are in order, so those that have been cut alike so far are adjacent.
            slot = cube * (len(track.bins) + 1) + column + 1
            first = np.diff(slot, prepend=-1) > 0
            found, cube = found.split(track, step, slot[first]), first.cumsum() - 1
        return cubes.counts - found.counts


def gaps_of(space: Space) -> frozenset[bytes]:
    return frozenset(track.gaps for track in space.tracks)


def _complete(gaps: frozenset[bytes], length: int) -> Flags:
    joint = functools.reduce(np.bitwise_or, (np.frombuffer(each, np.uint8) for each in gaps))
    known = np.unpackbits(~joint).view(bool)
    size = len(known) - MOST_LENGTH
    return functools.reduce(np.logical_and, (known[step : step + size] for step in range(length)))


def limit(most: int, what: str, advice: str = _ADVICE) -> Limit:
    return Limit(most, f"the search passed its limit of {what}; {advice}")


def _room() -> Limit:
    return limit(MOST_CUBES, f"{MOST_CUBES:,} dense cubes, or {MOST_SPACES:,} spaces that have one")


def _size(cubes: Cubes) -> int:
    return max(len(cubes.counts), MOST_CUBES // MOST_SPACES)
