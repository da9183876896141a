"""From the cut shards of one part to a dataset."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

import attrs
import numpy as np
import polars as pl

from trdsl.arrays import Ids, Ints
from trdsl.data.assembly import fact_as_series
from trdsl.data.column import Column
from trdsl.data.dataset import Dataset
from trdsl.data.joined_columns import JoinedColumns
from trdsl.data.labels import Entities
from trdsl.data.ordering import sort_together
from trdsl.data.records import ONGOING, Records
from trdsl.parts.numbering import NotSmall, Numbering, SmallNumbers
from trdsl.parts.shard import Shard, as_column
from trdsl.parts.store import Outline
from trdsl.parts.texts import unpacked
from trdsl.parts.track import Track


class Joiner:
    """Puts the cut shards of one part on one clock and one list of entities."""

    def __init__(self, outline: Outline, shards: Sequence[Shard]) -> None:
        self._outline, self._empty, self._shards = outline, outline.empty, shards
        labels = [unpacked(shard.entities) for shard in shards]
        try:
            self.entities, self._places = _numbered(labels, SmallNumbers())
        except NotSmall:
            self.entities, self._places = _numbered(labels, Entities())
        self._factors = [shard.tick / outline.empty.clock.tick for shard in shards]
        self._cells: list[tuple[Any, Mapping[str, Column]]] = []
        self._rows = 0

    def dataset(self, names: Iterable[str]) -> Dataset:
        empty, count = self._empty, len(self.entities)
        first, last, until = self._spans()
        facts = self._joined(empty.facts, list(self._facts()), count)
        own, shared = {}, {}
        for name in names:
            if name in empty.constants:
                own[name] = fact_as_series(facts[name], first)
            elif name in empty.own:
                own[name] = self._records(name, empty.own[name], count)
            elif name in empty.shared:
                shared[name] = self._records(name, empty.shared[name], 1)
        columns = self._joined(empty.columns, self._cells, self._rows)
        return attrs.evolve(
            empty,
            entities=self.entities,
            own=own,
            shared=shared,
            first=first,
            last=last,
            until=until,
            columns=columns,
            facts=facts,
        )

    def shard(self, names: Collection[str], low: float, high: float) -> Shard:
        """Of the records that start from `low` up to `high`."""
        data, low, high = self.dataset(names), max(low, -ONGOING), min(high, ONGOING)
        own = {n: r.take((r.start >= low) & (r.start < high)) for n, r in data.own.items()}
        shard = Shard.of(attrs.evolve(data, own=own, shared={}, facts={}), names, data.columns)
        first, last, until = self._own_spans()
        return attrs.evolve(shard, first=first, last=last, until=until)

    def _spans(self) -> tuple[Ints, Ints, Ints]:
        outline, (first, last, until) = self._outline, self._own_spans()
        first = np.minimum(first, outline.common[0])
        last, until = np.maximum([last, until], outline.common[1])
        unseen = first > last
        first[unseen] = last[unseen] = until[unseen] = outline.end
        return first, last, until if outline.until is None else np.full(len(first), outline.until)

    def _own_spans(self) -> tuple[Ints, Ints, Ints]:
        first, last, until = np.tile([[ONGOING], [-ONGOING], [-ONGOING]], len(self.entities))
        for shard, places, factor in zip(self._shards, self._places, self._factors, strict=True):
            seen = shard.first <= shard.last
            places = places[seen]
            first[places] = np.minimum(first[places], _scaled(shard.first[seen], factor))
            last[places] = np.maximum(last[places], _scaled(shard.last[seen], factor))
            until[places] = np.maximum(until[places], _scaled(shard.until[seen], factor))
        return first, last, until

    def _facts(self) -> Iterator[tuple[Ids, Mapping[str, Column]]]:
        for shard, places in zip(self._shards, self._places, strict=True):
            yield places, {n: as_column(c, shard.fact_labels[n]) for n, c in shard.facts.items()}

    @staticmethod
    def _joined(
        kinds: Mapping[str, Column], tables: list[tuple[Any, Mapping[str, Column]]], length: int
    ) -> JoinedColumns:
        return JoinedColumns([(np.empty(0, np.intp), kinds), *tables], length)

    def _tracks(self, name: str, count: int) -> Iterator[tuple[Shard, Track, Ids, Fraction]]:
        """Each shard's records of a name, with their entities in this part."""
        for shard, places, factor in zip(self._shards, self._places, self._factors, strict=True):
            for track in _with_earlier(shard.own.get(name)):
                yield shard, track, places.take(track.entity - np.intp(shard.first_entity)), factor
            for track in _with_earlier(shard.shared.get(name)):
                entity = np.repeat(np.arange(count, dtype=np.int32), len(track))
                yield shard, track.take(np.tile(np.arange(len(track)), count)), entity, factor

    def _records(self, name: str, kind: Records, count: int) -> Records:
        tracks = list(self._tracks(name, count))
        size = sum(len(track) for _, track, _, _ in tracks)
        entity, start = np.empty(size, np.int32), np.empty(size, np.int64)
        end = None if kind.end is None else np.full(size, ONGOING)
        value = None if kind.value is None else np.full(size, np.nan)
        row = None
        if any(track.cells for _, track, _, _ in tracks):
            row = np.arange(self._rows, self._rows + size)
        done = 0
        for shard, track, owners, factor in tracks:
            run = slice(done, done := done + len(track))
            entity[run], start[run] = owners, _scaled(track.start + np.int64(track.origin), factor)
            if end is not None and track.end is not None:
                end[run] = np.where(track.end == ONGOING, ONGOING, _scaled(track.end, factor))
            if value is not None and track.value is not None:
                value[run] = track.value
            cells = {n: as_column(c, shard.column_labels[n]) for n, c in track.cells.items()}
            self._cells.append((slice(self._rows + run.start, self._rows + run.stop), cells))
        self._rows += 0 if row is None else size
        if len(tracks) > 1:
            sort_together(entity, start, [a for a in (end, value, row) if a is not None])
        return Records(count, entity, start, end, value, row)


def _numbered(labels: Sequence[pl.Series], numbering: Numbering) -> tuple[Sequence[str], list[Ids]]:
    """The labels of all the shards in order, and the places of each shard's among them."""
    codes = [numbering.encode(own) if len(own) else np.empty(0, np.int32) for own in labels]
    entities, places = numbering.ordered()
    # Data with no entity column has one entity, with an empty label.
    return entities or ("",), [places[own].clip(0) for own in codes]


def _with_earlier(track: Track | None) -> tuple[Track, ...]:
    return (*track.earlier, track) if track else ()


def _scaled(ticks: Ints, factor: Fraction) -> Ints:
    return ticks if factor == 1 else ticks * factor.numerator // factor.denominator
