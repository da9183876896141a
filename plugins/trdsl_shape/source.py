"""The source `shape`: the windows of a series that look like a curve."""

import math
from typing import Any
from weakref import WeakKeyDictionary

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Ints
from trdsl_shape.options import MOST_STRETCH
from trdsl_shape.tracks import Layout, Track

Curve = tuple[float, ...]

FEWEST_POINTS = 3
MOST_POINTS = 1000


@attrs.frozen
class Definition:
    """The keywords of `shape`, with times in ticks."""

    curve: Curve
    step: int
    match: float = 0.8
    frames: int | None = None
    stretch: float = 0
    rivals: tuple[Curve, ...] = ()

    def __attrs_post_init__(self) -> None:
        if not FEWEST_POINTS <= (points := len(self.curve)) <= MOST_POINTS:
            raise trdsl.TrdslError(f"give a curve of {FEWEST_POINTS} to {MOST_POINTS} points")
        for each in self.curves:
            if len(each) != points:
                raise trdsl.TrdslError(f"each rival needs {points} points, as the curve has")
            if not all(map(math.isfinite, each)):
                raise trdsl.TrdslError("a curve's points must be finite")
            if min(each) == max(each):
                raise trdsl.TrdslError("a flat curve has no shape; use state() for a steady series")
        if not self.step:
            raise trdsl.TrdslError("step= must be longer than 0")
        if not 0 <= self.match <= 1:
            raise trdsl.TrdslError("match= is a correlation; give a number from 0 to 1")
        if self.frames is not None and self.frames % self.step:
            raise trdsl.TrdslError("frames= must be a whole number of steps")
        if self.stretch and (self.frames is None or not 0 < self.stretch <= MOST_STRETCH):
            raise trdsl.TrdslError(f"stretch= needs frames=, and a share from 0 to {MOST_STRETCH}")

    @property
    def curves(self) -> list[Curve]:
        return [self.curve, *self.rivals]

    @property
    def layout(self) -> Layout:
        return Layout(len(self.curve), self.frames and self.frames // self.step, self.stretch)

    def records(self, series: trdsl.Records, track: Track) -> trdsl.Records:
        contest = range(len(self.curves))
        [(found, score)] = self.layout.matches(track, self.curves, [contest], self.match)
        start = track.slot[found] * self.step
        end = start + len(self.curve) * self.step
        return trdsl.Records(series.entity_count, track.entity[found], start, end, score)


# What the miner has already matched in a series, which the evaluator then need not scan again.
_matched = WeakKeyDictionary[trdsl.Records, dict[Definition, tuple[Ints, trdsl.Records]]]()


def remember(data: trdsl.Dataset, series: str, shape: Definition, found: trdsl.Records) -> None:
    _matched.setdefault(data[series], {})[shape] = data.first, found


def shape(data: trdsl.Dataset, series: trdsl.Records, **keywords: Any) -> trdsl.Records:
    given = Definition(**keywords)
    born, known = _matched.get(series, {}).get(given, (None, None))
    if known is not None and born is data.first:
        return known
    track = Track.of(series, given.step, data.first)
    if len(series) and not track.windows(points := len(given.curve)):
        trdsl.notices.warning(
            f"shape() has no window to match: no {points} steps in a row have a sample; "
            "the series is shorter than the curve, or step= is shorter than its gaps"
        )
    return given.records(series, track)


def frontier(
    data: trdsl.Dataset, known: Ints, series: trdsl.Records, **keywords: Any
) -> trdsl.Progress:
    """A match is certain once every window that competes with it is complete."""
    given = Definition(**keywords)
    layout, step, match = given.layout, given.step, given.match
    complete = series.take(series.start < (known // step * step)[series.entity])
    track = Track.of(complete, step, data.first)
    never = data.extent[0] // step - 2 * layout.points
    certain = np.maximum(known // step, never) - (layout.points + layout.radius - 1)

    # Earlier samples can go where that frees no beaten window: at a peak, or after a lull.
    best = layout.scores(track, given.curves).max(0)
    good = track.take(np.flatnonzero(best >= match))
    ago = certain[good.entity] - good.slot
    resume = certain.copy()
    resume[good.entity[(ago > 0) & (ago <= layout.radius)]] = never
    peaks = track.take(layout.peaks(best, match))
    passed = peaks.slot <= certain[peaks.entity]
    np.maximum.at(resume, peaks.entity[passed], peaks.slot[passed])
    found = given.records(series, track)
    shown = found.start + (layout.points + layout.radius) * step
    return trdsl.Progress(found, certain * step, np.minimum(resume, certain) * step, certain=shown)
