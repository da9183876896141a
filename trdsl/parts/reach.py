"""How far from its anchor a rule may look in each source. That gives a stretch its margins."""

import math
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from trdsl.data.dataset import Dataset
from trdsl.engine.planner import Parts
from trdsl.engine.timeline import Timeline
from trdsl.language import ast
from trdsl.language.scopes import uses
from trdsl.parts.part import Margin

NO_MARGIN, WHOLE = Margin(0, 0), Margin(math.inf, math.inf)


class Target(NamedTuple):
    """Where the records lie that an anchor may cover."""

    margin: Margin
    # Whether a hit covers all that come before the margin, and after it.
    all_before: bool
    all_after: bool
    # Whether it may cover the nearest beyond the margin.
    nearest: bool


class _Range(NamedTuple):
    low: float
    high: float

    @property
    def margin(self) -> Margin:
        return Margin(max(-self.low, 0), max(self.high, 0))


class Reach:
    """A stretch also holds each name's nearest records, which is all that many `inf` edges need.

    `longest` gives a source's greatest duration in ticks.
    """

    def __init__(
        self, parts: Parts, timeline: Timeline, longest: Callable[[ast.Source], float]
    ) -> None:
        self._timeline, self._longest, self._head = timeline, longest, parts.target
        self._bound = {parts.variable: (parts.source, _Range(0, 0))}
        self.reads: list[tuple[ast.Source, Margin]] = [(parts.source, NO_MARGIN)]
        # The sources that a variable stands for, and those of which it reads a column.
        self.bound, self.with_cells = {parts.source}, set[ast.Source]()
        self.target: Target | None = None
        conditions = parts.body + parts.head
        self._used = {variable for condition in conditions for variable, _ in uses(condition)}
        for node in (node for condition in conditions for node in condition.walk()):
            self._visit(node)

    def _visit(self, node: ast.Node) -> None:
        match node:
            case ast.Match():
                self._match(node)
            case ast.Active(window) | ast.Aggregate(_, window):
                self.reads.append((window.source, self._span(window).margin))
            case ast.Sample(source, at):
                self.reads.append((source, self._edge(at).margin))
            case ast.Cell(variable):
                self.with_cells.add(self._bound[variable][0])

    def _match(self, match: ast.Match) -> None:
        window, is_target = match.window, match is self._head
        any_will_do = match.variable not in self._used and not match.pick
        if is_target and len(window.pieces) > 1:
            any_will_do = False
        span = self._span(window)
        needed = self._span(
            window, any_will_do or match.pick == "last", any_will_do or match.pick == "first"
        )
        self.reads.append((window.source, needed.margin))
        if match.variable:
            self._bound[match.variable] = window.source, span
            self.bound.add(window.source)
        if is_target:
            before, after = span.low < needed.low, span.high > needed.high
            self.target = Target(
                needed.margin, before and any_will_do, after and any_will_do, before or after
            )

    def _span(self, window: ast.Window, latest: bool = False, earliest: bool = False) -> _Range:
        """With `latest`, a piece from `-inf` needs only its last record, and so on."""
        lows, highs = [], []
        for piece in window.pieces:
            low, high = (self._edge(edge) for edge in (piece.low, piece.high))
            from_start, to_end = (
                self._offset(piece.low) == -math.inf,
                self._offset(piece.high) == math.inf,
            )
            lows.append((0 if to_end else high.low) if latest and from_start else low.low)
            highs.append((0 if from_start else low.high) if earliest and to_end else high.high)
        return _Range(min(lows), max(highs))

    def _edge(self, edge: ast.Edge) -> _Range:
        if math.isinf(offset := self._offset(edge)):
            return _Range(float(offset), float(offset))
        source, (low, high) = self._bound[edge.variable]
        length = self._longest(source) if edge.end else 0
        # A window that is always empty leaves its variable anywhere.
        low, high = (low, high) if low <= high else (0, 0)
        return _Range(low + math.floor(offset), high + length + math.ceil(offset))

    def _offset(self, edge: ast.Edge) -> Fraction | float:
        size = ast.magnitude(edge.offset)
        return self._timeline.ticks(edge.offset) if size.is_finite() else float(size)


def inputs(call: ast.Call, data: Dataset) -> Iterator[ast.Source]:
    if call == ast.Call("any"):
        yield from map(ast.Name, data.events)
    for argument in call.arguments:
        items = argument.items if isinstance(argument, ast.List) else (argument,)
        yield from (item for item in items if isinstance(item, ast.Source))


def key_of(source: ast.Source) -> str:
    """The name under which a part holds a source. No name in the data starts with a space."""
    return source.text if isinstance(source, ast.Name) else f" {source}"


def by_name(
    reads: Iterable[tuple[ast.Source, Margin]],
    data: Dataset,
    unbuilt: Callable[[ast.Call], Margin | None],
) -> dict[str, Margin]:
    """The margins that give those of the sources.

    `unbuilt` gives the margin of a derived source's inputs, or None if parts hold the source.
    """
    margins: dict[str, Margin] = {}

    def read(source: ast.Source, margin: Margin) -> None:
        local = {"any": margin, "first": NO_MARGIN}
        if isinstance(source, ast.Call) and (
            inner := local.get(source.function) or unbuilt(source)
        ):
            for each in inputs(source, data):
                read(each, inner)
        else:
            key = key_of(source)
            margins[key] = Margin(*map(max, margins.get(key, margin), margin))

    for source, margin in reads:
        read(source, margin)
    return margins
