"""The abstractions that a series gets by default: three levels and three trends."""

import functools
import itertools
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

import trdsl
from trdsl import Search
from trdsl.arrays import Floats, Ints
from trdsl.engine.sources.stretches import held_samples
from trdsl.language import ast
from trdsl.language.rules import Let
from trdsl.mining.rounding import Lengths, roundest_number, usual_gap
from trdsl_abstraction.trend import changes

if TYPE_CHECKING:
    from trdsl_abstraction.options import Abstraction

MOST_ABSTRACTIONS = 2_000
_SERIES_AT_ONCE = 512
# By default a trend is measured over this many samples, or an eighth of a short series.
_SAMPLES = 8
# A level or a trend stands out once it is this many times the noise.
_CLEAR = 3
_CUTS_TRIED = 48
# Each of three levels holds this share of the samples, or it is only some outliers.
_RAREST = 0.04
_AMPLE = 100_000


class Derived(NamedTuple):
    series: str
    lets: tuple[Let, ...]
    granularity: int
    min_extent: int


def too_many(count: str) -> trdsl.TrdslError:
    return trdsl.TrdslError(
        f"there are {count} abstractions, and the limit is {MOST_ABSTRACTIONS:,}; "
        "name those of interest with --abstractions, or leave series out with --ignore"
    )


def derive(miner: "Abstraction", search: Search) -> list[Derived]:
    data, lengths = search.timeline.data, Lengths(search.timeline)

    def of_series(name: str) -> Derived | None:
        held, values = held_samples(data, data[name])
        same_entity = np.diff(held.entity) == 0
        steps = np.diff(values)[same_entity]
        if not (steps := steps[np.isfinite(steps)]).any():
            return None
        spacing = usual_gap(held.entity, held.start)
        samples = int(np.clip(len(held) // (len(held) - same_entity.sum()) // 8, 1, _SAMPLES))
        over = _ticks(search, "granularity", miner.granularity, lengths.near(samples * spacing))
        lasting = _ticks(search, "min_extent", miner.min_extent, lengths.near(over // 2))
        steps = _sample(steps)
        noise = 1.05 * float(np.median(np.abs(steps - np.median(steps))))
        calls = _states(_sample(values[np.isfinite(values)]), noise, trdsl.quote(name))
        # The noise in a least-squares change over so many samples.
        by = _CLEAR * noise * np.sqrt(12 / (over / spacing + 5))
        calls |= _trends(changes(held, values, over)[0], by, trdsl.quote(name), lengths.text(over))
        shape = f"gap={lengths.text(lengths.near(over // 4))}, lasting={lengths.text(lasting)}"
        lines = [f"{search.unit or ''}"]
        for word, call in calls.items():
            label = f"{name}.{word}"
            while label in data:
                label += "_"
            lines.append(f"let {trdsl.quote(label)} = joined({call}, {shape})")
        return Derived(name, trdsl.parse("\n".join(lines)).preamble.lets, over, lasting)

    names = [n for n in data.series if n not in data.counters and data[n].end is None]
    derived: list[Derived] = []
    # Thousands of series are refused before they have all been looked at.
    for first in range(0, len(names), _SERIES_AT_ONCE):
        if sum(len(each.lets) for each in derived) > MOST_ABSTRACTIONS:
            raise too_many(f"up to {6 * len(names):,}")
        derived += filter(None, search.map(of_series, names[first:][:_SERIES_AT_ONCE], "series"))
    for key in ("granularity", "min_extent"):
        if derived and getattr(miner, key) is None:
            chosen = sorted({getattr(each, key) for each in derived})
            search.chose(**{key: " or ".join(map(lengths.text, chosen))})
    return derived


def _ticks(search: Search, option: str, given: ast.Amount | None, otherwise: int) -> int:
    return otherwise if given is None else search.ticks(option, given)


def _sample(values: Floats) -> Floats:
    """At random, since every so many could fall in step with a rhythm."""
    if len(values) <= _AMPLE:
        return values
    return values.take(np.random.default_rng(0).integers(0, len(values), _AMPLE))


def _states(values: Floats, noise: float, series: str) -> dict[str, str]:
    """Three levels, or two where noise would blur the third."""
    means = _level_means(values, 3)
    if len(means) < 3 or np.diff(means).min() < (_CLEAR + 1) * noise:
        means = _level_means(values, 2)
    cuts = [_number((low + high) / 2, (high - low) / 10) for low, high in itertools.pairwise(means)]
    states = {"low": f"max={cuts[0]}", "high": f"min={cuts[-1]}"} if cuts else {}
    if len(cuts) == 2:
        states["normal"] = f"min={cuts[0]}, max={cuts[1]}"
    return {word: f"state({series}, {bounds})" for word, bounds in states.items()}


def _level_means(values: Floats, levels: int) -> list[float]:
    """The means of the levels that leave the least variance within them (Otsu's method)."""
    low, high = np.quantile(values, [0.001, 0.999], method="nearest")
    if low == high:
        return []
    shares = (np.clip(values, low, high) - low) / (high - low)
    cell = np.minimum((shares * _CUTS_TRIED).astype(np.int64), _CUTS_TRIED - 1)
    counts, sums = (np.append(0, np.bincount(cell, w).cumsum()) for w in (None, shares))
    edges = _ways_to_cut(levels)
    count, total = np.diff(counts[edges]), np.diff(sums[edges])
    best = (total**2 / np.maximum(count, 1)).sum(axis=1).argmax()
    filled = count[best] > (_RAREST * len(values) if levels > 2 else 0)
    return list(low + (high - low) * total[best, filled] / count[best, filled])


@functools.cache
def _ways_to_cut(levels: int) -> Ints:
    cuts = itertools.combinations(range(1, _CUTS_TRIED), levels - 1)
    return np.array([(0, *inner, _CUTS_TRIED) for inner in cuts])


def _trends(change: Floats, noise: float, series: str, over: str) -> dict[str, str]:
    """A trend is a change that is clear of the noise, and not small beside the series' own."""
    sizes = np.abs(change[np.isfinite(change)])
    if not sizes.any():
        return {}
    size = max(noise, float(np.quantile(_sample(sizes[sizes > 0]), 0.98)) / 4)
    by = _number(size, size / 8)
    return {
        word: f"trend({series}, direction={word}, by={by}, over={over})"
        for word in ("rising", "falling", "steady")
    }


def _number(near: float, leeway: float) -> ast.Number:
    return ast.Number(roundest_number(near - leeway, near + leeway, near) if leeway else near)
