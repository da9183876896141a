"""The abstractions of interest: the user's own, or six for each series."""

import functools
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import attrs
import numpy as np

import trdsl
from trdsl import Search
from trdsl.arrays import Floats, Ints
from trdsl.engine.sources.stretches import held_samples
from trdsl.language import ast
from trdsl.language.rules import Let, Preamble
from trdsl.mining.rounding import Lengths, roundest_number
from trdsl_abstraction.trend import changes

if TYPE_CHECKING:
    from trdsl_abstraction.options import Abstraction

_MOST_ABSTRACTIONS = 2_000
_SERIES_AT_ONCE = 512
# By default a trend is measured over this many samples, or an eighth of a short series.
_SAMPLES = 8
# A level or a trend stands out once it is this many times the noise.
_CLEAR = 3
_CUTS_TRIED = 48
# Each of three levels holds this share of the samples, or it is only some outliers.
_RAREST = 0.04


@attrs.frozen(eq=False)
class Interest:
    """An abstraction. A rule's head has none of its body's `subjects`, or it would be trivial."""

    name: ast.Name
    subjects: frozenset[str]
    episodes: trdsl.Records
    # The data's names behind it, and the usual time between the samples of those that are series.
    made_of: frozenset[str]
    spacing: int
    # Whether it only says that nothing is happening.
    uneventful: bool
    # How long after a series begins it can first be seen: trends need a window of samples.
    warm_up: int


class _Derived(NamedTuple):
    series: str
    lets: tuple[Let, ...]
    granularity: int
    min_extent: int


def abstractions_of_interest(
    miner: "Abstraction", search: Search
) -> tuple[Preamble, list[Interest]]:
    """The `let`s, and an abstraction for each of them and for each of the data's intervals."""
    if miner.abstractions:
        preamble = _from_file(Path(miner.abstractions), search)
        lets = preamble.definitions
        # A complex abstraction always comes with its own parts.
        subjects = {name: _parts(ast.Name(name), preamble) for name in lets}
    else:
        derived = _derived(miner, search)
        preamble = Preamble(search.unit, lets=tuple(let for each in derived for let in each.lets))
        subjects = {let.name.text: {each.series} for each in derived for let in each.lets}
    data = search.timeline.data
    intervals = [*data.events, *(name for name in data.series if data[name].end is not None)]
    subjects |= {name: {name} for name in intervals if name not in subjects}
    spacings = functools.cache(lambda name: _spacing(data[name]))
    sampled = {*data.series} - {*intervals}

    def interest(name: ast.Name) -> Interest:
        source = preamble.expanded(name)
        made_of = frozenset(part.text for part in source.walk() if isinstance(part, ast.Name))
        spacing = max(map(spacings, made_of & sampled), default=0)
        derived = name.text in preamble.definitions and not miner.abstractions
        uneventful = derived and name.text.rstrip("_").endswith((".steady", ".normal"))
        about = frozenset(subjects[name.text])
        warm_up = max(_windows(source, search), default=0) + spacing
        return Interest(name, about, search.records(source), made_of, spacing, uneventful, warm_up)

    if len(subjects) > _MOST_ABSTRACTIONS:
        raise _too_many(f"{len(subjects):,}")
    if not subjects:
        raise trdsl.TrdslError("the data has no intervals, and no series that changes")
    return preamble, search.map(interest, list(map(ast.Name, subjects)), "abstractions")


def _too_many(count: str) -> trdsl.TrdslError:
    return trdsl.TrdslError(
        f"there are {count} abstractions, and the limit is {_MOST_ABSTRACTIONS:,}; "
        "name those of interest with --abstractions, or leave series out with --ignore"
    )


def _windows(source: ast.Node, search: Search) -> Iterator[int]:
    for part in source.walk():
        match part:
            case ast.Keyword("over", ast.Number() | ast.Duration() as over):
                yield search.timeline.offset(over)


def _spacing(series: trdsl.Records) -> int:
    steps = np.diff(series.start)[np.diff(series.entity) == 0]
    return int(np.median(steps[steps > 0])) if steps.any() else 0


def _from_file(path: Path, search: Search) -> Preamble:
    preamble = trdsl.parse(path).preamble
    if not preamble.lets:
        example = "let hot = state(Temp, min=30, lasting=5m)"
        raise trdsl.TrdslError(f"{path} names no abstraction; add a line such as '{example}'")
    search.adopt(preamble.unit)
    preamble = attrs.evolve(preamble, unit=search.unit)
    # Evaluating a rule on each reports an unknown name or a missing unit at its place in the file.
    evaluator = trdsl.Evaluator(search.timeline.data)
    for let in preamble.lets:
        occurs = ast.Match(ast.Window(let.name, (ast.Piece(ast.Edge("t"), ast.Edge("t")),)))
        evaluator.evaluate([trdsl.Rule(occurs, occurs, preamble=preamble)])
    return preamble


def _parts(source: ast.Node, preamble: Preamble) -> set[str]:
    """The abstractions that a source is made of, itself included. A series is none."""
    if isinstance(source, ast.Name):
        definition = preamble.definitions.get(source.text)
        return {source.text} | (_parts(definition, preamble) if definition else set())
    if isinstance(source, ast.Call) and source.function in ("state", "trend"):
        return {str(source)}
    return {name for child in source.children() for name in _parts(child, preamble)}


def _derived(miner: "Abstraction", search: Search) -> list[_Derived]:
    data, lengths = search.timeline.data, Lengths(search.timeline)

    def of_series(name: str) -> _Derived | None:
        held, values = held_samples(data, data[name])
        same_entity = np.diff(held.entity) == 0
        steps = np.diff(values)[same_entity]
        if not (steps := steps[np.isfinite(steps)]).any():
            return None
        spacing = _spacing(held)
        samples = int(np.clip(len(held) // (len(held) - same_entity.sum()) // 8, 1, _SAMPLES))
        over = _ticks(search, "granularity", miner.granularity, lengths.near(samples * spacing))
        lasting = _ticks(search, "min_extent", miner.min_extent, lengths.near(over // 2))
        noise = 1.05 * float(np.median(np.abs(steps - np.median(steps))))
        calls = _states(values[np.isfinite(values)], noise, trdsl.quote(name))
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
        return _Derived(name, trdsl.parse("\n".join(lines)).preamble.lets, over, lasting)

    names = [n for n in data.series if n not in data.counters and data[n].end is None]
    derived: list[_Derived] = []
    # Thousands of series are refused before they have all been looked at.
    for first in range(0, len(names), _SERIES_AT_ONCE):
        if sum(len(each.lets) for each in derived) > _MOST_ABSTRACTIONS:
            raise _too_many(f"{len(names):,} series with up to six")
        derived += filter(None, search.map(of_series, names[first:][:_SERIES_AT_ONCE], "series"))
    for key in ("granularity", "min_extent"):
        if derived and getattr(miner, key) is None:
            chosen = sorted({getattr(each, key) for each in derived})
            search.chose(**{key: " or ".join(map(lengths.text, chosen))})
    return derived


def _ticks(search: Search, option: str, given: ast.Amount | None, otherwise: int) -> int:
    return otherwise if given is None else search.ticks(option, given)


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
    size = max(noise, float(np.quantile(sizes[sizes > 0], 0.98)) / 4)
    by = _number(size, size / 8)
    return {
        word: f"trend({series}, direction={word}, by={by}, over={over})"
        for word in ("rising", "falling", "steady")
    }


def _number(near: float, leeway: float) -> ast.Number:
    return ast.Number(roundest_number(near - leeway, near + leeway, near) if leeway else near)
