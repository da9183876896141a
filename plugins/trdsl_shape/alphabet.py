"""Each series' shapes, as a rule file writes them, and where they occur."""

from collections.abc import Sequence

import attrs
import numpy as np

from trdsl.arrays import Flags, Floats, Ids, Ints
from trdsl_shape.clustering import POOR_MATCH, Windows, cluster, sample
from trdsl_shape.options import Shapes
from trdsl_shape.scales import Scale
from trdsl_shape.tracks import Layout, Track, normalised

Curve = tuple[int, ...]

_HEIGHT = 99
# A rival that takes a smaller share of a shape's matches is not worth writing down.
_TAKES = 0.05
_SKETCHES = {
    "rise": (0, 1, 2, 3, 4),
    "fall": (4, 3, 2, 1, 0),
    "peak": (0, 1, 2, 1, 0),
    "dip": (2, 1, 0, 1, 2),
}


@attrs.frozen(eq=False)
class Occurrences:
    """`key` orders them by entity and time, in strides, with room for any lag between entities."""

    entity: Ids
    slot: Ints
    key: Ints
    score: Floats

    def __len__(self) -> int:
        return len(self.key)


@attrs.frozen(eq=False)
class Shape:
    """`places` counts the windows, or the frames, of its series."""

    name: str
    series: str
    curve: Curve
    rivals: tuple[Curve, ...]
    match: float
    places: int
    found: Occurrences

    def at(self, match: float) -> "Shape":
        """The same shape, with a stricter match."""
        return attrs.evolve(self.only(self.found.score >= match), match=match)

    def only(self, kept: Flags) -> "Shape":
        arrays = attrs.astuple(self.found, recurse=False)
        return attrs.evolve(self, found=Occurrences(*(array[kept] for array in arrays)))


def shapes_of(scale: Scale, miner: Shapes, seed: int, room: int) -> list[Shape]:
    """For a scale of one series. `room` is the difference of keys from one entity to the next."""
    [(series, track)], layout = scale.tracks.items(), scale.layout
    part = sample(track, layout.points)
    centres = cluster(Windows.of(part, layout), scale.clusters, miner.domain == "dct", seed)
    if not (curves := [_written(centre) for centre in centres]):
        return []
    match = POOR_MATCH if miner.match is None else float(miner.match)
    places = -(-track.windows(layout.points) // layout.stride)
    contests = [[own, *rivals] for own, rivals in enumerate(_rivals(part, layout, curves, match))]
    matches, shapes = layout.matches(track, curves, contests, match), []
    for name, contest, (won, score) in zip(_names(series, curves), contests, matches, strict=True):
        entity, slot = track.entity[won], track.slot[won]
        key = entity.astype(np.int64) * room + slot // layout.stride
        own, *rivals = (curves[each] for each in contest)
        found = Occurrences(entity, slot, key, score)
        shapes.append(Shape(name, series, own, tuple(rivals), match, places, found))
    return shapes


def _written(centre: Floats) -> Curve:
    return tuple(np.rint((centre - centre.min()) / np.ptp(centre) * _HEIGHT).astype(int).tolist())


def _rivals(track: Track, layout: Layout, curves: Sequence[Curve], match: float) -> list[list[int]]:
    """For each curve, those that fit some of its matches better than it does."""
    scores = layout.scores(track, curves)
    around = np.arange(-layout.radius, layout.radius + 1)
    rivals = []
    for own in scores:
        peaks = layout.peaks(own, match)
        nearby = scores.take(peaks[:, None] + around, axis=1, mode="clip").max(2)
        taken = (nearby > own[peaks]).sum(1)
        rivals.append(np.flatnonzero(taken > _TAKES * len(peaks)).tolist())
    return rivals


def _names(series: str, curves: Sequence[Curve]) -> list[str]:
    """Names such as `flow.rise` and `flow.peak2`, after the sketch that each is most like."""
    along = np.linspace(0, 4, len(curves[0]))
    sketches = normalised([np.interp(along, range(5), each) for each in _SKETCHES.values()])
    words = [[*_SKETCHES][best] for best in (normalised(curves) @ sketches.T).argmax(1)]
    return [
        f"{series}.{word}{words[: index + 1].count(word) if words.count(word) > 1 else ''}"
        for index, word in enumerate(words)
    ]
