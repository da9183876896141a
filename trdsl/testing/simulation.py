"""Simulated data in which given rules hold."""

import math
from collections.abc import Sequence
from fractions import Fraction

import attrs
import numpy as np

from trdsl.arrays import Floats, Ints
from trdsl.data.clock import Clock
from trdsl.data.dataset import Dataset
from trdsl.data.records import Records
from trdsl.engine.evaluator import Evaluator
from trdsl.engine.planner import Parts
from trdsl.errors import TrdslError
from trdsl.language import ast
from trdsl.language.lengths import length
from trdsl.language.parser import Rules, as_rules
from trdsl.language.rules import Rule
from trdsl.testing.planting import Planter, unsupported

_TICKS_IN_NARROWEST = 100
_SAMPLES_AN_ANCHOR = 3
_DAYS_FOR_HOURS = 28


def simulate(
    rules: Rules,
    *,
    anchors: int = 1000,
    noise: float = 1.0,
    unrelated: int = 3,
    spacing: float = 10.0,
    entities: int = 1,
    seed: int = 0,
) -> Dataset:
    """Data in which each rule's head follows its body as often as the rule's confidence says.

    Each anchor's name gets `anchors` records at random times, on average `spacing` times the
    longest offset apart. Each condition is made true for most of them. Then `noise` times as many
    records again fall at random on the conditions' names and on `unrelated` others. A `delay` note
    shapes a head's delays, and a `support` note adds heads that no rule explains.
    """
    listed = _causes_first(as_rules(rules))
    if not listed or min(anchors, entities, spacing) <= 0 or min(noise, unrelated) < 0:
        raise TrdslError("simulate needs a rule, and positive anchors, entities and spacing")
    world = _World(listed, anchors, spacing, entities, np.random.default_rng(seed))
    planter = world.planter
    heads = {_head(rule).source for rule in listed}
    for source in dict.fromkeys(Parts.of(rule).source for rule in listed):
        makers = [rule for rule in listed if _head(rule).source == source]
        users = [rule for rule in listed if Parts.of(rule).source == source]
        if not makers or listed.index(users[0]) <= listed.index(makers[0]):
            planter.add(source, world.at_random(anchors))
    roots = {*planter.starts, *planter.ends}
    for rule in listed:
        world.plant_body(rule)
        world.plant_head(
            rule,
            noise,
            unrelated,
            spared=roots | {h.text for h in heads if isinstance(h, ast.Name)},
        )
    return world.dataset()


class _World:
    """The records so far, with all entities laid end to end."""

    def __init__(
        self,
        rules: Sequence[Rule],
        anchors: int,
        spacing: float,
        entities: int,
        rng: np.random.Generator,
    ) -> None:
        self._rng, self._entities, self._anchors = rng, entities, anchors
        self._preamble = rules[0].preamble
        parts = [part for rule in rules for side in (rule.body, rule.head) for part in side.walk()]
        offsets = [part.offset for part in parts if isinstance(part, ast.Edge)]
        if self._preamble.in_steps or any(ast.magnitude(o).is_infinite() for o in offsets):
            raise TrdslError("cannot simulate 'unit step' or a window without end")
        by_hour = any(isinstance(p, ast.Function) and p.function != "-" for p in parts)
        dated = by_hour or bool(self._preamble.unit)
        dated |= any(isinstance(offset, ast.Duration) for offset in offsets)
        lengths = sorted({0.0, *(length(offset, self._preamble) for offset in offsets)})
        finest = min(np.diff(lengths), default=1.0) / _TICKS_IN_NARROWEST
        tick = Fraction(10) ** min(0, math.floor(math.log10(finest)))
        self._clock = Clock(tick, dated)
        self._reach = max(1, *(abs(self._ticks(offset)) for offset in offsets))
        days = _DAYS_FOR_HOURS * 86_400 / tick if by_hour else 0
        self._life = int(max(spacing * self._reach * anchors / entities, days, 10 * self._reach))
        self.planter = Planter(self._ticks, rng)
        self._series: dict[str, tuple[Ints, Floats]] = {}
        self._intervals: dict[str, list[tuple[Ints, Ints]]] = {}
        self._noisy: set[str] = set()

    def at_random(self, count: int) -> Ints:
        return self._rng.integers(0, self._life * self._entities, count)

    def plant_body(self, rule: Rule) -> None:
        parts = Parts.of(rule)
        anchors = Evaluator(self.dataset(), 1).verdicts(_probe(rule)).anchors
        bound = {parts.variable: self._on_axis(anchors)}
        for condition in parts.body:
            self.planter.plant(condition, bound)

    def plant_head(self, rule: Rule, noise: float, unrelated: int, spared: set[str]) -> None:
        self._add_noise(noise, unrelated, spared)
        window, notes = _head(rule), rule.plain_notes()
        verdicts = Evaluator(self.dataset(), 1).verdicts(_probe(rule, whole_body=True))
        times = self._on_axis(verdicts.anchors.take(verdicts.index))
        confidence = float(rule.confidence.percent) / 100 if rule.confidence else 1.0
        times = times[self._rng.random(len(times)) < confidence]
        shape = np.array(notes["delay"], float) if "delay" in notes else None
        bound = {verdicts.parts.variable: times}
        self.planter.add(window.source, self.planter.within(window, bound, shape))
        if support := notes.get("support"):
            self.planter.add(window.source, self.at_random(round(len(times) * (1 / support - 1))))

    def dataset(self) -> Dataset:
        self._finish_records()
        own = {name: self._records(np.concatenate(t)) for name, t in self.planter.starts.items()}
        for name, intervals in self._intervals.items():
            own[name] = self._records(*map(np.concatenate, zip(*intervals, strict=True)))
        own |= {name: self._records(t, value=v) for name, (t, v) in self._series.items()}
        width = len(str(self._entities))
        labels = (
            [f"e{n + 1:0{width}}" for n in range(self._entities)] if self._entities > 1 else [""]
        )
        return Dataset.from_records(own, labels, self._clock)

    def _add_noise(self, noise: float, unrelated: int, spared: set[str]) -> None:
        """Noise falls once on each name, before any rule's body is read from it."""
        named = {*self.planter.starts, *self.planter.ends} - spared
        names = sorted((named | {f"noise{n + 1}" for n in range(unrelated)}) - self._noisy)
        planted = sum(len(t) for name in names for t in self.planter.starts.get(name, ()))
        for name in names:
            count = round(noise * (planted + self._anchors) / len(names))
            self.planter.add(ast.Name(name), self.at_random(count))
        self._noisy.update(names)

    def _finish_records(self) -> None:
        """Give new intervals their other edge, and new series their samples."""
        planter = self.planter
        for name, ends in planter.ends.items():
            starts = planter.starts.pop(name, [])
            done = self._intervals.setdefault(name, [(self.at_random(0), self.at_random(0))])
            done += [(t - self._lasting(len(t)) // 2, t + self._lasting(len(t))) for t in starts]
            done += [(t - self._lasting(len(t)), t) for t in ends]
            ends.clear()
        for name in sorted(planter.middles.keys() - self._series.keys()):
            every = max(1, self._life * self._entities // (_SAMPLES_AN_ANCHOR * self._anchors))
            times, middle = np.arange(0, self._life * self._entities, every), planter.middles[name]
            values = middle + self._rng.uniform(-1, 1, len(times)) * (abs(middle) or 1)
            whole = middle - self._rng.integers(0, 2, len(times))
            drawn = whole if name in planter.whole else values.round(6)
            self._series[name] = times.astype(np.int64), drawn.astype(np.float64)

    def _lasting(self, count: int) -> Ints:
        return self._rng.integers(1, 2 * self._reach, count, endpoint=True)

    def _records(
        self, times: Ints, end: Ints | None = None, value: Floats | None = None
    ) -> Records:
        entity = np.clip(times // self._life, 0, self._entities - 1)
        origin = entity * self._life
        ends = None if end is None else end - origin
        return Records(
            self._entities, entity.astype(np.int32), times - origin, ends, value
        ).sorted()

    def _on_axis(self, records: Records) -> Ints:
        return records.start + records.entity.astype(np.int64) * self._life

    def _ticks(self, amount: ast.Amount) -> int:
        return round(length(amount, self._preamble) / self._clock.tick)


def _head(rule: Rule) -> ast.Window:
    head, variable = rule.preamble.expanded(rule.head), Parts.of(rule).variable
    if not isinstance(head, ast.Match) or head.window.pieces[0].low.variable != variable:
        raise unsupported(rule.head)
    return head.window


def _probe(rule: Rule, whole_body: bool = False) -> Rule:
    """A rule that finds the anchors, or the activations, in data that may lack some names."""
    parts, sides = Parts.of(rule), rule.preamble.expanded(rule.body)
    anchor = ast.anchor(parts.source, parts.variable)
    names = tuple(part for part in sides.walk() if isinstance(part, ast.Name))
    preamble = attrs.evolve(rule.preamble, events=names, series=())
    return Rule(sides if whole_body else anchor, anchor, preamble=preamble)


def _causes_first(rules: Sequence[Rule]) -> list[Rule]:
    """Each rule after those that make a name in its body, as far as cycles allow."""

    def needs(rule: Rule, other: Rule) -> bool:
        body = rule.preamble.expanded(rule.body)
        return other is not rule and any(part == _head(other).source for part in body.walk())

    ordered, waiting = [], list(rules)
    while waiting:
        free = (rule for rule in waiting if not any(needs(rule, other) for other in waiting))
        ordered.append(waiting.pop(waiting.index(next(free, waiting[0]))))
    return ordered
