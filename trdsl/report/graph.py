"""What leads to what: an arrow from each source in a rule's body to the source of its head."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import mean

import attrs

from trdsl.engine.results import Result
from trdsl.language import ast
from trdsl.report.figures import LETTER
from trdsl.report.markup import Element, label, svg, tag

_MOST_NODES, _MOST_ARROWS, _MOST_LAYERS = 24, 36, 5
_NAME_ROOM = 26
_ROW, _GAP = 34, 110

# A source's name, or a bend of the arrow with that number.
_Stop = str | tuple[int, int]


@attrs.frozen
class Arrow:
    """`negative` if the cause must be absent, or the effect."""

    cause: str
    effect: str
    negative: bool
    result: Result


def arrows(results: Sequence[Result]) -> list[Arrow]:
    """One for each pair of sources, from its best rule, in order of hits beyond chance."""
    found: dict[tuple[str, str], Arrow] = {}
    for result in sorted(results, key=lambda r: -r.hits * (1 - 1 / (r.lift or 1))):
        for effect, absent in _sources(result.rule.head) if result.hits else ():
            for cause, barred in _sources(result.rule.body):
                found.setdefault((cause, effect), Arrow(cause, effect, absent != barred, result))
    return list(found.values())


def _sources(part: ast.Node, negated: bool = False) -> Iterator[tuple[str, bool]]:
    if isinstance(part, ast.Window | ast.Sample):
        yield str(part.source), negated
    else:
        for child in part.children():
            yield from _sources(child, negated != isinstance(part, ast.Not))


def graph(results: Sequence[Result]) -> Element | None:
    every = arrows(results)
    shown: list[Arrow] = []
    names: set[str] = set()
    for arrow in every:
        more = names | {arrow.cause, arrow.effect}
        if len(more) <= _MOST_NODES and len(shown) < _MOST_ARROWS:
            names = more
            shown.append(arrow)
    if not shown:
        return None
    layer = _layers(shown)
    routes = [_route(number, arrow, layer) for number, arrow in enumerate(shown)]
    columns = _ordered(layer, routes)
    boxes, height = _boxes(columns)
    width = max(right for _, right, _ in boxes.values()) + 50
    parts = [_arrow(arrow, route, boxes) for arrow, route in zip(shown, routes, strict=True)]
    for name in sorted(names):
        left, right, y = boxes[name]
        box = tag("rect", x=left, y=y - 12, width=right - left, height=24, rx=12)
        text = label(".mid", name, (left + right) / 2, y + 4, _NAME_ROOM)
        parts.append(tag("g.node", box, text, data_name=name))
    caption = (
        "A thicker arrow is a higher confidence, and a dashed one an absence. "
        "Click a name to search for its rules."
    )
    if len(shown) < len(every):
        caption += f" These are the strongest {len(shown)} of {len(every):,} links."
    return tag("figure.graph", svg(width, height, *parts), tag("figcaption", caption))


def _layers(shown: Sequence[Arrow]) -> dict[_Stop, int]:
    """Effects lie right of their causes, but for the weaker arrows of a cycle or a long chain."""
    layer: dict[_Stop, int] = {name: 0 for a in shown for name in (a.cause, a.effect)}
    forward: list[Arrow] = []
    for arrow in shown:
        trial, pending = dict(layer), [arrow]
        while pending and max(trial.values()) < _MOST_LAYERS:
            step = pending.pop()
            if trial[step.effect] <= trial[step.cause]:
                trial[step.effect] = trial[step.cause] + 1
                pending += [a for a in (*forward, arrow) if a.cause == step.effect]
        if max(trial.values()) < _MOST_LAYERS:
            layer = trial
            forward.append(arrow)
    return layer


def _route(number: int, arrow: Arrow, layer: dict[_Stop, int]) -> list[_Stop]:
    """An arrow's ends, with a bend of its own in each layer between them."""
    first, last = layer[arrow.cause], layer[arrow.effect]
    way = 1 if first < last else -1
    bends = [(number, depth) for depth in range(first + way, last, way)]
    layer.update({bend: bend[1] for bend in bends})
    return [arrow.cause, *bends, arrow.effect]


def _ordered(layer: dict[_Stop, int], routes: list[list[_Stop]]) -> list[list[_Stop]]:
    """Each layer sorted by where its neighbours are, which undoes most crossings."""
    columns = [[s for s in layer if layer[s] == depth] for depth in range(max(layer.values()) + 1)]
    neighbours = defaultdict(list)
    for route in routes:
        for one, other in pairwise(route):
            neighbours[one].append(other)
            neighbours[other].append(one)
    for column in (columns + columns[::-1]) * 3:
        place = {stop: (row + 0.5) / len(c) for c in columns for row, stop in enumerate(c)}
        column.sort(key=lambda stop: mean(place[other] for other in neighbours[stop]))
    return columns


def _boxes(columns: list[list[_Stop]]) -> tuple[dict[_Stop, tuple[float, float, float]], float]:
    """Each stop's left, right and middle, and the height of all."""
    sizes = [[_ROW if isinstance(stop, str) else 10 for stop in column] for column in columns]
    height, boxes, left = max(map(sum, sizes)), {}, 2.0
    for column, size in zip(columns, sizes, strict=True):
        longest = max((len(stop) for stop in column if isinstance(stop, str)), default=0)
        right = left + min(longest, _NAME_ROOM) * LETTER + 28
        stretch, y = height / sum(size), 0.0
        for stop, own in zip(column, size, strict=True):
            boxes[stop] = left, right, y + own * stretch / 2
            y += own * stretch
        left = right + _GAP
    return boxes, height


def _arrow(
    arrow: Arrow, route: list[_Stop], boxes: dict[_Stop, tuple[float, float, float]]
) -> Element:
    first, *later = (boxes[stop] for stop in route)
    way = 1 if later[-1][0] > first[0] else -1
    # Arrows that do not lead rightwards keep a little below those that do.
    x, y = first[way > 0 or later[-1][0] == first[0]], first[2] + 8 * (way < 0)
    if later[-1][0] == first[0]:
        y, to = y - 14, later[-1][2] + 5
        path = (
            f"M{x:.0f} {y:.0f}C{x + 44:.0f} {y - 6:.0f} {x + 44:.0f} {to:.0f} {x + 7:.0f} {to:.0f}"
        )
        y = to
    else:
        path = f"M{x:.0f} {y:.0f}"
        for place, box in enumerate(later, 1):
            near, far, to = box[way < 0], box[way > 0], box[2] + 8 * (way < 0)
            bend = (x + near) / 2
            path += f"C{bend:.0f} {y:.0f} {bend:.0f} {to:.0f} {near - 7 * way:.0f} {to:.0f}"
            x, y = (near if place == len(later) else far), to
            path += f"H{far:.0f}" if place < len(later) else ""
    rule = arrow.result.rule.without_notes()
    return tag(
        "g.arrow" + ".negative" * arrow.negative,
        tag("title", str(rule)),
        tag("path", d=path, stroke_width=0.8 + 2.4 * (arrow.result.confidence or 0)),
        tag("path.tip", d=f"M{x:.0f} {y:.0f}l{-9 * way} -5v10z"),
    )
