"""The sum, mean, extremes or spread of any range of a series, at a cost that ignores its length.

Differences of running sums would be quicker, but one huge reading would spoil all later windows.
So summaries are only ever merged. Rows whose ranges overlap share the summary of the overlap, which
comes from a segment tree over blocks, and each adds a running summary on either side of it.
"""

import functools
import threading
from typing import Any

import numpy as np

from trdsl.arrays import Floats, Ints, MutableFloats
from trdsl.jit import helper, kernel

_SUM, _MEAN, _LEAST, _GREATEST, _SPREAD = range(5)

# A count of values and three figures: a sum and its rounding error; an extreme; or one of the
# values, and the sums of the deviations from it and of their squares.
Summary = tuple[float, float, float, float]
_FIGURES = 4

# Ranges this short are read whole, for a batch of rows at a time.
_SHORT, _BATCH = 8, 256
_BLOCK = 64
# The most values that rows may add on one side of an overlap, in all and beyond the row before.
_SIDE, _STRIDE = 1024, 2 * _BLOCK
# Indexing with an unsigned number spares numba's test for a negative one.
_at = np.uint64


class Summaries:
    def __init__(self, values: Floats, function: str) -> None:
        self._values, self._kernel = values, _KERNELS[function]
        self._tree, self._grown = np.empty(0), threading.Lock()

    def of(self, lows: Ints, highs: Ints) -> Floats:
        """The function of each row's values. Both arguments have one line for each piece."""
        found, sides = np.empty(lows.shape[1]), np.empty(2 * _FIGURES * (_SIDE + 1))
        run = functools.partial(
            self._kernel, self._values, lows.ravel(), highs.ravel(), found, sides
        )
        if not run(self._tree, False):
            with self._grown:
                if not len(self._tree):
                    tree = np.empty(2 * _FIGURES * (len(self._values) // _BLOCK))
                    run(tree, True)
                    self._tree = tree
            run(self._tree, False)
        return found


@helper
def _nothing(kind: int) -> Summary:
    return 0.0, np.nan if kind >= _LEAST else 0.0, 0.0, 0.0


@helper
def _merged(kind: int, left: Summary, right: Summary) -> Summary:
    (m, a, a1, a2), (n, b, b1, b2) = left, right
    if kind <= _MEAN:
        total = a + b
        return m + n, total, a1 + b1 + ((a - (total - (total - a))) + (b - (total - a))), 0.0
    if kind != _SPREAD:
        return 0.0, b if (a != a) | (b < a if kind == _LEAST else b > a) else a, 0.0, 0.0
    # With no division, whole numbers give the same result however they are grouped.
    a = a if m else b
    step = b - a if n else 0.0
    return m + n, a, a1 + b1 + n * step, a2 + b2 + step * (2 * b1 + n * step)


@helper
def _single(kind: int, value: float) -> Summary:
    known = value == value
    return np.float64(known), value if known or kind >= _LEAST else 0.0, -0.0, -0.0


@helper
def _figure(kind: int, summary: Summary) -> Any:
    count, first, second, third = summary
    if kind == _SPREAD:
        return np.sqrt(count * third - second * second) / count + 0.0 * first
    if kind >= _LEAST:
        return first
    rough, exact = first, first + second
    if kind == _MEAN:
        # Rounded once, so that the mean of equal values is that value: the top half of the
        # quotient's bits, and the rest, each times a count is exact.
        rough = first / count
        upper = np.int64(np.float64(rough).view(np.int64) & -(1 << 27)).view(np.float64)
        exact = rough + (first - upper * count - (rough - upper) * count + second) / count
    return exact if exact == exact else rough


@helper
def _load(table: Floats, at: int) -> Summary:
    first = _at(_FIGURES * at)
    return table[first], table[first + _at(1)], table[first + _at(2)], table[first + _at(3)]


@helper
def _store(table: MutableFloats, at: int, summary: Summary) -> None:
    first = _at(_FIGURES * at)
    table[first], table[first + _at(1)], table[first + _at(2)], table[first + _at(3)] = summary


@helper
def _short(
    kind: int, values: Floats, lows: Ints, highs: Ints, found: MutableFloats, read: MutableFloats
) -> None:
    """The figures of rows' first few values. Loops of fixed length become vector instructions."""
    for first in range(_at(0), _at(len(found)), _at(_BATCH)):
        count = _at(min(_BATCH, len(found) - np.int64(first)))
        for row in range(count):
            low = _at(min(lows[first + row], len(values) - _SHORT))
            for step in range(_SHORT):
                read[_at(step * _BATCH) + row] = values[low + _at(step)]
        for row in range(count):
            total, size = _nothing(kind), highs[first + row] - lows[first + row]
            for step in range(_SHORT):
                value = read[_at(step * _BATCH) + row]
                total = _merged(kind, total, _single(kind, value if step < size else np.nan))
            found[first + row] = _figure(kind, total)


@helper
def _between(kind: int, values: Floats, tree: Floats, low: int, high: int) -> Summary:
    total, blocks = _nothing(kind), len(values) // _BLOCK
    while low < high:
        if low % _BLOCK or high - low < _BLOCK or not len(tree):
            total, low = _merged(kind, total, _single(kind, values[_at(low)])), low + 1
            continue
        left, right = blocks + low // _BLOCK, blocks + high // _BLOCK
        low = high // _BLOCK * _BLOCK
        while left < right:
            if left & 1:
                total = _merged(kind, total, _load(tree, left))
            if right & 1:
                total = _merged(kind, total, _load(tree, right - 1))
            left, right = (left + 1) >> 1, right >> 1
    return total


@helper
def _overlapping(lows: Ints, highs: Ints, row: int) -> tuple[int, int, int, int, int]:
    """The row after those that can share an overlap, and the extremes of their lows and highs."""
    first = inner_low = lows[_at(row)]
    last = inner_high = highs[_at(row)]
    row += 1
    while row < len(lows):
        low, high = lows[_at(row)], highs[_at(row)]
        if low < first or high < inner_high or low > inner_high:
            break
        if (
            max(low - first, high - inner_high) > _SIDE
            or max(low - inner_low, high - last) > _STRIDE
        ):
            break
        inner_low, last, row = max(inner_low, low), max(last, high), row + 1
    return row, first, inner_low, inner_high, last


@helper
def _often_short(lows: Ints, highs: Ints) -> bool:
    short = 0
    for row in range(0, len(lows), 64):
        short += highs[_at(row)] - lows[_at(row)] <= _SHORT
    return 4 * 64 * short > len(lows)


@helper
def _summarise(
    kind: int,
    values: Floats,
    lows: Ints,
    highs: Ints,
    found: MutableFloats,
    sides: MutableFloats,
    tree: MutableFloats,
    grow: bool,
) -> bool:
    """Fill `found`, or with `grow` the tree. It gives up, with False, if it lacks the tree."""
    blocks, row = len(values) // _BLOCK, 0
    for node in range(2 * blocks - 1 if grow else 0, 0, -1):
        total, low = _nothing(kind), (node - blocks) * _BLOCK
        for place in range(low, low + _BLOCK * (node >= blocks)):
            total = _merged(kind, total, _single(kind, values[_at(place)]))
        if node < blocks:
            total = _merged(kind, _load(tree, 2 * node), _load(tree, 2 * node + 1))
        _store(tree, node, total)
    one_piece = len(lows) == len(found)
    # Rows with a short range that starts by here need no second look.
    done_by = len(values) - _SHORT
    if one_piece and not grow and done_by >= 0 and _often_short(lows, highs):
        _short(kind, values, lows, highs, found, sides)
    else:
        done_by = -1
    while row < len(found) and not grow:
        low, high = lows[_at(row)], highs[_at(row)]
        if (high - low <= _SHORT) & (low <= done_by):
            row += 1
            continue
        stop, first, last = row + 1, low, high
        if one_piece and high - low > 2 * _SHORT:
            stop, first, low, high, last = _overlapping(lows, highs, row)
        total = _nothing(kind)
        for piece in range(row, len(lows), len(found)):
            start, end = (low, high) if one_piece else (lows[piece], highs[piece])
            if end - start > _STRIDE and not len(tree):
                return False
            total = _merged(kind, total, _between(kind, values, tree, start, end))
        if stop == row + 1:
            found[_at(row)], row = _figure(kind, total), stop
            continue
        for place in range(low, first - 1, -1):
            _store(sides, place - first, total)
            total = _merged(kind, total, _single(kind, values[_at(max(place - 1, 0))]))
        total = _nothing(kind)
        for place in range(high, last + 1):
            _store(sides, _SIDE + 1 + place - high, total)
            total = _merged(kind, total, _single(kind, values[_at(min(place, last - 1))]))
        while row < stop:
            before = _load(sides, lows[_at(row)] - first)
            after = _load(sides, _SIDE + 1 + highs[_at(row)] - high)
            found[_at(row)], row = _figure(kind, _merged(kind, before, after)), row + 1
    return True


def _kernel_for(kind: int) -> Any:
    """Each function gets a kernel of its own, in which `kind` is a constant."""

    def summarise(
        values: Floats,
        lows: Ints,
        highs: Ints,
        found: MutableFloats,
        sides: MutableFloats,
        tree: MutableFloats,
        grow: bool,
    ) -> bool:
        return _summarise(kind, values, lows, highs, found, sides, tree, grow)

    # The name is that of its cache file, which kernels must not share.
    summarise.__qualname__ = f"summarise_{kind}"
    return kernel(summarise)


_KERNELS = {
    name: _kernel_for(kind) for kind, name in enumerate(["sum", "mean", "min", "max", "std"])
}
