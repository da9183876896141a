"""How far from its anchor a rule looks, in each source. That says what a stream may forget."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from trdsl.engine.extents import Extents
from trdsl.engine.planner import Parts
from trdsl.host.installed import available
from trdsl.language import ast


class Read(NamedTuple):
    """The records from `since` after the anchor on; and the one before, or those still active."""

    source: ast.Source
    since: float
    also: Literal["previous", "active", None] = None


class Needs:
    """Offsets count from the anchor's start, in whatever `measure` gives, and may be infinite."""

    def __init__(
        self,
        parts: Parts,
        conditions: Sequence[ast.Condition],
        measure: Callable[[ast.Amount], float],
    ) -> None:
        self._extents = extents = Extents(parts, conditions, measure)
        self.reads = [Read(parts.source, 0)]
        # The latest time looked at, but for the length of each variable in `hops`.
        self.ahead: float = 0
        self.hops: set[str] = set()
        self.ends_read: set[ast.Source] = set()
        # Whether a series is read after a record, at a time which its entity may never reach.
        self.outlives = False
        # Whether a record that is there may count only once the watermark has passed it.
        self.lags = False
        edges = []
        for node in extents.nodes():
            self._visit(node)
            edges += [node] if isinstance(node, ast.Edge) else []
        # The only times at which waiting can end, where they are that simple.
        self.moments: list[float] | None = None
        if all(edge.variable == parts.variable and not edge.end for edge in edges):
            self.moments = sorted({self.ahead, *(extents.edge(edge).high for edge in edges)})

    def _visit(self, node: ast.Node) -> None:
        extents = self._extents
        match node:
            case ast.Match(window, variable, pick):
                self.lags |= pick == "first"
                low, [piece, *others] = extents.span(window).low, window.pieces
                latest_only = pick == "last" or variable not in extents.used
                if low == -math.inf and latest_only and not others:
                    self._read(window.source, extents.edge(piece.high).low, "previous")
                else:
                    self._read(window.source, low)
            case ast.Active(window) | ast.Aggregate("duration", window):
                self._read(window.source, extents.span(window).low, "active")
                self.ends_read.add(window.source)
                self.lags = True
            case ast.Aggregate(_, window):
                self._read(window.source, extents.span(window).low)
            case ast.Sample(source, at):
                # From a record of the series on, no earlier sample can matter.
                if extents.sources[at.variable] != source or extents.offset(at) < 0:
                    self._read(source, extents.edge(at).low, "previous")
                self.outlives |= extents.offset(at) > 0
            case ast.Edge(variable, _, end):
                self.ahead = max(self.ahead, extents.edge(node).high)
                if end:
                    self.hops.add(variable)
                    self.ends_read.add(extents.sources[variable])
            case ast.Part(variable, "end" | "duration"):
                self.ends_read.add(extents.sources[variable])
            case ast.Relation(_, left, right):
                self.ends_read |= {extents.sources[left], extents.sources[right]}

    def _read(
        self, source: ast.Source, since: float, also: Literal["previous", "active", None] = None
    ) -> None:
        self.reads.append(Read(source, min(since, 0), also))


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
