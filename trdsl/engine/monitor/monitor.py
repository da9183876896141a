"""`trdsl.Monitor`: rules applied to rows as they arrive."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
import polars as pl

from trdsl.data.frames import as_frame, in_batches, plain
from trdsl.data.records import Records
from trdsl.data.ticks import Ticks
from trdsl.data.times import unit_seconds
from trdsl.engine.monitor import checkpoint as checkpoints
from trdsl.engine.monitor.alerts import Alerts
from trdsl.engine.monitor.needs import unbounded
from trdsl.engine.monitor.quick import MOST_ROWS, Row, read_quickly
from trdsl.engine.monitor.reading import Reading
from trdsl.engine.monitor.setup import Setup
from trdsl.engine.monitor.tracker import Tracker
from trdsl.engine.monitor.typed import TypedReader
from trdsl.engine.search import seek
from trdsl.errors import TrdslError, notices
from trdsl.host.reader import LINE
from trdsl.language.parser import Rules

# The types whose cells Python gets unchanged.
_PLAIN_TYPES = (pl.String, pl.Int64, pl.Float64, pl.Int32, pl.Null, pl.Categorical, pl.Enum)


class Monitor:
    """Gives each alert once, as soon as it is certain. The verdicts are those of `evaluate`.

    Rows come in order of start, or up to `lateness` out of order. `points` lists the names that
    never have an end. If the file `checkpoint` exists, the monitor goes on from it. Other keywords
    are those of `trdsl.load`.
    """

    def __init__(
        self,
        rules: Rules,
        *,
        lateness: str | float | timedelta | None = None,
        points: Iterable[str] = (),
        checkpoint: str | os.PathLike[str] | None = None,
        budget: int | None = None,
        **options: Any,
    ) -> None:
        self._setup = setup = Setup(rules, lateness, points, options)
        self.reading = Reading(setup)
        self._typed = TypedReader(self.reading)
        self._tracker = Tracker(self.reading, budget)
        self.checkpoint, self._closed = checkpoint, False
        self._early: list[Any] = []
        # How many rows have been pushed, and what was last given to `save`.
        self.rows = 0
        self.position: Any = None
        if checkpoint and (state := checkpoints.read(checkpoint, setup)):
            checkpoints.restore(state, self.reading, self._tracker)
            self.rows, self.position = state["rows"], state["position"]
        for rule, parts in zip(setup.rules, setup.parts, strict=True):
            if kept := unbounded(parts, by_entity=bool(setup.options.until)):
                name = rule.label or rule
                notices.warning(f"{name}: needs unbounded history: it keeps {'; '.join(kept)}")
        if setup.in_steps:
            notices.warning("'unit step' needs unbounded history: it keeps the time of each step")
        # The first kernel is slow to load, which should not delay the first alert.
        seek(Records.empty(1), np.zeros(0, np.int32), np.zeros(0, np.int64))

    @property
    def late(self) -> int:
        """How many rows were skipped for coming too late."""
        return self._tracker.pace.late.count

    @property
    def bad(self) -> int:
        """How many rows were skipped because they could not be read."""
        return self.reading.bad.count

    @property
    def carried(self) -> int:
        """How many old records a step goes through. A batch with fewer is dear for its size."""
        return self._tracker.carried

    def push(self, table: Any) -> Alerts:
        """Take a Polars, pandas or Arrow table, a dict of columns or cells, or a list of rows."""
        if isinstance(table, Mapping) and not any(map(_is_column, table.values())):
            table = [table]
        if isinstance(table, list | tuple) and all(isinstance(row, Mapping) for row in table):
            self.reading.layout.keyed = True
            if (alerts := self.push_plain(table, self._lines(len(table)))) is not None:
                return alerts
            table = pl.DataFrame(table, infer_schema_length=None, strict=False)
        elif (rows := _few_rows(table := as_frame(table))) and (
            alerts := self.push_plain(rows, self._lines(len(rows)))
        ) is not None:
            return alerts
        self._refuse_if_closed()
        return Alerts.of(map(self._push_frame, self._batches(table)))

    def advance(self, time: Any) -> Alerts:
        """Move time on as a row at that time would: a number, a datetime, or an ISO date."""
        self._refuse_if_closed()
        if not self.reading.readings:
            self._early.append(time)
            return Alerts()
        return self._tracker.advance(self._ticks(time))

    def close(self) -> Alerts:
        """End the data, which settles every activation that is left."""
        if self._closed:
            return Alerts()
        self._closed = True
        alerts = self._tracker.close()
        if self._tracker.pace.begun:
            self._tracker.names.warn_of_missing()
        return alerts

    def save(self, position: Any = None) -> None:
        """Write the checkpoint, once the alerts so far are safe. `position` is any JSON value."""
        self._refuse_if_closed()
        if not self.checkpoint:
            raise TrdslError("there is nowhere to save; pass checkpoint=PATH to Monitor")
        self.position = position
        state = checkpoints.state_of(self.reading, self._tracker)
        checkpoints.write(
            self.checkpoint, self._setup, {"rows": self.rows, "position": position, **state}
        )

    def push_plain(self, rows: Sequence[Row], lines: Sequence[int]) -> Alerts | None:
        """Take a few rows by the quick path, or none of them if it cannot read one."""
        self._refuse_if_closed()
        if (parsed := read_quickly(rows, lines, self.reading)) is None:
            return None
        self.rows += len(rows)
        return self._tracker.add(self.reading.records(parsed))

    def push_lined(self, frame: pl.DataFrame) -> Alerts:
        """Take a batch as a file reader gives it, with each row's line."""
        self.rows += len(frame)
        return Alerts.of(self._each_part(frame))

    def _batches(self, table: pl.DataFrame | pl.LazyFrame) -> Iterator[pl.DataFrame]:
        waiting: list[pl.DataFrame] = []
        for frame in filter(len, in_batches(table)):
            waiting.append(frame)
            if sum(map(len, waiting)) >= self.carried:
                yield _stacked(waiting)
                waiting = []
        if waiting:
            yield _stacked(waiting)

    def _push_frame(self, frame: pl.DataFrame) -> Alerts:
        lines = self._lines(len(frame))
        if (parsed := self._typed.read(frame, lines)) is None:
            return self.push_lined(plain(frame).with_columns(pl.Series(LINE, lines)))
        self.rows += len(frame)
        return self._tracker.add(self.reading.records(parsed))

    def _each_part(self, frame: pl.DataFrame) -> Iterator[Alerts]:
        for records in self.reading.read(frame):
            while self._early:
                self.advance(self._early.pop(0))
            yield self._tracker.add(records)

    def _lines(self, count: int) -> range:
        return range(self.rows + 1, self.rows + 1 + count)

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise TrdslError("the monitor is closed")

    def _ticks(self, time: Any) -> Ticks:
        number, (low, high) = self._number(time), self.reading.limits
        if number is None or not number.is_finite() or not low <= number < high:
            kind = "a date" if self.reading.dated else "a number"
            raise TrdslError(f"cannot advance to {time!r}; give {kind} like the stream's times")
        decimals = max(0, -int(number.normalize().as_tuple().exponent))
        if abs(whole := int(number.scaleb(decimals))) < 2**62:
            return Ticks(np.array([whole]), decimals)
        return Ticks.of_numbers(pl.Series([f"{number:f}"]))

    def _number(self, time: Any) -> Decimal | None:
        options = self._setup.options
        try:
            number = Decimal(str(time))
        except InvalidOperation:
            return self._seconds(time) if self.reading.dated else None
        if options.time_format == "epoch":
            return number * (unit_seconds(options.unit) or 1)
        return None if self.reading.dated else number

    def _seconds(self, time: str | date) -> Decimal | None:
        try:
            moment = datetime.fromisoformat(str(time))
        except ValueError:
            return None
        offset, options = self.reading.local.offset, self._setup.options
        if (written := moment.utcoffset()) is not None and not options.wall_clock:
            if offset is None and options.time_format != "epoch":
                return None
            offset = int(written.total_seconds())
        since = moment.replace(tzinfo=None) - datetime(1970, 1, 1)
        return Decimal(since // timedelta(microseconds=1)).scaleb(-6) - (offset or 0)


def _stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames) if len(frames) > 1 else frames[0]


def _is_column(cells: Any) -> bool:
    return hasattr(cells, "__len__") and not isinstance(cells, str | Mapping)


def _few_rows(frame: pl.DataFrame | pl.LazyFrame) -> list[dict[str, Any]] | None:
    if isinstance(frame, pl.LazyFrame) or len(frame) > MOST_ROWS:
        return None
    exact = (
        type(kind) in _PLAIN_TYPES or getattr(kind, "time_unit", "ns") != "ns"
        for kind in frame.dtypes
    )
    return frame.rows(named=True) if all(exact) else None
