"""The sum, mean, extremes or spread of any range of a series, at a cost that ignores its length.

Running sums over a whole series would let one huge reading spoil all later windows. So they serve
only a stretch in which they are exact. Otherwise summaries are merged: rows whose ranges overlap
share the overlap's, from a segment tree over blocks, and each adds a running one on either side.

The kernels share helpers, so they must share a file.
"""

import threading
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from trdsl.arrays import Floats, Ints, MutableFlags, MutableFloats
from trdsl.jit import helper, kernel

_FUNCTIONS = ("sum", "mean", "min", "max", "std")
_SUM, _MEAN, _LEAST, _GREATEST, _SPREAD = range(5)

# A count of values and three figures: a sum and its rounding error; an extreme; or one of the
# values, and the sums of the deviations from it and of their squares.
Summary = tuple[float, float, float, float]
_FIGURES = 4

# Tables are built for stretches of up to this many values, which stay in the nearest caches.
_STRETCH_BITS = 11
_STRETCH = 1 << _STRETCH_BITS
_MOST_ROWS, _FEWEST_ROWS = 1000, 30
# Sums in two parts are exact if no value is over 2 ** 28 times another, zeros aside.
_EXPONENT, _EXACT_RANGE, _INFINITY = 1 << 52, 28, 0x7FF << 52
# A range this short is read in order, so its rounding never depends on the rows beside it.
_SHORT = 16
_BLOCK = 64
# The most values on a side of an overlap, and that one row may add to it.
_SIDE, _STRIDE = 512, 2 * _BLOCK
# Indexing with an unsigned number spares numba's test for a negative one.
_at = np.uint64


class Summaries:
    def __init__(self, values: Floats, function: str) -> None:
        self._values, self._has_tables = values, function != "std"
        self._tabled, self._merging = _KERNELS[function]
        self._tree, self._growing = np.empty(0), threading.Lock()

    def of(self, lows: Ints, highs: Ints) -> Floats:
        """The function of each row's values. Both arguments have one line for each piece."""
        found, left = np.empty(lows.shape[1]), np.ones(lows.shape[1], bool)
        if len(lows) == 1 and self._has_tables:
            table = np.empty((_STRETCH_BITS + 1) * (_STRETCH + 1))
            self._tabled(self._values, lows[0], highs[0], found, table, left)
        if 2 * np.count_nonzero(left) > len(left):
            return self._merged(lows, highs)
        if len(rows := np.flatnonzero(left)):
            found[rows] = self._merged(lows.take(rows, axis=1), highs.take(rows, axis=1))
        return found

    def _merged(self, lows: Ints, highs: Ints) -> Floats:
        found, sides = np.empty(lows.shape[1]), np.empty(_FIGURES * (2 * _SIDE + _MOST_ROWS))
        merge = self._merging
        arguments = self._values, lows.ravel(), highs.ravel(), found, sides
        if len(found) and not merge(*arguments, self._tree, False):
            with self._growing:
                if not len(self._tree):
                    tree = np.empty(2 * _FIGURES * (len(self._values) // _BLOCK))
                    merge(*arguments, tree, True)
                    self._tree = tree
            merge(*arguments, self._tree, False)
        return found


@helper
def _nothing(kind: Any) -> Summary:
    return 0.0, np.nan if kind >= _LEAST else 0.0, 0.0, 0.0


@helper
def _single(kind: Any, value: float) -> Summary:
    known = value == value
    return np.float64(known), value if known or kind >= _LEAST else 0.0, -0.0, -0.0


@helper
def _extreme(kind: Any, a: float, b: float) -> float:
    return b if (a != a) | (b < a if kind == _LEAST else b > a) else a


@helper
def _exact_sum(a: float, b: float) -> tuple[float, float]:
    total = a + b
    return total, (a - (total - (total - a))) + (b - (total - a))


@helper
def _merged(kind: Any, left: Summary, right: Summary) -> Summary:
    (m, a, a1, a2), (n, b, b1, b2) = left, right
    if kind <= _MEAN:
        total, error = _exact_sum(a, b)
        return m + n, total, a1 + b1 + error, 0.0
    if kind != _SPREAD:
        return 0.0, _extreme(kind, a, b), 0.0, 0.0
    # With no division, whole numbers give the same result however they are grouped.
    a = a if m else b
    step = b - a if n else 0.0
    return m + n, a, a1 + b1 + n * step, a2 + b2 + step * (2 * b1 + n * step)


@helper
def _figure(kind: Any, summary: Summary) -> Any:
    count, first, second, third = summary
    if kind == _SPREAD:
        return np.sqrt(count * third - second * second) / count + 0.0 * first
    if kind >= _LEAST:
        return first
    exact, error = _exact_sum(first, second)
    if kind == _MEAN:
        # Rounded once, so that the mean of equal values is that value: the top half of the
        # quotient's bits, and the rest, each times a count is exact.
        rough = exact / count
        upper = np.int64(np.float64(rough).view(np.int64) & -(1 << 27)).view(np.float64)
        exact = rough + (exact - upper * count - (rough - upper) * count + error) / count
    return exact if abs(first) < np.inf else first


@helper
def _figures(kind: Any, sums: Floats, found: MutableFloats, begin: Any, end: Any) -> None:
    """For a batch of rows whose summaries lie in columns, which lets it use vector instructions."""
    one, two, three = _at(_MOST_ROWS), _at(2 * _MOST_ROWS), _at(3 * _MOST_ROWS)
    for at in range(end - begin):
        found[begin + at] = _figure(
            kind, (sums[at], sums[at + one], sums[at + two], sums[at + three])
        )


@helper
def _running_sums(values: Floats, first: int, stop: int, table: MutableFloats) -> bool:
    """For each place in a stretch: the count so far, and the sum in two parts. False if inexact."""
    largest, smallest = np.int64(0), np.int64(_INFINITY)
    for place in range(_at(first), _at(stop)):
        size = np.float64(values[place]).view(np.int64) & (2**63 - 1)
        largest = max(largest, size * (size <= _INFINITY))
        smallest = min(smallest, size if size else np.int64(_INFINITY))
    if largest - smallest > _EXACT_RANGE * _EXPONENT or largest > _INFINITY - 20 * _EXPONENT:
        return False
    # Adding and then taking away this much rounds a value to a grid on which no sum is rounded.
    shift = 1.5 * np.int64((largest & _INFINITY) + (_STRETCH_BITS + 2) * _EXPONENT).view(np.float64)
    count = coarse = fine = table[0] = table[1] = table[2] = 0.0
    for step in range(_at(stop - first)):
        known, value, _, _ = _single(np.int64(_SUM), values[_at(first) + step])
        rounded, at = value + shift - shift, _at(3) * step + _at(3)
        count, coarse, fine = count + known, coarse + rounded, fine + (value - rounded)
        table[at], table[at + _at(1)], table[at + _at(2)] = count, coarse, fine
    return True


@helper
def _tabulate(
    kind: Any,
    values: Floats,
    lows: Ints,
    highs: Ints,
    found: MutableFloats,
    table: MutableFloats,
    left: MutableFlags,
) -> None:
    """Do the rows that lie together in short stretches, and clear their flags in `left`."""
    row, sums = 0, table[3 * (_STRETCH + 1) :]
    while row < len(found):
        batch = min(_MOST_ROWS, len(found) - row)
        # Rows are nearly in order, so the first and the last tell how many may fit.
        while batch > _FEWEST_ROWS and highs[row + batch - 1] - lows[row] > _STRETCH - _BLOCK:
            batch //= 2
        begin, end, row = _at(row), _at(row + batch), row + batch
        first, stop, longest = lows[begin], highs[row - 1], 0
        for at in range(begin, end if stop - first <= _STRETCH else begin):
            first, stop = min(first, lows[at]), max(stop, highs[at])
            longest = max(longest, highs[at] - lows[at])
        if stop - first > _STRETCH or (
            kind <= _MEAN and not _running_sums(values, first, stop, table)
        ):
            continue
        for at in range(begin, end):
            left[at] = False
        if kind <= _MEAN:
            for at in range(begin, end):
                low, high = _at(3 * (lows[at] - first)), _at(3 * (highs[at] - first))
                for part in range(3):
                    change = table[high + _at(part)] - table[low + _at(part)]
                    sums[_at(part * _MOST_ROWS) + at - begin] = change
            _figures(kind, sums, found, begin, end)
            continue
        # Line k of the table has the extremes of the 2 ** k values from each place.
        for step in range(_at(stop - first)):
            table[step] = values[_at(first) + step]
        for line in range(63 - leading_zeros(longest | 1)):
            below, half = table[line * (_STRETCH + 1) :], _at(1 << line)
            above = below[_STRETCH + 1 :]
            for step in range(_at(stop - first - (2 << line) + 1)):
                above[step] = _extreme(kind, below[step], below[step + half])
        for at in range(begin, end):
            size = highs[at] - lows[at]
            line = 63 - leading_zeros(size | 1)
            low = line * (_STRETCH + 1) + lows[at] - first
            high = low + ((size - (1 << line)) & -size >> 63)
            figure = np.float64(_extreme(kind, table[_at(low)], table[_at(high)]))
            # All bits set make a NaN, with no branch to guess.
            found[at] = np.int64(figure.view(np.int64) | (size - 1) >> 63).view(np.float64)


@helper
def _load(table: Floats, at: int) -> Summary:
    first = _at(_FIGURES * at)
    return table[first], table[first + _at(1)], table[first + _at(2)], table[first + _at(3)]


@helper
def _store(table: MutableFloats, at: Any, summary: Summary) -> None:
    first = _at(_FIGURES * at)
    table[first], table[first + _at(1)], table[first + _at(2)], table[first + _at(3)] = summary


@helper
def _between(kind: Any, values: Floats, tree: Floats, low: int, high: int) -> Summary:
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
def _overlapping(lows: Ints, highs: Ints, row: int, end: int) -> tuple[int, int, int, int, int]:
    """The row after those that can share an overlap, and the extremes of their lows and highs."""
    first = inner_low = lows[_at(row)]
    last = inner_high = highs[_at(row)]
    row += 1
    while row < end:
        low, high = lows[_at(row)], highs[_at(row)]
        if low < first or high < inner_high or low > inner_high:
            break
        if (
            max(low - first, high - inner_high) >= _SIDE
            or max(low - inner_low, high - last) > _STRIDE
        ):
            break
        inner_low, last, row = max(inner_low, low), max(last, high), row + 1
    return row, first, inner_low, inner_high, last


@helper
def _merge_ranges(
    kind: Any,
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
    one_piece, sums = len(lows) == len(found), sides[2 * _FIGURES * _SIDE :]
    begin, end = 0, min(_MOST_ROWS, len(found))
    while row < len(found) and not grow:
        low, high = lows[_at(row)], highs[_at(row)]
        stop, first, last = row + 1, low, high
        if one_piece and high - low > _SHORT:
            stop, first, low, high, last = _overlapping(lows, highs, row, end)
        total, piece = _nothing(kind), row
        while piece < len(lows):
            start, until = (low, high) if one_piece else (lows[piece], highs[piece])
            if until - start > _STRIDE and not len(tree):
                return False
            total = _merged(kind, total, _between(kind, values, tree, start, until))
            piece += len(found)
        _store(sides, low - first, total)
        for place in range(low - 1, first - 1, -1):
            total = _merged(kind, total, _single(kind, values[_at(place)]))
            _store(sides, place - first, total)
        total = _nothing(kind)
        _store(sides, np.int64(_SIDE), total)
        for place in range(high, last):
            total = _merged(kind, total, _single(kind, values[_at(place)]))
            _store(sides, _SIDE + place + 1 - high, total)
        while row < stop:
            before = _load(sides, lows[_at(row)] - first)
            total = _merged(kind, before, _load(sides, _SIDE + highs[_at(row)] - high))
            for part in range(_FIGURES):
                sums[_at(part * _MOST_ROWS + row - begin)] = total[part]
            row += 1
        if row == end:
            _figures(kind, sums, found, _at(begin), _at(end))
            begin, end = end, min(end + _MOST_ROWS, len(found))
    return True


def _kernels_for(kind: int) -> tuple[Any, Any]:
    """Each function gets kernels of its own, in which `kind` is a constant."""

    def tabled(
        values: Floats,
        lows: Ints,
        highs: Ints,
        found: MutableFloats,
        table: MutableFloats,
        left: MutableFlags,
    ) -> None:
        _tabulate(np.int64(kind), values, lows, highs, found, table, left)

    def merging(
        values: Floats,
        lows: Ints,
        highs: Ints,
        found: MutableFloats,
        sides: MutableFloats,
        tree: MutableFloats,
        grow: bool,
    ) -> bool:
        return _merge_ranges(np.int64(kind), values, lows, highs, found, sides, tree, grow)

    # A kernel's name is that of its cache file, which it must not share.
    tabled.__qualname__, merging.__qualname__ = f"tabled_{kind}", f"merging_{kind}"
    return kernel(tabled), kernel(merging)


_KERNELS = {function: _kernels_for(kind) for kind, function in enumerate(_FUNCTIONS)}
