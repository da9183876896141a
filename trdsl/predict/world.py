"""Simulating schedules under some causes. Each trial is an entity, and the engine judges bodies.

Every record carries a seed that it hands down to its effects. So a trial is as lucky under one
schedule as under another, and two schedules can be told apart in few trials.
"""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from trdsl.arrays import Floats, Ints
from trdsl.data.clock import Clock
from trdsl.data.dataset import Dataset
from trdsl.data.records import ONGOING, Records
from trdsl.engine.evidence import witnesses
from trdsl.engine.planner import Planner
from trdsl.engine.search import seek
from trdsl.engine.streams import Streams
from trdsl.engine.timeline import Timeline
from trdsl.engine.verdicts import Verdicts
from trdsl.language.rules import Unit
from trdsl.predict.causes import Cause, Effect, finer_causes
from trdsl.predict.claims import claimed_delays

# Actions in order, each as its time in ticks and its name.
Schedule = tuple[tuple[int, str], ...]

NEVER = ONGOING
# Rules that feed each other would otherwise multiply their records without limit.
LONGEST_CHAIN = 40
MOST_OF_A_NAME = 16
_RULE_TRIALS_AT_ONCE = 500_000


class World:
    """Time runs from 0. `timeline` has no data, and serves to turn durations into ticks."""

    def __init__(
        self, causes: Sequence[Cause], given: Mapping[str, float], clock: Clock, unit: Unit | None
    ) -> None:
        self.causes, self._clock, self._unit = causes, clock, unit
        self._given = {
            name: Records(1, np.zeros(1, np.int32), np.array([-(2**56)]), value=np.array([value]))
            for name, value in given.items()
        }
        self.timeline = self._timeline({}, 1)
        # The anchors judged so far: a measure of work that is the same on every machine.
        self.work = 0
        self._finer = finer_causes(causes)

    def _timeline(self, records: Mapping[str, Records], trials: int) -> Timeline:
        first, last = np.full(trials, -(2**56)), np.full(trials, 2**56)
        data = Dataset(self._clock, [""] * trials, records, first, last, last, self._given)
        return Timeline(data, self._unit)

    def arrivals(
        self, goal: str, schedules: Sequence[Schedule], deadline: int, trials: int, seed: int
    ) -> Ints:
        """A row for each schedule: when the goal first comes in each trial, or `NEVER`."""
        step, found = max(_RULE_TRIALS_AT_ONCE // (trials * len(self.causes)), 1), []
        for first in range(0, len(schedules), step):
            batch = schedules[first : first + step]
            arrival = np.full(len(batch) * trials, NEVER)
            if records := self._run(_acted(batch, trials, seed), len(arrival), deadline).get(goal):
                np.minimum.at(arrival, records.entity, records.start)
            found.append(arrival.reshape(len(batch), trials))
        return np.concatenate(found)

    def _run(self, acted: dict[str, Records], trials: int, deadline: int) -> dict[str, Records]:
        """Draw the effects of the records so far, until that changes nothing."""
        records, changed = dict(acted), set(acted)
        activations: dict[Cause, Verdicts] = {}
        effects: dict[Cause, list[Records]] = {}
        for _ in range(LONGEST_CHAIN):
            planner = Planner(Streams(self._timeline(dict(records), trials)), None, None)
            stale = {c for c in self.causes if c.inputs & changed or c not in activations}
            activations |= {cause: Verdicts(cause.parts, planner, 1, None) for cause in stale}
            touched = set()
            for number, cause in enumerate(self.causes):
                if stale & {cause, *self._finer[cause]}:
                    effects[cause] = self._draw(number, cause, activations)
                    touched |= {name for effect in cause.effects for name in effect.names}
            drawn: dict[str, list[tuple[Effect, Records]]] = {name: [] for name in touched}
            for cause, own in effects.items():
                for effect, found in zip(cause.effects, own, strict=True):
                    for name in touched.intersection(effect.names) if len(found) else ():
                        drawn[name].append((effect, found))
            fresh = {n: _gathered(acted.get(n), drawn[n], trials, deadline) for n in touched}
            changed = {name for name in fresh if not _same(fresh[name], records.get(name))}
            records |= fresh
            if not changed:
                break
        return records

    def _draw(self, number: int, cause: Cause, activations: dict[Cause, Verdicts]) -> list[Records]:
        """For each effect its records, or for one that prevents, the stretches that it clears."""
        verdicts = activations[cause]
        anchors, index = verdicts.anchors, verdicts.index
        self.work += len(anchors)
        for finer in self._finer[cause]:
            index = index[~np.isin(index, activations[finer].index)]
        # A derived source's records may have no seeds, and so take them from their trial and time.
        own = _mixed(anchors.entity, anchors.start) if anchors.row is None else anchors.row
        seeds = _mixed(own[index], number)
        acts = _uniform(seeds) < cause.chance
        index, seeds = index[acts], seeds[acts]
        frame, drawn = verdicts.frame(index), []
        if len(index) and any(effect.variable != cause.parts.variable for effect in cause.effects):
            frame = witnesses(verdicts, index, with_head=False)
        for place, effect in enumerate(cause.effects):
            low = effect.window.pieces[0].low
            since = frame.times(low.variable, low.end, 0)[0] if len(index) else index
            row, (lows, highs) = _mixed(seeds, place), self.pieces(effect)
            if effect.prevents:
                parts = [
                    Records(anchors.entity_count, frame.entity, since + a, since + b)
                    for a, b in zip(lows, highs, strict=True)
                ]
            else:
                delay = self.delay(cause, effect, _uniform(row))
                parts = [Records(anchors.entity_count, frame.entity, since + delay, row=row)]
            drawn.append(Records.merged(parts))
        return drawn

    def pieces(self, effect: Effect) -> tuple[Ints, Ints]:
        """The first and the last tick of each piece of the window."""
        offset, pieces = self.timeline.offset, effect.window.pieces
        lows = np.array([offset(piece.low.offset) + piece.low_open for piece in pieces])
        return lows, np.array([offset(piece.high.offset) - piece.high_open for piece in pieces])

    def delay(self, cause: Cause, effect: Effect, quantile: Floats) -> Ints:
        """By the rule's histogram, and evenly over the ticks that a bin has within the window."""
        lows, highs = self.pieces(effect)
        shares = claimed_delays(cause.rule) if effect is cause.effects[0] else np.ones(1)
        edges = np.linspace(lows.min(), highs.max() + 1, len(shares) + 1)
        starts, stops = np.maximum.outer(edges[:-1], lows), np.minimum.outer(edges[1:], highs + 1)
        sizes = np.maximum(stops - starts, 0)
        weights = (sizes * (shares / np.maximum(sizes.sum(axis=1), 1e-9))[:, None]).ravel()
        total = np.append(0, weights.cumsum())
        cell, part = np.divmod(np.interp(quantile * total[-1], total, np.arange(len(total))), 1)
        cell = np.minimum(cell.astype(int), len(weights) - 1)
        ticks: Ints = (starts.ravel()[cell] + part * sizes.ravel()[cell]).astype(np.int64)
        return ticks


def _acted(schedules: Sequence[Schedule], trials: int, seed: int) -> dict[str, Records]:
    found: dict[str, list[Records]] = {}
    count, trial = len(schedules) * trials, np.arange(trials)
    for place, schedule in enumerate(schedules):
        entity, names = (place * trials + trial).astype(np.int32), [name for _, name in schedule]
        for step, (time, name) in enumerate(schedule):
            row = _mixed(trial, seed, zlib.crc32(name.encode()), names[:step].count(name))
            found.setdefault(name, []).append(
                Records(count, entity, np.full(trials, time), row=row)
            )
    return {name: Records.merged(parts) for name, parts in found.items()}


def _gathered(
    acted: Records | None, drawn: list[tuple[Effect, Records]], trials: int, deadline: int
) -> Records:
    """A name's actions, with the records that are caused in time and not prevented."""
    caused = [records for effect, records in drawn if not effect.prevents]
    cleared = [records for effect, records in drawn if effect.prevents]
    if not caused:
        return acted or Records.empty(trials)
    found = Records.merged(caused) if len(caused) > 1 else caused[0].sorted()
    marks = np.zeros(len(found) + 1, np.int64)
    for stretches in cleared:
        np.add.at(marks, seek(found, stretches.entity, stretches.start), 1)
        np.add.at(marks, seek(found, stretches.entity, stretches.ends, 1), -1)
    # A given series' one sample lies long before time 0, and so would its effects.
    found = found.take((marks.cumsum()[:-1] <= 0) & (found.start >= 0) & (found.start <= deadline))
    found = found.take(np.arange(len(found)) - found.offsets[found.entity] < MOST_OF_A_NAME)
    return Records.merged([acted, found]) if acted else found


def _same(records: Records, other: Records | None) -> bool:
    if other is None:
        return not len(records)
    pairs = (records.start, other.start), (records.entity, other.entity)
    return all(np.array_equal(*pair) for pair in pairs)


def _mixed(seeds: Any, *salts: Any) -> Ints:
    """New seeds from old, by SplitMix64's finaliser."""
    state = seeds.astype(np.uint64)
    for salt in (0, *salts):
        state = (state ^ np.asarray(salt).astype(np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            state = (state ^ state >> np.uint64(shift)) * np.uint64(factor)
        state ^= state >> np.uint64(31)
    mixed: Ints = (state >> np.uint64(1)).astype(np.int64)
    return mixed


def _uniform(seeds: Ints) -> Floats:
    return (seeds >> 10) / 2.0**53
