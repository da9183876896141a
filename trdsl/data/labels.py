"""Text cells as small integers, the same from batch to batch and from file to file."""

import secrets

import numpy as np
import polars as pl

from trdsl.arrays import Flags, Ids
from trdsl.data.column import NO_TEXT
from trdsl.data.hash_table import Hashes, HashTable

# Ids below this index a table directly, which is many times quicker than hashing their text.
_DIRECT = 1 << 24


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
    is_text = cells.dtype == pl.String and (cells[0] or "").isdecimal()
    if is_text or cells.dtype.is_integer():
        numbers = cells.cast(pl.Int32, strict=False)
        ids = numbers.to_numpy()
        if not numbers.has_nulls() and ids.min() >= 0 and ids.max() < _DIRECT:
            digits = len(ids) + sum(
                np.count_nonzero(ids >= 10**k) for k in range(1, len(str(ids.max())))
            )
            if not is_text or cells.str.len_bytes().sum() == digits:
                return numbers
    return as_text(cells)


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
        keys = cells.hash(self._seed).to_numpy()
        codes, absent = self._codes.get(keys)
        if len(absent):
            _, firsts, copies = np.unique(keys[absent], return_index=True, return_inverse=True)
            new = self._add(cells.gather(absent[firsts]), keys[absent[firsts]])
            codes[absent] = new[copies]
        return codes

    def texts(self) -> pl.Series:
        """The text of each code."""
        return pl.concat(self._texts.copy())

    def ordered(self) -> tuple[tuple[str, ...], Ids]:
        """The distinct labels, whole numbers first and by size, and each code's place among them.

        `NO_TEXT` indexes itself.
        """
        frame = self.texts().alias("text").to_frame().with_row_index()
        number = frame["text"].cast(pl.Int64, strict=False)
        frame = frame.sort(*[number] * bool(number.count()), "text", nulls_last=True)
        is_new = frame["text"].ne_missing(frame["text"].shift())
        places = np.full(len(frame) + 1, NO_TEXT, np.int32)
        places[frame["index"].to_numpy()] = is_new.to_numpy().cumsum() - 1
        return tuple(frame["text"].filter(is_new).to_list()), places

    def _add(self, cells: pl.Series, keys: Hashes) -> Ids:
        text = as_text(cells)
        codes = np.full(len(cells), NO_TEXT, np.int32)
        own = self._own_codes(cells, text)
        codes[own] = np.arange(self._count, self._count + own.sum())
        self._texts.append(text.filter(own))
        self._count += int(own.sum())
        self._codes.add(keys[own], codes[own])
        if not own.all():
            if (respelled := ~own & text.is_not_null().to_numpy()).any():
                codes[respelled] = self.encode(text.filter(respelled))
            self._codes.add(keys[~own], codes[~own])
        return codes

    def _own_codes(self, cells: pl.Series, text: pl.Series) -> Flags:
        """Which new cells get a code of their own. The others take that of their text."""
        if cells.dtype != pl.String:
            return np.zeros(len(cells), np.bool_)
        return (text == cells).fill_null(False).to_numpy()


class Entities(Labels):
    """Here `7`, `"7"` and `" 7"` may keep several codes, which `ordered` gives one place."""

    def _own_codes(self, cells: pl.Series, text: pl.Series) -> Flags:
        return text.is_not_null().to_numpy()
