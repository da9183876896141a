"""All that forecasts draw on in one dataset: the target's times, and each rule's firings."""

from collections.abc import Iterator
from functools import cached_property

import attrs
import numpy as np

from trdsl.arrays import Flags, Ids, Ints
from trdsl.data.records import Records
from trdsl.engine.planner import Parts, Planner
from trdsl.engine.search import seek
from trdsl.engine.streams import Streams
from trdsl.engine.timeline import Timeline
from trdsl.language import ast
from trdsl.predict.firings import Firings, firings
from trdsl.predict.knowledge import NEVER, Knowledge, starts_at
from trdsl.predict.target import Predictor

# Of a rule's firings that are open at one moment, the latest are enough.
_MOST_OPEN = 16


@attrs.frozen(eq=False)
class Moments:
    """In order of entity."""

    entity: Ids
    time: Ints

    def __len__(self) -> int:
        return len(self.time)

    def take(self, index: Ints | slice) -> "Moments":
        return Moments(self.entity[index], self.time[index])


@attrs.frozen(eq=False, slots=False)
class Track:
    """A rule's firings in the order in which they come into play, with the first target in each.

    `hit` is that target's time and `hit_known` when it showed; both are `NEVER` for none.
    """

    firings: Firings
    in_play: Records
    hit: Ints
    hit_known: Ints

    def open_at(self, moments: Moments) -> Iterator[tuple[Ints, Ints]]:
        """Batches of moments, each with a known firing whose window the horizon meets."""
        begins, closes = self.in_play.start, self.firings.closes
        rows = np.arange(len(moments))
        places = seek(self.in_play, moments.entity, moments.time, 1)
        for _ in range(_MOST_OPEN):
            inside = places > self.in_play.offsets[moments.entity[rows]]
            rows, places = rows[inside], places[inside] - 1
            near = moments.time[rows] - begins[places] < self._longest
            if not len(rows := rows[near]):
                return
            still = closes[places := places[near]] > moments.time[rows]
            yield rows[still], places[still]

    def is_open(self, moments: Moments) -> Flags:
        found = np.zeros(len(moments), bool)
        for rows, _ in self.open_at(moments):
            found[rows] = True
        return found

    @cached_property
    def _longest(self) -> int:
        closes = self.firings.closes
        return NEVER if NEVER in closes else int((closes - self.in_play.start).max(initial=0))


class History:
    def __init__(
        self, timeline: Timeline, target: Parts, horizon: int, jobs: int | None, budget: int | None
    ) -> None:
        self.timeline, self.data, self.horizon = timeline, timeline.data, horizon
        self._knowledge = Knowledge(streams := Streams(timeline))
        self._planner = Planner(streams, budget, jobs)
        at = ast.Edge(target.variable)
        found = firings(target, ast.Piece(at, at), self._knowledge, self._planner)
        self.targets = Records(len(self.data.entities), found.entity, found.anchor)
        self._target_known = found.known
        self.known_targets = attrs.evolve(self.targets, start=found.known).sorted()

    def next_target(self, moments: Moments) -> Ints:
        return starts_at(
            self.targets, moments.entity, seek(self.targets, moments.entity, moments.time, 1)
        )

    def outcomes(self, moments: Moments) -> Flags:
        """Whether the target comes after each moment and within the horizon."""
        return self.next_target(moments) <= moments.time + self.horizon

    def track(self, predictor: Predictor) -> Track:
        found = firings(predictor.parts, predictor.span, self._knowledge, self._planner)
        places = seek(self.targets, found.entity, found.opens)
        hit = starts_at(self.targets, found.entity, places)
        hit_known = starts_at(self.targets, found.entity, places, self._target_known)
        missed = hit > found.closes
        hit[missed] = hit_known[missed] = NEVER
        begins = np.maximum(found.known, found.opens - self.horizon)
        order = np.lexsort((begins, found.entity))
        in_play = Records(self.targets.entity_count, found.entity[order], begins[order])
        return Track(found.take(order), in_play, hit[order], hit_known[order])

    def grid(self, origin: int, step: int, since: int) -> Moments:
        """Each entity's moments `origin + k * step` from `since` on, whose outcomes are in."""
        first, counts = self.grid_size(origin, step, since)
        entity = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        numbers = np.repeat(first - counts.cumsum() + counts, counts) + np.arange(len(entity))
        return Moments(entity, origin + numbers * step)

    def grid_size(self, origin: int, step: int, since: int) -> tuple[Ints, Ints]:
        """Each entity's first `k`, and how many it has."""
        first = -((origin - np.maximum(self.data.first, since)) // step)
        last = np.minimum(self.data.until, self.timeline.latest - self.horizon)
        return first, np.maximum((last - origin) // step - first + 1, 0)
