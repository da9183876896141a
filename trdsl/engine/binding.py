"""Whether a rule's names, columns and units make sense on some data."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from trdsl.data.column import Column
from trdsl.data.dataset import Dataset
from trdsl.engine.timeline import Timeline, missing_unit
from trdsl.errors import first_few, suggest
from trdsl.host.installed import available
from trdsl.host.source import call_faults, keyword_amounts
from trdsl.language import ast
from trdsl.language.rules import Preamble, Rule
from trdsl.language.spans import RuleError
from trdsl.language.types import comparisons, time_amounts


def data_faults(rule: Rule, data: Dataset | Timeline) -> Iterator[RuleError]:
    """The faults of a well-formed rule that only data can show."""
    timeline = data if isinstance(data, Timeline) else Timeline(data, rule.preamble.unit)
    for side in (rule.body, rule.head):
        yield from condition_faults(side, rule.preamble, timeline)


def condition_faults(
    condition: ast.Condition, preamble: Preamble, timeline: Timeline
) -> Iterator[RuleError]:
    parts = list(preamble.expanded(condition).walk())
    for part in parts:
        yield from _faults(part, preamble, timeline)
    for amount in (*time_amounts(condition), *keyword_amounts(parts)):
        try:
            if ast.magnitude(amount).is_finite():
                timeline.ticks(amount)
        except RuleError as fault:
            yield fault


def whole_amounts(rule: Rule, only: ast.Condition | None = None) -> Iterator[ast.Amount]:
    """The durations that must be whole ticks: sources' keywords, and windows' offsets."""
    for side in (only,) if only else (rule.body, rule.head):
        parts = list(rule.preamble.expanded(side).walk())
        yield from (part.offset for part in parts if isinstance(part, ast.Edge))
        yield from keyword_amounts(parts)


def fineness_of(amounts: Iterable[ast.Amount], timeline: Timeline) -> int:
    """Into how many parts a tick must be cut for each finite amount to be whole."""
    finite = (amount for amount in amounts if ast.magnitude(amount).is_finite())
    return math.lcm(*(timeline.ticks(amount).denominator for amount in finite))


def column_of(cell: ast.Cell, data: Dataset) -> Column | None:
    return data.columns.get(cell.column) or data.facts.get(cell.column)


def compares_text(test: ast.Compare, data: Dataset) -> bool:
    return any(_is_text(side, data) for side in (test.left, test.right))


def _faults(part: ast.Node, preamble: Preamble, timeline: Timeline) -> Iterator[RuleError]:
    data = timeline.data
    match part:
        case ast.Name(name) if name not in data and name not in preamble.declared:
            names = [*data.events, *data.series, *preamble.declared, *preamble.definitions]
            hint = suggest(name, names) or (
                f"the data has {first_few(names)}; if it may be absent, add the line 'event {part}'"
            )
            yield RuleError("unknown-name", f"unknown name {name!r}", part.span, hint)
        case ast.Call():
            yield from call_faults(part)
            if (source := available("sources").get(part.function)) and source.series:
                for argument in part.arguments:
                    yield from _series_faults(argument, data)
        case ast.Sample(series):
            yield from _series_faults(series, data)
        case ast.Aggregate(function, window) if function in ast.VALUE_AGGREGATES:
            yield from _series_faults(window.source, data)
        case ast.Cell(_, column) if column_of(part, data) is None:
            columns = [*data.columns, *data.facts, "end", "duration", "value"]
            hint = suggest(column, columns) or f"a record has {first_few(columns)}"
            yield RuleError("unknown-column", f"unknown column {column!r}", part.span, hint)
        case ast.Compare() | ast.InRange():
            for test in comparisons(part):
                yield from _text_faults(test, data)
        case ast.Function("hour" | "weekday"):
            clock = getattr(data.clock, "base", data.clock)
            if not (clock.dated or timeline.tick_seconds or timeline.takes_any_unit):
                yield missing_unit("the data's times are plain numbers", part)
        case ast.Arithmetic() | ast.Function() | ast.Member():
            yield from (_not_numbers(cell) for cell in part.children() if _is_text(cell, data))


def _series_faults(source: ast.Node, data: Dataset) -> Iterator[RuleError]:
    if isinstance(source, ast.Name) and source.text in data:
        records = data.own.get(source.text) or data.shared.get(source.text)
        if records and records.value is None:
            hint = f"count its records with count({source}[...]), or use one of: "
            hint += first_few(data.series)
            yield RuleError(
                "type", f"{source.text!r} is an event with no values", source.span, hint
            )


def _text_faults(test: ast.Compare, data: Dataset) -> Iterator[RuleError]:
    if not compares_text(test, data):
        return
    text, other = sorted((test.left, test.right), key=lambda side: not _is_text(side, data))
    if test.operator not in ("==", "!=") or not isinstance(other, ast.Text | ast.Cell):
        yield _not_numbers(text)
    elif isinstance(other, ast.Cell) and (column := column_of(other, data)):
        numbers = column.numbers
        if column.codes is None and numbers is not None and not np.isnan(numbers).all():
            message = f"the column {other.column!r} holds numbers, not text"
            yield RuleError("type", message, other.span, "compare it with a number, unquoted")


def _is_text(value: ast.Node, data: Dataset) -> bool:
    if isinstance(value, ast.Cell) and (column := column_of(value, data)):
        return column.numbers is None
    return isinstance(value, ast.Text)


def _not_numbers(cell: ast.Node) -> RuleError:
    hint = 'compare it with == or != to "text in quotes"'
    return RuleError("type", f"{cell} holds text, not numbers", cell.span, hint)
