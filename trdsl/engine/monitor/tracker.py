"""A stream's memory: rows go into the buffer, and the entities that they affect take a step."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import polars as pl

from trdsl.arrays import Ints
from trdsl.data.dataset import Dataset
from trdsl.data.ticks import MISSING, Ticks
from trdsl.engine.binding import data_faults
from trdsl.engine.logic import UNKNOWN
from trdsl.engine.monitor.alerts import Alerts, Found
from trdsl.engine.monitor.arrivals import Arrivals
from trdsl.engine.monitor.buffer import CELL, Buffer
from trdsl.engine.monitor.feeds import Feeds, Named, Step, time_keys
from trdsl.engine.monitor.live import LivePlanner, LiveTimeline
from trdsl.engine.monitor.names import Names
from trdsl.engine.monitor.pace import Pace
from trdsl.engine.monitor.reading import Reading
from trdsl.engine.monitor.shelf import Columns, joined, picked
from trdsl.engine.monitor.step_pace import StepPace
from trdsl.engine.monitor.stepper import Stepper, columns_of
from trdsl.engine.monitor.watcher import END

# Trimming a step's entities, and sweeping all entities, each wait for at least this many rows.
TRIM_AFTER, SWEEP_AFTER = 256, 4096
# Activations that can never be decided are reported at the end, or when there are more than this.
MOST_UNDECIDED = 10_000


class Tracker:
    _stepper: Stepper

    def __init__(self, reading: Reading, budget: int | None) -> None:
        self._setup = setup = reading.setup
        self._reading, self._budget = reading, budget
        keys = [key for call in setup.calls for key in time_keys(call)]
        self.buffer = Buffer(setup.cells, ["first", "last", *keys])
        self.names = Names(setup)
        self.pace = StepPace(reading) if setup.in_steps else Pace(reading, self.buffer.retime)
        self._planned_for: object = None
        # Where the watermark was at the last step.
        self._watermark: int | None = None
        self._untrimmed = self._unswept = self._size = 0
        self._sweeping = False
        # How many records of earlier steps the last one had to go through again.
        self.carried = 0

    def add(self, records: Arrivals) -> Alerts:
        rows, row = records.rows, records.row
        start, end, late = self.pace.take(rows)
        new: Columns = {"name": records.name, "start": start[row], "value": records.value}
        new["row"] = row
        new["end"] = np.where(records.lasts, MISSING if end is None else end[row], MISSING)
        latest = start if end is None else np.where(end == MISSING, start, end)
        entity, labels = rows.entity, rows.labels
        if late.any():
            if late.all():
                return Alerts()
            used = np.unique(entity[~late])
            entity = used.searchsorted(entity).astype(np.int32)
            labels = labels[used] if isinstance(labels, pl.Series) else [labels[c] for c in used]
            new, start, latest = picked(new, ~late[row]), start[~late], latest[~late]
        touched = self.buffer.admit(labels, self.pace.ruler.earliest)
        self.buffer.widen(touched[entity[~late]], start, latest)
        self.names.learn(records.names, new["name"], new["end"], new["value"])
        self._untrimmed += len(start)
        self._unswept += len(start)
        slots = self._slots(touched)
        new["source"] = self.names.codes_of(records.names)[new.pop("name")]
        if not (wanted := new["source"] >= 0).all():
            new = picked(new, wanted.nonzero()[0])
        row = new.pop("row")
        new["entity"] = self.buffer.places(slots, touched)[entity[row]]
        new["fresh"] = np.ones(len(row), bool)
        for column in self._setup.cells:
            cells = rows.others.get(column, np.full(len(late), None))
            new[CELL + column] = cells[row].astype(object)
        return self._step(slots, new)

    def advance(self, time: Ticks) -> Alerts:
        self.pace.advance(time)
        return (
            self._step(self._slots(np.empty(0, np.int64)), None) if len(self.buffer) else Alerts()
        )

    def close(self) -> Alerts:
        if not len(self.buffer):
            return Alerts()
        self._plan()
        self._sweeping = True
        return self._step(np.arange(len(self.buffer)), None, closing=True)

    def _slots(self, touched: Ints) -> Ints:
        """The entities that take the next step, in order."""
        before, self._watermark = self._watermark, self.pace.watermark
        self._sweeping = self._plan() or self._unswept >= max(SWEEP_AFTER, self._size)
        if self._sweeping:
            return np.arange(len(self.buffer))
        if self._watermark == before:
            return np.unique(touched)
        self.buffer.times["wake"][touched] = self._watermark
        return self.buffer.due(self._watermark)

    def _plan(self) -> bool:
        """Plan the rules anew if anything that a plan depends on has changed."""
        ruler, reading = self.pace.ruler, self._reading
        if (basis := (ruler, reading.version, self.names.version)) == self._planned_for:
            return False
        low, high = np.array([ruler.earliest]), np.array([ruler.latest])
        columns = columns_of(self.buffer.records.get(low[:0]), reading.cell_kinds)
        data = Dataset(self.pace.clock, ("",), {}, low, high, high, columns=columns)
        timeline = LiveTimeline(data, self._setup.rules.preamble.unit)
        for rule in self._setup.rules:
            for fault in data_faults(rule, timeline):
                if fault.code != "unknown-name":
                    raise fault
        planner = LivePlanner(timeline, self._budget)
        feeds = Feeds(planner.streams, self.names.codes, self.names.events())
        self._stepper = Stepper(self._setup.parts, planner, feeds, in_order=not self.pace.lateness)
        named = [feed for feed in feeds.values() if isinstance(feed, Named)]
        self.names.tell(named, reading.layout.may_have_ends and not self._setup.in_steps)
        self._planned_for = basis
        return True

    def _step(self, slots: Ints, new: Columns | None, closing: bool = False) -> Alerts:
        if not len(slots):
            return Alerts()
        buffer, pace, sweeping = self.buffer, self.pace, self._sweeping
        rows = self._stepper.records_of(buffer, slots, new)
        self.carried = len(rows["start"]) - (len(new["start"]) if new else 0)
        times, labels = picked(buffer.times, slots), buffer.roster.labels[slots]
        now = pace.high if closing else pace.now
        self._stepper.planner.timeline.end = None if self._setup.options.until else now
        until = times["last"] if self._setup.options.until else np.full(len(slots), now)
        columns = columns_of(rows, self._reading.cell_kinds)
        entities, first, last = cast(Sequence[str], labels), times["first"], times["last"]
        data = Dataset(pace.clock, entities, {}, first, last, until, columns=columns)
        watermark = None if closing else np.full(len(slots), pace.watermark)
        trim = sweeping or self._untrimmed >= TRIM_AFTER
        step = Step(data, now, watermark, times, thorough=sweeping)
        found = self._stepper.run(buffer, slots, rows, step, trim)
        self._untrimmed *= not trim
        if sweeping:
            found += self._undecided(slots, now, 0 if closing else MOST_UNDECIDED)
            self._size, self._unswept = buffer.forget_idle(pace.watermark), 0
        if not found:
            return Alerts()
        alerts = joined(found)
        alerts["start"], alerts["time"] = map(pace.own_ticks, (alerts["start"], alerts["time"]))
        return Alerts(Found(self._setup.headings, labels, alerts, pace.own_clock))

    def _undecided(self, slots: Ints, now: int, most: int) -> list[Columns]:
        waiting = self.buffer.waiting.get(slots)
        hopeless = waiting["status"] == END
        if (count := int(hopeless.sum())) <= most:
            return []
        self.buffer.waiting.put(slots, picked(waiting, ~hopeless))
        found = picked(waiting, hopeless)
        return [found | {"kind": np.full(count, UNKNOWN, np.int8), "time": np.full(count, now)}]
