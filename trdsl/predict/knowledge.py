"""By when a record, a time or a condition is known for certain. No answer is ever too early."""

import functools
from collections.abc import Iterator
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from trdsl.arrays import Ids, Ints
from trdsl.data.records import ONGOING, Records
from trdsl.engine.frames import Frame
from trdsl.engine.search import seek
from trdsl.engine.sources.points import ends
from trdsl.engine.streams import Streams, blamed_on
from trdsl.host.installed import available
from trdsl.host.source import Takes
from trdsl.language import allen, ast
from trdsl.predict.claims import Unusable

NEVER = ONGOING


def starts_at(records: Records, entity: Ids, places: Ints, times: Ints | None = None) -> Ints:
    """The start at each place, or else its entry in `times`; `NEVER` past the entity's records."""
    found = np.full(len(places), NEVER)
    inside = places < records.offsets[entity + 1]
    found[inside] = (records.start if times is None else times)[places[inside]]
    return found


class Look(NamedTuple):
    """A time that a condition looks at. With `sampled`, the entity must be seen to outlast it."""

    variable: str
    end: bool
    offset: int
    sampled: bool = False


class Knowledge:
    def __init__(self, streams: Streams) -> None:
        self.streams, self._timeline = streams, streams.timeline
        self.certain = functools.cache(self._certain)
        self._released = functools.cache(self._release_times)
        self.lag = functools.cache(self._lag)

    def _certain(self, source: ast.Source) -> Ints:
        """When each of a source's records became known. A derived one takes time to show."""
        records = self.streams.to_bind(source).records
        if isinstance(source, ast.Name):
            return records.start
        lag = max(map(self.lag, source.inputs), default=0)
        return self.outlasted(records.entity, np.minimum(self._released(source), NEVER - lag) + lag)

    def _release_times(self, call: ast.Call) -> Ints:
        """When each record would be certain if the source's inputs were known at once."""
        progress, data = None, self._timeline.data
        records = self.streams.to_bind(call).records
        if frontier := available("sources")[call.function].frontier:
            inputs, keywords = map(self._records, call.arguments), self.streams.keywords(call)
            with blamed_on(call):
                progress = resolve_name(frontier)(data, data.until + 1, *inputs, **keywords)
        if progress is None or progress.certain is None:
            raise Unusable(f"{call.function}() does not say when its records become known")
        released, entity, start = progress.records, records.entity, records.start
        tie = np.arange(len(records)) - seek(records, entity, start)
        places = seek(released, entity, start) + tie
        certain = starts_at(released, entity, places, progress.certain)
        certain[starts_at(released, entity, places) != start] = NEVER
        return certain

    def _records(self, argument: Any) -> Any:
        if isinstance(argument, ast.List):
            return [self._records(item) for item in argument.items]
        return self.streams.to_bind(argument).records

    def _lag(self, source: ast.Source) -> int:
        """The longest that a record may take to show, and so the wait to be sure of none.

        That is the time that all its records take, or else the sum of the durations in the call.
        """
        if isinstance(source, ast.Name):
            return 0
        declared, released = available("sources")[source.function], self._released(source)
        if declared.reach and declared.reach not in self._durations(source):
            raise Unusable(f"{source} needs {declared.reach}= for its absence ever to be known")
        taken = (released - self.streams.to_bind(source).records.start)[released != NEVER]
        own = sum(self._durations(source).values())
        if len(taken) and not np.ptp(taken) and declared.ends != "read" and not declared.reach:
            own = int(taken[0])
        if (taken > own).any():
            raise Unusable(f"nothing limits how long {source.function}() may take to show")
        return own + max(map(self.lag, source.inputs), default=0)

    def end_lag(self, source: ast.Source) -> int:
        """A source that reads its inputs' ends may wait to see whether another input follows."""
        if isinstance(source, ast.Name):
            return 0
        waits = available("sources")[source.function].ends == "read"
        own: int = waits * sum(self._durations(source).values())
        return own + max(map(self.end_lag, source.inputs), default=0)

    def _durations(self, call: ast.Call) -> dict[str, int]:
        """The finite ones, in ticks."""
        takes, ticks = available("sources")[call.function].keywords, self.streams.keywords(call)
        return {
            keyword.key: ticks[keyword.key]
            for keyword in call.keywords
            if takes[keyword.key] is Takes.DURATION and keyword.value != ast.Number("inf")
        }

    def outlasted(self, entity: Ids, times: Ints) -> Ints:
        """Each entity's first sign of life at or after that time."""
        signs = self._signs_of_life
        return starts_at(signs, entity, seek(signs, entity, times))

    @cached_property
    def _signs_of_life(self) -> Records:
        data = self._timeline.data
        named = [data[name] for name in (*data.events, *data.series)]
        every = [*named, *(ends(data, records) for records in named if records.end is not None)]
        # The series of one table share their times.
        times = {id(r.start): Records(r.entity_count, r.entity, r.start) for r in every}
        return Records.merged(list(times.values()))

    def looks(self, conditions: list[ast.Condition]) -> list[Look]:
        """The latest times that can matter, on the variables that are bound outside them."""
        inner: dict[str, tuple[list[Look], ast.Source]] = {}
        found: list[Look] = []

        def outward(look: Look) -> list[Look]:
            if look.variable not in inner:
                return [look]
            bounds, source = inner[look.variable]
            if look.end and self.streams.to_bind(source).records.end is not None:
                raise Unusable(f"nothing limits how late {look.variable}.end may be")
            return [Look(b.variable, b.end, b.offset + look.offset, look.sampled) for b in bounds]

        for part in (part for condition in conditions for part in condition.walk()):
            found += [bound for look in self._own_looks(part) for bound in outward(look)]
            if isinstance(part, ast.Match) and part.variable:
                highs = [self._look(piece.high) for piece in part.window.pieces]
                inner[part.variable] = [b for h in highs for b in outward(h)], part.window.source
        return list(dict.fromkeys(found))

    def _own_looks(self, part: ast.Node) -> Iterator[Look]:
        match part:
            case ast.Window(source, pieces):
                for piece in pieces:
                    if ast.magnitude(piece.high.offset).is_infinite():
                        raise Unusable(f"{part} is not finished until the data ends")
                    yield self._look(piece.high, self.lag(source))
                    yield self._look(piece.low)
            case ast.Sample(source, at):
                yield self._look(at, self.lag(source))._replace(sampled=True)
            case ast.Part(variable, "end" | "duration"):
                yield Look(variable, True, 0)
            case ast.Relation():
                sides = (side for test in allen.comparisons(part) for side in test.children())
                yield from (look for side in sides for look in self._own_looks(side))

    def _look(self, edge: ast.Edge, lag: int = 0) -> Look:
        return Look(edge.variable, edge.end, self._timeline.offset(edge.offset) + lag, lag > 0)

    def when(self, looks: list[Look], frame: Frame) -> Ints:
        """For each row, when all those times have passed."""
        known = np.full(len(frame), self._timeline.earliest)
        for look in looks:
            times, ongoing = frame.times(look.variable, look.end, 0)
            # An offset back from an end is known only at the end.
            times = times + max(look.offset, 0)
            if look.sampled and look.offset > 0:
                times = self.outlasted(frame.entity, times)
            known = np.maximum(known, times if ongoing is None else np.where(ongoing, NEVER, times))
        return known
