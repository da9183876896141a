"""Reading a stream's tables with the loader's own converter. The first good rows fix how."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import polars as pl

from trdsl.arrays import Flags
from trdsl.data.cells import CellReader, Kind, NeedsText
from trdsl.data.converter import Converter, Rows
from trdsl.data.faults import BadRows
from trdsl.data.numbers import Notation
from trdsl.data.roles import shell_word
from trdsl.data.ticks import Ticks
from trdsl.data.times import NUMBER, TYPED
from trdsl.engine.monitor.arrivals import Arrivals, Parsed, Recorder, Skipped
from trdsl.engine.monitor.converted import PLACE, as_parsed, lines_with_samples, values_of
from trdsl.engine.monitor.layout import Layout
from trdsl.engine.monitor.local_time import BatchZones, LocalTime
from trdsl.engine.monitor.setup import Setup
from trdsl.errors import TrdslError, in_file, notices
from trdsl.host.reader import FAULT, LINE, Table

_DATES = -62_135_510_400, 253_402_214_400
_FEW_ROWS = 64
_NUMBERS = -(2**59), 2**59


class _LatestFault(BadRows):
    message = ""

    def add(self, count: int, first_line: int, message: str) -> None:
        self.message = message


class Reading:
    """`version` changes with anything that a plan depends on."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        # The decimal mark to assume where no cell settles it, if any.
        self.decimal = "."
        self._faults = _LatestFault("the stream", "row")
        self.layout = Layout(setup)
        self.recorder = Recorder(setup.names, setup.every_event)
        self.local = LocalTime()
        self.bad = Skipped("bad row")
        # What the good rows have settled: how times are written, and each column's kind and
        # decimal mark.
        self.readings: list[str] = []
        self.dated = False
        self.kinds: dict[str, Kind | None] = {}
        self.marks: dict[str, str] = {}
        self.converter: Converter | None = None
        self._zones = BatchZones(setup.options)
        self._made_for: object = None

    @property
    def version(self) -> object:
        return *self.cell_kinds.values(), self.layout.may_have_ends

    @property
    def cell_kinds(self) -> dict[str, Kind | None]:
        return {column: self.kinds.get(column) for column in self.setup.cells}

    @property
    def limits(self) -> tuple[int, int]:
        """The times that are believed. Others would stop the stream's clock for good."""
        return _DATES if self.dated else _NUMBERS

    def absurd(self, times: Ticks) -> Flags:
        """Which times are beyond the limits."""
        low, high = (limit * 10**times.decimals for limit in self.limits)
        return np.asarray(((times.values < low) | (times.values >= high)) & ~times.missing)

    def place(self, line: int) -> str:
        return self._faults.where(line)

    @property
    def file(self) -> str:
        return self._faults.file

    def open(self, file: str, decimal: str) -> None:
        """The rows are now the lines of a file."""
        self._faults.file, self._faults.place, self.decimal = file, "line", decimal

    def read(self, frame: pl.DataFrame) -> Iterator[Arrivals]:
        """The frame has each row's `LINE`, and perhaps its `FAULT`."""
        if FAULT in frame.columns:
            broken = frame.filter(frame[FAULT].is_not_null()).select(LINE, FAULT)
            say = "{}: {}".format
            self.bad.add(
                range(len(broken)), lambda at: say(self.place(broken[at, 0]), broken[at, 1])
            )
            frame = frame.filter(frame[FAULT].is_null()).drop(FAULT)
        if len(frame):
            with in_file(self.file):
                frame = self.layout.fitted(frame)
            yield from map(self.records, self._parsed(frame))

    def records(self, rows: Parsed) -> Arrivals:
        roles = self.layout.roles
        if roles.event:
            return self.recorder.of_named(rows)
        if "number" in self.kinds.values():
            self.layout.refuse_repeats(rows.start)
        return self.recorder.of_columns(rows, None if roles.others else Path(self.file).stem)

    def _parsed(self, frame: pl.DataFrame) -> Iterator[Parsed]:
        frame = frame.with_columns(frame[LINE].alias(PLACE))
        converter = self._converter_for(frame)
        try:
            rows = self._converted(converter, frame)
        except TrdslError as error:
            if not self.readings:
                raise
            # The loader refuses a whole table for some rows, such as those with an odd offset.
            if len(frame) == 1:
                self._skip(frame, str(error).removeprefix(f"{self.file}: "))
            yield from self._in_halves(frame)
            return
        if not self.readings and not rows.count and 1 < len(frame) <= _FEW_ROWS:
            # A bad line may have misled the guess at how times are written.
            yield from self._in_halves(frame)
            return
        if rows.count and (why := self._disagreement(converter)):
            self._skip(frame, why)
            return
        if rows.count:
            self._learn(converter)
        elif not self.readings:
            self._made_for = None
        parsed = self._usable(rows, frame, converter)
        if rows.count < len(frame):
            dropped = frame.filter(~frame[LINE].cast(pl.Float64).is_in(rows.others[PLACE]))
            self.bad.add(range(len(dropped)), lambda at: self._fault(converter, dropped[at]))
        if parsed:
            yield parsed

    def _in_halves(self, frame: pl.DataFrame) -> Iterator[Parsed]:
        self._made_for = None
        for half in frame.iter_slices(-(-len(frame) // 2)) if len(frame) > 1 else ():
            yield from self._parsed(half)

    def _skip(self, frame: pl.DataFrame, why: str) -> None:
        self._made_for = None
        self.bad.add(frame[LINE].to_numpy(), lambda line: f"{self.place(line)}: {why}")

    def _converter_for(self, frame: pl.DataFrame) -> Converter:
        roles = self.layout.roles
        typed = [frame[column].dtype.is_temporal() for column in roles.time + roles.end]
        if self.converter is None or self._made_for != (roles, typed):
            self._made_for = roles, typed
            needed = attrs.evolve(roles, others=(*self.layout.needed, PLACE))
            table = Table((), decimal=self.decimal or None)
            options = self.setup.options
            if self.readings == [NUMBER] and self.dated:
                options = attrs.evolve(options, time_format=options.time_format or "excel")
            self.converter = Converter(table, needed, options, self._zones, self._faults)
            if self.readings != [TYPED] and not (len(roles.time) == 1 and typed[0]):
                self.converter.start.readings = self.readings
            self.converter.notation.marks = self.marks
            for column, reader in self.converter.others.items():
                numeric = column in self.setup.series or (
                    column in self.setup.names and not roles.event
                )
                reader.kind = reader.kind or self.kinds.get(column, "number" if numeric else None)
        return self.converter

    def _converted(self, converter: Converter, frame: pl.DataFrame) -> Rows:
        self._zones.forget()
        for column, reader in converter.others.items():
            if reader.kind == "text":
                # A reader keeps every text that it has met.
                converter.others[column] = CellReader(column, Notation(None, None), "text")
        try:
            [rows] = converter.convert([frame])
        except NeedsText as column:
            raise TrdslError(
                f"column {str(column)!r} has ids too long to be numbers; "
                f"pass --text {shell_word(str(column))}"
            ) from None
        return rows

    def _disagreement(self, converter: Converter) -> str | None:
        if self.readings and converter.start.dated != self.dated:
            return f"the stream's times are {'dates' if self.dated else 'bare numbers'}"
        if self.dated and self._zones.zoned != bool(self.local.changes):
            have = "have an" if self.local.changes else "have no"
            return f"the stream's times {have} offset from UTC; pass --timezone to mix them"
        return None

    def _learn(self, converter: Converter) -> None:
        if not self.readings:
            notices.info(f"{self.file}: {self.layout.roles}")
        self.readings, self.dated = converter.start.readings, converter.start.dated
        self.kinds = {c: r.kind for c, r in converter.others.items() if r.kind and c != PLACE}

    def _usable(self, rows: Rows, frame: pl.DataFrame, converter: Converter) -> Parsed | None:
        if not rows.count:
            return None
        absurd = np.logical_or.reduce([self.absurd(t) for t in (rows.start, rows.end) if t])
        rows = self._without(rows, absurd, "its time is too far off to count")
        if rows.name is not None and rows.name.has_nulls():
            sampled = lines_with_samples(frame, self.layout.roles)
            nameless = rows.name.is_null().to_numpy()
            useful = np.isin(rows.others[PLACE], sampled) & np.isnan(values_of(rows))
            rows = self._without(rows, nameless & ~useful, "it names no event")
        if not rows.count:
            return None
        assert rows.start
        if self.dated:
            self.local.follow(self._zones, rows.start)
        return as_parsed(rows, converter)

    def _without(self, rows: Rows, bad: Any, why: str) -> Rows:
        if not bad.any():
            return rows
        self.bad.add(rows.others[PLACE][bad], lambda line: f"{self.place(line)}: {why}")
        return rows.take(~bad)

    def _fault(self, converter: Converter, row: pl.DataFrame) -> str:
        """The converter explains only the first bad row of a batch."""
        self._converted(converter, row)
        return self._faults.message
