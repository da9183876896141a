"""Flags packed 64 to a word."""

import numpy as np
from numpy.typing import NDArray

from trdsl.arrays import Flags, Ints

# The words run along the last axis, and the first flag is in the lowest bit.
Bits = NDArray[np.uint64]


def packed(flags: Flags) -> Bits:
    octets = np.zeros(-(-len(flags) // 64) * 8, np.uint8)
    octets[: -(-len(flags) // 8)] = np.packbits(flags, bitorder="little")
    return octets.view("<u8")


def unpacked(bits: Bits, length: int | None = None) -> Flags:
    return np.unpackbits(bits.view(np.uint8), count=length, bitorder="little").view(bool)


def count(bits: Bits) -> int:
    return int(np.bitwise_count(bits).sum())


def set_before(bits: Bits, places: Ints) -> Ints:
    """How many bits are set before each place, which may be the end."""
    bits, word = np.append(bits, np.uint64(0)), places >> 6
    rest = np.bitwise_count(bits.take(word) >> (places & 63).view(np.uint64))
    return np.asarray(np.bitwise_count(bits).cumsum(dtype=np.int64).take(word) - rest)
