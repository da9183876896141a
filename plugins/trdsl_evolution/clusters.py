"""Clusters of adjacent dense cubes, and the measures of the rules within one."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import attrs
import numpy as np

from trdsl.arrays import Flags, Floats, Ids, Ints
from trdsl_evolution import boxes, joining
from trdsl_evolution.boxes import BODY, CUBES, FIGURES, HEAD, HITS, STRONG
from trdsl_evolution.dense import DenseCubes
from trdsl_evolution.space import Box, Space
from trdsl_evolution.tracks import Track


@attrs.frozen
class Thresholds:
    """`support` counts histories."""

    support: int
    strength: Fraction
    confidence: Fraction


@attrs.frozen(eq=False)
class Cluster:
    """Dense cubes that are joined by their faces, read as rules with one head."""

    space: Space
    head: Track
    histories: int
    thresholds: Thresholds
    bins: Ids
    tallies: Ints
    # For each dimension.
    ordered: Flags
    in_head: Flags

    @property
    def base_rules(self) -> Ints:
        """The cubes that are strong by themselves, which the paper calls BR."""
        return np.flatnonzero(self.tallies[:, STRONG])

    def survey(self, box: Box) -> list[list[int]]:
        """The sums over the layer on each face, and last over the box. See `boxes.survey`."""
        sums = np.empty((len(box) + 1, FIGURES), np.int64)
        flat = self.bins.ravel(), self.tallies.ravel()
        boxes.survey(*flat, self.ordered, np.array(box, np.int32), sums.ravel())
        return sums.tolist()

    def strength(self, sums: Sequence[int]) -> Fraction:
        """Sup(X and Y) / (Sup(X) Sup(Y)). The two sums count each history once for each cube."""
        return Fraction(sums[HITS] * self.histories * sums[CUBES], sums[BODY] * sums[HEAD])

    def is_strong(self, sums: Sequence[int]) -> bool:
        least = self.thresholds.strength
        found = sums[HITS] * self.histories * sums[CUBES]
        return found * least.denominator >= least.numerator * sums[BODY] * sums[HEAD]

    def is_valid(self, sums: Sequence[int]) -> bool:
        return sums[HITS] >= self.thresholds.support and self.is_strong(sums)

    def sparsest(self, box: Box) -> int:
        """The fewest histories in a cube of the box."""
        low, high = np.reshape(box, (2, -1))
        return int(self.tallies[((low <= self.bins) & (self.bins <= high)).all(1), HITS].min())


@attrs.frozen(eq=False)
class Clusters:
    """A space's clusters, end to end in `whole`. `extents` has each cube's cluster as a slice."""

    whole: Cluster
    extents: Ints
    witnesses: Ids
    surprise: Floats

    def around(self, cube: int) -> Cluster:
        part = slice(*self.extents[cube])
        return attrs.evolve(
            self.whole, bins=self.whole.bins[part], tallies=self.whole.tallies[part]
        )

    def __iter__(self) -> Iterator[Cluster]:
        """Those with a strong base rule."""
        return map(self.around, np.unique(self.extents[self.whole.base_rules, 0]))


def clusters_of(
    space: Space, heads: Sequence[Track], dense: DenseCubes, thresholds: Thresholds
) -> Iterator[Clusters]:
    """The clusters that have support, for each head that gives one a strong base rule."""
    cubes, histories = dense.spaces[space], dense.history_count(space)
    ordered, size = (
        np.array([track.ordered for track in space.tracks] * space.length),
        len(cubes.counts),
    )
    members, extents = np.empty(size, np.int64), np.empty((size, 2), np.int64)
    given = cubes.bins.ravel(), cubes.counts, ordered, thresholds.support
    if not (size := joining.join_neighbours(*given, members, extents.ravel())):
        return
    kept = members[:size]
    bins, counts, witnesses = cubes.bins[kept], cubes.counts[kept], cubes.witnesses[kept]
    for head in heads:
        in_head = np.array([track is head for track in space.tracks] * space.length)
        body, own = space.without(head), Space((head,), space.length)
        tallies, surprise = np.empty((size, FIGURES), np.int64), np.empty(size)
        if joining.weigh(
            bins.ravel(),
            counts,
            in_head,
            dense.spaces[body].bins.ravel(),
            dense.counts_within(body, space),
            dense.spaces[own].bins.ravel(),
            dense.counts_within(own, space),
            histories,
            float(thresholds.strength),
            tallies.ravel(),
            surprise,
        ):
            whole = Cluster(space, head, histories, thresholds, bins, tallies, ordered, in_head)
            yield Clusters(whole, extents[:size], witnesses, surprise)
