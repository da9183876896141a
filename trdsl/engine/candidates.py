"""Which of a window's records are worth trying against conditions that join two variables.

Everything here only skips records for which a condition is surely false.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from trdsl.arrays import Bytes, Flags, Floats, Ints
from trdsl.engine.conditions import CompareValues
from trdsl.engine.frames import Frame
from trdsl.engine.logic import FALSE, TRUE, UNKNOWN, Condition
from trdsl.engine.streams import Stream
from trdsl.engine.values import Cell, Value
from trdsl.engine.windows import Ranges


class Subset:
    """Some of a source's places."""

    def __init__(self, wanted: Flags) -> None:
        self.places = np.flatnonzero(wanted)
        self.before = np.append(0, wanted.cumsum())


class Run(NamedTuple):
    """Each row tries `places[low:high]`, none of which can do better than `best`."""

    places: Ints | None
    low: Ints
    high: Ints
    best: int


class Candidates:
    def __init__(
        self, variable: str, stream: Stream, own: Bytes | None, tests: Sequence[Condition]
    ) -> None:
        self._test_count = len(tests)
        self._possible = None if own is None else Subset(own != FALSE)
        self._key: _Key | None = None
        if equated := [pair for test in tests for pair in _equated(test, variable)]:
            mine, theirs = equated[0]
            keys = mine.values(Frame.of(variable, stream.records, slice(0, len(stream.records))))
            possible = np.ones(len(keys), bool) if own is None else own != FALSE
            self._key = _Key(keys, possible, theirs)

    def runs(self, frame: Frame, ranges: Ranges) -> Iterator[Run]:
        """Those that may be true come in order of place."""
        for low, high in zip(ranges.lows, ranges.highs, strict=True):
            if self._key:
                yield from self._key.runs(frame, low, high)
                high = np.where(np.isnan(self._key.theirs.values(frame)), high, low)
            best = UNKNOWN if self._key else TRUE
            if possible := self._possible:
                yield Run(possible.places, possible.before[low], possible.before[high], best)
            else:
                yield Run(None, low, high, best)

    def mark_by_key(self, frame: Frame, ranges: Ranges, marks: Flags) -> bool:
        """If the one test is an equality: flag the places that pass it, without trying pairs."""
        if self._key is None or self._test_count > 1:
            return False
        runs = [next(self._key.runs(frame, *piece)) for piece in zip(*ranges[:2], strict=True)]
        lows, highs = np.array([run.low for run in runs]), np.array([run.high for run in runs])
        marks[self._key.places[Ranges(lows, highs, ranges.unfinished).union()]] = True
        return True


class _Key:
    """A source's places grouped by a column, for `u.ticket==t.ticket`."""

    def __init__(self, keys: Floats, possible: Flags, theirs: Value) -> None:
        self.theirs = theirs
        self._empty = Subset(possible & np.isnan(keys))
        places = np.flatnonzero(possible & ~np.isnan(keys))
        distinct, group = np.unique(keys[places], return_inverse=True)
        self._distinct, self._stride = np.append(distinct, np.nan), len(keys) + 1
        self._sorted = np.sort(group * self._stride + places)
        self.places = self._sorted % self._stride

    def runs(self, frame: Frame, low: Ints, high: Ints) -> Iterator[Run]:
        wanted = self.theirs.values(frame)
        group = np.searchsorted(self._distinct, wanted)
        equal_to = np.where(self._distinct[group] == wanted, high, low)
        first, stop = np.searchsorted(
            self._sorted, group * self._stride + np.array([low, equal_to])
        )
        yield Run(self.places, first, stop, TRUE)
        yield Run(self._empty.places, self._empty.before[low], self._empty.before[high], UNKNOWN)


def _equated(test: Condition, variable: str) -> Iterator[tuple[Cell, Cell]]:
    if isinstance(test, CompareValues) and test.operator == "==":
        for mine, theirs in ((test.left, test.right), (test.right, test.left)):
            if isinstance(mine, Cell) and isinstance(theirs, Cell):  # noqa: SIM102
                if mine.variable == variable != theirs.variable:
                    yield mine, theirs
