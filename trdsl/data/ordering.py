"""A stable sort by entity and time that needs little memory beside the arrays themselves."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trdsl.arrays import Ids, Ints

_SMALL, _LONG = 2048, 1 << 20
# Temporary arrays of this length stay in the processor's cache.
_STRIDE = 1 << 16


def sort_together(entity: Ids, start: Ints, others: Sequence[NDArray[Any]] = ()) -> None:
    """Sort the arrays in place. Ties keep their order."""
    if _in_order(entity[:_SMALL], start[:_SMALL]) and _in_order(entity, start):
        return
    rising, entity_bits = (start[1:] >= start[:-1]).all(), int(entity.max()).bit_length()
    # The kernel saves less than importing numba costs, so it serves only those who have paid that.
    pays = len(start) >= max(_LONG, 1 << entity_bits) and "numba" in sys.modules
    if rising and pays and all(array.dtype.kind in "biuf" for array in others):
        from trdsl.data.grouping import group_by_entity

        group_by_entity(entity, [start, *others])
        return
    low = int(start.min())
    time_bits = (int(start.max()) - low).bit_length()
    if not others and time_bits + entity_bits < 64:
        _sort_packed(entity, start, low, time_bits)
        return
    if len(start) < _SMALL:
        order = np.lexsort((start, entity))
    else:
        keys = [] if rising else [(start, low, time_bits)]
        order = _radix_order([*keys, (entity, 0, entity_bits)])
    entity.sort()
    for array in (start, *others):
        permute(array, order)


def _in_order(entity: Ids, start: Ints) -> bool:
    return bool((entity[1:] - (start[1:] < start[:-1]) >= entity[:-1]).all())


def permute(array: NDArray[Any], order: NDArray[Any]) -> None:
    """Put an array in that order, in place. `take` would first widen a whole narrow index."""
    taken = np.empty_like(array)
    for part in _strides(len(array)):
        taken[part] = array.take(order[part])
    array[:] = taken


def _strides(length: int) -> list[slice]:
    return [slice(begin, min(begin + _STRIDE, length)) for begin in range(0, length, _STRIDE)]


def _sort_packed(entity: Ids, start: Ints, low: int, time_bits: int) -> None:
    """With nothing else to carry along, records that tie are the same."""
    for part in _strides(len(start)):
        start[part] = (start[part] - low) | (entity[part].astype(np.int64) << time_bits)
    start.sort()
    for part in _strides(len(start)):
        entity[part] = start[part] >> time_bits
        start[part] = (start[part] & ((1 << time_bits) - 1)) + low


def _radix_order(keys: list[tuple[NDArray[Any], int, int]]) -> NDArray[Any]:
    """Sort by each key in turn, as many bits at a time as fit beside a position.

    numpy sorts plain integers with vector instructions, several times faster than it sorts indices.
    """
    length = len(keys[0][0])
    position_bits = length.bit_length()
    width = 63 - position_bits
    order: NDArray[Any] | None = None
    for key, low, bits in keys:
        for shift in range(0, bits, width):
            packed = np.empty(length, np.int64)
            for part in _strides(length):
                values = key[part] if order is None else key.take(order[part])
                digit = ((values.astype(np.int64) - low) >> shift) & ((1 << width) - 1)
                packed[part] = (digit << position_bits) | np.arange(part.start, part.stop)
            packed.sort()
            for part in _strides(length):
                places = packed[part] & ((1 << position_bits) - 1)
                packed[part] = places if order is None else order.take(places)
            del order
            order = packed.astype(np.min_scalar_type(length))
            del packed
    assert order is not None
    return order
