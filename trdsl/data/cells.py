"""Reading a column that is not a time, a name or an entity: as numbers, as flags or as text."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trdsl.arrays import Flags, Floats
from trdsl.data.column import NO_TEXT, Column
from trdsl.data.labels import Labels
from trdsl.data.numbers import EXACT_IN_FLOAT, Notation, filled, largest

Kind = Literal["number", "flag", "text"]

_FLAGS = {"false": 0.0, "true": 1.0}


class NeedsText(Exception):
    """A column that has been read as numbers turns out to hold ids too large for a float."""


class CellReader:
    """The first filled cells decide a column's kind. A later cell of another kind is bad."""

    def __init__(self, name: str, notation: Notation, kind: Kind | None = None) -> None:
        self.name = name
        self.kind = kind
        self._notation = notation
        self._keeps_ids = kind is None

    @cached_property
    def _labels(self) -> Labels:
        return Labels()

    def study(self, cells: pl.Series) -> None:
        if self.kind is None:
            self.kind = self._kind_of(cells)
        elif self.kind == "number" and self._keeps_ids and _has_huge_integers(cells):
            raise NeedsText(self.name)
        if self.kind == "number":
            self._notation.study(cells)

    def _kind_of(self, cells: pl.Series) -> Kind | None:
        if cells.dtype == pl.Boolean:
            return "flag"
        if cells.dtype.is_numeric() or cells.dtype == pl.Duration:
            return "text" if _has_huge_integers(cells) else "number"
        if cells.null_count() == len(cells):
            return None
        if cells.dtype != pl.String:
            return "text"
        if self._notation.mostly_numbers(cells):
            return "text" if _has_huge_integers(cells) else "number"
        words = filled(cells).drop_nulls().str.to_lowercase()
        if words.is_empty():
            return None
        return "flag" if words.is_in(list(_FLAGS)).all() else "text"

    def read(self, cells: pl.Series) -> tuple[NDArray[Any] | None, Flags | None]:
        """Floats, or codes for text, or None while the column is empty; and the bad cells."""
        if self.kind is None:
            return None, None
        if self.kind == "text":
            return self._labels.encode(cells), None
        if cells.dtype == pl.Duration:
            return cells.dt.total_seconds(fractional=True).to_numpy(), None
        if cells.dtype == pl.Float32:
            # Widening would turn 0.1 into 0.10000000149.
            return cells.cast(pl.String).cast(pl.Float64).to_numpy(), None
        if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
            return _floats(cells.cast(pl.Float64)), None
        cells = cells.cast(pl.String)
        if self.kind == "number" and self._notation.is_plain(self.name):
            numbers = cells.cast(pl.Float64, strict=False)
            if numbers.null_count() == cells.null_count():
                return _floats(numbers), None
        words = filled(cells).str.to_lowercase()
        flags = words.replace_strict(_FLAGS, default=None, return_dtype=pl.Float64)
        if self.kind == "flag":
            return flags.to_numpy(), (flags.is_null() & words.is_not_null()).to_numpy()
        text, bad = self._notation.plain(cells)
        numbers = text.cast(pl.Float64, strict=False).fill_null(flags)
        return numbers.to_numpy(), (bad & flags.is_null()).to_numpy()

    def column(self, cells: NDArray[Any] | None, length: int) -> Column:
        """The finished column, from all that `read` gave."""
        if cells is None:
            return Column(np.full(length, np.nan), np.full(length, NO_TEXT, np.int32))
        if self.kind == "flag":
            codes = np.where(np.isnan(cells), NO_TEXT, cells).astype(np.int32)
            return Column(cells, codes, tuple(_FLAGS))
        if self.kind == "number":
            return Column(cells)
        labels, places = self._labels.ordered()
        return Column.of_text(places[cells], labels)


def _floats(numbers: pl.Series) -> Floats:
    """Several times quicker than letting `to_numpy` fill the gaps."""
    return (numbers.fill_null(np.nan) if numbers.has_nulls() else numbers).to_numpy()


def _has_huge_integers(cells: pl.Series) -> bool:
    if cells.dtype == pl.String:
        floats = cells.cast(pl.Float64, strict=False)
    elif cells.dtype.is_integer() or (cells.dtype.is_decimal() and not cells.dtype.scale):  # type: ignore[attr-defined]
        floats = cells.cast(pl.Float64)
    else:
        return False
    if largest(floats) < EXACT_IN_FLOAT:
        return False
    huge = cells.filter(floats.abs() >= EXACT_IN_FLOAT)
    return huge.cast(pl.String).str.contains(r"^-?\d+$").any()
