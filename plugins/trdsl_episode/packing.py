"""LossyDL's lists of occurrences, at about two bytes each. They are most of its memory."""

import numpy as np

import trdsl
from trdsl.arrays import Bytes, Ints, MutableBytes, MutableInts

# An occurrence is one number: its step, and then its entity in so many bits.
ENTITY_BITS = 24
_MOST_BYTES = 10


def packed(keys: Ints) -> bytes:
    """Rising keys, as the steps from each to the next, and the entity wherever that changes."""
    room = np.empty(_MOST_BYTES * len(keys), np.int8)
    return room[: _pack(keys, room)].tobytes()


def unpacked(piece: bytes) -> Ints:
    keys = np.empty(len(piece), np.int64)
    return keys[: _unpack(np.frombuffer(piece, np.int8), keys)]


def without_oldest(pieces: tuple[bytes, ...], dropped: int) -> tuple[bytes, ...]:
    while dropped >= len(oldest := unpacked(pieces[0])):
        dropped, pieces = dropped - len(oldest), pieces[1:]
    return packed(oldest[dropped:]), *pieces[1:]


@trdsl.kernel
def _pack(keys: Ints, room: MutableBytes) -> int:
    """A number takes seven bits a byte, lowest first. All its bytes but the last are negative."""
    size, before, mask = 0, 0, (1 << ENTITY_BITS) - 1
    for key in keys:
        moves = int(key & mask != before & mask)
        steps = (key >> ENTITY_BITS) - (before >> ENTITY_BITS)
        for part in range(1 + moves):
            number = key & mask if part else 2 * steps + moves
            while number >> 7:
                room[size], size, number = (number & 127) - 128, size + 1, number >> 7
            room[size], size = number, size + 1
        before = key
    return size


@trdsl.kernel
def _unpack(piece: Bytes, keys: MutableInts) -> int:
    count = step = entity = number = shift = moves = 0
    for byte in piece:
        number, shift = number | (int(byte) & 127) << shift, shift + 7
        if byte >= 0:
            if moves:
                entity, moves = number, 0
            else:
                step, moves = step + (number >> 1), number & 1
            keys[count] = step << ENTITY_BITS | entity
            count, number, shift = count + 1 - moves, 0, 0
    return count
