"""Values over the rows of a frame, as floats. NaN is unknown, and text stands as its code."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any, Protocol

import attrs
import numpy as np

from trdsl.arrays import Flags, Floats, Ids
from trdsl.data.records import NO_ROW
from trdsl.data.rescale import StepClock
from trdsl.engine.frames import Frame, either
from trdsl.engine.places import lags_within, values_along, values_before
from trdsl.engine.streams import Stream
from trdsl.engine.summaries import Summaries
from trdsl.engine.timeline import Timeline
from trdsl.engine.times import WholeSum
from trdsl.engine.windows import Edge, Window

_DAY = 86400
_WEEK = 7 * _DAY
# 1 January 1970 was a Thursday.
_FIRST_WEEKDAY = 4
# With fewer rows, a second search for those astray costs more than guessing saves.
_MANY = 4096


class Value(Protocol):
    def values(self, frame: Frame) -> Any:
        """One float for each row, or one for all."""


def read(value: Value, frame: Frame) -> tuple[Any, Flags | None]:
    """The values, and where they are unknown. Conditions on one value read it once for a frame."""

    def compute() -> tuple[Any, Flags | None]:
        with np.errstate(all="ignore"):
            found = value.values(frame)
        unknown = np.isnan(found)
        return found, unknown if unknown.any() else None

    return compute() if isinstance(value, Constant) else frame.remember(value, compute)


def _unless(unknown: Flags | None, values: Any) -> Floats:
    floats: Floats = values.astype(np.float64, copy=False)
    return floats if unknown is None or not unknown.any() else np.where(unknown, np.nan, floats)


@attrs.frozen
class Constant:
    number: float

    def values(self, frame: Frame) -> np.float64:
        return np.float64(self.number)


@attrs.frozen(eq=False)
class Held:
    """The value that a series holds at a time."""

    stream: Stream
    at: Edge
    timeline: Timeline
    constant: bool

    def values(self, frame: Frame) -> Floats:
        records, bound = self.stream.records, frame.bound[self.at.variable]
        in_table = bound and bound.records.start is records.start and not bound.moved
        settled = not self.at.end and self.stream.frontier is None and len(frame) >= _MANY
        if not (bound and in_table and settled):
            return self._searched(frame)
        held, astray = values_along(records, self.stream.values, bound.place.read(), self.at.offset)
        if 2 * len(astray) > len(frame):
            return self._searched(frame)
        if len(astray):
            held[astray] = self._searched(frame.take(astray))
        return held

    def _searched(self, frame: Frame) -> Floats:
        records, data, offset = self.stream.records, self.timeline.data, self.at.offset
        owners = self.stream.owners(frame.entity)
        times, unknown = frame.times(self.at.variable, self.at.end, self.timeline.earliest)
        after = frame.seek(records, owners, times, offset + 1)
        held = values_before(records, self.stream.values, owners, after)
        last = frame.of_entity(data.last) - offset
        unknown = either(unknown, frame.after(self.at.variable, self.at.end, times, last))
        if self.stream.frontier is not None:
            unknown = either(unknown, times >= frame.of_entity(self.stream.frontier) - offset)
        if self.timeline.in_steps and len(records) and not self.constant:
            oldest = offset + 1 - int(1 / data.clock.tick)
            unknown = either(unknown, ~lags_within(records, owners, after, times, -1, oldest))
        return _unless(unknown, held)


@attrs.frozen(eq=False)
class OwnValue:
    variable: str

    def values(self, frame: Frame) -> Any:
        bound = frame.bound[self.variable]
        if bound is None or bound.records.value is None:
            return np.float64("nan")
        return bound.place.pick(bound.records.value)


@attrs.define(eq=False)
class Cell:
    """A column of a record's row or entity. `meanings` turns a text column's codes into values."""

    variable: str
    cells: Floats | Ids
    by_entity: bool
    meanings: Floats | None

    def values(self, frame: Frame) -> Floats:
        bound = frame.bound[self.variable]
        if bound and self.by_entity:
            return self._read(frame.entity)
        if bound is None or bound.records.row is None:
            return np.full(len(frame), np.nan)
        rows = bound.place.pick(bound.records.row)
        return _unless(rows == NO_ROW, self._read(rows))

    def _read(self, index: Any) -> Floats:
        cells: Any = self.cells[index]
        values: Floats = cells if self.meanings is None else self.meanings[cells]
        return values


@attrs.frozen(eq=False)
class Aggregate:
    """A function of a window's values, or with no `summaries` the count of its records."""

    window: Window
    summaries: Summaries | None

    def values(self, frame: Frame) -> Floats:
        ranges = self.window.ranges(frame)
        found = self.summaries.of(ranges.lows, ranges.highs) if self.summaries else ranges.sizes()
        return _unless(ranges.unfinished, found)


@attrs.frozen(eq=False)
class Calculated:
    function: Callable[..., Any]
    operands: tuple[Value, ...]

    def values(self, frame: Frame) -> Any:
        return self.function(*(operand.values(frame) for operand in self.operands))


@attrs.frozen(eq=False)
class Ticks:
    """A duration as a value, for dividing by another."""

    duration: WholeSum

    def values(self, frame: Frame) -> Floats:
        ticks, unknown = self.duration.ticks(frame)
        return _unless(unknown, ticks / self.duration.scale)


@attrs.frozen(eq=False)
class Calendar:
    """The `hour` or the `weekday` of a time, on the data's clock."""

    function: str
    time: WholeSum
    timeline: Timeline

    def values(self, frame: Frame) -> Floats:
        ticks, unknown = self.time.ticks(frame)
        ticks = ticks // self.time.scale + self.timeline.earliest
        clock = self.timeline.data.clock
        if isinstance(clock, StepClock):
            outside = (ticks < self.timeline.earliest) | (ticks > self.timeline.latest)
            unknown = outside if unknown is None else unknown | outside
            ticks, clock = clock.moment(ticks), clock.base
        tick = self.timeline.tick_seconds or clock.tick
        seconds = _second_of_week(ticks, tick) + clock.seconds_ahead(ticks)
        if self.function == "hour":
            return _unless(unknown, seconds // 3600 % 24)
        return _unless(unknown, (seconds // _DAY + _FIRST_WEEKDAY - 1) % 7 + 1)


def _second_of_week(ticks: Any, tick: Fraction) -> Any:
    seconds, per = tick.numerator, tick.denominator
    if seconds * per >= 2**63:
        ticks = ticks.astype(object)
    return ticks // per % _WEEK * (seconds % _WEEK) + ticks % per * seconds // per


def divide(dividend: Any, divisor: Any) -> Any:
    return dividend / _unless(divisor == 0, divisor)


def membership(value: Any, a: float, b: float, c: float, d: float) -> Any:
    """The degree in a trapezoid. A side may be upright, or lie at infinity."""
    rising = np.where(value >= b, 1.0, (value - a) / (b - a) if np.isfinite(a) else 1.0)
    falling = np.where(value <= c, 1.0, (d - value) / (d - c) if np.isfinite(d) else 1.0)
    return np.where(np.isnan(value), np.nan, np.minimum(rising, falling).clip(0, 1))
