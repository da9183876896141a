"""Times and durations, as exact sums of whole ticks."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Protocol

import attrs
import numpy as np

from trdsl.arrays import Bytes
from trdsl.engine.frames import Frame, Times, either
from trdsl.engine.logic import COMPARE, truth_of
from trdsl.engine.windows import Window, disjoint


class Term(Protocol):
    @property
    def largest(self) -> int:
        """The most that it can add to a sum, either way."""

    def ticks(self, frame: Frame) -> Times: ...


@attrs.frozen
class Moment:
    """A variable's start or end. In a sum it counts from the data's first time."""

    variable: str
    end: bool
    earliest: int
    largest: int

    def ticks(self, frame: Frame) -> Times:
        return frame.times(self.variable, self.end, self.earliest)


@attrs.frozen(eq=False)
class ActiveTime:
    window: Window
    largest: int

    def ticks(self, frame: Frame) -> Times:
        stream, until = self.window.stream, self.window.timeline.until(frame)
        placed = self.window.placed(frame, active=True)
        lows, highs = [], []
        for (low, high), edges in zip(placed.pieces, self.window.pieces, strict=True):
            # An edge has no length, so it makes no difference whether it is open.
            lows.append(np.minimum(low.times + (low.offset - edges[0].inward), until))
            highs.append(np.minimum(high.times + (high.offset - edges[1].inward), until))
        owners, before = stream.owners(frame.entity), stream.activity.before
        total = np.zeros(len(frame), np.int64)
        for first, last in zip(*disjoint(lows, highs), strict=True):
            total += before(owners, last) - before(owners, first)
        return total, placed.unfinished


@attrs.frozen(eq=False)
class WholeSum:
    """A sum of terms with whole factors, in `1 / scale` of a tick."""

    factors: Mapping[Term, int]
    constant: int
    scale: int = 1

    @property
    def largest(self) -> int:
        terms = self.factors.items()
        return abs(self.constant) + sum(abs(factor) * term.largest for term, factor in terms)

    def ticks(self, frame: Frame) -> Times:
        origins = (
            f * term.earliest for term, f in self.factors.items() if isinstance(term, Moment)
        )
        # The sum may wrap on the way, and is right at the end.
        start = (self.constant - sum(origins) + 2**63) % 2**64 - 2**63
        total, unknown = np.broadcast_to(np.int64(start), len(frame)), None
        for term, factor in self.factors.items():
            ticks, doubt = term.ticks(frame)
            total = (
                total - ticks
                if factor == -1
                else total + (ticks if factor == 1 else ticks * factor)
            )
            unknown = either(unknown, doubt)
        return total, unknown


@attrs.frozen(eq=False)
class Absolute:
    inner: WholeSum

    @property
    def largest(self) -> int:
        return self.inner.largest

    def ticks(self, frame: Frame) -> Times:
        ticks, unknown = self.inner.ticks(frame)
        return np.abs(ticks), unknown


@attrs.frozen
class Sum:
    """A sum while it is being planned. A term stays at factor 0, since it may be unknown."""

    factors: Mapping[Term, Fraction] = attrs.field(factory=dict)
    constant: Fraction = Fraction(0)

    def __add__(self, other: "Sum") -> "Sum":
        both = {**self.factors, **other.factors}
        factors = {t: self.factors.get(t, Fraction(0)) + other.factors.get(t, 0) for t in both}
        return Sum(factors, self.constant + other.constant)

    def __mul__(self, by: Fraction | int) -> "Sum":
        return Sum({term: f * by for term, f in self.factors.items()}, self.constant * by)

    def whole(self) -> WholeSum:
        scale = math.lcm(*(part.denominator for part in (self.constant, *self.factors.values())))
        factors = {term: int(factor * scale) for term, factor in self.factors.items()}
        return WholeSum(factors, int(self.constant * scale), scale)


@attrs.frozen(eq=False)
class CompareTimes:
    """`difference` compared with 0."""

    operator: str
    difference: WholeSum
    scans = False

    @classmethod
    def of(cls, operator: str, difference: Sum) -> "CompareTimes":
        """The same test with a whole constant that is no larger than it needs to be."""
        terms = Sum(difference.factors).whole()
        limit = Fraction(terms.largest + 1)
        constant = max(-limit, min(difference.constant * terms.scale, limit))
        if operator in ("==", "!="):
            whole = int(constant if constant.denominator == 1 else limit)
        else:
            whole = math.floor(constant) if operator in ("<", ">=") else math.ceil(constant)
        return cls(operator, attrs.evolve(terms, constant=whole))

    def truth(self, frame: Frame) -> Bytes:
        ticks, unknown = self.difference.ticks(frame)
        return truth_of(COMPARE[self.operator](ticks, 0), unknown)
