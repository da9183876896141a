"""What is known of the conditions that rules keep repeating, from one rule to the next."""

from collections.abc import Callable, Hashable

import numpy as np

from trdsl.arrays import Flags, Ints

_MOST_BYTES = 64_000_000
_MOST_KEYS = 100_000


class Recall:
    """For each condition, a bit for each anchor. Threads at worst work one out twice."""

    def __init__(self) -> None:
        self._seen: set[Hashable] = set()
        self._bits: dict[Hashable, Ints] = {}
        self._bytes = 0

    def bits(self, key: Hashable, judge: Callable[[], Flags]) -> Ints | None:
        """None on first sight, since a condition costs less on the anchors that others leave."""
        if key not in self._bits and key in self._seen and self._bytes < _MOST_BYTES:
            self._bits[key] = packed(judge())
            self._bytes += self._bits[key].nbytes
        if len(self._seen) < _MOST_KEYS:
            self._seen.add(key)
        return self._bits.get(key)


def packed(flags: Flags) -> Ints:
    """As words, with at least one bit to spare."""
    words = np.zeros(len(flags) // 64 + 1, np.int64)
    words.view(np.uint8)[: -(-len(flags) // 8)] = np.packbits(flags, bitorder="little")
    return words


def unpacked(words: Ints, count: int) -> Flags:
    return np.unpackbits(words.view(np.uint8), count=count, bitorder="little").view(bool)


def set_before(words: Ints, places: Ints) -> Ints:
    """How many bits are set before each place."""
    bits, word = words.view(np.uint64), places >> 6
    rest = np.bitwise_count(bits.take(word) >> (places & 63).view(np.uint64))
    return np.asarray(np.bitwise_count(bits).cumsum(dtype=np.int64).take(word) - rest)
