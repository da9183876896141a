"""Single activations of a rule, each with the reasons for its verdict."""

from collections.abc import Iterator
from fractions import Fraction

import attrs
import numpy as np

from trdsl.engine.binding import column_of
from trdsl.engine.evaluator import Evaluator
from trdsl.engine.evidence import VERDICTS, all_named
from trdsl.engine.exists import bind_all
from trdsl.engine.frames import Frame
from trdsl.engine.logic import FALSE, TRUE, all_of
from trdsl.engine.verdicts import Verdicts
from trdsl.language import ast
from trdsl.language.joins import free_variables
from trdsl.language.rules import Rule
from trdsl.language.types import Kind, kind_of


@attrs.frozen(eq=False)
class Step:
    """A condition of the rule. `frame` has one row, with the records matched up to here."""

    condition: ast.Condition
    holds: bool
    frame: Frame
    finding: str

    def __str__(self) -> str:
        return f"{self.condition} {'holds' if self.holds else 'fails'}" + (
            f": {self.finding}" if self.finding else ""
        )


@attrs.frozen(eq=False)
class Example:
    """The steps run through the body and the head, and stop at the one that makes a miss."""

    entity: str
    anchor: str
    verdict: str
    steps: tuple[Step, ...]
    # The anchor's start, in the ticks that the rule is evaluated on.
    tick: int

    @property
    def place(self) -> str:
        return f"at {self.anchor}" + f" in {self.entity}" * bool(self.entity)

    @property
    def reason(self) -> str:
        return str(self.steps[-1])


def examples(rule: Rule, evaluator: Evaluator, verdict: int, count: int) -> list[Example]:
    """The earliest hits, or misses."""
    verdicts = evaluator.verdicts(rule)
    anchors, data = verdicts.anchors, verdicts.planner.streams.timeline.data
    index = verdicts.index[verdicts.verdict == verdict]
    return [
        Example(
            data.entities[anchors.entity[place]],
            data.clock.format(anchors.start[place]),
            VERDICTS[verdict],
            tuple(_steps(rule, verdicts, verdicts.frame(np.array([place])))),
            int(anchors.start[place]),
        )
        for place in index[np.argsort(anchors.start[index], kind="stable")[:count]]
    ]


def _steps(rule: Rule, verdicts: Verdicts, anchor: Frame) -> Iterator[Step]:
    conditions, planner = all_named(verdicts), verdicts.planner
    written = (*ast.conjuncts(rule.body), *ast.conjuncts(rule.head))[-len(conditions) :]
    prefixes = [planner.conjunction(conditions[: size + 1]) for size in range(len(conditions))]
    truths = [all_of(prefix, anchor)[0] for prefix in prefixes]
    # The longest start of the rule that is true chooses the records that are shown.
    sure, frame = truths.count(TRUE), anchor
    if sure:
        frame = bind_all(prefixes[sure - 1], anchor, ties=False)
    for place in range(sure):
        yield Step(written[place], True, frame, _finding(conditions[place], True, frame, verdicts))
    if FALSE in truths:
        place = truths.index(FALSE)
        finding = _finding(conditions[place], False, frame, verdicts) if place == sure else ""
        if finding and _had_a_choice(conditions[place], conditions[:place]):
            finding += "; no other choice of records serves either"
        yield Step(written[place], False, frame, finding)


def _had_a_choice(condition: ast.Condition, earlier: list[ast.Condition]) -> bool:
    chosen = {c.variable for c in earlier if isinstance(c, ast.Match) and not c.pick}
    return bool(chosen & free_variables(condition))


def _finding(condition: ast.Condition, holds: bool, frame: Frame, verdicts: Verdicts) -> str:
    """What the data has where the condition looks."""
    timeline = verdicts.planner.streams.timeline
    show = timeline.data.clock.format
    match condition:
        case ast.Match(window, str(variable)) if holds:
            return f"{window.source} at {show(frame[variable].start.read()[0])}"
        case ast.Match(window) | ast.Not(ast.Match(window)):
            planned = verdicts.planner.values.window(window)
            places = planned.ranges(frame).union()
            if len(places):
                return f"{window.source} at {show(planned.stream.records.start[places[0]])}"
            pieces, unknown, _ = planned.placed(frame)
            starts = planned.stream.of_entity(frame.entity[0]).start
            if not len(starts) or (unknown is not None and unknown[0]):
                return f"there is no {window.source}"
            edges = [edge.times[0] + edge.offset for piece in pieces for edge in piece]
            nearest = starts[np.min([np.abs(starts - edge) for edge in edges], axis=0).argmin()]
            return f"the nearest {window.source} is at {show(nearest)}"
        case ast.Not(ast.Compare() | ast.InRange() as test):
            return _finding(test, not holds, frame, verdicts)
        case ast.Compare() | ast.InRange():
            sides = [side for side in condition.children() if isinstance(side, ast.Value)]
            worths = ((side, _worth(side, frame, verdicts)) for side in sides)
            return ", ".join(f"{side} is {worth}" for side, worth in worths if worth)
        case ast.Relation(_, first, second):
            return ", ".join(
                f"{name} runs from {_worth(ast.Part(name), frame, verdicts)} "
                f"to {_worth(ast.Part(name, 'end'), frame, verdicts)}"
                for name in (first, second)
            )
    return ""


def _worth(value: ast.Value, frame: Frame, verdicts: Verdicts) -> str:
    """A value as it is for the frame's row, or nothing if the rule spells it out."""
    kind, planner = kind_of(value), verdicts.planner
    timeline = planner.streams.timeline
    if kind in (Kind.NUMBER, Kind.TEXT) or isinstance(value, ast.Duration):
        return ""
    if kind in (Kind.TIME, Kind.DURATION):
        total = planner.values.whole(value)
        ticks, unknown = total.ticks(frame)
        if unknown is not None and unknown[0]:
            return "unknown"
        if kind is Kind.TIME:
            return timeline.data.clock.format(ticks[0] // total.scale + timeline.earliest)
        return str(timeline.amount(Fraction(int(ticks[0]), total.scale)))
    if isinstance(value, ast.Aggregate) and value.function == "count":
        ranges = planner.values.window(value.window).ranges(frame)
        return f"{ranges.sizes()[0]}{' so far' * bool(ranges.unfinished[0])}"
    with np.errstate(all="ignore"):
        number = float(np.ravel(planner.values.value(value).values(frame))[0])
    if np.isnan(number):
        return "unknown"
    column = column_of(value, timeline.data) if isinstance(value, ast.Cell) else None
    if column and column.numbers is None:
        return str(ast.Text(planner.values.text_of(int(number))))
    return f"{number:.10g}"
