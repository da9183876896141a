"""Counting many rules at once, from their conditions' truths as bits."""

from collections.abc import Mapping, Sequence

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from trdsl.arrays import Bytes, Ids, Ints, MutableInts
from trdsl.bits import packed, unpacked
from trdsl.engine.logic import TRUE, Condition
from trdsl.engine.planner import Plan
from trdsl.jit import helper, kernel

# What is kept for each rule. Entities and covered records are each a union of ranges that only move
# forward, so three numbers describe it: its size, its first place, and the place after its last.
ACTIVATED, POSSIBLE, HITS, NOT_MISSED, ENTITIES, COVERED, _FIGURES = 0, 1, 2, 3, 4, 7, 10
# Every rule is taken through this many words of rows while their records are in the nearest cache.
_BLOCK = 32
# Indexing with an unsigned number spares numba's test for a negative one.
_at = np.uint64


class Truths:
    """For each of some conditions, a line of bits for the rows where it is true, and may be."""

    def __init__(self, lines: Mapping[Condition, int], rows: int) -> None:
        self._lines, self.rows = lines, rows
        self.words = np.zeros((len(lines) + 1, 2, _BLOCK * -(-rows // (64 * _BLOCK))), np.int64)
        if rows:
            self._fill(len(lines), np.full(rows, TRUE, np.int8))

    def __setitem__(self, condition: Condition, truth: Bytes) -> None:
        self._fill(self._lines[condition], truth)

    def _fill(self, line: int, truth: Bytes) -> None:
        for plane, flags in zip(self.words[line], (truth == TRUE, truth.view(bool)), strict=True):
            bits = packed(flags)
            plane[: len(bits)] = bits.view(np.int64)

    def conjunction(self, conditions: Sequence[Condition]) -> Bytes:
        both = np.bitwise_and.reduce(self.words[[self._lines[c] for c in conditions]])
        sure, possible = (unpacked(plane, self.rows).view(np.int8) for plane in both)
        return np.asarray(sure + possible)


class Bulk:
    """Rules with one head window or none, all of whose conditions have a line of bits."""

    def __init__(self, plans: Sequence[Plan], lines: Mapping[Condition, int]) -> None:
        sides = [[*map(lines.__getitem__, side)] for p in plans for side in (p.body, p.verdict)]
        self._lines = np.array([line for side in sides for line in side], np.int64)
        self._bounds = np.cumsum([0, *map(len, sides)])

    def count(self, bits: Truths, entity: Ids, lows: Ints, highs: Ints) -> Ints:
        """A line of figures for each rule. A hit covers the places from its low to its high."""
        figures = np.zeros((len(self._bounds) // 2, _FIGURES), np.int64)
        words, width = bits.words.ravel(), bits.words.shape[2]
        _count(words, width, self._lines, self._bounds, entity, lows, highs, figures.ravel())
        return figures


def totals(parts: Sequence[Ints]) -> Ints:
    """The figures of consecutive stretches of rows, put together."""
    total: Ints = np.sum(parts, axis=0)
    for union in (ENTITIES, COVERED):
        _, firsts, stops = np.array(parts)[:, :, union : union + 3].transpose(2, 0, 1)
        overlaps = np.maximum.accumulate(stops)[:-1] - firsts[1:]
        total[:, union] -= (overlaps.clip(0) * (stops[1:] > 0)).sum(axis=0)
    return total


@helper
def _ones(word: int) -> int:
    bits = _at(word)
    bits -= (bits >> _at(1)) & _at(0x5555555555555555)
    bits = (bits & _at(0x3333333333333333)) + ((bits >> _at(2)) & _at(0x3333333333333333))
    bits = (bits + (bits >> _at(4))) & _at(0x0F0F0F0F0F0F0F0F)
    return int(numba.int64((bits * _at(0x0101010101010101)) >> _at(56)))


@kernel
def _count(
    words: Ints,
    width: int,
    lines: Ints,
    bounds: Ints,
    entity: Ids,
    lows: Ints,
    highs: Ints,
    figures: MutableInts,
) -> None:
    both, rows = np.empty(2 * _BLOCK, np.int64), np.empty(64 * _BLOCK + 8, np.int64)
    for block in range(0, width, _BLOCK):
        for rule in range(len(bounds) // 2):
            own = figures[_FIGURES * rule :]
            for word in range(_at(_BLOCK)):
                both[word] = both[word + _at(_BLOCK)] = words[
                    _at(len(words) - width + block) + word
                ]
            for side in range(2):
                for line in range(bounds[2 * rule + side], bounds[2 * rule + side + 1]):
                    first = _at(2 * width * lines[line] + block)
                    for word in range(_at(_BLOCK)):
                        both[word] &= words[first + word]
                        both[word + _at(_BLOCK)] &= words[first + _at(width) + word]
                sure = possible = 0
                for word in range(_at(_BLOCK)):
                    sure += _ones(both[word])
                    possible += _ones(both[word + _at(_BLOCK)])
                    both[word + _at(_BLOCK)] = both[word]
                own[2 * side] += sure
                own[2 * side + 1] += possible
            if not sure:
                continue
            count = 0
            for word in range(_BLOCK):
                bits, at = both[_at(word)], count
                count += _ones(bits)
                # Six at a time, whether there are that many or not, leaves fewer branches to guess.
                while True:
                    for step in range(6):
                        rows[_at(at + step)] = 64 * (block + word) + trailing_zeros(bits)
                        bits &= bits - 1
                    at += 6
                    if not bits:
                        break
            size, stop = own[ENTITIES], own[ENTITIES + 2]
            if not size:
                own[ENTITIES + 1] = entity[rows[0]]
            for hit in range(_at(count if entity[rows[count - 1]] >= stop else 0)):
                after = entity[_at(rows[hit])] + 1
                size, stop = size + (after != stop), after
            own[ENTITIES], own[ENTITIES + 2] = size, stop
            size, stop = own[COVERED], own[COVERED + 2]
            if not size and len(lows):
                own[COVERED + 1] = lows[rows[0]]
            for hit in range(_at(count if len(lows) else 0)):
                low, high = lows[_at(rows[hit])], highs[_at(rows[hit])]
                size, stop = size + high - low + ((low - stop) & (low - stop) >> 63), high
            own[COVERED], own[COVERED + 2] = size, stop
