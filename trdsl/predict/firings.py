"""Each way in which a rule's body comes true, and the moment from which that is known."""

from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from trdsl.arrays import Flags, Ids, Ints
from trdsl.engine.frames import Frame
from trdsl.engine.logic import TRUE, all_of
from trdsl.engine.planner import Parts, Planner, named
from trdsl.engine.search import seek
from trdsl.engine.windows import Window
from trdsl.language import ast
from trdsl.language.joins import Binding, Nested, nest
from trdsl.predict.claims import Unusable
from trdsl.predict.knowledge import NEVER, Knowledge, Look

_MOST_PAIRS = 20_000_000


@attrs.frozen(eq=False)
class Firings:
    """Parallel arrays. Each firing has a window from `opens` to `closes`, edges included."""

    entity: Ids
    anchor: Ints
    known: Ints
    opens: Ints
    closes: Ints

    def __len__(self) -> int:
        return len(self.entity)

    def take(self, index: Ints) -> "Firings":
        return Firings(*(array[index] for array in attrs.astuple(self, recurse=False)))


def firings(parts: Parts, span: ast.Piece, knowledge: Knowledge, planner: Planner) -> Firings:
    """In order of entity and window. Of those with one window, only the first known is kept."""
    timeline = knowledge.streams.timeline
    body = nest(named(condition, place) for place, condition in enumerate(parts.body))
    rows = _Rows(parts, knowledge, planner)
    rows.meet(body, {span.low.variable, span.high.variable})
    edges = [edge for edge in (span.low, span.high) if ast.magnitude(edge.offset).is_finite()]
    rows.wait_for([Look(edge.variable, edge.end, 0) for edge in edges])
    frame, known = rows.frame, rows.known

    def time(edge: ast.Edge, unlimited: Ints) -> Ints:
        if edge not in edges:
            return unlimited
        return frame.times(edge.variable, edge.end, 0)[0] + timeline.offset(edge.offset)

    opens = time(span.low, known) + span.low_open
    closes = time(span.high, np.full(len(frame), NEVER)) - (span.high_open and span.high in edges)
    found = Firings(frame.entity, frame[parts.variable].start.read(), known, opens, closes)
    found = found.take(np.lexsort((known, closes, opens, frame.entity)))
    fresh = np.ones(len(found), bool)
    fresh[1:] = np.any([np.diff(key) for key in (found.entity, found.opens, found.closes)], axis=0)
    return found.take(np.flatnonzero(fresh))


class _Rows:
    """Assignments of records to variables that meet the conditions so far, and since when."""

    def __init__(self, parts: Parts, knowledge: Knowledge, planner: Planner) -> None:
        self._knowledge, self._planner = knowledge, planner
        anchors = knowledge.streams.to_bind(parts.source).records
        self.frame = Frame.of(parts.variable, anchors, slice(0, len(anchors)))
        self.known = knowledge.certain(parts.source)
        self._end_lags = {parts.variable: knowledge.end_lag(parts.source)}

    def meet(self, conditions: Sequence[Nested], needed: set[str]) -> None:
        """A variable is given its records one by one only if it matters which one serves."""
        for condition in conditions:
            written = list(_flat(condition))
            binds = {part.variable for part in written if isinstance(part, ast.Match)}
            if isinstance(condition, Binding) and (binds & needed or not self._is_past(written)):
                alone = not condition.inner and condition.variable not in needed
                self._bind(condition.match, condition.variable, alone)
                self.meet(condition.inner, needed)
            else:
                looks = self._knowledge.looks(written)
                self._keep(all_of(self._planner.conjunction(written), self.frame) == TRUE)
                self.wait_for(looks)

    def _is_past(self, conditions: list[ast.Condition]) -> bool:
        try:
            return all(
                look.offset <= 0 and not look.end for look in self._knowledge.looks(conditions)
            )
        except Unusable:
            return False

    def wait_for(self, looks: list[Look]) -> None:
        ends = {look.variable for look in looks if look.end}
        looks = [*looks, *(Look(variable, True, self._end_lags[variable]) for variable in ends)]
        self.known = np.maximum(self.known, self._knowledge.when(looks, self.frame))
        self._keep(self.known != NEVER)

    def _keep(self, wanted: Flags) -> None:
        self.frame, self.known = self.frame.where(wanted), self.known[wanted]

    def _bind(self, match: ast.Match, variable: str, any_will_do: bool) -> None:
        streams, source = self._knowledge.streams, match.window.source
        edges = (part for part in match.window.walk() if isinstance(part, ast.Edge))
        self.wait_for([Look(edge.variable, edge.end, 0) for edge in edges])
        if match.pick == "last":
            self.wait_for(self._knowledge.looks([match]))
        stream, entity = streams.to_bind(source), self.frame.entity
        records, window = stream.records, Window(match.window, stream, streams.timeline)
        lows, highs, _ = window.ranges(self.frame)
        filled = highs > lows
        # The first of a name's records is the first to be known, but not so of a derived source's.
        any_will_do &= isinstance(source, ast.Name)
        if (match.pick or any_will_do) and len(records):
            first = np.where(filled, lows, len(records) - 1).min(axis=0)
            picked = np.where(filled, highs - 1, 0).max(axis=0) if match.pick == "last" else first
            low = seek(records, entity, records.start[picked])
            high = low + 1 if any_will_do else seek(records, entity, records.start[picked], 1)
            lows, highs = low[None], np.where(filled.any(axis=0), high, low)[None]
        sizes = (highs - lows).T.ravel()
        if sizes.sum() > _MOST_PAIRS + len(entity):
            raise Unusable(f"{match} has too many matches to follow; try 'as first' or 'as last'")
        rows = np.repeat(np.arange(len(sizes)) // len(lows), sizes)
        places = np.repeat(lows.T.ravel() - sizes.cumsum() + sizes, sizes) + np.arange(len(rows))
        self.frame = self.frame.take(rows).binding(variable, records, places)
        self._end_lags[variable] = self._knowledge.end_lag(source)
        self.known = np.maximum(self.known[rows], self._knowledge.certain(source)[places])


def _flat(condition: Nested) -> Iterator[ast.Condition]:
    if isinstance(condition, Binding):
        yield condition.match
        yield from (part for inner in condition.inner for part in _flat(inner))
    else:
        yield condition
