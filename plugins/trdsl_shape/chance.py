"""How often a link would hold if its shapes had nothing to do with each other."""

import functools
import itertools
import math
from collections.abc import Sequence

import attrs
import numpy as np

from trdsl.parallel import in_threads
from trdsl.stats.rates import clumping, divergence
from trdsl_shape.alphabet import Occurrences, Shape
from trdsl_shape.links import Link
from trdsl_shape.scales import Scale
from trdsl_shape.tracks import Track

_NOISE_STEPS = 60_000
_NEIGHBOURS = 8


def evidence(link: Link, expected: float) -> float:
    """Minus the log of the chance of so many hits, by Chernoff's bound."""
    hits = link.hits()
    if not len(hits) or hits.mean() <= expected:
        return 0.0
    return len(hits) * divergence(float(hits.mean()), expected) / clumping(hits)


class Chance:
    """The rates of chance that are particular to shapes."""

    def __init__(self, scale: Scale, shapes: Sequence[Shape], seed: int) -> None:
        self._scale, self._shapes, self._seed = scale, shapes, seed
        self._in_noise = functools.cache(self._found_in_noise)

    def prepare(self, links: Sequence[Link], jobs: int | None) -> None:
        """Match in noise what these will need, so that no two threads do the same."""
        near = (shape.series for link in links if self._is_near(link) for shape in link.shapes)
        noises = [*itertools.product(dict.fromkeys(near), (True, False))]
        in_threads(lambda noise: self._in_noise(*noise), noises, jobs)

    def expected(self, link: Link) -> float:
        if self._scale.layout.phase is not None:
            return max(link.base_rate, self._in_nearby_frames(link))
        lifts = (self._lift_in_noise(link, walk) for walk in (True, False) if self._is_near(link))
        return link.base_rate * max([1, *lifts])

    def _is_near(self, link: Link) -> bool:
        layout = self._scale.layout
        return layout.phase is None and link.low < layout.points + 2 * layout.radius

    def _in_nearby_frames(self, link: Link) -> float:
        """The rate when each body moves a few frames, which keeps slow swings and each entity."""
        track, body = self._scale.tracks[link.head.series], link.body.found
        stride = self._scale.layout.stride
        first = track.slot.take(np.searchsorted(track.entity, body.entity), mode="clip")
        last = track.slot[np.searchsorted(track.entity, body.entity, "right") - 1]
        hits = moves = 0
        for shift in {*range(-_NEIGHBOURS, _NEIGHBOURS + 1)} - {0}:
            inside = body.slot + (shift + link.low) * stride >= first
            inside &= body.slot + (shift + link.high) * stride <= last
            hits, moves = hits + int(link.hits(shift)[inside].sum()), moves + int(inside.sum())
        return hits / moves if moves else 1.0

    def _lift_in_noise(self, link: Link, walk: bool) -> float:
        """A match is the best of the windows around it, and so says a little about what comes next
        even in noise: the best rise ends where a fall begins. This is a high estimate of that."""
        body, head = (self._in_noise(s.series, walk)[s.name].at(s.match) for s in link.shapes)
        noise = attrs.evolve(link, body=body, head=head)
        hits = int(noise.hits().sum())
        return (hits + 2 * math.sqrt(hits) + 1) / (len(body.found) * noise.base_rate + 1)

    def _found_in_noise(self, series: str, walk: bool) -> dict[str, Shape]:
        """A series' shapes are matched together, since they are each other's rivals."""
        shapes = [shape for shape in self._shapes if shape.series == series]
        track = self._resampled(series, walk)
        curves = [shape.curve for shape in shapes]
        contests = [[*map(curves.index, (shape.curve, *shape.rivals))] for shape in shapes]
        matches = self._scale.layout.matches(track, curves, contests, shapes[0].match)
        return {
            shape.name: attrs.evolve(
                shape, found=Occurrences(track.entity[won], won, won, score), places=len(track)
            )
            for shape, (won, score) in zip(shapes, matches, strict=True)
        }

    def _resampled(self, series: str, walk: bool) -> Track:
        """The series' values, or its changes, drawn at random. Series sampled together stay so."""
        tracks = self._scale.tracks
        size = max(_NOISE_STEPS, *map(len, tracks.values()))
        pool = np.diff(tracks[series].mean) if walk else tracks[series].mean
        pool = pool[np.isfinite(pool)]
        drawn = pool.take(np.random.default_rng(self._seed).integers(len(pool), size=size))
        nowhere = np.zeros(size, np.int32), np.zeros(size, np.int64)
        return Track(*nowhere, drawn.cumsum(out=drawn) if walk else drawn)
