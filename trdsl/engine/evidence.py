"""The records behind each of a rule's verdicts."""

from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from trdsl.arrays import Bytes, Flags, Ids, Ints
from trdsl.data.clock import Clock
from trdsl.engine.exists import bind_all
from trdsl.engine.frames import Frame, chunks
from trdsl.engine.logic import TRUE
from trdsl.engine.planner import UNNAMED, named
from trdsl.engine.verdicts import Verdicts
from trdsl.language import ast

VERDICTS = ("miss", "undecided", "hit")


@attrs.frozen(eq=False)
class Matched:
    """For one window of the rule: the start of the record that matched it, where one did."""

    source: str
    variable: str | None
    start: Ints
    present: Flags


@attrs.frozen(eq=False)
class Evidence:
    """Parallel arrays over some activations. Times are ticks of `clock`."""

    clock: Clock
    labels: Sequence[str]
    entity: Ids
    anchor: Ints
    verdict: Bytes
    matched: tuple[Matched, ...]

    def rows(self) -> Iterator[dict[str, Any]]:
        """Each activation with its times as text."""
        show = self.clock.format
        for part in chunks(len(self.anchor)):
            matched = [(m, m.start[part].tolist(), m.present[part].tolist()) for m in self.matched]
            columns = (column[part].tolist() for column in (self.entity, self.anchor, self.verdict))
            for row, (entity, anchor, verdict) in enumerate(zip(*columns, strict=True)):
                yield {
                    "entity": self.labels[entity],
                    "anchor": show(anchor),
                    "verdict": VERDICTS[verdict],
                    "matched": [
                        {"source": m.source, "variable": m.variable, "time": show(starts[row])}
                        for m, starts, present in matched
                        if present[row]
                    ],
                }


def evidence(verdicts: Verdicts, rows: Ints | slice = slice(None)) -> Evidence:
    """Each window's earliest record that serves: the body's, and for a hit the head's too."""
    index, verdict = verdicts.index[rows], verdicts.verdict[rows]
    windows = [c for c in all_named(verdicts) if isinstance(c, ast.Match)]
    starts = np.zeros((len(windows), len(index)), np.int64)
    present = np.zeros(starts.shape, bool)
    for hit in (True, False):
        chosen = np.flatnonzero((verdict == TRUE) == hit)
        frame = witnesses(verdicts, index[chosen], with_head=hit)
        for line, window in enumerate(windows):
            if window.variable and window.variable in frame.bound:
                starts[line, chosen] = frame[window.variable].start.read()
                present[line, chosen] = True
    matched = tuple(
        Matched(str(window.window.source), _written(window.variable), start, found)
        for window, start, found in zip(windows, starts, present, strict=True)
    )
    data, anchors = verdicts.planner.streams.timeline.data, verdicts.anchors
    return Evidence(
        data.clock, data.entities, anchors.entity[index], anchors.start[index], verdict, matched
    )


def witnesses(verdicts: Verdicts, index: Ints, with_head: bool) -> Frame:
    """Activations with a record for each window of the body, and of the head if they are hits."""
    conditions = all_named(verdicts)[: None if with_head else len(verdicts.parts.body)]
    return bind_all(verdicts.planner.conjunction(conditions), verdicts.frame(index), ties=False)


def all_named(verdicts: Verdicts) -> list[ast.Condition]:
    """The body after its anchor, then the head, with a variable for every window."""
    conditions = verdicts.parts.body + verdicts.parts.head
    return [named(condition, place) for place, condition in enumerate(conditions)]


def _written(variable: str | None) -> str | None:
    return None if variable is None or variable.startswith(UNNAMED) else variable
