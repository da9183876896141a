"""Cutting numbers into bins whose edges are round, and writing a bin as a rule's text."""

import math
from collections.abc import Iterable

import attrs
import numpy as np

from trdsl.arrays import Floats, Ints, MutableInts
from trdsl.jit import kernel
from trdsl.language import ast
from trdsl.language.spelling import quote
from trdsl.mining.rounding import roundest_number

# The share of a bin by which a cut may move to become round. With 0, no value changes its bin.
SLACK = 0.1
_BLOCK = 512

_LEVELS = {
    1: ("normal",),
    2: ("low", "high"),
    3: ("low", "normal", "high"),
    4: ("very_low", "low", "high", "very_high"),
    5: ("very_low", "low", "normal", "high", "very_high"),
}


def _ascending(cuts: Iterable[float]) -> tuple[float, ...]:
    return tuple(sorted({float(cut) for cut in cuts}))


@attrs.frozen
class Bins:
    """Bin `i` holds `cuts[i-1] <= x < cuts[i]`. The outer bins are open, so new data fits too.

    The constructors skip empty values, and may give fewer bins than asked: one for a constant.
    """

    cuts: tuple[float, ...] = attrs.field(converter=_ascending)

    @classmethod
    def equal_width(cls, values: Floats, count: int, slack: float = SLACK) -> "Bins":
        """Bins of one width from the least value to the greatest. Some may be empty."""
        ordered = _ordered(values)
        if not len(ordered) or ordered[0] == ordered[-1]:
            return cls(())
        width = ordered[-1] / count - ordered[0] / count
        cuts = []
        for cut in np.linspace(ordered[0], ordered[-1], count + 1)[1:-1]:
            at = max(int(np.searchsorted(ordered, cut)), 1)
            low = min(cut - slack * width, max(ordered[at - 1], cut - width / 2))
            high = max(cut + slack * width, min(ordered[at], cut + width / 2))
            cuts.append(roundest_number(max(low, ordered[0]), high, cut))
        return cls(cuts)

    @classmethod
    def quantiles(cls, values: Floats, count: int, slack: float = SLACK) -> "Bins":
        """Bins that hold about as many values each. Equal values stay together; none is empty."""
        ordered = _ordered(values)
        size = len(ordered)
        if not size or ordered[0] == ordered[-1]:
            return cls(())
        leeway = int(slack * size / count)
        cuts: dict[int, float] = {}
        for rank in (size * step // count for step in range(1, count)):
            ties = ordered.searchsorted(ordered[rank]), ordered.searchsorted(ordered[rank], "right")
            at = min((int(i) for i in ties if 0 < i < size), key=lambda i: abs(i - rank))
            low, high = ordered[max(at - 1 - leeway, 0)], ordered[min(at + leeway, size - 1)]
            cut = roundest_number(low, high, ordered[at - 1] / 2 + ordered[at] / 2)
            cuts.setdefault(int(np.searchsorted(ordered, cut)), cut)
        return cls(cuts.values())

    @classmethod
    def each_value(cls, values: Floats) -> "Bins":
        """A bin for each distinct value, such as each whole number."""
        return cls(np.unique(_ordered(values))[1:])

    @classmethod
    def fitting(cls, values: Floats, count: int) -> "Bins":
        """A bin for each value if there are at most `count`, and quantiles otherwise."""
        distinct = np.unique(_ordered(values))
        return cls(distinct[1:]) if len(distinct) <= count else cls.quantiles(values, count)

    def __len__(self) -> int:
        return len(self.cuts) + 1

    @property
    def levels(self) -> tuple[str, ...]:
        """A word for each bin, such as `low`, `normal` and `high`."""
        return _LEVELS.get(len(self)) or tuple(f"level{i + 1}" for i in range(len(self)))

    def of(self, values: Floats) -> Ints:
        """Each value's bin, or -1 where it is empty."""
        bins = np.empty(np.shape(values), np.int64)
        _place(
            np.ravel(np.asarray(values, np.float64)), np.array([-np.inf, *self.cuts]), bins.ravel()
        )
        return bins

    def bounds(self, first: int, last: int | None = None) -> tuple[float, float]:
        """`low <= x < high` for a bin, or a run of bins. An open side is infinite."""
        edges = (-math.inf, *self.cuts, math.inf)
        return edges[first], edges[(first if last is None else last) + 1]

    def test(self, value: str, first: int, last: int | None = None) -> str:
        """The condition that a value, such as `E[t]`, is in those bins: `E[t] in [2,<5]`."""
        low, high = self._inner_bounds(first, last)
        if low and high:
            return f"{value} in [{low},<{high}]"
        return f"{value}>={low}" if low else f"{value}<{high}"

    def state(self, series: str, first: int, last: int | None = None) -> str:
        """The source of the stretches that a series spends in those bins: `state(E, min=2)`."""
        limits = zip(("min", "max"), self._inner_bounds(first, last), strict=True)
        return f"state({quote(series)}, {', '.join(f'{k}={v}' for k, v in limits if v)})"

    def _inner_bounds(self, first: int, last: int | None) -> list[str]:
        bounds = self.bounds(first, last)
        if not any(map(math.isfinite, bounds)):
            raise ValueError("all the bins together exclude no value")
        return [str(ast.Number(bound)) if math.isfinite(bound) else "" for bound in bounds]


def _ordered(values: Floats) -> Floats:
    ordered = np.asarray(values, np.float64)[np.isfinite(values)]
    if (ordered[1:] < ordered[:-1]).any():
        ordered.sort()
    return ordered


@kernel
def _place(values: Floats, edges: Floats, bins: MutableInts) -> None:
    """Binary searches in step with each other, so that none has a branch to mispredict."""
    for start in range(0, len(values), _BLOCK):
        sought, found, size = values[start : start + _BLOCK], bins[start:], len(edges)
        for i in range(len(sought)):
            found[i] = 0
        while size > 1:
            half = size // 2
            for i in range(len(sought)):
                found[i] += half & -np.int64(edges[np.uint64(found[i] + half)] <= sought[i])
            size -= half
        for i in range(len(sought)):
            found[i] -= np.isnan(sought[i])
