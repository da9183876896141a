"""Chaining rules backwards from a goal, for schedules that a search can start from."""

import functools
from collections.abc import Collection, Iterable, Iterator

import attrs
import numpy as np

from trdsl.language import ast
from trdsl.predict.causes import Cause
from trdsl.predict.world import LONGEST_CHAIN, World

_BEAM = 12
_MOST_COUNTED = 32


@attrs.frozen
class Way:
    """Actions that would bring something about at time 0 if every delay were its median.

    `chance` is that of all the rules acting, and `slack` how much later it may come.
    """

    steps: frozenset[tuple[int, str]] = frozenset()
    chance: float = 1.0
    slack: int = 0

    def moved(self, shift: int) -> "Way":
        return attrs.evolve(self, steps=frozenset((t + shift, name) for t, name in self.steps))

    def __and__(self, other: "Way") -> "Way":
        return Way(
            self.steps | other.steps, self.chance * other.chance, max(self.slack, other.slack)
        )

    @property
    def lead(self) -> int:
        return -min((time for time, _ in self.steps), default=0)


def _best(ways: Iterable[Way]) -> list[Way]:
    """The likeliest, and the quickest too in case the deadline is near."""
    ranked = sorted(set(ways), key=lambda w: (-w.chance, len(w.steps), w.lead, sorted(w.steps)))
    quick = sorted(ranked[_BEAM:], key=lambda way: way.lead)
    return ranked[:_BEAM] + quick[: _BEAM // 3]


def _all_of(needs: Iterable[list[Way]]) -> list[Way]:
    return functools.reduce(lambda a, b: _best(x & y for x in a for y in b), needs, [Way()])


class Chainer:
    """Only positive conditions are chained. The simulation then shows what the others spoil."""

    def __init__(self, world: World, actions: Collection[str], step: int) -> None:
        self._world, self._step = world, step
        self._ways = {name: [Way(frozenset({(0, name)}))] for name in actions}

    def ways(self, goal: str) -> list[Way]:
        """Each round lengthens the chains by one rule."""
        chained_from: dict[Cause, object] = {}
        for _ in range(LONGEST_CHAIN):
            before = dict(self._ways)
            for cause in reversed(self._world.causes):
                if chained_from.get(cause) == (inputs := [*map(self._ways.get, cause.inputs)]):
                    continue
                chained_from[cause] = inputs
                for name, ways in self._through(cause):
                    self._ways[name] = _best([*self._ways.get(name, ()), *ways])
            if self._ways == before:
                break
        return [way for way in self._ways.get(goal, []) if way.steps]

    def _through(self, cause: Cause) -> Iterator[tuple[str, list[Way]]]:
        times = {cause.parts.variable: 0}
        needs = [self._to_meet(condition, times) for condition in cause.parts.body]
        body = _all_of([self._to_make(cause.parts.source), *needs])
        for effect in cause.effects:
            if body and not effect.prevents:
                median = self._rounded(self._world.delay(cause, effect, np.array([0.5]))[0])
                slack = int(self._world.pieces(effect)[1].max()) - median
                shift = -times[effect.variable] - median
                ways = [
                    Way(w.moved(shift).steps, w.chance * cause.chance, w.slack + slack)
                    for w in body
                ]
                yield from ((name, ways) for name in effect.names)

    def _to_make(self, source: ast.Argument) -> list[Way]:
        """The ways to a record of the source that starts at time 0."""
        match source:
            case ast.Name(name) if name not in self._world.timeline.data:
                return self._ways.get(name, [])
            case ast.List(items):
                return _all_of(map(self._to_make, items))
            case ast.Call("any" | "first" | "ends", inputs):
                return _best(way for item in inputs for way in self._to_make(item))
            case ast.Call("episode", steps):
                return _all_of(self._at(item, n * self._step) for n, item in enumerate(steps))
        return [Way()]

    def _at(self, source: ast.Argument, time: int) -> list[Way]:
        return [way.moved(time) for way in self._to_make(source)]

    def _to_meet(self, condition: ast.Condition, times: dict[str, int]) -> list[Way]:
        match condition:
            case ast.Match(window, variable):
                [time] = self._spread(window, times, 1)
                if variable:
                    times[variable] = time
                return self._at(window.source, time)
            case ast.And(parts):
                return _all_of([self._to_meet(part, times) for part in parts])
            case ast.Or(parts):
                return _best(way for part in parts for way in self._to_meet(part, dict(times)))
            case ast.Compare(
                ">" | ">=" | "==" as sign, ast.Aggregate("count", window), ast.Number(n)
            ):
                count = int(min(max(float(n), 0), _MOST_COUNTED)) + (sign == ">")
                return _all_of(
                    self._at(window.source, t) for t in self._spread(window, times, count)
                )
        return [Way()]

    def _spread(self, window: ast.Window, times: dict[str, int], count: int) -> list[int]:
        """Times evenly within the window's first piece, or near its finite edge."""
        piece, offset = window.pieces[0], self._world.timeline.offset
        low, high = (
            times[edge.variable] + offset(edge.offset)
            if ast.magnitude(edge.offset).is_finite()
            else None
            for edge in (piece.low, piece.high)
        )
        room = (count + 1) * self._step
        low = (high or 0) - room if low is None else low
        high = low + room if high is None else high
        first, last = low + self._step * piece.low_open, high - self._step * piece.high_open
        even = (low + (high - low) * (n + 0.5) / count for n in range(count))
        return [min(max(self._rounded(time), first), last) for time in even]

    def _rounded(self, ticks: float) -> int:
        return round(ticks / self._step) * self._step
