"""Exact times as whole multiples of a power of ten, and the one scale that all data shares."""

import math
from decimal import Decimal
from fractions import Fraction
from functools import cached_property

import attrs
import numpy as np
import polars as pl

from trdsl.arrays import Flags, Ints
from trdsl.data.clock import fits
from trdsl.data.records import ONGOING
from trdsl.errors import TrdslError

MISSING = ONGOING
_MOST_DECIMALS = 30
# Any decimal of this many digits comes back unchanged from a float.
_FLOAT_DIGITS = 15


@attrs.frozen(eq=False, slots=False)
class Ticks:
    """Each time is `values[i] / 10**decimals`, or `MISSING`.

    Digits that do not fit are cut off, not rounded to the nearest: cutting twice gives what cutting
    once does, so the result does not depend on how the rows fall into batches.
    """

    values: Ints
    decimals: int = 0
    rounded: bool = False

    @classmethod
    def of_integers(cls, integers: pl.Series, decimals: int = 0) -> "Ticks":
        integers = integers.cast(pl.Int64, strict=False)
        known = integers.fill_null(MISSING) if integers.has_nulls() else integers
        return cls(known.to_numpy(), decimals)

    @classmethod
    def of_numbers(cls, cells: pl.Series) -> "Ticks":
        """From numbers or their plain text. A float stands for the shortest decimal that is it."""
        whole = not (cells.dtype.is_float() or cells.dtype.is_decimal())
        if whole and (ticks := cls.of_integers(cells)).gaps == cells.null_count():
            return ticks
        if cells.dtype != pl.Float64:
            cells = cells.cast(pl.String)
        floats = cells.cast(pl.Float64, strict=False).to_numpy()
        known = np.abs(floats) < 2.0**63
        floats = np.where(known, floats, 0)
        digits = len(str(int(np.abs(floats).max(initial=0))))
        longest = 0 if cells.dtype == pl.Float64 else cells.str.len_bytes().max()
        if digits <= _FLOAT_DIGITS and int(longest or 0) <= _FLOAT_DIGITS + 1:  # type: ignore[arg-type]
            decimals = _FLOAT_DIGITS - digits
            scaled = np.rint(floats * 10.0**decimals)
            if (scaled / 10.0**decimals == floats).all():
                return cls(np.where(known, scaled.astype(np.int64), MISSING), decimals).coarsest()
        return cls._of_long_decimals(cells.cast(pl.String).set(pl.Series(~known), None), digits)

    @classmethod
    def _of_long_decimals(cls, cells: pl.Series, digits: int) -> "Ticks":
        scale = min(37 - digits, _MOST_DECIMALS)
        wide = cells.cast(pl.Decimal(38, scale), strict=False).to_physical()
        largest = int(wide.abs().max() or 0)  # type: ignore[arg-type]
        cut = next((k for k in range(scale) if largest // 10**k < MISSING - 1), scale)
        divisor = pl.Series([10**cut], dtype=pl.Int128)
        narrow = wide // divisor
        ticks = cls.of_integers(narrow, scale - cut)
        return attrs.evolve(ticks, rounded=bool((narrow * divisor != wide).any())).coarsest()

    @property
    def missing(self) -> Flags:
        return np.equal(self.values, MISSING)

    @cached_property
    def gaps(self) -> int:
        """How many are missing."""
        return int(np.count_nonzero(self.missing)) if self._highest == MISSING else 0

    @cached_property
    def _highest(self) -> int:
        return int(self.values.max(initial=-MISSING))

    def extent(self) -> tuple[Fraction, Fraction] | None:
        if self.gaps == len(self.values):
            return None
        highest = int(self.values[~self.missing].max()) if self.gaps else self._highest
        scale = 10**self.decimals
        return Fraction(int(self.values.min()), scale), Fraction(highest, scale)

    def at(self, decimals: int) -> "Ticks":
        """The same times on another scale, on which they must fit."""
        if decimals == self.decimals:
            return self
        if abs(decimals - self.decimals) > 18:
            return self.at(self.decimals + (18 if decimals > self.decimals else -18)).at(decimals)
        factor, rounded = 10 ** abs(decimals - self.decimals), self.rounded
        missing = self.missing if self.gaps else slice(0)
        if decimals > self.decimals:
            values = self.values * factor
        else:
            values = self.values // factor
            exact = values * factor == self.values
            exact[missing] = True
            rounded |= not exact.all()
        values[missing] = MISSING
        return Ticks(values, decimals, rounded)

    def coarsest(self) -> "Ticks":
        """The same times with as few decimals as hold them exactly."""
        common = math.gcd(*(int(value) for value in self.values[:64] if value != MISSING))
        exact = attrs.evolve(self, rounded=False)
        for cut in range(self.decimals, 0, -1):
            if common % 10**cut == 0 and not (coarser := exact.at(self.decimals - cut)).rounded:
                return attrs.evolve(coarser, rounded=self.rounded)
        return self

    def plus(self, other: "Ticks") -> "Ticks":
        decimals = _room(max(self.decimals, other.decimals), self._largest() + other._largest())
        left, right = self.at(decimals), other.at(decimals)
        values = np.where(left.missing | right.missing, MISSING, left.values + right.values)
        return Ticks(values, decimals, left.rounded or right.rounded)

    def before(self, other: "Ticks") -> Flags:
        decimals = _room(max(self.decimals, other.decimals), max(self._largest(), other._largest()))
        return np.less(self.at(decimals).values, other.at(decimals).values)

    def times(self, unit: Decimal) -> "Ticks":
        places = max(0, -int(unit.normalize().as_tuple().exponent))
        factor = int(unit.scaleb(places))
        ticks = self.at(_room(self.decimals, max(self._largest(), Fraction(1)) * factor))
        values = np.where(ticks.missing, MISSING, ticks.values * factor)
        return Ticks(values, ticks.decimals + places, ticks.rounded).coarsest()

    def _largest(self) -> Fraction:
        return max(map(abs, self.extent() or [Fraction(0)]))


def _room(decimals: int, largest: Fraction) -> int:
    """The most decimals, up to those, at which such a number stays within 64 bits."""
    while largest * 10**decimals >= MISSING:
        if not decimals:
            raise TrdslError("the times are too large to count exactly in 64 bits")
        decimals -= 1
    return decimals


class Scale:
    """The decimals of a dataset's tick: all that its times need, or else the most that fit."""

    def __init__(self) -> None:
        self.decimals = 0
        self._needed = 0
        self._rounded = False
        self._extent: tuple[Fraction, ...] = ()

    @property
    def rounded(self) -> bool:
        return self._rounded or self.decimals < self._needed

    @property
    def extent(self) -> tuple[Fraction, ...]:
        return self._extent or (Fraction(0), Fraction(0))

    def admit(self, ticks: Ticks) -> None:
        if (extent := ticks.extent()) is None:
            return
        self._widen(extent, ticks.decimals, ticks.rounded)

    def absorb(self, other: "Scale") -> None:
        """Admit all that another has."""
        if other._extent:
            self._widen(other._extent, other._needed, other._rounded)

    def _widen(self, extent: tuple[Fraction, ...], decimals: int, rounded: bool) -> None:
        self._extent = low, high = min(self._extent + extent), max(self._extent + extent)
        self._rounded |= rounded
        self.decimals = self._needed = max(self._needed, decimals)
        while self.decimals and not fits(
            math.floor(low * 10**self.decimals), math.floor(high * 10**self.decimals)
        ):
            self.decimals -= 1
