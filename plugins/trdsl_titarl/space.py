"""The data as the search sees it: its sources on one axis, with a horizon and a grid of lags."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Flags, Ints
from trdsl.language import ast
from trdsl.mining.rounding import round_steps, roundest_time
from trdsl.parallel import cores
from trdsl_titarl.axis import SPACING, Axis, active_at
from trdsl_titarl.options import Titarl
from trdsl_titarl.sources import Source, Survey
from trdsl_titarl.stretches import Stretches
from trdsl_titarl.windows import Pieces

R = TypeVar("R")

_EVENTS_IN_HORIZON = (64, 400)
_EVENTS_OF_EACH_NAME = 8
_BODY_TO_HEAD = 30
_GRID_BORDERS = 26
_GRID_RANGE = 20_000
# The others are placed, or fetched from a cluster, again when they are next used.
_SOURCES_AT_HAND = 8
# On fewer records, threads only wait for each other to let go of the GIL.
_WORTH_A_THREAD = 30_000


class _Placed(NamedTuple):
    records: trdsl.Records
    positions: Ints


@attrs.frozen(eq=False)
class Stream:
    """A source on the axis. Its arrays are made, or fetched from a cluster, when they are used."""

    space: "Space" = attrs.field(repr=False)
    number: int
    source: Source

    @property
    def records(self) -> trdsl.Records:
        return self.space.placed(self.number).records

    @property
    def positions(self) -> Ints:
        return self.space.placed(self.number).positions

    def active_at(self, positions: Ints) -> Flags:
        return active_at(self.positions, self.space.axis.lasting(self.records), positions)


class Space:
    def __init__(self, survey: Survey, miner: Titarl, search: trdsl.Search) -> None:
        self.miner, self.search, self.series = miner, search, survey.series
        self.data = data = search.timeline.data
        self._records = sum(source.size for source in survey.sources)
        sources, origin = survey.sources, survey.sources[0].first
        self.step = math.gcd(*(math.gcd(s.spacing, s.first - origin) for s in sources)) or 1
        grid = [search.ticks("grid", border) for border in miner.grid or ()]
        if search.options.horizon is not None:
            horizon = search.ticks("horizon", search.options.horizon)
        else:
            horizon = max(grid, default=0) or self._usual_horizon(survey)
        spans = data.last - data.first
        horizon = min(horizon, int(spans.max()))
        while (spans.sum(dtype=float) + SPACING * horizon * len(spans)) / self.step > 2**52:
            self.step *= 10
        self.horizon = horizon // self.step
        self.round_steps = self._round_steps()
        self.grid = sorted({min(b // self.step, self.horizon) for b in grid}) or self._usual_grid()

        self.axis = Axis.of(data, origin, self.step, self.horizon)
        self.until = self.axis.steps(data.until) + self.axis.shift
        self.spans = spans // self.step + 1
        self.stretches = Stretches(survey, self.axis, self.horizon)
        self.streams = [Stream(self, number, source) for number, source in enumerate(sources)]
        self.levels: dict[str, list[int]] = {}
        for number, source in enumerate(sources):
            if source.let:
                self.levels.setdefault(source.about, []).append(number)
        targets = search.options.target
        self.heads = [
            stream
            for stream in self.streams
            if stream.source.may_be_head and (not targets or stream.source.about in targets)
        ]
        self.placed = functools.lru_cache(_SOURCES_AT_HAND)(self._place)

    def close(self) -> None:
        """Its streams refer back to it, which would keep all its arrays until a collection."""
        del self.streams, self.heads, self.placed

    def jobs_for(self, records: int) -> int:
        """The threads for one head's work on so many records, while the other heads have theirs."""
        jobs = (self.search.options.jobs or cores()) // max(len(self.heads), 1)
        return max(jobs, 1) if records > _WORTH_A_THREAD else 1

    def ask(self, work: Callable[..., R], at: Ints, *columns: Any) -> list[R]:
        """As `Stretches.ask`. Whatever concerns all the names at once is counted this way."""
        return self.stretches.ask(work, at, *columns, jobs=self.jobs_for(self._records))

    def amount(self, steps: int) -> ast.Amount:
        return self.search.timeline.amount(int(steps) * self.step)

    def reach_for(self, head: Pieces) -> int:
        """How far a body may look. Far beyond its head's delay, it only tells entities apart."""
        if self.search.options.horizon is not None or self.miner.grid:
            return self.horizon
        wanted = _BODY_TO_HEAD * max(-head[0][0], head[-1][1])
        return next((lag for lag in self.grid if lag >= wanted), self.horizon)

    def _place(self, number: int) -> _Placed:
        records = self.search.records(self.streams[number].source.derived)
        return _Placed(records, self.axis.positions(records))

    def _round_steps(self) -> tuple[int, ...]:
        timeline = self.search.timeline
        tick = timeline.tick_seconds or self.data.clock.tick
        return round_steps(tick * self.step, in_seconds=bool(timeline.tick_seconds))

    def _usual_horizon(self, survey: Survey) -> int:
        """In ticks: room for several records of each name, yet well short of the data's length."""
        data, sources, counts = self.data, survey.sources, survey.records_of_entities()
        spans, counts = (data.last - data.first)[counts > 1], counts[counts > 1]
        if not len(counts):
            return 0
        gap = spans.sum(dtype=float) / (counts - 1).sum()
        wanted = gap * np.clip(_EVENTS_OF_EACH_NAME * len(sources), *_EVENTS_IN_HORIZON)
        length = data.extent[1] - data.extent[0]
        # Short lives are seen whole, wherever they lie in the data.
        longest = np.quantile(spans, 0.9)
        most = 1.5 * longest if np.median(counts) < 8 else max(length / 20, 2 * gap)
        steps = max(1, int(min(wanted, most, 1.5 * longest) / self.step))
        return self.step * roundest_time(
            steps * 3 // 4 + 1, steps * 4 // 3, steps, self._round_steps()
        )

    def _usual_grid(self) -> list[int]:
        """Round lags that grow evenly on a log scale."""
        horizon = max(self.horizon, 1)
        lags = np.geomspace(max(1, horizon / _GRID_RANGE), horizon, _GRID_BORDERS)[:-1]
        rounded = (
            roundest_time(math.ceil(0.82 * lag), int(1.22 * lag), int(lag), self.round_steps)
            for lag in lags
        )
        return sorted({min(lag, self.horizon) for lag in (*rounded, self.horizon)})
