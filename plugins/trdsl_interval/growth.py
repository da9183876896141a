"""The step that all three algorithms share: from a prefix to the patterns one interval longer."""

from collections.abc import Collection, Iterator, Sequence

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Flags, Floats, Ints, MutableFlags
from trdsl.mining.search import BY_CHANCE, Search
from trdsl_interval.clustering import Clustering, scaled
from trdsl_interval.density import RECTANGLES, Density
from trdsl_interval.extents import Peaks
from trdsl_interval.patterns import Instances, Pattern
from trdsl_interval.projection import Grid

# The most hyper-cubes that are clustered. All of them count towards support.
MOST_CLUSTERED = 500
# Dense cells are sought in a sample, in which a barely frequent pattern has this many instances.
_SAMPLED_SUPPORT = 400
# A pattern is left to a sibling that shares this many of its instances.
_SHARED = 0.7


@attrs.define
class Growth:
    """The search for the patterns that are timed from one name."""

    grid: Grid
    search: Search
    clustering: Clustering
    density: Density
    least_support: int
    max_size: int
    # How many more patterns may be found.
    budget: int
    # Whether a name must also be denser than all the names are at its delay.
    by_name: bool
    tried: int = 0
    _found: dict[tuple[int, ...], list[Pattern]] = attrs.field(factory=dict)

    def extensions(self, prefix: Instances, names: Collection[int] | None = None) -> list[Pattern]:
        """The new frequent patterns that add an interval of one of those names, in order."""
        if len(prefix.signature) >= self.max_size or self._spent:
            return []
        found: list[Pattern] = []
        for name, cells in self._dense_cells(prefix, names):
            if len(found) >= self.budget:
                break
            for pattern in self._representatives(*self.grid.extended(prefix, name, cells)):
                if _in_order(pattern) and self._is_new(pattern):
                    found.append(pattern)
        self.budget -= len(found)
        return sorted(found, key=lambda p: (*p.typical[-2:].tolist(), p.signature))

    def worth_growing(self, siblings: Sequence[Pattern]) -> list[Pattern]:
        """If `A B` and `A C` mostly come together, `A B C` grows and `A C` need not."""
        if self.search.options.all:
            return list(siblings)
        kept: list[Pattern] = []
        for pattern in siblings:
            if all(pattern.share_with(earlier) < _SHARED for earlier in kept):
                kept.append(pattern)
        return kept

    @property
    def _spent(self) -> bool:
        return self.budget <= 0 or self.search.stopped

    def _dense_cells(
        self, prefix: Instances, names: Collection[int] | None
    ) -> list[tuple[int, Flags]]:
        """The frequent names after the prefix, each with where it is denser than chance."""
        sample, weight = prefix, max(self.least_support / _SAMPLED_SUPPORT, 1)
        if weight > 1:
            drawn = self._random(prefix).random(len(prefix.intervals)) * weight < 1
            sample = Instances(prefix.signature, prefix.intervals[drawn])
        seen, expected = (weight * counts for counts in self.grid.tally(sample))
        if self.by_name:
            expected = np.maximum(expected, self.grid.shares * seen.sum(axis=(0, 1)))
        frequent = np.flatnonzero(seen[:-1].sum(axis=(1, 2)) >= self.density.count).tolist()
        tried = [at for at in frequent if names is None or self.grid.names[at] in names]
        start, intervals = self.grid.sequences.start, prefix.intervals
        # The new interval comes last, so it is not sought before the prefix's last mostly starts.
        delays = start[intervals[:, -1]] - start[intervals[:, 0]]
        earliest = max(int(np.partition(delays, len(delays) // 10)[len(delays) // 10]), 0)
        dense = self.density.cells(seen[tried], expected[tried], int(self.grid.column(earliest)))
        if self.search.options.all:
            # A frequent name that is nowhere denser than chance is clustered whole.
            even = ~dense.any(axis=(1, 2))
            dense[even] = seen[tried][even] > 0
        found = [(self.grid.names[at], c) for at, c in zip(tried, dense, strict=True) if c.any()]
        self.tried += len(tried) * RECTANGLES
        if len(prefix.signature) == 1:
            self.search.removed(BY_CHANCE, len(tried) - len(found))
        return found

    def _representatives(self, instances: Instances, dense: Flags) -> Iterator[Pattern]:
        """Clusters the hyper-cubes that are no plain decoys. Each frequent peak is a pattern."""
        sequences, firsts = self.grid.sequences, instances.intervals[:, 0].copy()
        most = min(sequences.support(firsts), 2 * sequences.support(firsts.compress(dense)))
        if most < self.least_support:
            self.search.removed("--min-support")
            return
        cubes = instances.cubes(sequences)
        random = self._random(instances)
        rows = random.permutation(np.flatnonzero(dense))[:MOST_CLUSTERED]
        labels = self.clustering(scaled(cubes[:, rows].T, random), random)
        peaks, sizes = Peaks(cubes), np.bincount(labels)
        taken, too_rare = np.zeros((2, len(dense)), bool)
        for label in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
            members = rows[labels == label]
            # A tenth of the least support is too little even for a part of a peak.
            slight = 10 * len(members) * np.count_nonzero(dense) < self.least_support * len(rows)
            if slight or 2 * np.count_nonzero(taken[members] | too_rare[members]) > len(members):
                continue
            low, high, inside = peaks.covering(cubes[:, members])
            # Dense cells hold only a peak's top, yet more than a quarter of a true peak.
            if _mostly(taken, inside) or not _mostly(dense, inside, 4):
                continue
            if sequences.support(firsts.compress(inside)) < self.least_support:
                too_rare |= inside
                self.search.removed("--min-support")
                continue
            taken |= inside
            yield _pattern(instances, cubes, low, high, inside)

    def _random(self, instances: Instances) -> np.random.Generator:
        return np.random.default_rng([self.search.options.seed, *instances.signature])

    def _is_new(self, pattern: Pattern) -> bool:
        """Intervals that start together are found in each order."""
        known = self._found.setdefault(tuple(sorted(pattern.signature)), [])
        if any(pattern.repeats(other) for other in known):
            return False
        known.append(pattern)
        return True


def _mostly(flags: Flags, among: Flags, one_in: int = 2) -> bool:
    return bool(one_in * np.count_nonzero(flags & among) > np.count_nonzero(among))


def _pattern(instances: Instances, cubes: Ints, low: Ints, high: Ints, inside: Flags) -> Pattern:
    """Of the instances that share a first interval, that nearest to the median timings stays."""
    cubes, intervals = cubes.compress(inside, axis=1), instances.intervals.compress(inside, axis=0)
    typical = np.partition(cubes, len(intervals) // 2)[:, len(intervals) // 2].copy()
    errors = (cubes - typical[:, None]) / (np.ptp(cubes, axis=1, keepdims=True) + 1)
    nearest = np.zeros(len(intervals), bool)
    _least_of_runs(intervals[:, 0].copy(), np.square(errors).sum(axis=0), nearest)
    return Pattern(instances.signature, intervals.compress(nearest, axis=0), low, high, typical)


@trdsl.kernel
def _least_of_runs(keys: Ints, values: Floats, least: MutableFlags) -> None:
    best = 0
    for at in range(len(keys)):
        if at == 0 or keys[at] != keys[best]:
            least[at], best = True, at
        elif values[at] < values[best]:
            least[best], least[at], best = False, True, at


def _in_order(pattern: Pattern) -> bool:
    """Whether the new interval comes last, as far as the jitter lets one tell."""
    leeway = round((pattern.high[-2] - pattern.low[-2]) / 7)
    return bool(pattern.typical[-2] + leeway >= pattern.typical[:-2:2].max())
