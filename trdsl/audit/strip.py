"""An activation drawn as lines of text, one for each source."""

from collections.abc import Iterator

import numpy as np

from trdsl.audit.examples import Example
from trdsl.data.records import Records
from trdsl.engine.frames import Frame
from trdsl.engine.verdicts import Verdicts
from trdsl.language import ast
from trdsl.language.rules import Rule
from trdsl.language.scopes import anchor_of, uses

LEGEND = "^ the anchor   * a record   = while it lasts   [...] a window   ! where a series is read"

_WIDTH = 56
_LABEL = 24


def strip(rule: Rule, example: Example, verdicts: Verdicts) -> list[str]:
    timeline, frame = verdicts.planner.streams.timeline, example.steps[-1].frame
    anchor = int(frame[verdicts.parts.variable].start.read()[0])
    lanes = list(_lanes(rule, example, verdicts))
    times = [anchor, *(int(bound.start.read()[0]) for bound in frame.bound.values() if bound)]
    inside = range(timeline.earliest, timeline.latest + 1)
    times += [time for *_, spans in lanes for span in spans for time in span if time in inside]
    margin = (max(times) - min(times)) // 5 + 1
    first, last = min(times) - margin, max(times) + margin
    first, last = max(first, timeline.earliest), min(last, timeline.latest)

    def column(time: int) -> int:
        return (min(max(time, first), last) - first) * (_WIDTH - 1) // max(last - first, 1)

    def drawn(records: Records, spans: list[tuple[int, int]], series: bool) -> list[str]:
        cells = [" "] * _WIDTH
        for low, high in ((a, b) for a, b in spans if a <= min(b, last) and b >= first):
            cells[column(low) : column(high) + 1] = "." * (column(high) + 1 - column(low))
            cells[column(low)], cells[column(high)] = (
                "[" if low >= first else ".",
                "]" if high <= last else ".",
            )
        seen = records.take((records.start <= last) & (records.ends >= first))
        for start, end in np.unique(np.stack([seen.start, seen.ends], axis=1), axis=0).tolist():
            cells[column(start) + 1 : column(end) + 1] = "=" * (column(end) - column(start))
        for start in np.unique(seen.start[seen.start >= first]).tolist():
            cells[column(start)] = "*"
        for low, _ in spans if series else ():
            cells[column(low)] = "!"
        return cells

    streams, entity = verdicts.planner.streams, frame.entity[0]
    rows = [
        (
            str(anchor_of(rule).source),
            drawn(streams.to_search(verdicts.parts.source).of_entity(entity), [], False),
        )
    ]
    rows[0][1][column(anchor)] = "^"
    for part, source, spans in lanes:
        records = streams.to_search(source).of_entity(entity)
        rows.append((str(part.source), drawn(records, spans, isinstance(part, ast.Sample))))
    labels = [label if len(label) <= _LABEL else label[: _LABEL - 3] + "..." for label, _ in rows]
    width, show = max(map(len, labels)), timeline.data.clock.format
    lines = [
        f"{label:>{width}} |{''.join(cells)}|"
        for label, (_, cells) in zip(labels, rows, strict=True)
    ]
    return [
        *lines,
        f"{'':>{width}}  {show(first)} {show(last):>{max(_WIDTH - len(show(first)) - 1, 0)}}",
    ]


def _lanes(
    rule: Rule, example: Example, verdicts: Verdicts
) -> Iterator[tuple[ast.Window | ast.Sample, ast.Source, list[tuple[int, int]]]]:
    """Each place where a step looks, with its source and its first and last ticks."""
    for step in example.steps:
        for part in step.condition.walk():
            if isinstance(part, ast.Window | ast.Sample):
                source = rule.preamble.expanded(part.source)
                yield part, source, _spans(ast.Window(source, part.pieces), step.frame, verdicts)


def _spans(window: ast.Window, frame: Frame, verdicts: Verdicts) -> list[tuple[int, int]]:
    if any(variable not in frame.bound for variable, _ in uses(window)):
        return []
    pieces, unknown, _ = verdicts.planner.values.window(window).placed(frame)
    if unknown is not None and unknown[0]:
        return []
    return [
        (int(low.times[0]) + low.offset, int(high.times[0]) + high.offset) for low, high in pieces
    ]
