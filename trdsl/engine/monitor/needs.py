"""How far from its anchor a rule looks, in each source. That says what a stream may forget."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from trdsl.engine.planner import Parts
from trdsl.host.installed import available
from trdsl.language import ast
from trdsl.language.scopes import uses


class Read(NamedTuple):
    """The records from `since` after the anchor on; and the one before, or those still active."""

    source: ast.Source
    since: float
    also: Literal["previous", "active", None] = None


class _Range(NamedTuple):
    source: ast.Source
    low: float
    high: float


class Needs:
    """Offsets count from the anchor's start, in whatever `measure` gives, and may be infinite."""

    def __init__(
        self,
        parts: Parts,
        conditions: Sequence[ast.Condition],
        measure: Callable[[ast.Amount], float],
    ) -> None:
        self._measure = measure
        self._ranges = {parts.variable: _Range(parts.source, 0, 0)}
        self.reads = [Read(parts.source, 0)]
        # The latest time looked at, but for the length of each variable in `hops`.
        self.ahead: float = 0
        self.hops: set[str] = set()
        self.ends_read: set[ast.Source] = set()
        # Whether a series is read after a record, at a time which its entity may never reach.
        self.outlives = False
        # Whether a record that is there may count only once the watermark has passed it.
        self.lags = False
        nodes = [node for condition in conditions for node in condition.walk()]
        self._used = {variable for condition in conditions for variable, _ in uses(condition)}
        for node in nodes:
            self._visit(node)
        edges = [node for node in nodes if isinstance(node, ast.Edge)]
        # The only times at which waiting can end, where they are that simple.
        self.moments: list[float] | None = None
        if all(edge.variable == parts.variable and not edge.end for edge in edges):
            self.moments = sorted({self.ahead, *map(self._offset, edges)})

    def _visit(self, node: ast.Node) -> None:
        match node:
            case ast.Match(window, variable, pick):
                low, high = self._span(window)
                self.lags |= pick == "first"
                latest_only = pick == "last" or variable not in self._used
                if low == -math.inf and latest_only and len(window.pieces) == 1:
                    self._read(window.source, self._low(window.pieces[0].high), "previous")
                else:
                    self._read(window.source, low)
                if variable:
                    self._ranges[variable] = _Range(window.source, low, high)
            case ast.Active(window) | ast.Aggregate("duration", window):
                self._read(window.source, self._span(window)[0], "active")
                self.ends_read.add(window.source)
                self.lags = True
            case ast.Aggregate(_, window):
                self._read(window.source, self._span(window)[0])
            case ast.Sample(source, at):
                # From a record of the series on, no earlier sample can matter.
                if self._ranges[at.variable].source != source or self._offset(at) < 0:
                    self._read(source, self._low(at), "previous")
                self.outlives |= self._offset(at) > 0
            case ast.Edge(variable, _, end):
                self.ahead = max(self.ahead, self._high(node))
                if end:
                    self.hops.add(variable)
                    self._read_ends(variable)
            case ast.Part(variable, "end" | "duration"):
                self._read_ends(variable)
            case ast.Relation(_, left, right):
                self._read_ends(left)
                self._read_ends(right)

    def _read(
        self, source: ast.Source, since: float, also: Literal["previous", "active", None] = None
    ) -> None:
        self.reads.append(Read(source, min(since, 0), also))

    def _read_ends(self, variable: str) -> None:
        self.ends_read.add(self._ranges[variable].source)

    def _span(self, window: ast.Window) -> tuple[float, float]:
        low = min(self._low(piece.low) for piece in window.pieces)
        return low, max(self._high(piece.high) for piece in window.pieces)

    def _low(self, edge: ast.Edge) -> float:
        offset = self._offset(edge)
        return offset if math.isinf(offset) else self._ranges[edge.variable].low + offset

    def _high(self, edge: ast.Edge) -> float:
        offset = self._offset(edge)
        return offset if math.isinf(offset) else self._ranges[edge.variable].high + offset

    def _offset(self, edge: ast.Edge) -> float:
        size = ast.magnitude(edge.offset)
        return self._measure(edge.offset) if size.is_finite() else float(size)


def unbounded(parts: Parts, by_entity: bool) -> list[str]:
    """What a rule must remember for as long as the stream lasts."""
    needs = Needs(parts, parts.body + parts.head, lambda amount: float(ast.magnitude(amount)))
    whole = {read.source for read in needs.reads if read.since == -math.inf}
    kept = []
    for read in needs.reads:
        if read.source in whole:
            kept.append(f"every record of {read.source}")
        elif read.also == "previous":
            kept.append(f"the latest {read.source} of each entity")
        kept += _kept_by_sources(read.source)
    if needs.ahead == math.inf:
        kept.append("each anchor that waits on +inf")
    if needs.outlives or (by_entity and (needs.ahead or needs.hops)):
        kept.append("each anchor whose entity falls silent before it is decided")
    return list(dict.fromkeys(kept))


def _kept_by_sources(source: ast.Source) -> Iterator[str]:
    for call in source.walk():
        if isinstance(call, ast.Call):
            declared = available("sources")[call.function]
            reach = [keyword.value for keyword in call.keywords if keyword.key == declared.reach]
            bounded = any(isinstance(r, ast.Amount) and ast.magnitude(r).is_finite() for r in reach)
            if not declared.frontier:
                yield f"all the inputs of {call.function}(), which is built only at the end"
            elif declared.keeps and not bounded:
                yield f"for {call.function}(), {declared.keeps}"
