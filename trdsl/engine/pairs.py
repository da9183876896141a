"""Listing the pairs of a row and a record that a join must try."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trdsl.arrays import Bytes, Flags, Ints, MutableBytes, MutableInts
from trdsl.engine.candidates import Run
from trdsl.engine.frames import CHUNK
from trdsl.engine.logic import UNKNOWN
from trdsl.jit import kernel

# The same as in `records`, since a kernel's cache does not notice changes in other files.
_ONGOING = np.iinfo(np.int64).max
# One call looks at no more records than this, so that a budget is checked in time.
_MOST_SCANNED = 1 << 25
_ANY = np.empty(0, np.int64)
# Indexing with an unsigned number spares numba's test for a negative one.
_at = np.uint64


class Ends(NamedTuple):
    """The records' ends, and each row's least and greatest. An empty array sets no limit."""

    of_records: Ints = _ANY
    least: Ints = _ANY
    greatest: Ints = _ANY


def batches(
    run: Run, ends: Ends, best: Bytes | None, doubtful: Flags | None
) -> Iterator[tuple[Ints, Ints, int]]:
    """Rows, places, and how many records were looked at to find them.

    With `best`, they come in rounds that double in width, so that most rows can stop early.
    A `doubtful` row can do no better than unknown.
    """
    low, places = run.low.copy(), _ANY if run.places is None else run.places
    width = CHUNK if best is None else 1
    goal = run.best if doubtful is None else np.where(doubtful, UNKNOWN, run.best)
    while True:
        waiting = low < run.high if best is None else (low < run.high) & (best < goal)
        if not len(pending := np.flatnonzero(waiting)):
            return
        while len(pending):
            rows, found = np.empty((2, min(CHUNK, width * len(pending))), np.int64)
            done, count, scanned = _list(pending, low, run.high, places, *ends, width, rows, found)
            yield rows[:count], found[:count], scanned
            pending = pending[done:]
        width = min(2 * width, CHUNK)


@kernel
def _list(
    pending: Ints,
    lows: MutableInts,
    highs: Ints,
    places: Ints,
    ends: Ints,
    least: Ints,
    greatest: Ints,
    width: int,
    rows: MutableInts,
    found: MutableInts,
) -> tuple[int, int, int]:
    """Up to `width` more pairs for each row, with the numbers of rows, pairs and records seen."""
    done = count = scanned = 0
    while done < len(pending) and count < len(rows) and scanned < _MOST_SCANNED:
        row = _at(pending[_at(done)])
        low, high, full = lows[row], highs[row], min(count + width, len(rows))
        earliest = least[row] if len(least) else -_ONGOING
        latest = greatest[row] if len(greatest) else _ONGOING
        while (low < high) & (count < full):
            place = places[_at(low)] if len(places) else low
            end = ends[_at(place)] if len(ends) else _ONGOING
            rows[_at(count)], found[_at(count)] = row, place
            count += ((earliest <= end) & (end <= latest)) | (end == _ONGOING)
            low += 1
        scanned, lows[row], done = scanned + low - lows[row], low, done + 1
    return done, count, scanned


@kernel
def raise_to(best: MutableBytes, rows: Ints, truth: Bytes) -> None:
    for pair in range(_at(len(rows))):
        best[_at(rows[pair])] = np.maximum(best[_at(rows[pair])], truth[pair])
