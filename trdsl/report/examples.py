"""A few of a rule's hits and misses, each on a line of one time axis."""

from collections.abc import Iterator

import attrs
import numpy as np

from trdsl.data.records import Records
from trdsl.engine.evidence import VERDICTS, evidence, witnesses
from trdsl.engine.logic import FALSE, TRUE
from trdsl.engine.verdicts import Verdicts
from trdsl.engine.windows import Window
from trdsl.language import ast
from trdsl.report.figures import LETTER, WIDTH, Scale
from trdsl.report.markup import Element, label, svg, tag
from trdsl.report.plots import spread, titled
from trdsl.stats.delays import Ruler

_EACH = 3
_ROW = 20
_MOST_RECORDS = 40


@attrs.frozen(eq=False)
class Example:
    """Times are ticks from the anchor. `records` are the entity's own, of the head's source."""

    verdict: str
    name: str
    anchor: int
    body: list[int]
    window: list[tuple[int, int]]
    records: Records


def examples(verdicts: Verdicts) -> Element | None:
    rows = [example for verdict in (TRUE, FALSE) for example in _examples(verdicts, verdict)]
    if not rows:
        return None
    timeline = verdicts.planner.streams.timeline
    room = min(max(len(row.name) for row in rows), 32)
    left, bottom = 40 + room * LETTER, _ROW * len(rows) + 2
    times = [time for row in rows for time in (*sum(row.window, ()), *row.body)]
    finite = [0, *(time for time in times if abs(time) < timeline.reach // 2)]
    least, most = min(finite), max(finite)
    margin = (most - least) / 4 or 1
    across = Scale(least - margin, most + margin, left, WIDTH - 4)
    tests_values = isinstance(verdicts.parts.head[0], ast.Compare | ast.InRange)
    paths = dict.fromkeys(("grid", "window", "dots"), "")
    paths["grid"], labels = f"M{across(0):.0f} 0V{bottom}", []
    for place, row in enumerate(rows):
        y = _middle(place)
        labels += [label(f".{row.verdict}", row.verdict, 0, y + 4)]
        labels += [label(".faint", row.name, 34, y + 4, room)]
        paths["grid"] += f"M{left:.0f} {y}H{WIDTH}"
        for low, high in row.window:
            start, stop = round(across(low)) - 3, round(across(high)) + 3
            paths["window"] += f"M{start} {y - 8}H{stop}v16H{start}z"
        paths["dots"] += "".join(
            f"M{x} {y}h0" for x in sorted({round(across(t)) for t in row.body})
        )
    ruler, variable = Ruler.of(timeline), verdicts.parts.variable
    labels.append(label(".mid.faint", variable, across(0), bottom + 12))
    for time in (least, most):
        if abs(across(time) - across(0)) > 40:
            text = variable + "+" * (time > 0) + ruler.show(time)
            labels.append(label(".mid.faint", text, across(time), bottom + 12))
    drawn = (tag(f"path.{kind}", d=path) for kind, path in paths.items() if path)
    heads = _head_records(rows, across, tests_values)
    title = "Examples: the body in blue, the head and its window in orange"
    return titled(title, svg(WIDTH, bottom + 16, *drawn, heads, *labels))


def _in_view(row: Example, across: Scale) -> Records:
    edges = [row.anchor + int(np.ceil(across.least)), row.anchor + int(across.most) + 1]
    return row.records.take(
        spread(np.arange(*np.searchsorted(row.records.start, edges)), _MOST_RECORDS)
    )


def _head_records(rows: list[Example], across: Scale, as_values: bool) -> Element:
    """A stroke for each record, or a trace of their values on a scale that all rows share."""
    shown = [_in_view(row, across) for row in rows]
    up = Scale.over((v for r in shown if r.value is not None for v in r.value.tolist()), 8, -8)
    path = ""
    for place, (row, records) in enumerate(zip(rows, shown, strict=True)):
        y, xs = _middle(place), [round(across(time)) for time in records.start - row.anchor]
        if as_values and records.value is not None and np.isfinite(records.value).sum() > 1:
            points = zip(xs, records.value, strict=True)
            path += "M" + "L".join(f"{x} {y + up(v):.0f}" for x, v in points if np.isfinite(v))
        else:
            path += "".join(f"M{x} {y - 6}v12" for x in sorted(set(xs)))
    return tag("path.strokes", d=path)


def _middle(row: int) -> int:
    return _ROW * row + 11


def _examples(verdicts: Verdicts, verdict: int) -> Iterator[Example]:
    if not len(places := spread(np.flatnonzero(verdicts.verdict == verdict), _EACH)):
        return
    found, streams = evidence(verdicts, places), verdicts.planner.streams
    body = found.matched[: sum(isinstance(part, ast.Match) for part in verdicts.parts.body)]
    pieces, records = [], Records.empty(verdicts.anchors.entity_count)
    if window := _head_window(verdicts.parts.head[0]):
        stream = streams.to_bind(window.source)
        frame = witnesses(verdicts, verdicts.index[places], with_head=verdict == TRUE)
        placed, records = Window(window, stream, streams.timeline).placed(frame), stream.records
        pieces = [[edge.times + edge.offset - found.anchor for edge in p] for p in placed.pieces]
    for row, (entity, anchor) in enumerate(zip(found.entity, found.anchor.tolist(), strict=True)):
        yield Example(
            VERDICTS[verdict],
            " · ".join(filter(None, (found.labels[entity], found.clock.format(anchor)))),
            anchor,
            [0, *(int(match.start[row]) - anchor for match in body)],
            [(int(low[row]), int(high[row])) for low, high in pieces],
            records.take(slice(*records.offsets[entity : entity + 2])),
        )


def _head_window(head: ast.Condition) -> ast.Window | None:
    """The first place that the head looks at, which can depend only on the body's variables."""
    for part in head.walk():
        if isinstance(part, ast.Window | ast.Sample):
            return ast.Window(part.source, part.pieces)
    return None
