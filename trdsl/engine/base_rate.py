"""How often a head holds by chance: with each activation moved to any moment of its entity."""

import math
from functools import lru_cache, partial, reduce
from typing import NamedTuple

import attrs
import numpy as np

from trdsl.arrays import Bytes, Ids, Ints, MutableInts
from trdsl.engine.frames import chunks
from trdsl.engine.logic import FALSE, TRUE
from trdsl.engine.planner import Parts
from trdsl.engine.streams import Streams
from trdsl.engine.value_planner import ValuePlanner
from trdsl.engine.verdicts import Verdicts
from trdsl.engine.windows import Window
from trdsl.jit import kernel
from trdsl.language import ast
from trdsl.parallel import in_threads

_SAMPLE = 20_000
_SEED = 0
_DIGIT_BITS = 30
_NEVER = np.iinfo(np.int64).max
# Indexing with an unsigned number spares numba's test for a negative one.
_at = np.uint64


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
    def of_moments(cls, moments: Ints, weights: Ints, jobs: int | None = 1) -> "Odds":
        """From `BaseRates.moments`, and each entity's activations."""
        moments = np.ascontiguousarray(moments)

        def of_some(part: slice) -> Odds:
            (holds, fails, total), digits = moments[:, part], np.zeros(6, np.int64)
            _add_digits(holds, fails, total, weights[part], digits)
            sums = (enumerate(line[::-1]) for line in digits.reshape(2, -1).tolist())
            return cls(*(sum(digit << _DIGIT_BITS * at for at, digit in line) for line in sums))

        return reduce(Odds.plus, in_threads(of_some, chunks(len(weights)), jobs))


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
        self._timeline, self._jobs = streams.timeline, streams.jobs
        # A cache of a method would be a cycle, and keep the records until the next collection.
        self._window_moments = lru_cache(maxsize=32)(partial(_counted, streams))

    def of(self, verdicts: Verdicts) -> float | None:
        """For a rule with at least one activation."""
        grid = Grid.of(verdicts)
        assert grid is not None
        if is_exact(verdicts):
            # With one entity any weight gives the same rate.
            weights = verdicts.per_entity if verdicts.anchors.entity_count > 1 else np.array([1])
            return Odds.of_moments(self.moments(verdicts.parts, grid), weights, self._jobs).rate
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
    low, high = int(max(low, timeline.earliest)), int(min(high - 1, timeline.latest))
    latest = max((e.offset for piece in pieces for e in piece if not e.infinite), default=0)
    # Records lie on the grid, so each reaches whole steps of it, from `since` up to `until`.
    since = np.array([-((edge.offset + edge.inward) // step) * step for _, edge in pieces])
    until = np.array([(-(edge.offset + edge.inward) // step + 1) * step for edge, _ in pieces])
    moments, offsets = np.empty((3, len(data.entities)), np.int64), records.offsets

    def count(part: slice) -> None:
        first = grid.at_or_after(np.maximum(data.first[part], low))
        last = np.minimum(data.last[part], high)
        stop = grid.at_or_before(last) + step
        finished = grid.at_or_before(np.minimum(last, data.until[part] - latest)) + step
        owners = stream.owners(np.arange(part.start, part.stop, dtype=np.int32))
        runs, spans = (records.start, offsets, owners), (since, until, np.empty_like(since))
        holds, fails, total = moments[:, part]
        _ticks_reached(*runs, *spans, first, finished, stop, holds, fails, total)
        if step > 1:
            moments[:, part] //= step

    in_threads(count, chunks(len(data.entities), len(records)), streams.jobs)
    return moments


@kernel
def _ticks_reached(
    start: Ints,
    offsets: Ints,
    owners: Ids,
    since: Ints,
    until: Ints,
    places: MutableInts,
    first: Ints,
    finished: Ints,
    stop: Ints,
    holds: MutableInts,
    fails: MutableInts,
    total: MutableInts,
) -> None:
    """Of each entity's ticks up to `stop`, how many its records' spans cover, and leave bare.

    Bare ones count only up to `finished`.
    """
    for entity in range(len(first)):
        begin, end = offsets[owners[entity]], offsets[owners[entity] + 1]
        done, sure, limit, covered, surely = first[entity], finished[entity], stop[entity], 0, 0
        for piece in range(len(since) if len(since) > 1 else 0):
            places[piece] = begin
        for turn in range((end - begin) * len(since)):
            place, soonest = begin + turn, 0
            if len(since) > 1:
                low = _NEVER
                for piece in range(len(since)):
                    if places[piece] < end and start[places[piece]] + since[piece] < low:
                        soonest, low = piece, start[places[piece]] + since[piece]
                place = places[soonest]
                places[soonest] += 1
            low = max(start[_at(place)] + since[_at(soonest)], done)
            high = start[_at(place)] + until[_at(soonest)]
            covered += max(min(high, limit) - low, 0)
            surely += max(min(high, sure) - low, 0)
            done = max(done, high)
        holds[entity], total[entity] = covered, max(limit - first[entity], 0)
        fails[entity] = max(sure - first[entity], 0) - surely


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
