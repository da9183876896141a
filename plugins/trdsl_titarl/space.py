"""The data as the search sees it: every entity laid end to end on one axis of whole steps."""

import math
from collections.abc import Sequence

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Flags, Ints
from trdsl.language import ast
from trdsl.mining.rounding import round_steps, roundest_time
from trdsl_titarl.options import Titarl
from trdsl_titarl.sources import Source, measured_series
from trdsl_titarl.windows import Pieces, places_from

_EVENTS_IN_HORIZON = (64, 400)
_EVENTS_OF_EACH_NAME = 8
_BODY_TO_HEAD = 30
_GRID_BORDERS = 26
_GRID_RANGE = 20_000
# No window, flank or chain of conditions reaches this many horizons from its anchor.
_SPACING = 4


@attrs.frozen(eq=False)
class Stream:
    number: int
    source: Source
    positions: Ints
    # For intervals: where the latest end lies, of each record and those before it.
    lasting: Ints | None

    def active_at(self, positions: Ints) -> Flags:
        assert self.lasting is not None
        latest = places_from(self.positions, positions, 1) - 1
        return (latest >= 0) & (self.lasting[latest] > positions)


class Space:
    """Entities lie so far apart that no window spans two, so the search never asks whose it is."""

    def __init__(self, sources: Sequence[Source], miner: Titarl, search: trdsl.Search) -> None:
        self.miner, self.search = miner, search
        self.data = data = search.timeline.data
        self.series = measured_series(data)
        self._origin = int(sources[0].records.start[0])
        self.step = math.gcd(*(int(np.gcd.reduce(s.records.start - self._origin)) for s in sources))
        self.step = self.step or 1
        grid = [search.ticks("grid", border) for border in miner.grid or ()]
        if search.options.horizon is not None:
            horizon = search.ticks("horizon", search.options.horizon)
        else:
            horizon = max(grid, default=0) or self._usual_horizon(sources)
        spans = data.last - data.first
        horizon = min(horizon, int(spans.max()))
        while (spans.sum(dtype=float) + _SPACING * horizon * len(spans)) / self.step > 2**52:
            self.step *= 10
        self.horizon = horizon // self.step
        self.round_steps = self._round_steps()
        self.grid = sorted({min(b // self.step, self.horizon) for b in grid}) or self._usual_grid()

        lengths = self._steps(data.last) - self._steps(data.first) + _SPACING * self.horizon + 1
        self._shift = np.cumsum(lengths) - lengths - self._steps(data.first)
        self.until = self._steps(data.until) + self._shift
        self.spans = spans // self.step + 1
        self.streams = [self._stream(number, source) for number, source in enumerate(sources)]
        self.levels: dict[str, list[int]] = {}
        for number, source in enumerate(sources):
            if source.let:
                self.levels.setdefault(source.about, []).append(number)
        positions = np.concatenate([stream.positions for stream in self.streams])
        order = np.argsort(positions, kind="stable")
        sizes = [len(stream.positions) for stream in self.streams]
        self.positions = positions[order]
        self.names = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)[order]

    def amount(self, steps: int) -> ast.Amount:
        return self.search.timeline.amount(int(steps) * self.step)

    def entity_and_time(self, positions: Ints) -> tuple[Ints, Ints]:
        """Whose each position is, and its step on the clock that all entities share."""
        entity = np.searchsorted(self._steps(self.data.first) + self._shift, positions, "right") - 1
        return entity, positions - self._shift[entity]

    def reach_for(self, head: Pieces) -> int:
        """How far a body may look. Far beyond its head's delay, it only tells entities apart."""
        if self.search.options.horizon is not None or self.miner.grid:
            return self.horizon
        wanted = _BODY_TO_HEAD * max(-head[0][0], head[-1][1])
        return next((lag for lag in self.grid if lag >= wanted), self.horizon)

    def _stream(self, number: int, source: Source) -> Stream:
        records, lasting = source.records, None
        shift = self._shift[records.entity]
        if records.end is not None and source.written == ast.Name(source.about):
            ends = np.minimum(records.end, self.data.last[records.entity] + 1)
            lasting = np.maximum.accumulate(self._steps(ends - 1) + 1 + shift)
        return Stream(number, source, self._steps(records.start) + shift, lasting)

    def _steps(self, ticks: Ints) -> Ints:
        return (ticks - self._origin) // self.step

    def _round_steps(self) -> tuple[int, ...]:
        timeline = self.search.timeline
        tick = timeline.tick_seconds or self.data.clock.tick
        return round_steps(tick * self.step, in_seconds=bool(timeline.tick_seconds))

    def _usual_horizon(self, sources: Sequence[Source]) -> int:
        """In ticks: room for several records of each name, yet well short of the data's length."""
        data = self.data
        entities = np.concatenate([source.records.entity for source in sources])
        counts = np.bincount(entities, minlength=len(data.entities))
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
