"""The rows that the rules kept so far explain."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

import trdsl
from trdsl.arrays import Flags, Ids, MutableFlags
from trdsl_evolution.chance import Trial
from trdsl_evolution.clusters import Cluster
from trdsl_evolution.panel import Attribute
from trdsl_evolution.space import Space
from trdsl_evolution.tracks import Kind, Track

# A rule with this strength explains how all its attributes go together.
DECISIVE = 5
_PAIRS_A_PLANE = 31


# Two attributes, or only the levels or the changes of each.
Pair = frozenset[Attribute | tuple[Attribute, Kind]]


@trdsl.kernel
def _look_up(marks: Ids, bits: int, steps: int, rows: Ids, found: MutableFlags) -> None:
    for i in range(len(rows)):
        near = 0
        for step in range(steps):
            near |= marks[np.uint32(rows[i] + step)]
        found[i] |= near & bits != 0


class Explained:
    """For each pair, the rows in which a better rule relates them: one bit in a plane of marks."""

    def __init__(self, rows: int) -> None:
        self._planes: dict[int, Ids] = defaultdict(lambda: np.zeros(rows, np.int32))
        self._places: dict[Pair, tuple[int, int]] = {}
        self._bits: dict[Space, Counter[int]] = {}

    def of(self, space: Space, rows: Ids) -> Flags:
        if (bits := self._bits.get(space)) is None:
            twos = itertools.combinations(space.tracks, 2)
            pairs = {pair for two in twos for pair in (_attributes(two), _kinds(two))}
            bits = Counter()
            for plane, bit in filter(None, map(self._places.get, pairs)):
                bits[plane] |= 1 << bit
            self._bits[space] = bits
        found = np.zeros(rows.shape, bool)
        for plane, own in bits.items():
            _look_up(self._planes[plane], own, space.snapshots, rows.ravel(), found.ravel())
        return found

    def add(self, cluster: Cluster, trial: Trial) -> None:
        """Unless it is decisive, a longer rule explains only how its own head goes with each."""
        twos = list(itertools.combinations(cluster.space.tracks, 2))
        if len(twos) == 1 or trial.hits.sum() >= DECISIVE * trial.expected:
            pairs = [_attributes(two) for two in twos]
        else:
            pairs = [_kinds(two) for two in twos if cluster.head in two]
        bits = Counter[int]()
        for pair in pairs:
            if pair not in self._places:
                self._places[pair] = divmod(len(self._places), _PAIRS_A_PLANE)
                self._bits.clear()
            plane, bit = self._places[pair]
            bits[plane] |= 1 << bit
        for (plane, own), step in itertools.product(bits.items(), range(cluster.space.snapshots)):
            self._planes[plane][step:][trial.rows[trial.hits]] |= own


def _attributes(tracks: Sequence[Track]) -> Pair:
    return frozenset(track.attribute for track in tracks)


def _kinds(tracks: Sequence[Track]) -> Pair:
    return frozenset((track.attribute, track.kind) for track in tracks)
