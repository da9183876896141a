"""Finding the conditions on series, on the hour and on what is active that best part the hits."""

import itertools
from collections.abc import Iterator

import numpy as np

from trdsl.arrays import Flags, Floats, Ints
from trdsl.language import ast
from trdsl.mining.rounding import roundest_number
from trdsl_titarl.axis import active_at
from trdsl_titarl.conditions import HOUR, Active, Anchors, Hours, Threshold
from trdsl_titarl.entropy import best_cut, gain
from trdsl_titarl.space import Stream
from trdsl_titarl.stretches import Stretch

_MOST_TERMS = 3
_SERIES_TO_PAIR = 5


def thresholds(anchors: Anchors, sample: Ints) -> Iterator[tuple[float, Threshold]]:
    """The best threshold on one series, and the best on a weighted sum of a few."""
    hits, found = anchors.hits[sample], []
    for name in anchors.space.series:
        series = ast.Sample(ast.Name(name), ast.Edge("t"))
        values = anchors.values(series)[sample]
        best, below = max((_gain_of(values, hits, below), below) for below in (True, False))
        found.append((best, Threshold(((series, 1.0),), 0.0, below)))
    found.sort(key=lambda pair: -pair[0])
    yield from found[:1]
    varied = [t.terms[0][0] for _, t in found if _varies(anchors.values(t.terms[0][0])[sample])]
    if len(varied) > 1 and found[0][0] > 5:
        yield from _classifier(anchors, sample, varied, found[0][0])


def hours(anchors: Anchors, sample: Ints) -> Iterator[tuple[float, Hours]]:
    if not anchors.space.search.timeline.tick_seconds:
        return
    hour, hits = anchors.values(HOUR)[sample].astype(np.int64), anchors.hits[sample]
    every, hit = (np.append(0, np.bincount(h, minlength=24).cumsum()) for h in (hour, hour[hits]))
    first, end = np.triu_indices(25, 1)
    gains = gain(every[end] - every[first], hit[end] - hit[first], len(hits), int(hits.sum()))
    # Of ranges that keep the same anchors, the shortest.
    best = int(np.lexsort((end - first, -np.abs(gains).round(6)))[0])
    yield abs(gains[best]), Hours(int(first[best]), int(end[best]) - 1, bool(gains[best] < 0))


def activity(anchors: Anchors, sample: Ints, head: Stream) -> Iterator[tuple[float, Active]]:
    space, hits = anchors.space, anchors.hits[sample]
    streams = [stream for stream in space.streams if stream.source.lasts]
    if not (others := [row for row, s in enumerate(streams) if s not in (head, anchors.stream)]):
        return
    counts = np.sum(space.ask(_active, anchors.positions[sample], hits), axis=0)[others]
    gains = gain(counts[:, 0], counts[:, 1], len(hits), int(hits.sum()))
    best = int(np.abs(gains).argmax())
    yield abs(gains[best]), Active(streams[others[best]], bool(gains[best] < 0))


def _active(stretch: Stretch, at: Ints, hits: Flags) -> list[tuple[int, int]]:
    """For each source of intervals: at how many positions it is active, and at how many hits."""
    every = (active_at(starts, lasting, at) for starts, lasting in stretch.intervals)
    return [(int(active.sum()), int((active & hits).sum())) for active in every]


def _varies(values: Floats) -> bool:
    """Whether it is known for most anchors, and is more than a flag."""
    return np.isnan(values).mean() < 0.5 and len(np.unique(values[:200])) > 4


def _gain_of(values: Floats, hits: Flags, below: bool) -> float:
    cut = best_cut(values, hits, below, (len(hits), int(hits.sum())))
    return cut.gain if cut else 0.0


def _classifier(
    anchors: Anchors, sample: Ints, series: list[ast.Sample], to_beat: float
) -> Iterator[tuple[float, Threshold]]:
    """A linear discriminant over as few series as will do, tuned for gain and then rounded."""
    table = np.stack([anchors.values(each)[sample] for each in series], axis=1)
    hits = anchors.hits[sample]

    def fitted(columns: tuple[int, ...]) -> tuple[float, tuple[int, ...], Floats]:
        weights = _discriminant(table[:, columns], hits)
        return _gain_of(table[:, columns] @ weights, hits, False), columns, weights

    pairs = itertools.combinations(range(min(len(series), _SERIES_TO_PAIR)), 2)
    best = max(map(fitted, pairs), key=lambda fit: fit[0])
    while len(best[1]) < min(_MOST_TERMS, len(series)):
        wider = (fitted((*best[1], more)) for more in range(len(series)) if more not in best[1])
        if (better := max(wider, key=lambda fit: fit[0]))[0] < 1.1 * best[0]:
            break
        best = better
    found, columns, weights = best
    if found > 1.05 * to_beat and weights.all():
        # The series with the least weight gets a 1, so that the others' are not fractions.
        order = np.argsort(np.abs(weights), kind="stable")
        below, columns = bool(weights[order[0]] < 0), tuple(columns[place] for place in order)
        weights = weights[order] / weights[order[0]]
        found, weights = _tuned(table[:, columns], hits, weights, below)
        terms = tuple((series[c], w) for c, w in zip(columns, weights.tolist(), strict=True))
        yield found, Threshold(terms, 0.0, below)


def _discriminant(table: Floats, hits: Flags) -> Floats:
    """Fisher's direction, by least squares."""
    known = ~np.isnan(table).any(axis=1)
    if known.sum() < 3:
        return np.zeros(table.shape[1])
    scale = np.abs(table[known]).max(axis=0) + 1e-300
    rows = table[known] / scale
    weights: Floats = np.linalg.lstsq(rows - rows.mean(axis=0), hits[known])[0] / scale
    return weights


def _tuned(table: Floats, hits: Flags, weights: Floats, below: bool) -> tuple[float, Floats]:
    def gain_with(place: int, weight: float) -> float:
        changed = np.where(np.arange(len(weights)) == place, weight, weights)
        return _gain_of(table @ changed, hits, below)

    for place in range(1, len(weights)):
        for spread in (3, 1.3):
            tried = np.sort(weights[place] * np.geomspace(1 / spread, spread, 17))
            gains = np.array([gain_with(place, weight) for weight in tried])
            weights[place] = tried[gains.argmax()]
        good = np.flatnonzero(gains >= 0.99 * gains.max() - 2)
        low, high = tried[max(good[0] - 1, 0)], tried[min(good[-1] + 1, len(tried) - 1)]
        weights[place] = roundest_number(low, high, weights[place])
    return gain_with(0, 1.0), weights
