"""The source `shape`: the windows of a series that look like a curve."""

import math
from weakref import WeakKeyDictionary

import numpy as np

import trdsl
from trdsl.arrays import Ints
from trdsl_shape.options import MOST_STRETCH
from trdsl_shape.tracks import Layout, Track

Curve = tuple[float, ...]
# A layout, a step, a match, a curve and its rivals.
Definition = tuple[Layout, int, float, Curve, tuple[Curve, ...]]

DEFAULT_MATCH = 0.8
FEWEST_POINTS = 3
MOST_POINTS = 1000

# What the miner has already matched in a series, which the evaluator then need not scan again.
_matched: WeakKeyDictionary[trdsl.Records, dict[Definition, tuple[Ints, trdsl.Records]]] = (
    WeakKeyDictionary()
)


def remember(data: trdsl.Dataset, series: str, shape: Definition, found: trdsl.Records) -> None:
    _matched.setdefault(data[series], {})[shape] = data.first, found


def shape(
    data: trdsl.Dataset,
    series: trdsl.Records,
    curve: Curve,
    step: int,
    match: float = DEFAULT_MATCH,
    frames: int | None = None,
    stretch: float = 0,
    rivals: tuple[Curve, ...] = (),
) -> trdsl.Records:
    layout = _layout(curve, step, match, frames, stretch, rivals)
    born, known = _matched.get(series, {}).get((layout, step, match, curve, rivals), (None, None))
    if known is not None and born is data.first:
        return known
    track = Track.of(series, step, data.first)
    if len(series) and not track.windows(layout.points):
        trdsl.notices.warning(
            f"shape() has no window to match: no {layout.points} steps in a row have a sample; "
            "the series is shorter than the curve, or step= is shorter than its gaps"
        )
    return _records(series, track, layout, [curve, *rivals], step, match)


def frontier(
    data: trdsl.Dataset,
    known: Ints,
    series: trdsl.Records,
    curve: Curve,
    step: int,
    match: float = DEFAULT_MATCH,
    frames: int | None = None,
    stretch: float = 0,
    rivals: tuple[Curve, ...] = (),
) -> trdsl.Progress:
    """A match is certain once every window that competes with it is complete."""
    layout = _layout(curve, step, match, frames, stretch, rivals)
    complete = series.take(series.start < (known // step * step)[series.entity])
    track = Track.of(complete, step, data.first)
    never = data.extent[0] // step - 2 * layout.points
    certain = np.maximum(known // step, never) - (layout.points + layout.radius - 1)

    # Earlier samples can go where that frees no beaten window: at a peak, or after a lull.
    best = layout.scores(track, [curve, *rivals]).max(0)
    good = track.take(np.flatnonzero(best >= match))
    ago = certain[good.entity] - good.slot
    resume = certain.copy()
    resume[good.entity[(ago > 0) & (ago <= layout.radius)]] = never
    peaks = track.take(layout.peaks(best, match))
    passed = peaks.slot <= certain[peaks.entity]
    np.maximum.at(resume, peaks.entity[passed], peaks.slot[passed])
    found = _records(series, track, layout, [curve, *rivals], step, match)
    shown = found.start + (layout.points + layout.radius) * step
    return trdsl.Progress(found, certain * step, np.minimum(resume, certain) * step, certain=shown)


def _records(
    series: trdsl.Records,
    track: Track,
    layout: Layout,
    curves: list[Curve],
    step: int,
    match: float,
) -> trdsl.Records:
    [(found, score)] = layout.matches(track, curves, [range(len(curves))], match)
    start = track.slot[found] * step
    end = start + layout.points * step
    return trdsl.Records(series.entity_count, track.entity[found], start, end, score)


def _layout(
    curve: Curve,
    step: int,
    match: float,
    frames: int | None,
    stretch: float,
    rivals: tuple[Curve, ...],
) -> Layout:
    if not FEWEST_POINTS <= len(curve) <= MOST_POINTS:
        raise trdsl.TrdslError(f"give a curve of {FEWEST_POINTS} to {MOST_POINTS} points")
    for each in (curve, *rivals):
        if len(each) != len(curve):
            raise trdsl.TrdslError(f"each rival needs {len(curve)} points, as the curve has")
        if not all(map(math.isfinite, each)):
            raise trdsl.TrdslError("a curve's points must be finite")
        if min(each) == max(each):
            raise trdsl.TrdslError("a flat curve has no shape; use state() for a steady series")
    if not step:
        raise trdsl.TrdslError("step= must be longer than 0")
    if not 0 <= match <= 1:
        raise trdsl.TrdslError("match= is a correlation; give a number from 0 to 1")
    if frames is not None and frames % step:
        raise trdsl.TrdslError("frames= must be a whole number of steps")
    if stretch and (frames is None or not 0 < stretch <= MOST_STRETCH):
        raise trdsl.TrdslError(f"stretch= needs frames=, and a share from 0 to {MOST_STRETCH}")
    return Layout(len(curve), None if frames is None else frames // step, stretch)
