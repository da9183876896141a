"""A temporal pattern: a symbolic signature, and a hyper-cube of timings."""

import attrs
import numpy as np

from trdsl.arrays import Ints
from trdsl_interval.sequences import Sequences


@attrs.frozen(eq=False)
class Instances:
    """`intervals` has a row for each instance of a signature, in order of its first interval."""

    signature: tuple[int, ...]
    intervals: Ints

    def cubes(self, sequences: Sequences) -> Ints:
        """A column for each instance: each interval's start from the first's, and its duration."""
        cubes = np.empty((2 * len(self.signature), len(self.intervals)), np.int64)
        members = np.ascontiguousarray(self.intervals.T)
        starts = sequences.start.take(members)
        cubes[::2], cubes[1::2] = starts - starts[0], sequences.duration.take(members)
        return cubes


@attrs.frozen(eq=False)
class Pattern(Instances):
    """One instance for each first interval. The bounds are laid out like a column of `cubes`."""

    low: Ints
    high: Ints
    typical: Ints

    def __len__(self) -> int:
        return len(self.signature)

    @property
    def order(self) -> list[int]:
        """Its members by typical start and end, after the one that it is timed from."""
        timing = [*zip(self.typical[::2], self.typical[1::2], self.signature, strict=True)]
        return [0, *sorted(range(1, len(self)), key=timing.__getitem__)]

    @property
    def head(self) -> int:
        return self.signature[self.order[-1]]

    def share_with(self, other: "Pattern") -> float:
        """The share of its instances that start with the same interval as one of the other's."""
        mine, theirs = self.intervals[:, 0], other.intervals[:, 0]
        nearest = np.minimum(np.searchsorted(theirs, mine), len(theirs) - 1)
        return float((theirs[nearest] == mine).mean())

    def is_within(self, other: "Pattern") -> bool:
        return bool(np.isin(self.intervals, other.intervals).all())

    def repeats(self, other: "Pattern") -> bool:
        """Whether the other has the same names, and most of the same intervals."""
        same_names = sorted(self.signature) == sorted(other.signature)
        return same_names and np.isin(self.intervals, other.intervals).all(axis=1).mean() > 0.5
