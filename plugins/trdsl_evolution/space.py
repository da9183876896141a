"""Evolution spaces, and boxes of base cubes in them."""

from collections.abc import Iterator
from typing import NamedTuple

from trdsl_evolution.tracks import Codes, Track


class Space(NamedTuple):
    """A dimension for each track at each of `length` steps: the first step's come first."""

    tracks: tuple[Track, ...]
    length: int

    @property
    def dimensions(self) -> list[tuple[Track, int]]:
        return [(track, step) for step in range(self.length) for track in self.tracks]

    @property
    def snapshots(self) -> int:
        """How many snapshots a history spans."""
        return self.length + any(track.kind for track in self.tracks)

    def without(self, track: Track) -> "Space":
        return Space(tuple(other for other in self.tracks if other is not track), self.length)


class Range(NamedTuple):
    """A track's bins from `low` to `high`, both included, at one step."""

    track: Track
    step: int
    low: int
    high: int

    @property
    def is_whole(self) -> bool:
        return self.high - self.low + 1 == len(self.track.bins)

    @property
    def codes(self) -> Codes:
        """For each row, the bin that a history which starts there has at this step."""
        return self.track.codes[self.step :]

    def made_whole(self) -> "Range":
        return self._replace(low=0, high=len(self.track.bins) - 1)


# The lowest bin in each dimension, and then the highest in each.
Box = tuple[int, ...]


def ranges(space: Space, box: Box) -> Iterator[Range]:
    size = len(box) // 2
    for i, (track, step) in enumerate(space.dimensions):
        yield Range(track, step, box[i], box[size + i])


def holds(outer: Box, inner: Box) -> bool:
    size = len(outer) // 2
    return all(outer[i] <= inner[i] and inner[size + i] <= outer[size + i] for i in range(size))
