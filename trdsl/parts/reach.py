"""How far from its anchor a rule may look in each source. That gives a stretch its margins."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from trdsl.data.dataset import Dataset
from trdsl.engine.extents import Extents, Range
from trdsl.engine.planner import Parts
from trdsl.engine.timeline import Timeline
from trdsl.language import ast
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


class Reach:
    """A stretch also holds each name's nearest records, which is all that many `inf` edges need.

    `longest` gives a source's greatest duration in ticks.
    """

    def __init__(
        self, parts: Parts, timeline: Timeline, longest: Callable[[ast.Source], float]
    ) -> None:
        self._extents = extents = Extents(parts, parts.body + parts.head, timeline.ticks, longest)
        self.reads: list[tuple[ast.Source, Margin]] = [(parts.source, NO_MARGIN)]
        # The sources that a variable stands for, and those of which it reads a column.
        self.bound, self.with_cells = {parts.source}, set[ast.Source]()
        self.target: Target | None = None
        for node in extents.nodes():
            match node:
                case ast.Match():
                    self._match(node, is_target=node is parts.target)
                case ast.Active(read) | ast.Aggregate(_, read) | (ast.Sample() as read):
                    self.reads.append((read.source, _margin(extents.span(read))))
                case ast.Cell(variable):
                    self.with_cells.add(extents.sources[variable])

    def _match(self, match: ast.Match, is_target: bool) -> None:
        window, extents = match.window, self._extents
        any_will_do = match.variable not in extents.used and not match.pick
        if is_target and len(window.pieces) > 1:
            any_will_do = False
        last, first = (any_will_do or match.pick == pick for pick in ("last", "first"))
        span, needed = extents.span(window), extents.span(window, last, first)
        self.reads.append((window.source, _margin(needed)))
        if match.variable:
            self.bound.add(window.source)
        if is_target:
            before, after = span.low < needed.low, span.high > needed.high
            self.target = Target(
                _margin(needed), before and any_will_do, after and any_will_do, before or after
            )


def _margin(span: Range) -> Margin:
    return Margin(max(-span.low, 0), max(span.high, 0))


def inputs(call: ast.Call, data: Dataset) -> Iterator[ast.Source]:
    if call == ast.Call("any"):
        yield from map(ast.Name, data.events)
    yield from call.inputs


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
