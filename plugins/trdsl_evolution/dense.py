"""The first phase: the dense base cubes of every evolution space, bottom up."""

import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

import trdsl
from trdsl.arrays import Flags, Ids, Ints
from trdsl.mining.limit import Limit
from trdsl_evolution.cubes import Cubes, Sorted, limit
from trdsl_evolution.options import MOST_LENGTH
from trdsl_evolution.space import Space
from trdsl_evolution.tracks import Track

MOST_CUBES = 2_000_000
MOST_SPACES = 100_000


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
        self.complete = functools.lru_cache(maxsize=16)(_complete)
        self._lost = functools.lru_cache(maxsize=16)(self._rows_lost)
        self._remaining = functools.cache(self._count_remaining)
        self._history_counts: dict[tuple[frozenset[bytes], int], int] = {}
        self.spaces = dict(search.each(self._starting_with, tracks, "finding dense cubes"))
        _room().spend(sum(map(_size, self.spaces.values())))

    def _starting_with(self, track: Track) -> list[tuple[Space, Cubes]]:
        every = np.arange(len(track.codes) - MOST_LENGTH, dtype=np.int32)
        return list(self._above((track,), Sorted.of(every)))

    def _above(self, tracks: tuple[Track, ...], below: Sorted) -> Iterator[tuple[Space, Cubes]]:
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
        return self.complete(gaps_of(space), space.length)

    def history_count(self, space: Space) -> int:
        key = gaps_of(space), space.length
        if key not in self._history_counts:
            self._history_counts[key] = int(np.count_nonzero(self.histories(space)))
        return self._history_counts[key]

    def counts_within(self, part: Space, whole: Space) -> Ints:
        """The counts of a space's dense cubes, of only the histories that a wider space has too."""
        counts = self.spaces[part].counts
        return counts if gaps_of(part) == gaps_of(whole) else self._remaining(part, gaps_of(whole))

    def _rows_lost(self, own: frozenset[bytes], wider: frozenset[bytes], length: int) -> Ids:
        lost = self.complete(own, length) > self.complete(wider, length)
        return np.flatnonzero(lost).astype(np.int32)

    def _count_remaining(self, part: Space, gaps: frozenset[bytes]) -> Ints:
        cubes, lost = self.spaces[part], self._lost(gaps_of(part), gaps, part.length)
        return cubes.counts - cubes.holding(lost, part)


def gaps_of(space: Space) -> frozenset[bytes]:
    return frozenset(track.gaps for track in space.tracks)


def _complete(gaps: frozenset[bytes], length: int) -> Flags:
    joint = functools.reduce(np.bitwise_or, (np.frombuffer(each, np.uint8) for each in gaps))
    known = np.unpackbits(~joint).view(bool)
    size = len(known) - MOST_LENGTH
    return functools.reduce(np.logical_and, (known[step : step + size] for step in range(length)))


def _room() -> Limit:
    return limit(MOST_CUBES, f"{MOST_CUBES:,} dense cubes, or {MOST_SPACES:,} spaces that have one")


def _size(cubes: Cubes) -> int:
    return max(len(cubes.counts), MOST_CUBES // MOST_SPACES)
