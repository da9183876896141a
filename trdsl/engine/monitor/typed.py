"""Reading a table whose columns need no conversion, without the converter's fixed costs."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from trdsl.arrays import Floats, Ids
from trdsl.data.labels import as_ids
from trdsl.data.ticks import Ticks
from trdsl.data.times import NUMBER, TYPED
from trdsl.engine.monitor.arrivals import Labels, Parsed, no_names, one_entity
from trdsl.engine.monitor.converted import encoded, is_crowd
from trdsl.engine.monitor.quick import NotPlain, is_settled
from trdsl.engine.monitor.reading import Reading

_TEXT = pl.String, pl.Categorical, pl.Enum
_FEW_LABELS = 64


class TypedReader:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        # For a column with few texts, those of its last table. The next is likely to have no more.
        self._usual: dict[str, tuple[pl.Enum, list[str]]] = {}

    def read(self, frame: pl.DataFrame, lines: range) -> Parsed | None:
        """The rows as the converter would read them, or None if that takes the converter."""
        reading = self._reading
        if not (lines and is_settled(reading) and reading.layout.known == set(frame.columns)):
            return None
        try:
            return self._parsed(frame, lines)
        except NotPlain:
            return None

    def _parsed(self, frame: pl.DataFrame, lines: range) -> Parsed:
        layout, count = self._reading.layout, len(lines)
        roles = layout.roles
        start = self._times(frame[roles.time[0]])
        end = self._times(frame[roles.end[0]]) if roles.end else None
        if start.gaps or (end and end.before(start).any()):
            raise NotPlain
        if any(self._reading.kinds.get(column) != "number" for column in layout.needed):
            raise NotPlain
        others = {column: _numbers(frame[column]) for column in layout.needed}
        value = _numbers(frame[roles.value[0]]) if roles.value else np.full(count, np.nan)
        entity = self._entities(frame[roles.entity[0]]) if roles.entity else one_entity(count)
        name = self._labels(frame[roles.event[0]]) if roles.event else no_names(count)
        return Parsed(np.arange(lines.start, lines.stop), start, end, *entity, *name, value, others)

    def _times(self, cells: pl.Series) -> Ticks:
        reading, kind = self._reading, cells.dtype
        assert reading.converter
        if reading.dated:
            naive = isinstance(kind, pl.Datetime) and not (kind.time_zone or reading.local.changes)
            fits = naive and reading.converter.start.readings == [TYPED]
        else:
            fits = kind.is_integer() and reading.converter.start.readings == [NUMBER]
        if not fits:
            raise NotPlain
        times = reading.converter.start.read(cells).local
        if times.gaps > cells.null_count() or reading.absurd(times).any():
            raise NotPlain
        return times

    def _entities(self, cells: pl.Series) -> tuple[Ids, Labels]:
        """Only those that have a row."""
        if _are_labels(cells) and is_crowd(cells) and not (ids := as_ids(cells)).has_nulls():
            return np.arange(len(ids), dtype=np.int32), ids
        codes, labels = self._labels(cells)
        if not (present := np.bincount(codes, minlength=len(labels)) > 0).all():
            labels = [label for label, kept in zip(labels, present, strict=True) if kept]
            codes = (present.cumsum(dtype=np.int32) - 1)[codes]
        return codes, labels

    def _labels(self, cells: pl.Series) -> tuple[Ids, Sequence[str]]:
        if not _are_labels(cells):
            raise NotPlain
        if cells.dtype.is_integer():
            numbers, places = np.unique(cells.to_numpy(), return_inverse=True)
            return places.astype(np.int32), list(map(str, numbers.tolist()))
        cells = cells.cast(pl.String)
        if usual := self._usual.get(cells.name):
            known = cells.cast(usual[0], strict=False)
            if not known.has_nulls():
                return known.to_physical().to_numpy().astype(np.int32), usual[1]
        codes, labels = encoded(cells)
        if "" in labels or labels != list(map(str.strip, labels)):
            raise NotPlain
        self._usual.pop(cells.name, None)
        if len(labels) <= _FEW_LABELS:
            self._usual[cells.name] = pl.Enum(labels), labels
        return codes, labels


def _are_labels(cells: pl.Series) -> bool:
    return not cells.has_nulls() and (cells.dtype.is_integer() or isinstance(cells.dtype, _TEXT))


def _numbers(cells: pl.Series) -> Floats:
    if not isinstance(cells.dtype, pl.Float64 | pl.Int32):
        raise NotPlain
    return cells.to_numpy().astype(np.float64)
