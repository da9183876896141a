"""How often a head holds by chance: with each activation moved to any moment of its entity."""

import math
from functools import lru_cache, partial
from typing import NamedTuple

import attrs
import numpy as np

from trdsl.arrays import Bytes, Ints, MutableInts
from trdsl.engine.logic import FALSE, TRUE
from trdsl.engine.planner import Parts
from trdsl.engine.streams import Streams
from trdsl.engine.value_planner import ValuePlanner
from trdsl.engine.verdicts import Verdicts
from trdsl.engine.windows import Window
from trdsl.jit import kernel
from trdsl.language import ast

_SAMPLE = 20_000
_SEED = 0
_DIGIT_BITS = 30


@attrs.frozen
class Grid:
    """The moments `origin + k * step`, for any `k`. With a step of 0 there is just one."""

    origin: int
    step: int

    @classmethod
    def of(cls, verdicts: Verdicts) -> "Grid | None":
        """The coarsest that holds the times of the rule's sources, if they have any."""
        parts, grid = verdicts.parts, None
        sources = {n.source for n in _nodes(parts) if isinstance(n, ast.Window | ast.Sample)}
        for stream in map(verdicts.planner.streams.to_search, {parts.source, *sources}):
            if len(stream.records):
                grid = cls(int(stream.records.start[0]), stream.spacing).joined(grid)
        return grid

    def joined(self, other: "Grid | None") -> "Grid":
        """The coarsest that holds both. Equal grids come out with equal origins."""
        other = other or self
        step = math.gcd(self.step, other.step, self.origin - other.origin)
        return Grid(self.origin % step if step else self.origin, step)

    def at_or_after(self, times: Ints) -> Ints:
        if not self.step:
            return np.full(len(times), self.origin)
        return times if self.step == 1 else times + (self.origin - times) % self.step

    def at_or_before(self, times: Ints) -> Ints:
        if not self.step:
            return np.full(len(times), self.origin)
        return times if self.step == 1 else times - (times - self.origin) % self.step


class Odds(NamedTuple):
    """Whole numbers, so that parts of the data add up to exactly what all of it gives."""

    hits: int = 0
    misses: int = 0

    def plus(self, other: "Odds") -> "Odds":
        return Odds(self.hits + other.hits, self.misses + other.misses)

    @property
    def rate(self) -> float | None:
        return self.hits / (self.hits + self.misses) if self.hits + self.misses else None

    @classmethod
    def of_draws(cls, truth: Bytes) -> "Odds":
        return cls(int((truth == TRUE).sum()), int((truth == FALSE).sum()))

    @classmethod
    def of_moments(cls, moments: Ints, weights: Ints) -> "Odds":
        """From `BaseRates.moments`, and each entity's activations."""
        digits = np.zeros(6, np.int64)
        holds, fails, total = np.ascontiguousarray(moments)
        _add_digits(holds, fails, total, weights, digits)
        sums = (enumerate(line[::-1]) for line in digits.reshape(2, -1).tolist())
        return cls(*(sum(digit << _DIGIT_BITS * at for at, digit in line) for line in sums))


@kernel
def _add_digits(holds: Ints, fails: Ints, total: Ints, weights: Ints, digits: MutableInts) -> None:
    """Weighted sums of the first three digits of each entity's two shares."""
    for line, moments in enumerate((holds, fails)):
        first = second = third = 0
        for entity in range(len(weights)):
            rest = moments[entity] / max(total[entity], 1) * 2.0**_DIGIT_BITS
            first += int(rest) * weights[entity]
            rest = (rest - int(rest)) * 2.0**_DIGIT_BITS
            second += int(rest) * weights[entity]
            third += int((rest - int(rest)) * 2.0**_DIGIT_BITS) * weights[entity]
        digits[3 * line], digits[3 * line + 1], digits[3 * line + 2] = first, second, third


class Draws:
    """The seeded sample: first which activations, and then to which moments."""

    def __init__(self, activations: int) -> None:
        self._random = np.random.default_rng(_SEED)
        # One draw from each equal share of the activations.
        spread = np.arange(_SAMPLE) * activations + self._random.integers(activations, size=_SAMPLE)
        # Places in the order of `in_fixed_order`.
        self.places: Ints = spread // _SAMPLE

    def moments(self, grid: Grid, first: Ints, last: Ints) -> Ints:
        """One for each draw, given the first and last time of its entity."""
        first, step = grid.at_or_after(first), grid.step or 1
        steps = (grid.at_or_before(last) - first) // step
        return first + self._random.integers(0, steps, endpoint=True) * step


class BaseRates:
    def __init__(self, streams: Streams) -> None:
        self._timeline = streams.timeline
        # A cache of a method would be a cycle, and keep the records until the next collection.
        self._window_moments = lru_cache(maxsize=32)(partial(_counted, streams))

    def of(self, verdicts: Verdicts) -> float | None:
        """For a rule with at least one activation."""
        grid = Grid.of(verdicts)
        assert grid is not None
        if is_exact(verdicts):
            # With one entity any weight gives the same rate.
            weights = verdicts.per_entity if verdicts.anchors.entity_count > 1 else np.array([1])
            return Odds.of_moments(self.moments(verdicts.parts, grid), weights).rate
        data, anchors, index = self._timeline.data, verdicts.anchors, in_fixed_order(verdicts)
        draws = Draws(len(index))
        drawn = index[draws.places]
        entity = anchors.entity[drawn]
        moments = draws.moments(grid, data.first[entity], data.last[entity])
        return Odds.of_draws(verdicts.head_at(drawn, moments - anchors.start[drawn])).rate

    def moments(
        self, parts: Parts, grid: Grid, within: tuple[float, float] = (-math.inf, math.inf)
    ) -> Ints:
        """For each entity: at how many moments an exact head holds, fails, and how many there are.

        Only those count from `within[0]` up to `within[1]`.
        """
        head = parts.head[0]
        match = head.condition if isinstance(head, ast.Not) else head
        assert isinstance(match, ast.Match)
        moments = self._window_moments(match.window, grid, *within)
        return moments if match is head else moments[[1, 0, 2]]


def _counted(streams: Streams, written: ast.Window, grid: Grid, low: float, high: float) -> Ints:
    timeline, data = streams.timeline, streams.timeline.data
    stream = streams.to_search(written.source)
    pieces, records = Window(written, stream, timeline).pieces, stream.records
    grid = Grid(grid.origin, step := grid.step or timeline.latest - timeline.earliest + 1)
    first = grid.at_or_after(np.maximum(data.first, int(max(low, timeline.earliest))))
    last = np.minimum(data.last, int(min(high - 1, timeline.latest)))
    latest = max((e.offset for piece in pieces for e in piece if not e.infinite), default=0)
    # Records lie on the grid, so each reaches whole steps of it, from `since` up to `until`.
    since = np.array([-((edge.offset + edge.inward) // step) * step for _, edge in pieces])
    until = np.array([(-(edge.offset + edge.inward) // step + 1) * step for edge, _ in pieces])
    owners = stream.owners(np.arange(len(first), dtype=np.int32))
    runs = records.start, records.offsets.take(owners), records.offsets[1:].take(owners)

    def reached(last: Ints) -> tuple[Ints, Ints]:
        stop, ticks = np.maximum(grid.at_or_before(last) + step, first), np.empty_like(first)
        _ticks_reached(*runs, since, until, first, stop, np.empty_like(since), ticks)
        return ticks, stop - first

    holds, total = reached(last)
    holds_finished, finished = reached(np.minimum(last, data.until - latest))
    return np.array([holds, finished - holds_finished, total]) // step


@kernel
def _ticks_reached(
    start: Ints,
    begin: Ints,
    end: Ints,
    since: Ints,
    until: Ints,
    first: Ints,
    stop: Ints,
    places: MutableInts,
    ticks: MutableInts,
) -> None:
    """For each entity, how much of the time from `first` up to `stop` its records' spans cover."""
    for entity in range(len(first)):
        done, limit, total = first[entity], stop[entity], 0
        if len(since) == 1:
            for place in range(begin[entity], end[entity]):
                low, high = max(start[place] + since[0], done), min(start[place] + until[0], limit)
                total += max(high - low, 0)
                done = max(done, high)
        else:
            for piece in range(len(since)):
                places[piece] = begin[entity]
            for _ in range((end[entity] - begin[entity]) * len(since)):
                soonest, low = -1, 0
                for piece in range(len(since)):
                    if places[piece] < end[entity]:
                        begins = start[places[piece]] + since[piece]
                        if soonest < 0 or begins < low:
                            soonest, low = piece, begins
                high = min(start[places[soonest]] + until[soonest], limit)
                places[soonest] += 1
                total += max(high - max(low, done), 0)
                done = max(done, high)
        ticks[entity] = total


def is_exact(verdicts: Verdicts) -> bool:
    """Whether one window on the anchor, or its negation, is all the head."""
    head, *others = verdicts.parts.head
    head = head.condition if isinstance(head, ast.Not) else head
    if others or not isinstance(head, ast.Match) or head.pick == "last":
        return False
    points = verdicts.anchors.end is None
    edges = (edge for piece in head.window.pieces for edge in (piece.low, piece.high))
    return all(e.variable == verdicts.parts.variable and (points or not e.end) for e in edges)


def in_fixed_order(verdicts: Verdicts) -> Ints:
    """The activations, with those that tie in an order that does not depend on the file's."""
    anchors, index, parts = verdicts.anchors, verdicts.index, verdicts.parts
    keys = [
        ValuePlanner(verdicts.planner.streams).value(cell).values(verdicts.frame(index))
        for cell in _nodes(parts)
        if isinstance(cell, ast.Cell) and cell.variable == parts.variable
    ]
    keys += [array[index] for array in (anchors.value, anchors.end) if array is not None]
    if not keys:
        return index
    start, entity = anchors.start[index], anchors.entity[index]
    follows = (start[1:] == start[:-1]) & (entity[1:] == entity[:-1])
    tied = np.flatnonzero(np.append(follows, False) | np.append(False, follows))
    order = np.lexsort([key[tied] for key in (*keys, start, entity)])
    index = index.copy()
    index[tied] = index[tied[order]]
    return index


def _nodes(parts: Parts) -> list[ast.Node]:
    return [node for condition in parts.body + parts.head for node in condition.walk()]
