"""Reading some extracts into one shard, with the loader's own converters."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import attrs
import numpy as np
import polars as pl

from trdsl.arrays import Flags, Ids, Ints
from trdsl.data.assembly import assemble
from trdsl.data.cells import Kind
from trdsl.data.collector import Collector, Part
from trdsl.data.converter import Converter
from trdsl.data.dataset import Dataset
from trdsl.data.faults import BadRows
from trdsl.data.inputs import explained
from trdsl.data.labels import Entities, as_text
from trdsl.data.lifecycle import note_unpaired
from trdsl.data.options import Options
from trdsl.data.period import Period
from trdsl.data.records import ONGOING
from trdsl.data.renaming import renamed
from trdsl.data.rescale import moments_of
from trdsl.data.ticks import Scale
from trdsl.data.wanted import usual_spelling
from trdsl.data.zones import Zones
from trdsl.parts.extracts import Extract
from trdsl.parts.numbering import NotSmall, Numbering, SmallNumbers
from trdsl.parts.shard import Shard
from trdsl.parts.store import Needed, emptied, kept, longest
from trdsl.relay import no_warnings


@attrs.frozen(eq=False)
class Piece:
    """A saved shard, and what it adds to the outline of the whole. Times count its own ticks."""

    shard: Shard | Path
    records: int
    empty: Dataset
    longest: dict[str, int]
    # The first and last time of any of its records in the period.
    span: tuple[int, int] | None
    is_shared: bool
    moments: Ints | None
    zones: Zones
    scale: Scale
    # The bad rows of each extract, and how many are good.
    rows: list[tuple[BadRows, int]]
    # By their table's number: the columns that are named like an event, and those that made series.
    events: set[tuple[int, str]]
    series: set[tuple[int, str]]
    # How it read each column that has a filled cell, by the table's number too.
    kinds: dict[tuple[int, str], Kind]
    # For text that can be read in two ways, the option that says how this piece read it.
    choices: dict[tuple[int, str], str]


class Reading:
    """The extracts all have times and entities, or times alone, or else are facts."""

    def __init__(self, extracts: Sequence[Extract], options: Options) -> None:
        self._extracts, self._options = extracts, options
        try:
            self._read_all(SmallNumbers())
        except NotSmall:
            self._read_all(Entities())

    def _read_all(self, numbering: Numbering) -> None:
        self._entities, self._scale, self._zones = numbering, Scale(), Zones(self._options)
        self._collectors: list[Collector] = []
        self.rows: list[tuple[BadRows, int]] = []
        for extract in self._extracts:
            with explained(extract.file):
                self._read(extract)

    @property
    def converters(self) -> list[Converter]:
        return [collector.converter for collector in self._collectors]

    def _read(self, extract: Extract) -> None:
        table, opening = extract.table(self._options), extract.first_rows(self._options)
        numbering = self._entities

        def entities(cells: pl.Series) -> Ids:
            numbered = table.numbered and not extract.alone
            return numbering.encode(f"{extract.stem}/" + as_text(cells) if numbered else cells)

        bad_rows = BadRows(extract.file, table.place)
        others = tuple(name for name in extract.roles.others if name not in extract.unread)
        roles = attrs.evolve(extract.roles, others=others)
        converter = Converter(table, roles, self._options, self._zones, bad_rows, entities)
        for name in extract.kinds.keys() & converter.others:
            converter.others[name].kind = extract.kinds[name]
        batches = converter.convert(itertools.chain(opening, bad_rows.sift(table.batches)))
        for _ in zip(opening, batches, strict=False):
            bad_rows.clear()
        first_row = sum(count for _, count in self.rows)
        collector = Collector(converter, batches, self._scale, extract.stem, first_row)
        self._collectors.append(collector)
        self.rows.append((bad_rows, collector.count))

    def piece(self, needed: Needed, are_entities: bool, scratch: Path | None) -> Piece:
        """`are_entities` says whether any table of the data set has an entity column."""
        # This comes first, since it may make the tick finer.
        period = self._period()
        labels, places = self._entities.ordered()
        parts = dict(self._parts(places, len(labels := labels or ("",))))
        named = [(e, p) for e, p in parts.items() if e.roles.event]
        events = {
            (e.number, n) for e, p in named for n in (p.records.keys() & p.columns) - p.numeric
        }
        series = {(e.number, n) for e, p in named for n in p.numeric if p.records.get(n)}
        # A table's rows are events named after it only if none of them gives another name.
        for e, p in parts.items():
            if p.rows and e.stem not in p.columns:
                (series if e.stem in p.records else events).add((e.number, e.stem))
        kinds = {
            (extract.number, name): reader.kind
            for extract, converter in zip(self._extracts, self.converters, strict=True)
            for name, reader in converter.others.items()
            if reader.kind
        }
        choices = {
            (extract.number, name): choice
            for extract, converter in zip(self._extracts, self.converters, strict=True)
            for name, choice in converter.choices().items()
        }
        data, seen = self._dataset(parts, labels, period)
        first, last = data.first[seen], data.last[seen]
        span = (int(first.min()), int(last.max())) if len(first) else None
        moments = moments_of(data) if needed.moments and span else None
        first, last = np.where(seen, data.first, ONGOING), np.where(seen, data.last, -ONGOING)
        # A rule's spelling of a name need only occur in some other piece.
        spelled = {usual_spelling(word): word for word in needed.names}
        own = dict(data.own)
        for name in list(own):
            if (word := spelled.get(usual_spelling(name), name)) not in own:
                own[word] = own.pop(name)
        is_shared = are_entities and not self._extracts[0].roles.entity
        data = attrs.evolve(data, own={} if is_shared else own, shared=own if is_shared else {})
        shard = Shard.of(data, needed.names_in(data), needed.columns)
        shard = attrs.evolve(shard, first=first, last=last, until=last)
        if are_entities and not data.entities[0]:
            shard = attrs.evolve(shard, entities=np.empty(0, np.int32))
        empty, lengths = emptied(data, needed.columns), longest(shard)
        return Piece(
            kept(shard, scratch),
            len(shard),
            empty,
            lengths,
            span,
            is_shared,
            moments,
            self._zones,
            self._scale,
            self.rows,
            events,
            series,
            kinds,
            choices,
        )

    def _period(self) -> Period:
        timed = [converter for converter in self.converters if converter.start.readings]
        # The whole data's period is worked out again, and speaks for all the pieces.
        with no_warnings():
            return Period.of(self._options if timed else Options(), timed, self._zones, self._scale)

    def _parts(self, places: Ids, entities: int) -> Iterator[tuple[Extract, Part]]:
        for extract, collector in zip(self._extracts, self._collectors, strict=True):
            if collector.count:
                part = collector.finish(places, entities, "none" in self._options.entity)
                false = extract.events & ({extract.stem} if part.rows else part.numeric)
                records = {name: found for name, found in part.records.items() if name not in false}
                yield extract, note_unpaired(attrs.evolve(part, records=records))

    def _dataset(
        self, read: Mapping[Extract, Part], labels: Sequence[str], period: Period
    ) -> tuple[Dataset, Flags]:
        """With which entities have a record in the period."""
        options = self._options
        parts = [renamed(p, e.labels, f"{e.stem}." * options.prefix) for e, p in read.items()]
        data = assemble(parts, labels, Period(period.clock, None, None, False), (), True)
        if period.since is not None or period.until is not None:
            own = {name: period.select(records) for name, records in data.own.items()}
            chosen = Dataset.from_records(own, labels, data.clock)
            data = attrs.evolve(chosen, columns=data.columns)
        seen = np.zeros(len(labels), np.bool_)
        spans = [part.spans for part in parts if part.spans]
        for records in [*data.own.values(), *spans] if self._extracts[0].roles.time else ():
            seen[records.entity] = True
        return data, seen
