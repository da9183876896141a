"""One pass over files, which leaves what some rules need of them in sorted scratch files."""

import itertools
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import attrs

from trdsl.cluster.needs import files
from trdsl.data.cells import NeedsText
from trdsl.data.faults import BadRows
from trdsl.data.frames import BATCH_ROWS
from trdsl.data.inputs import Given
from trdsl.data.loading import check_agreement, labels_for, summary
from trdsl.data.options import Options
from trdsl.data.origin import Origin
from trdsl.errors import TrdslError, notices
from trdsl.parts.extracts import Extract, extracts
from trdsl.parts.outlining import outline_of
from trdsl.parts.parquet_rows import ParquetRows
from trdsl.parts.pieces import Piece, Reading
from trdsl.parts.scratch import scratch_folder
from trdsl.parts.store import Needed, Store
from trdsl.parts.workers import Workers
from trdsl.relay import each_notice_once


def spilled(
    needed: Needed,
    given: Sequence[Given],
    rows: Sequence[ParquetRows | None],
    options: Options,
    workers: Workers,
    cleanup: ExitStack,
) -> Store:
    """`rows` has those of each source that is Parquet. The store lasts until the `cleanup`."""
    scratch, parquet = scratch_folder(workers, cleanup), list(filter(None, rows))
    if workers.cluster:
        workers.cluster.require(files(file for table in parquet for file, _, _ in table.ranges))
    labels = labels_for(given, (), options, cleanup) or [{}] * len(given)
    size = workers.piece_size(sum(map(len, parquet)))
    while True:
        tables = extracts(given, rows, labels, options)
        spill = _Spill(options, needed, scratch, any(t.roles.entity for t in tables))
        try:
            return spill.store(given, tables, workers, size)
        except NeedsText as column:
            options = attrs.evolve(options, text=(*options.text, str(column)))


@attrs.frozen(eq=False)
class _Spill:
    options: Options
    needed: Needed
    scratch: Path
    are_entities: bool

    def store(
        self, given: Sequence[Given], tables: Sequence[Extract], workers: Workers, size: int
    ) -> Store:
        with each_notice_once():
            samples = [self._sample(table) for table in _one_of_each_kind(tables)]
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
            pieces |= self._read({p: b for p, b in enumerate(batches) if p not in pieces}, workers)
            settled = _settled(batches, pieces)
            batches = [settled.get(place, batch) for place, batch in enumerate(batches)]
            pieces |= self._read(settled, workers)
            pieces |= self._read(_misread(batches, pieces), workers)
            in_order = [pieces[place] for place in range(len(batches))]
            _check_choices(tables, in_order)
            self._report_bad_rows(batches, in_order)
            outline = outline_of(in_order, known, converters, self.options)
        records = sum(piece.records for piece in in_order)
        return Store(outline, tuple(piece.shard for piece in in_order), records, self.scratch)

    def _sample(self, table: Extract) -> Reading:
        """The first rows that have a time, with all their columns."""
        assert isinstance(table.rows, ParquetRows)
        for rows in table.rows.split(BATCH_ROWS):
            reading = Reading([attrs.evolve(table, rows=rows)], self.options)
            if not table.roles.time or reading.converters[0].start.readings:
                break
        return reading

    def _read(self, batches: Mapping[int, Sequence[Extract]], workers: Workers) -> dict[int, Piece]:
        pieces = {}
        for place, piece in zip(
            batches, workers.map(self._piece, [*batches.values()]), strict=True
        ):
            if isinstance(piece, NeedsText):
                raise piece
            pieces[place] = piece
        return pieces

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


def _check_choices(tables: Sequence[Extract], pieces: Sequence[Piece]) -> None:
    """Each piece settles by its own cells how text is read, so they must all come out alike."""
    first: dict[tuple[int, str], str] = {}
    for (number, column), choice in (item for piece in pieces for item in piece.choices.items()):
        if (other := first.setdefault((number, column), choice)) != choice:
            file = next(table.file for table in tables if table.number == number)
            raise TrdslError(
                f"{file}: column {column!r} reads one way in some rows and another way in "
                f"others; pass {other} or {choice}"
            )


def _settled(
    batches: Sequence[Sequence[Extract]], pieces: Mapping[int, Piece]
) -> dict[int, list[Extract]]:
    """The batches that read a column otherwise than the one with its first filled cells did."""
    first = dict(ChainMap(*(pieces[place].kinds for place in sorted(pieces))))
    return {
        place: [
            attrs.evolve(e, kinds={n: first[t, n] for (t, n), _ in wrong if t == e.number})
            for e in batches[place]
        ]
        for place, piece in pieces.items()
        if (wrong := piece.kinds.items() - first.items())
    }


def _misread(
    batches: Sequence[Sequence[Extract]], pieces: Mapping[int, Piece]
) -> dict[int, list[Extract]]:
    """The batches that took a column for a series, since its event has rows only in others."""
    events = {column for piece in pieces.values() for column in piece.events}
    return {
        place: [
            attrs.evolve(e, events=frozenset(name for table, name in events if table == e.number))
            for e in batches[place]
        ]
        for place, piece in pieces.items()
        if piece.series & events
    }


def _one_of_each_kind(tables: Iterable[Extract]) -> Iterable[Extract]:
    """Of the Parquet tables."""
    samples: dict[object, Extract] = {}
    for table in tables:
        if isinstance(rows := table.rows, ParquetRows):
            samples.setdefault((table.roles, str(rows.schema)), table)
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
