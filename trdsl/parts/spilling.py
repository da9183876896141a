"""One pass over files, which leaves what some rules need of them in sorted scratch files."""

import itertools
import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import attrs
import numpy as np

from trdsl.data.cells import NeedsText
from trdsl.data.column import Column
from trdsl.data.converter import Converter
from trdsl.data.dataset import Dataset
from trdsl.data.faults import BadRows
from trdsl.data.frames import BATCH_ROWS
from trdsl.data.inputs import Given
from trdsl.data.joined_columns import JoinedColumns
from trdsl.data.loading import check_agreement, summary
from trdsl.data.options import Options
from trdsl.data.origin import Origin
from trdsl.data.period import Period
from trdsl.data.records import ONGOING, Records
from trdsl.data.ticks import Scale
from trdsl.data.zones import Zones
from trdsl.errors import TrdslError, notices
from trdsl.parts.extracts import Extract, ParquetRows
from trdsl.parts.pieces import Piece, Reading
from trdsl.parts.store import UNREAD, Needed, Outline, Store, no_cells, read_columns
from trdsl.parts.workers import Workers


@attrs.frozen(eq=False)
class Spill:
    options: Options
    needed: Needed
    scratch: Path
    are_entities: bool

    def store(
        self, given: Sequence[Given], tables: Sequence[Extract], workers: Workers, size: int
    ) -> Store:
        with _each_notice_once():
            samples = [Reading([sample], self.options) for sample in _samples(tables)]
            converters = [converter for sample in samples for converter in sample.converters]
            known = [s.piece(self.needed, self.are_entities, None).empty for s in samples]
            renames = self.options.names or self.options.prefix
            ranges = (
                e for t in tables for e in t.split(size, None if renames else self.options.only)
            )
            batches, pieces = list(_batched(ranges, size)), {}
            for place, batch in enumerate(batches):
                if not all(isinstance(extract.rows, ParquetRows) for extract in batch):
                    reading = Reading(batch, self.options)
                    converters += reading.converters
                    pieces[place] = reading.piece(self.needed, self.are_entities, self.scratch)
            check_agreement(converters, given)
            notices.info(summary([Origin(t.file, 0, str(t.roles), "", "", 0) for t in tables]))
            rest = {place: batch for place, batch in enumerate(batches) if place not in pieces}
            for place, piece in zip(rest, workers.map(self._piece, [*rest.values()]), strict=True):
                if isinstance(piece, NeedsText):
                    raise piece
                pieces[place] = piece
            in_order = [pieces[place] for place in range(len(batches))]
            self._report_bad_rows(batches, in_order)
            outline = self._outline(in_order, known, converters)
        records = sum(piece.records for piece in in_order)
        return Store(outline, tuple(piece.shard for piece in in_order), records, self.scratch)

    def _piece(self, batch: Sequence[Extract], limit: int) -> Piece | NeedsText:
        try:
            reading = Reading(batch, self.options)
            if any(bad.count and e.unread for e, (bad, _) in zip(batch, reading.rows, strict=True)):
                # A row with no name is good if it has a sample in any column.
                del reading
                reading = Reading(
                    [attrs.evolve(e, unread=frozenset()) for e in batch], self.options
                )
        except NeedsText as column:
            return column
        return reading.piece(self.needed, self.are_entities, self.scratch)

    def _report_bad_rows(
        self, batches: Sequence[Sequence[Extract]], pieces: Sequence[Piece]
    ) -> None:
        tables: dict[int, tuple[BadRows, int]] = {}
        for batch, piece in zip(batches, pieces, strict=True):
            for extract, (bad, good) in zip(batch, piece.rows, strict=True):
                total, before = tables.get(extract.number, (BadRows(bad.file, bad.place), 0))
                total.absorb(bad)
                tables[extract.number] = total, before + good
        for total, good in tables.values():
            total.report(self.options.skip_bad_rows, good)

    def _outline(
        self, pieces: Sequence[Piece], known: Sequence[Dataset], converters: Sequence[Converter]
    ) -> Outline:
        zones, scale = Zones(self.options), Scale()
        for piece in pieces:
            zones.absorb(piece.zones)
            scale.absorb(piece.scale)
        period = Period.of(self.options, [c for c in converters if c.roles.time], zones, scale)
        spans: dict[bool, list[int]] = {False: [], True: []}
        longest: dict[str, int] = {}
        moments = np.empty(0, np.int64)
        for piece in pieces:
            factor = piece.empty.clock.tick / period.clock.tick
            spans[piece.is_shared] += [math.floor(time * factor) for time in piece.span or ()]
            for name, length in piece.longest.items():
                longest[name] = max(longest.get(name, 0), math.ceil(length * factor))
            if piece.moments is not None:
                moments = np.union1d(
                    moments, piece.moments * factor.numerator // factor.denominator
                )
        if not (times := spans[False] + spans[True]):
            raise TrdslError("no record starts in the period that --from and --until select")
        until = max(times) if period.until is None else period.until
        first, last, end = np.array([[min(times)], [max(times)], [until]])
        empty = Dataset(period.clock, ("",), {}, first, last, end)
        return Outline(
            _with_kinds(empty, [*(piece.empty for piece in pieces), *known]),
            longest,
            (min(spans[True], default=ONGOING), max(spans[True], default=-ONGOING)),
            max(times),
            None if period.until_entity else until,
            moments if self.needed.moments else None,
        )


def _samples(tables: Iterable[Extract]) -> Iterable[Extract]:
    """The first rows of one Parquet table of each kind, with all their columns."""
    samples = {}
    for table in tables:
        if isinstance(rows := table.rows, ParquetRows):
            first = attrs.evolve(table, rows=next(rows.split(BATCH_ROWS)))
            samples.setdefault((table.roles, str(rows.schema)), first)
    return samples.values()


def _batched(extracts: Iterable[Extract], size: int) -> Iterator[list[Extract]]:
    """Small files together, so that parts need not open a shard for each. All facts make one."""

    def kind(extract: Extract) -> object:
        return bool(extract.roles.entity), isinstance(extract.rows, ParquetRows)

    extracts = list(extracts)
    if facts := [extract for extract in extracts if not extract.roles.time]:
        yield facts
    for _, alike in itertools.groupby((e for e in extracts if e.roles.time), kind):
        batch, room = list[Extract](), 0
        for extract in alike:
            rows = len(extract.rows) if isinstance(extract.rows, ParquetRows) else size
            if batch and rows > room:
                yield batch
                batch = []
            room = (room if batch else size) - rows
            batch.append(extract)
        yield batch


def _with_kinds(empty: Dataset, pieces: Sequence[Dataset]) -> Dataset:
    """With each name and column as the pieces together make it."""
    kinds: dict[str, Records] = {}
    for piece in pieces:
        for name, kind in {**piece.own, **piece.shared}.items():
            if name not in piece.constants:
                known = kinds.get(name, kind)
                end = kind.end if known.end is None else known.end
                kinds[name] = attrs.evolve(
                    kind, end=end, value=kind.value if known.value is None else known.value
                )
    owned = {name for piece in pieces for name in piece.own if name not in piece.constants}
    constants = {n: p.own[n] for p in pieces for n in p.constants if n not in kinds}
    return attrs.evolve(
        empty,
        own={name: kind for name, kind in sorted(kinds.items()) if name in owned} | constants,
        shared={name: kind for name, kind in sorted(kinds.items()) if name not in owned},
        columns=_column_kinds(piece.columns for piece in pieces),
        facts=_column_kinds(piece.facts for piece in pieces),
        constants=frozenset(constants),
    )


def _column_kinds(tables: Iterable[Mapping[str, Column]]) -> dict[str, Column]:
    tables = list(tables)
    read = map(read_columns, tables)
    joined = JoinedColumns([(np.empty(0, np.intp), table) for table in read], 0)
    return {n: no_cells(joined[n]) if n in joined else UNREAD for table in tables for n in table}


@contextmanager
def _each_notice_once() -> Iterator[None]:
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        new = record.getMessage() not in said
        said.add(record.getMessage())
        return new

    notices.addFilter(is_new)
    try:
        yield
    finally:
        notices.removeFilter(is_new)
