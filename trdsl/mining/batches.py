"""Reading a stream as a series of small datasets, with the loader's own readers and converter."""

import bisect
import itertools
import os
from collections import deque
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from trdsl.data.assembly import assemble
from trdsl.data.cells import NeedsText
from trdsl.data.collector import Collector
from trdsl.data.converter import Converter, Rows
from trdsl.data.dataset import Dataset
from trdsl.data.faults import BadRows
from trdsl.data.frames import as_frame, in_batches, plain
from trdsl.data.inputs import explained
from trdsl.data.labels import Entities
from trdsl.data.options import Options, flag
from trdsl.data.period import Period
from trdsl.data.roles import check_named, find_roles, shell_word
from trdsl.data.ticks import Scale
from trdsl.data.zones import Zones
from trdsl.errors import TrdslError, in_file, notices
from trdsl.host.reader import LINE, Table
from trdsl.mining.stream_text import tables_of

_NEEDS_ALL_THE_DATA = ("sequences", "lifecycle", "names", "prefix", "from_", "until")


class Batches:
    """The tables of one stream. Its times never go back, and its tick can only get finer."""

    def __init__(self, options: Options) -> None:
        for name in _NEEDS_ALL_THE_DATA:
            if getattr(options, name) not in (None, False, ()):
                raise TrdslError(f"a streaming miner cannot take {flag(name)}")
        self._options, self._scale, self._zones = options, Scale(), Zones(options)
        self._latest: Fraction | None = None
        self._dated: bool | None = None
        self._bad_rows = BadRows("the stream", "row")
        self._converter: tuple[object, Converter] | None = None
        self._rows_given = self._good_rows = 0
        self._stem, self._said = "stream", ""
        # Those of the batch that is being read.
        self._entities = Entities()

    def of_table(self, table: Any) -> Iterator[Dataset]:
        """A table in memory, whose rows are numbered on from those before it."""
        for frame in map(plain, in_batches(as_frame(table))):
            first, self._rows_given = self._rows_given + 1, self._rows_given + len(frame)
            yield from self._read(Table([frame.with_row_index(LINE, first)], place="row"))
        self._end()

    def of_path(
        self, path: str | os.PathLike[str], stopped: Callable[[], bool]
    ) -> Iterator[Dataset]:
        """A file, a pipe or `-`. A pipe is read until it ends or `stopped` says so."""
        name = "stdin" if path == "-" else os.fspath(path)
        self._bad_rows, self._converter, self._good_rows = BadRows(name, "line"), None, 0
        self._stem = Path(name).name.partition(".")[0]
        with explained(name):
            for table in tables_of(os.fspath(path), self._options, stopped):
                self._bad_rows.place = table.place
                yield from self._read(table)
        self._end()
        if not self._good_rows:
            raise TrdslError(f"{name}: there are no rows with a time to read")

    def _end(self) -> None:
        try:
            self._bad_rows.report(self._options.skip_bad_rows, self._good_rows)
        finally:
            self._bad_rows.clear()

    def _read(self, table: Table) -> Iterator[Dataset]:
        frames = self._bad_rows.sift(table.batches)
        if (first := next(frames, None)) is None:
            return
        converter = self._converter_for(table, first.drop(LINE))
        # The converter may hold batches back, and gives them in order.
        unread: deque[pl.DataFrame] = deque()

        def noted() -> Iterator[pl.DataFrame]:
            for frame in itertools.chain([first], frames):
                unread.append(frame)
                yield frame

        try:
            for rows in converter.convert(noted()):
                frame = unread.popleft()
                self._good_rows += rows.count
                if not self._options.skip_bad_rows:
                    self._end()
                if rows.count:
                    self._check_order(rows, frame, converter)
                    yield self._dataset(rows, converter)
        except NeedsText as column:
            raise TrdslError(
                f"{converter.file}: column {str(column)!r} is not all numbers; "
                f"pass --text {shell_word(str(column))}"
            ) from None

    def _converter_for(self, table: Table, sample: pl.DataFrame) -> Converter:
        """What one batch settles, such as the order of day and month, holds for the next."""
        if self._converter and self._converter[0] == sample.schema:
            return self._converter[1]
        file = self._bad_rows.file
        with in_file(file):
            check_named(self._options, sample.columns)
            roles = find_roles(sample, self._options, table.roles, True)
        if not roles.time:
            raise TrdslError(f"{file}: a stream needs a time for each row; pass --time COLUMN")
        if self._said != str(roles):
            self._said = str(roles)
            notices.info(f"{file}: {roles}")
        converter = Converter(
            table,
            roles,
            self._options,
            self._zones,
            self._bad_rows,
            lambda cells: self._entities.encode(cells),
        )
        self._converter = sample.schema, converter
        return converter

    def _check_order(self, rows: Rows, frame: pl.DataFrame, converter: Converter) -> None:
        assert rows.start
        if self._dated not in (None, converter.start.dated):
            raise TrdslError(f"{converter.file}: the stream mixes dates and bare numbers for times")
        times, per_unit = rows.start.values, 10**rows.start.decimals
        goes_on = self._latest is None or Fraction(int(times[0]), per_unit) >= self._latest
        if (back := np.append(not goes_on, times[1:] < times[:-1])).any():

            def good_rows(count: int) -> int:
                return sum(each.count for each in converter.convert([frame.head(count + 1)]))

            row = bisect.bisect_right(range(len(frame)), int(back.argmax()), key=good_rows)
            self._bad_rows.clear()
            raise TrdslError(
                f"{self._bad_rows.where(frame[LINE][row])}: the time goes back, to "
                f"{frame[converter.roles.time[0]][row]}; a stream is read once, so sort its "
                f"rows by {converter.roles.time[0]!r} first, or mine without streaming"
            )
        self._latest, self._dated = Fraction(int(times[-1]), per_unit), converter.start.dated

    def _dataset(self, rows: Rows, converter: Converter) -> Dataset:
        collector = Collector(converter, [rows], self._scale, self._stem, 0)
        entities, self._entities = self._entities, Entities()
        period = Period.of(self._options, [converter], self._zones, self._scale)
        labels, places = entities.ordered()
        part = collector.finish(places, len(labels) or 1, "none" in self._options.entity)
        return assemble([part], labels or ("",), period, [], False)
