"""Text cells as small integers, the same from batch to batch and from file to file."""

import secrets

import numpy as np
import polars as pl

from trdsl.arrays import Flags, Ids
from trdsl.data.column import NO_TEXT
from trdsl.data.hash_table import Hashes, HashTable

# Ids below this index a table directly, which is many times quicker than hashing their text.
_DIRECT = 1 << 24
# Hashing text is quicker than parsing it, until so many labels outgrow the processor's cache.
_CACHED = 30_000


def as_text(cells: pl.Series) -> pl.Series:
    """Cells without their padding, and null where nothing is left."""
    if cells.dtype.is_float():
        # pandas turns a column of ids into floats when one is missing.
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype.is_numeric():
        return cells.cast(pl.String)
    if cells.dtype == pl.Duration:
        return cells.dt.to_string()
    text = cells.cast(pl.String).str.strip_chars()
    return text.set(text == "", None) if text.str.len_bytes().min() == 0 else text


def as_ids(cells: pl.Series) -> pl.Series:
    """Small whole numbers if that loses nothing, as it would for `007`, and otherwise text."""
    numbers = _small_numbers(cells)
    return as_text(cells) if numbers is None else numbers.cast(pl.Int32)


def _small_numbers(cells: pl.Series) -> pl.Series | None:
    is_text = cells.dtype == pl.String and (cells[0] or "").isdecimal()
    if not (is_text or cells.dtype.is_integer()):
        return None
    numbers = cells.cast(pl.Int64, strict=False)
    if numbers.has_nulls() or (ids := numbers.to_numpy()).min() < 0 or ids.max() >= _DIRECT:
        return None
    if is_text:
        digits = len(ids) + sum(np.count_nonzero(ids >= 10**k) for k in range(1, 8))
        return numbers if cells.str.len_bytes().sum() == digits else None
    return numbers


class Labels:
    """Numbers each distinct text as it is met. Cells are taken as `as_text` gives them.

    A cell is known by a 64-bit hash under a random seed, so that only new cells are looked at.
    Among a million labels, two share a hash once in 30 million loads.
    """

    def __init__(self) -> None:
        self._seed = secrets.randbits(63)
        self._codes = HashTable()
        self._texts = [pl.Series(dtype=pl.String)]
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def encode(self, cells: pl.Series) -> Ids:
        """`NO_TEXT` for an empty cell."""
        if cells.dtype.is_signed_integer() and cells.dtype != pl.Int128:
            cells = cells.cast(pl.Int64)
        elif cells.dtype != pl.String:
            cells = as_text(cells)
        # Under one seed, the number 0 has the hash of an empty text.
        keys = cells.hash(self._seed + (cells.dtype == pl.String)).to_numpy()
        codes, absent = self._codes.get(keys)
        if len(absent):
            # Codes go by first appearance, so that they do not depend on the seed.
            firsts = np.sort(absent[np.unique(keys[absent], return_index=True)[1]])
            self._add(cells.gather(firsts), keys[firsts])
            codes[absent], _ = self._codes.get(keys[absent])
        return codes

    def texts(self) -> pl.Series:
        """The text of each code."""
        return pl.concat(self._texts.copy())

    def ordered(self) -> tuple[tuple[str, ...], Ids]:
        """The distinct labels, whole numbers first and by size, and each code's place among them.

        `NO_TEXT` indexes itself.
        """
        texts = self.texts()
        numbers = texts.cast(pl.Int64, strict=False)
        # Sorting by one key is several times quicker than by two.
        order = numbers.arg_sort()
        if numbers.has_nulls() or not np.diff(numbers.gather(order).to_numpy()).all():
            order = texts.arg_sort()
            if numbers.count():
                by_size = numbers.gather(order).alias("size").to_frame().with_columns(order=order)
                order = by_size.sort("size", nulls_last=True, maintain_order=True)["order"]
        texts = texts.gather(order)
        is_new = texts.ne_missing(texts.shift())
        places = np.full(len(texts) + 1, NO_TEXT, np.int32)
        places[order.to_numpy()] = is_new.to_numpy().cumsum() - 1
        return tuple(texts.filter(is_new).to_list()), places

    def _add(self, cells: pl.Series, keys: Hashes) -> None:
        text = as_text(cells)
        codes = np.full(len(cells), NO_TEXT, np.int32)
        own = self._own_codes(cells, text)
        codes[own] = self._append(text.filter(own))
        self._codes.add(keys[own], codes[own])
        if not own.all():
            if (respelled := ~own & text.is_not_null().to_numpy()).any():
                codes[respelled] = self.encode(text.filter(respelled))
            self._codes.add(keys[~own], codes[~own])

    def _append(self, texts: pl.Series) -> Ids:
        self._texts.append(texts)
        self._count += len(texts)
        return np.arange(self._count - len(texts), self._count, dtype=np.int32)

    def _own_codes(self, cells: pl.Series, text: pl.Series) -> Flags:
        """Which new cells get a code of their own. The others take that of their text."""
        if cells.dtype != pl.String:
            return np.zeros(len(cells), np.bool_)
        return (text == cells).fill_null(False).to_numpy()


class Entities(Labels):
    """Here `7`, `"7"` and `" 7"` may keep several codes, which `ordered` gives one place."""

    def __init__(self) -> None:
        super().__init__()
        # One more than each small number's code. The system provides only the pages in use.
        self._direct = np.zeros(_DIRECT, np.int32)

    def encode(self, cells: pl.Series) -> Ids:
        parses = cells.dtype != pl.String or len(self) > _CACHED
        if not parses or (ids := _small_numbers(cells)) is None:
            return super().encode(cells)
        numbers = ids.to_numpy()
        codes = self._direct.take(numbers)
        if len(absent := np.flatnonzero(codes == 0)):
            met, places = numbers.take(absent), np.arange(len(absent), dtype=np.int32)
            self._direct[met] = places
            new = met[self._direct.take(met) == places]
            self._direct[new] = self._append(pl.Series(new).cast(pl.String)) + 1
            codes[absent] = self._direct.take(met)
        codes -= 1
        return codes

    def _own_codes(self, cells: pl.Series, text: pl.Series) -> Flags:
        return text.is_not_null().to_numpy()
