"""Choosing the series to read, how long their windows are, and whether they come in frames."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Floats, Ints
from trdsl.mining.samples import named_series
from trdsl.parallel import in_threads
from trdsl_shape.clustering import sample
from trdsl_shape.options import Shapes
from trdsl_shape.source import FEWEST_POINTS, MOST_POINTS
from trdsl_shape.tracks import Layout, Track

MOST_SERIES = 40
_CLUSTERS = 6
_SAMPLES = (12, 24, 48, 96)
_FEWEST_WINDOWS = 20
_READABLE_POINTS = 25
_GLANCE = 30_000
_CLEAR_LINE = 6
# The share of windows that gaps may spoil before the steps are made longer.
_SPOILED = 0.2
# The share of a series' variance that its mean frame must explain.
_FRAMED = 0.15


@attrs.frozen(eq=False)
class Scale:
    """The series that have a whole window, in steps of `step` ticks."""

    step: int
    layout: Layout
    tracks: dict[str, Track]
    clusters: int

    @property
    def window(self) -> int:
        return self.step * self.layout.points


def chosen_series(miner: Shapes, search: trdsl.Search) -> dict[str, trdsl.Records]:
    data, targets = search.timeline.data, search.options.target
    names = named_series(data, miner.series)
    if len(names) > MOST_SERIES:
        raise trdsl.TrdslError(
            f"the data has {len(names):,} series, and shapes are sought in {MOST_SERIES} at most; "
            "choose some with --series"
        )
    return {name: data[name] for name in named_series(data, sorted({*names, *targets}))}


def scales(miner: Shapes, series: dict[str, trdsl.Records], search: trdsl.Search) -> list[Scale]:
    """The one that the options ask for, or several to try, the shortest first."""
    spacing, born = _spacing([*series.values()]), search.timeline.data.first
    jobs = search.options.jobs
    step = None if miner.step is None else search.ticks("step", miner.step)
    if step == 0:
        raise trdsl.TrdslError("--step is shorter than the time between samples")
    if miner.window is not None:
        lengths = [search.ticks("window", miner.window)]
    else:
        lengths = _lengths([*series.values()], step or spacing, born)
        if (horizon := search.options.horizon) is not None:
            within = search.ticks("horizon", horizon)
            lengths = [n for n in lengths if n <= within] or [within // 2]

    @functools.cache
    def tracks_in(step: int) -> dict[str, Track]:
        def track(records: trdsl.Records) -> Track:
            return Track.of(records, step, born)

        return dict(zip(series, in_threads(track, [*series.values()], jobs), strict=True))

    found = [_scale(tracks_in, length, spacing, step, miner) for length in lengths]
    if usable := [scale for scale in found if scale and scale.tracks]:
        return usable
    window = miner.window or search.timeline.amount(lengths[0])
    if found[0] is None:
        raise trdsl.TrdslError(
            f"a window of {window} must hold {FEWEST_POINTS} to {MOST_POINTS} steps of "
            f"{search.timeline.amount(step or spacing)}; change --window or --step"
        )
    if all(_longest(records) + spacing < lengths[0] for records in series.values()):
        raise trdsl.TrdslError(
            f"every series is shorter than the window of {window}; lower --window"
        )
    raise trdsl.TrdslError(
        f"every window of {window} has a gap; raise --step, or pass --unit step to count samples"
    )


def _longest(series: trdsl.Records) -> int:
    edges = series.offsets[np.diff(series.offsets, prepend=-1) > 0]
    return int((series.start[edges[1:] - 1] - series.start[edges[:-1]]).max(initial=0))


def _spacing(series: Sequence[trdsl.Records]) -> int:
    """The usual time between two samples."""
    usual = []
    for records in series:
        gaps = np.diff(records.start[:_GLANCE])[np.diff(records.entity[:_GLANCE]) == 0]
        if len(gaps := np.sort(gaps[gaps > 0])):
            usual.append(int(gaps[len(gaps) // 2]))
    if not usual:
        raise trdsl.TrdslError("every series is shorter than any window: none has two samples")
    return sorted(usual)[len(usual) // 2]


def _lengths(series: Sequence[trdsl.Records], spacing: int, born: Ints) -> list[int]:
    """Windows of a few sizes, and of the period that most series repeat with."""
    longest, most = max(map(_longest, series)) // spacing + 1, max(map(len, series))
    periods = [each for records in series for each in _period(records, spacing, born)]
    counts = sorted({*_SAMPLES, *([max(periods, key=periods.count)] if periods else [])})
    fitting = [n for n in counts if 2 * n <= longest and n * _FEWEST_WINDOWS <= most]
    return [n * spacing for n in fitting or [min(max(longest // 4, FEWEST_POINTS), _SAMPLES[0])]]


def _period(series: trdsl.Records, spacing: int, born: Ints) -> Iterator[int]:
    """The whole number of steps, if any, whose line in the spectrum stands far above its sides."""
    track = Track.of(series.take(slice(_GLANCE)), spacing, born)
    counts = np.arange(_SAMPLES[0] // 2, int(track.runs.max()) // _FEWEST_WINDOWS + 1)
    if not len(counts):
        return
    run = int(track.runs.argmax())
    values = track.mean[int(track.runs[:run].sum()) + run :][: track.runs[run]]
    values = values / max(np.abs(values).max(), 1e-300)
    size = 4 << len(values).bit_length()
    height = np.abs(np.fft.rfft((values - values.mean()) * np.hanning(len(values)), size))
    lines = height[np.rint(size / counts).astype(np.int64)]
    sides = height[np.rint(np.outer(size / counts, np.linspace(0.7, 1.3, 30))).astype(np.int64)]
    if (clear := lines > _CLEAR_LINE * np.median(sides, axis=1)).any():
        yield int(counts[(lines * clear).argmax()])


def _scale(
    tracks_in: Callable[[int], dict[str, Track]],
    length: int,
    spacing: int,
    given: int | None,
    miner: Shapes,
) -> Scale | None:
    step = given or spacing * _samples_a_step(length // spacing)
    if not FEWEST_POINTS <= length // step <= MOST_POINTS:
        return None
    tracks = tracks_in(step)
    while (
        not given
        and length // (2 * step) >= 2 * FEWEST_POINTS
        and _is_gappy(tracks, length // step)
    ):
        step *= 2
        tracks = tracks_in(step)
    points = length // step
    tracks = {name: track for name, track in tracks.items() if track.windows(points)}
    framed = tracks and miner.align != "free"
    phase = _phase([*tracks.values()], points, miner.align) if framed else None
    if phase is None:
        return Scale(step, Layout(points), tracks, miner.clusters or _CLUSTERS)
    # Every frame joins a cluster, so each further cluster thins out the evidence for the others.
    frames = max(map(len, tracks.values())) // points
    clusters = miner.clusters or min(max(math.isqrt(frames) // 6, 3), _CLUSTERS)
    return Scale(step, Layout(points, phase, miner.stretch), tracks, clusters)


def _samples_a_step(samples: int) -> int:
    """Few enough points to read, and if it can be, a whole number of them in the window."""
    least = max(math.ceil(samples / _READABLE_POINTS), 1)
    dividing = (samples // n for n in range(_READABLE_POINTS, 11, -1) if samples % n == 0)
    return 1 if samples <= 32 else next(dividing, least)


def _is_gappy(tracks: dict[str, Track], points: int) -> bool:
    """Whether short gaps, which longer steps would bridge, spoil many windows of most series."""

    def gappy(track: Track) -> bool:
        breaks = track.breaks
        inside = breaks[track.entity[breaks - 1] == track.entity[breaks]]
        short = track.slot[inside] - track.slot[inside - 1] < points // 2
        return bool(short.sum() * points > _SPOILED * len(track))

    return 2 * sum(map(gappy, tracks.values())) > len(tracks)


def _phase(tracks: Sequence[Track], points: int, align: str) -> int | None:
    """Where frames start, if every series repeats with the window: where frames differ least."""
    unlike = np.zeros(points)
    for track in (sample(whole, points) for whole in tracks):
        there = np.isfinite(track.mean)
        place, values = track.slot[there] % points, _levelled(track, points)[there]
        counts = np.maximum(np.bincount(place, minlength=points), 1)
        residual = np.square(values - (np.bincount(place, values, points) / counts)[place])
        total = np.square(values).sum()
        chance = 3 * points / len(values)
        if align == "auto" and residual.sum() >= (1 - _FRAMED - chance) * total:
            return None
        unlike += np.bincount(place, residual, points) / counts / max(total, 1e-300)
    unlike = np.sum([np.roll(unlike, by) for by in range(-(points // 8), points // 8 + 1)], axis=0)
    first = int(tracks[0].slot[0]) % points
    return first if unlike[first] <= np.quantile(unlike, 0.2) else int(unlike.argmin())


def _levelled(track: Track, points: int) -> Floats:
    """The means, less their moving average over one window, on a scale that cannot overflow."""
    there = np.isfinite(track.mean)
    values = np.where(there, track.mean, 0) / max(np.abs(track.mean[there]).max(), 1e-300)
    sums, counts = (np.convolve(each, np.ones(points), "same") for each in (values, there))
    return np.asarray(values - sums / np.maximum(counts, 1))
