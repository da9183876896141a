"""Where a window lies for each row of a frame, and which records start in it."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from trdsl.arrays import Bytes, Flags, Ints
from trdsl.data.records import Records
from trdsl.engine.frames import Frame, either
from trdsl.engine.logic import truth_of
from trdsl.engine.places import alone, lags, lags_within, mark_between, mark_few
from trdsl.engine.search import seek
from trdsl.engine.streams import Stream
from trdsl.engine.timeline import Timeline
from trdsl.language import ast


@attrs.frozen
class Edge:
    """An edge in ticks. `inward` is the tick that an open edge gives up: 1, -1 or 0."""

    variable: str
    end: bool
    offset: int
    inward: int
    infinite: bool

    @classmethod
    def of(cls, edge: ast.Edge, timeline: Timeline, inward: int = 0) -> "Edge":
        infinite = ast.magnitude(edge.offset).is_infinite()
        return cls(edge.variable, edge.end, timeline.offset(edge.offset), inward, infinite)


class Shifted(NamedTuple):
    """`times + offset`. Kernels add them as they go, which saves a pass over memory."""

    times: Ints
    offset: int


def combined(choose: Callable[[Ints, Ints], Ints], edges: Sequence[Shifted]) -> Shifted:
    """The latest or the earliest of some edges, by `np.maximum` or `np.minimum`."""

    def both(a: Shifted, b: Shifted) -> Shifted:
        if a.times is b.times:
            return Shifted(a.times, int(choose(np.array(a.offset), np.array(b.offset))))
        return Shifted(choose(a.times + a.offset, b.times + b.offset), 0)

    return functools.reduce(both, edges)


class Placed(NamedTuple):
    """Each piece's first and last tick, and the rows where the window is in doubt."""

    pieces: list[tuple[Shifted, Shifted]]
    unknown: Flags | None
    # None where it is plain that no row is.
    late: Flags | None

    @property
    def unfinished(self) -> Flags:
        return np.zeros(len(self.pieces[0][0].times), bool) if self.late is None else self.late


class Ranges(NamedTuple):
    """One line for each piece: from `lows` up to `highs`, in order and without overlap."""

    lows: Ints
    highs: Ints
    unfinished: Flags

    def sizes(self) -> Ints:
        sizes: Ints = functools.reduce(np.add, self.highs - self.lows)
        return sizes

    def mark(self, marks: Flags) -> None:
        for lows, highs in zip(self.lows, self.highs, strict=True):
            mark_between(lows, highs, marks)

    def union(self) -> Ints:
        """The places that lie in any range."""
        first = int(self.lows.min()) if self.lows.size else 0
        marks = np.zeros(self.highs.max(initial=first) - first, bool)
        Ranges(self.lows - first, self.highs - first, self.unfinished).mark(marks)
        return np.flatnonzero(marks) + first


class Window:
    def __init__(self, window: ast.Window, stream: Stream, timeline: Timeline) -> None:
        self.stream, self.timeline = stream, timeline
        self.pieces = [
            (Edge.of(p.low, timeline, p.low_open), Edge.of(p.high, timeline, -p.high_open))
            for p in window.pieces
        ]
        # Of the edges on one time, only the latest can leave the window unfinished.
        self._latest: dict[tuple[str, bool], int] = {}
        for edge in (edge for piece in self.pieces for edge in piece if not edge.infinite):
            time = edge.variable, edge.end
            self._latest[time] = max(edge.offset, self._latest.get(time, edge.offset))

    def placed(self, frame: Frame, active: bool = False) -> Placed:
        """`active` says that the question is when records are active, not when they start."""
        until = self.timeline.until(frame)
        times, unknown, unfinished = {}, None, None
        for time, offset in self._latest.items():
            times[time], doubt = frame.times(*time, self.timeline.earliest)
            unknown = either(unknown, doubt)
            unfinished = either(unfinished, frame.after(*time, times[time], until - offset))

        def shifted(edge: Edge) -> Shifted:
            if not edge.infinite:
                return Shifted(times[edge.variable, edge.end], edge.offset + edge.inward)
            # Its offset leaves the data from any time.
            if times:
                return Shifted(next(iter(times.values())), edge.offset)
            return Shifted(np.full(len(frame), self.timeline.earliest), edge.offset)

        pieces = [(shifted(low), shifted(high)) for low, high in self.pieces]
        unfinished = either(unfinished, unknown)
        frontier = self.stream.active_frontier if active else self.stream.frontier
        if frontier is not None:
            for _, high in pieces:
                awaited = high.times >= frame.of_entity(frontier) - high.offset
                unfinished = either(unfinished, awaited)
        return Placed(pieces, unknown, unfinished)

    def occurs(self, frame: Frame, least: int = 1) -> Bytes:
        placed = self.placed(frame)
        truth = truth_of(self.finds(frame, placed, self.stream.records, least))
        return truth if placed.late is None else np.maximum(truth, placed.late.view(np.int8))

    def finds(self, frame: Frame, placed: Placed, records: Records, least: int = 1) -> Flags:
        """Whether so many of the records start in some piece, which takes one search for each."""
        found = []
        for (low, high), (left, right) in zip(placed.pieces, self.pieces, strict=True):
            # Related rules tend to share the edge that is nearer to its variable.
            backward = (right.end, abs(right.offset)) < (left.end, abs(left.offset))
            found.append(self._nearest(frame, records, low, high, backward, least)[1])
        anywhere: Flags = functools.reduce(np.logical_or, found)
        return anywhere if placed.unknown is None else anywhere & ~placed.unknown

    def outermost(self, frame: Frame, last: bool) -> tuple[Ints, Flags, Flags]:
        """The place of its first or last record, whether it has one, and if it is unfinished.

        A place with no record may lie one outside the records.
        """
        pieces, unknown, _ = placed = self.placed(frame)
        unfinished = placed.unfinished
        (place, found), *others = (
            self._nearest(frame, self.stream.records, *piece, last) for piece in pieces
        )
        for rival, also in others:
            better = also & (~found | ((rival > place) == last))
            place, found = np.where(better, rival, place), found | also
        return (
            place - 1 if last else place,
            found if unknown is None else found & ~unknown,
            unfinished,
        )

    def ranges(
        self, frame: Frame, since: Sequence[Shifted] = (), until: Sequence[Shifted] = ()
    ) -> Ranges:
        """The places of the records that start in the window, and within any further limits."""
        records, owners = self.stream.records, self.stream.owners(frame.entity)
        pieces, unknown, _ = placed = self.placed(frame)
        unfinished = placed.unfinished
        lows, highs = [], []
        for low, high in pieces:
            low, high = combined(np.maximum, [low, *since]), combined(np.minimum, [high, *until])
            lows.append(frame.seek(records, owners, *low))
            highs.append(frame.seek(records, owners, high.times, high.offset + 1))
        if len(pieces) == 1 and unknown is None and _never_reversed(low, high):
            return Ranges(lows[0][None], highs[0][None], unfinished)
        return Ranges(*disjoint(lows, highs, unknown), unfinished)

    def mark(self, frame: Frame, rows: Ints, marks: Flags) -> None:
        """Flag the records that start in the window for some rows, none with an unknown edge."""
        records, owners = self.stream.records, self.stream.owners(frame.entity)
        for low, high in self.placed(frame).pieces:
            # The search that judged the rows is remembered, and most windows hold few records.
            places, left = frame.seek(records, owners, *low), rows.copy()
            left = left[
                : mark_few(records.entity, records.start, owners, places, *high, left, marks)
            ]
            if len(left):
                highs = seek(records, owners.take(left), high.times.take(left), high.offset + 1)
                mark_between(places.take(left), highs, marks)

    def _nearest(
        self,
        frame: Frame,
        records: Records,
        low: Shifted,
        high: Shifted,
        backward: bool,
        nth: int = 1,
    ) -> tuple[Ints, Flags]:
        """The place of one edge, and whether the nth record inward lies within the other."""
        near, far = (high, low) if backward else (low, high)
        owners = self.stream.owners(frame.entity)
        places = frame.seek(records, owners, near.times, near.offset + backward)
        step = -nth if backward else nth - 1
        endless = far.offset == (-self.timeline.reach if backward else self.timeline.reach)
        if endless and alone(records, owners):
            return places, places >= -step if backward else places < len(records) - step
        # Lags pay only if the frame can keep them, beside the search, for other windows.
        if frame.room <= 1:
            return places, lags_within(records, owners, places, far.times, step, far.offset)

        def measure() -> tuple[Ints, object]:
            return lags(records, owners, places, far.times, step), (places, far.times)

        lag, _ = frame.remember((id(places), id(far.times), step), measure)
        return places, lag >= far.offset if backward else lag <= far.offset


def _never_reversed(low: Shifted, high: Shifted) -> bool:
    return low.times is high.times and low.offset <= high.offset


def disjoint(lows: list[Ints], highs: list[Ints], void: Flags | None = None) -> tuple[Ints, Ints]:
    """Each row's half-open ranges, put in order and trimmed so that none overlap."""
    if len(lows) == 1:
        low, high = lows[0][None], np.maximum(lows[0], highs[0])[None]
    else:
        order = np.argsort(lows, axis=0)
        low = np.take_along_axis(np.array(lows), order, axis=0)
        high = np.take_along_axis(np.maximum(lows, highs), order, axis=0)
        high = np.maximum.accumulate(high, axis=0)
        low[1:] = np.maximum(low[1:], high[:-1])
    return low, high if void is None else np.where(void, low, high)
