"""Where a rule's edges may lie, counted from its anchor's start."""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from trdsl.engine.planner import Parts
from trdsl.language import ast
from trdsl.language.scopes import uses


class Range(NamedTuple):
    """Either end may be infinite."""

    low: float
    high: float


class Extents:
    """`longest` gives a source's greatest duration. Without it, an end counts as the start."""

    def __init__(
        self,
        parts: Parts,
        conditions: Sequence[ast.Condition],
        measure: Callable[[ast.Amount], Fraction | float],
        longest: Callable[[ast.Source], float] | None = None,
    ) -> None:
        self._conditions, self._measure, self._longest = conditions, measure, longest
        self.sources, self._ranges = {parts.variable: parts.source}, {parts.variable: Range(0, 0)}
        self.used = {variable for condition in conditions for variable, _ in uses(condition)}

    def nodes(self) -> Iterator[ast.Node]:
        """Each node of the conditions. A variable is known from the node after its own."""
        for node in (node for condition in self._conditions for node in condition.walk()):
            yield node
            if isinstance(node, ast.Match) and node.variable:
                span = self.span(node.window)
                # A window that is always empty leaves its variable anywhere.
                empty = self._longest and span.low > span.high
                self._ranges[node.variable] = Range(0, 0) if empty else span
                self.sources[node.variable] = node.window.source

    def span(self, read: ast.Window | ast.Sample, last: bool = False, first: bool = False) -> Range:
        """With `last`, a piece from `-inf` needs only its last record, and so on."""
        lows, highs = [], []
        for piece in read.pieces:
            low, high = self.edge(piece.low), self.edge(piece.high)
            from_start = self.offset(piece.low) == -math.inf
            to_end = self.offset(piece.high) == math.inf
            lows.append((0 if to_end else high.low) if last and from_start else low.low)
            highs.append((0 if from_start else low.high) if first and to_end else high.high)
        return Range(min(lows), max(highs))

    def edge(self, edge: ast.Edge) -> Range:
        if math.isinf(offset := self.offset(edge)):
            return Range(float(offset), float(offset))
        low, high = self._ranges[edge.variable]
        length = self._longest(self.sources[edge.variable]) if edge.end and self._longest else 0
        return Range(low + math.floor(offset), high + length + math.ceil(offset))

    def offset(self, edge: ast.Edge) -> Fraction | float:
        size = ast.magnitude(edge.offset)
        return self._measure(edge.offset) if size.is_finite() else float(size)
