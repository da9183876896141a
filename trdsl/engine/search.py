"""The kernel that finds times among a source's sorted records.

Records and rows are compared by entity and then by time, so that a million small entities take one
merge, as one large entity does.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, overload

from trdsl.arrays import Ids, Ints, MutableInts
from trdsl.data.records import Records
from trdsl.jit import helper, kernel

# A merge compares this many rows with this many records at once, so it has no branch to guess.
_ROWS, _RECORDS = 8, 12
# Beyond this many records for each row, skipping ahead beats a merge.
_SPARSE = 64
_DAWN = np.iinfo(np.int64).min
# Indexing with an unsigned number spares numba's test for a negative one.
_at = np.uint64

# Entities and times, in parallel.
Keys = tuple[Ids, Ints]


def seek(
    records: Records, entity: Ids, times: Ints, offset: int = 0, like: Ints | None = None
) -> Ints:
    """For each time, the place of its entity's first record at or after `time + offset`.

    Entities must be in order. Times need not be, but it is a merge when they nearly are. If the
    rows are few and far apart, it helps to give places that are spaced `like` the answers.
    """
    places = np.empty(len(times), np.int64)
    like = places[:0] if like is None else like
    _seek(records.entity, records.start, entity, times, offset, like, places)
    return places


@kernel
def _seek(
    owners: Ids,
    starts: Ints,
    entity: Ids,
    times: Ints,
    offset: int,
    like: Ints,
    places: MutableInts,
) -> None:
    # A helper is compiled anew for each bare constant that it is given, so these have types.
    yes, no, zero, dawn = np.bool_(True), np.bool_(False), np.int64(0), np.int64(_DAWN)
    records, rows, row, place = (owners, starts), (entity, times), zero, zero
    while row < len(times):
        if row and len(like):
            guess = places[_at(row - 1)] + like[_at(row)] - like[_at(row - 1)]
            place = max(zero, min(guess, np.int64(len(starts))))
        place = _gallop(records, place, entity[_at(row)], times[_at(row)] + offset)
        places[_at(row)] = place
        row += 1
        if row > 1 or len(times) < 2 * _ROWS:
            continue
        far = place + _SPARSE * len(times)
        if far < len(starts) and _before(records, far, entity[-1], times[-1] + offset):
            continue
        if entity[0] == entity[-1]:
            first = _gallop(records, place, entity[0], dawn)
            stop = _gallop(records, place, np.int32(entity[0] + 1), dawn)
            row = _merge(records, rows, offset, places, row, first, stop, no, yes)
            row = _merge(records, rows, offset, places, row, first, stop, no, no)
        else:
            row = _merge(records, rows, offset, places, row, zero, len(starts), yes, yes)
            row = _merge(records, rows, offset, places, row, zero, len(starts), yes, no)


@helper
def _before(keys: Keys, place: Any, owner: Any, time: Any) -> Any:
    return keys[0][_at(place)] - (keys[1][_at(place)] < time) < owner


@helper
def _gallop(records: Keys, near: Any, owner: Any, time: Any) -> Any:
    """The place for an entity and a time, in steps that double from a place near it."""
    low, step, count = near, 1, len(records[0])
    while low > 0 and not _before(records, low - 1, owner, time):
        low = low - step if low > step else 0
        step += step
    step = 4
    while low + step < count and _before(records, low + step, owner, time):
        low += step
        step += step
    size = count - low if low + step > count else step
    while size > 0:
        half = size >> 1
        low += (size - half) * _before(records, low + half, owner, time)
        size = half
    return low


@helper
def _merge(
    records: Keys,
    rows: Keys,
    offset: int,
    places: MutableInts,
    row: Any,
    first: Any,
    stop: int,
    mixed: Any,
    in_order: Any,
) -> Any:
    """Place rows from `row` on while they are `in_order`, or else while they nearly are.

    Gives the first row that is left. Conditions here are masks: -1 for true.
    """
    (owners, starts), (entity, times) = records, rows
    place, keep, steps_back = places[_at(row - 1)], 0, 0
    while row + _ROWS <= len(times) and place + _RECORDS <= stop:
        probe = place - 1 if place > first else first
        falls, early, late = _count(places, records, rows, row, place, probe, offset, keep, mixed)
        back = 0
        if in_order:
            if falls:
                break
            # The same as `late`, but known sooner.
            last, record = _at(row + _ROWS - 1), _at(place + _RECORDS - 1)
            late = (starts[record] - times[last] - offset) >> 63
            late = (owners[record] + late - entity[last]) >> 63 if mixed else late
        else:
            back = early & ~keep & (probe - place)
            steps_back -= back
            if steps_back > 2 * row + _SPARSE:
                break
        keep = late & ~back
        place += (_RECORDS & keep) - (min(_RECORDS, place - first) & back)
        row += _ROWS & ~(late | back)
    return row


def _count(
    places: MutableInts,
    records: Keys,
    rows: Keys,
    row: int,
    place: int,
    probe: int,
    offset: int,
    keep: int,
    mixed: bool,
) -> tuple[int, int, int]:
    """Count, for each of a block of rows, the records of a block that come before it.

    The counts are added to `places` under `keep`, and otherwise to `place`. Unless entities are
    `mixed`, only times need be read. The masks say whether any row comes before the one above it,
    no later than the record at `probe`, and after the whole block.
    """
    falls = early = late = False
    for at in range(row, row + _ROWS):
        key = rows[0][at], rows[1][at] + offset
        count = sum(int(_before(records, place + step, *key)) for step in range(_RECORDS))
        places[at] = count + (places[at] if keep else place)
        falls |= bool(_before(rows, at, rows[0][at - 1], rows[1][at - 1]))
        early |= not _before(records, probe, *key)
        late |= count == _RECORDS
    return -falls, -early, -late


@intrinsic
def _count_in_vectors(typing, places, records, rows, row, place, probe, offset, keep, mixed):  # type: ignore
    """The same in vector instructions, which numba does not find by itself in so short a loop."""

    def build(context: Any, code: Any, signature: Any, arguments: Any) -> Any:
        whole, half = ir.IntType(64), ir.IntType(32)
        wholes, halves = ir.VectorType(whole, _ROWS), ir.VectorType(half, 2 * _ROWS)
        kinds = [signature.args[0], *signature.args[1], *signature.args[2]]
        arrays = [arguments[0], *(code.extract_value(a, i) for a in arguments[1:3] for i in (0, 1))]
        places, owners, starts, entity, times = (
            context.make_array(kind)(context, code, array).data
            for kind, array in zip(kinds, arrays, strict=True)
        )
        row, place, probe, offset, keep, mixed = arguments[3:]

        def spread(number: Any, vector: Any = wholes) -> Any:
            first = code.insert_element(vector(ir.Undefined), number, half(0))
            return code.shuffle_vector(first, first, ir.VectorType(half, vector.count)(None))

        def block(array: Any, shift: int = 0) -> Any:
            vector = ir.VectorType(array.type.pointee, _ROWS)
            return code.bitcast(code.gep(array, [code.add(row, whole(shift))]), vector.as_pointer())

        def below(left: Any, right: Any) -> Any:
            return code.sext(code.icmp_signed("<", left, right), left.type)

        def any_of(lanes: Any) -> Any:
            signs = code.icmp_signed("<", lanes, lanes.type(None))
            bits = code.bitcast(signs, ir.IntType(lanes.type.count))
            return code.sext(code.icmp_unsigned("!=", bits, bits.type(0)), whole)

        def before(record: Any) -> Any:
            start, owner = (code.load(code.gep(array, [record])) for array in (starts, owners))
            earlier = code.bitcast(below(spread(start), limits), halves)
            with_entities = below(code.add(spread(owner, halves), earlier), twice)
            return code.select(mixed, with_entities, earlier)

        these, previous = (code.load(block(times, shift), align=8) for shift in (0, -1))
        mine, above = (code.load(block(entity, shift), align=4) for shift in (0, -1))
        limits, counts = code.add(these, spread(offset)), halves(None)
        # An entity has half the bits of a time, so it stands twice to fill the same lane.
        twice = code.shuffle_vector(mine, mine, halves([i // 2 for i in range(2 * _ROWS)]))
        for step in range(_RECORDS):
            counts = code.sub(counts, last := before(code.add(place, whole(step))))
        counts = code.lshr(code.bitcast(counts, wholes), spread(whole(32)))
        # The last call's counts wait in a register, since reading them back would stall.
        register = cgutils.alloca_once(code, wholes)
        kept = code.and_(code.load(register), spread(keep))
        total = code.add(code.add(counts, spread(code.and_(place, code.not_(keep)))), kept)
        code.store(total, block(places), align=8)
        code.store(total, register)
        falls = below(these, previous)
        within = code.and_(falls, code.sext(code.icmp_signed("==", mine, above), wholes))
        masks = code.select(mixed, within, falls), code.not_(before(probe)), last
        return context.make_tuple(code, signature.return_type, [*map(any_of, masks)])

    result = numba.types.UniTuple(numba.int64, 3)
    return result(places, records, rows, *[numba.int64] * 5, numba.boolean), build


@overload(_count, inline="always", strict=False)
def _compiled_count(places, records, rows, row, place, probe, offset, keep, mixed):  # type: ignore
    return lambda places, records, rows, row, place, probe, offset, keep, mixed: _count_in_vectors(
        places, records, rows, row, place, probe, offset, keep, mixed
    )
