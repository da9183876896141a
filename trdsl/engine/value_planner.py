"""Planning comparisons: values in floats, and times and durations in exact ticks."""

import math
import operator
import sys
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from trdsl.engine import times, values
from trdsl.engine.binding import column_of, compares_text
from trdsl.engine.conditions import CompareCount, CompareValues, Occurs
from trdsl.engine.logic import Condition, NotAll
from trdsl.engine.streams import Streams
from trdsl.engine.times import Sum
from trdsl.engine.windows import Edge, Window
from trdsl.language import ast
from trdsl.language.spans import RuleError
from trdsl.language.types import Kind, constant, kind_of

_CALCULATE: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": values.divide,
}
_TEMPORAL = (Kind.TIME, Kind.DURATION)
# Stands in for an infinite duration: larger than any sum, and than any number that can be written.
_ENDLESS = Fraction(10**1000)


class ValuePlanner:
    def __init__(self, streams: Streams) -> None:
        self._streams, self._timeline = streams, streams.timeline
        self._span = self._timeline.latest - self._timeline.earliest + 1
        self._codes: dict[str, int] = {}
        self._meanings: dict[str, Any] = {}
        self._planned: dict[tuple[ast.Value, bool], values.Value] = {}

    def comparison(self, test: ast.Compare) -> Condition:
        sign, left, right = test.operator, test.left, test.right
        if kind_of(left) in _TEMPORAL or kind_of(right) in _TEMPORAL:
            compared = times.CompareTimes.of(sign, self._sum(left) + self._sum(right) * -1)
            self._fitting(compared.difference, test)
            return compared
        if isinstance(left, ast.Number):
            sign, left, right = ast.MIRRORED[sign], right, left
        match left, right:
            case ast.Aggregate("count", window), ast.Number(number):
                return self._count(sign, self.window(window), float(number))
        text = compares_text(test, self._timeline.data)
        return CompareValues(sign, self.value(left, text), self.value(right, text))

    @staticmethod
    def _count(sign: str, window: Window, number: float) -> Condition:
        if sign in ("==", "!=") or len(window.pieces) > 1 or not 0 < number < 2**53:
            return CompareCount(sign, window, number)
        # A bound needs only one record looked at: the one that would reach it.
        least = math.ceil(number) if sign in (">=", "<") else math.floor(number) + 1
        return Occurs(window, least) if ">" in sign else NotAll((Occurs(window, least),))

    def window(self, window: ast.Window) -> Window:
        return Window(window, self._streams.to_search(window.source), self._timeline)

    def value(self, value: ast.Value, as_text: bool = False) -> values.Value:
        """Equal values become one object, so that conditions can share the reading of it."""
        if (planned := self._planned.get((value, as_text))) is None:
            planned = self._planned[value, as_text] = self._new(value, as_text)
        return planned

    def _new(self, value: ast.Value, as_text: bool) -> values.Value:
        exact = constant(value) if kind_of(value) is Kind.NUMBER else None
        if exact is not None and abs(exact) < sys.float_info.max:
            return values.Constant(float(exact))
        match value:
            case ast.Number(number):
                return values.Constant(float(number))
            case ast.Text(text):
                return values.Constant(self._code(text))
            case ast.Cell():
                return self._cell(value, as_text)
            case ast.Part(variable, "value"):
                return values.OwnValue(variable)
            case ast.Sample(source, at):
                edge = Edge.of(at, self._timeline)
                fact = isinstance(source, ast.Name) and source.text in self._timeline.data.constants
                return values.Held(self._streams.to_search(source), edge, self._timeline, fact)
            case ast.Aggregate(function, written) if function != "duration":
                window = self.window(written)
                counts = function == "count"
                return values.Aggregate(
                    window, None if counts else window.stream.summaries(function)
                )
            case ast.Function("hour" | "weekday" as function, time):
                return values.Calendar(function, self.whole(time), self._timeline)
            case _ if kind_of(value) is Kind.DURATION:
                return values.Ticks(self.whole(value))
            case ast.Function(function, argument):
                return self._calculated(abs if function == "abs" else operator.neg, argument)
            case ast.Member(argument, corners):
                return self._calculated(values.membership, argument, *corners)
        assert isinstance(value, ast.Arithmetic)
        return self._calculated(_CALCULATE[value.operator], value.left, value.right)

    def _calculated(self, function: Callable[..., Any], *operands: ast.Value) -> values.Value:
        return values.Calculated(function, tuple(map(self.value, operands)))

    def _cell(self, cell: ast.Cell, as_text: bool) -> values.Cell:
        data = self._timeline.data
        column, by_entity = column_of(cell, data), cell.column not in data.columns
        assert column is not None
        if column.codes is None or (column.numbers is not None and not as_text):
            assert column.numbers is not None
            return values.Cell(cell.variable, column.numbers, by_entity, None)
        if cell.column not in self._meanings:
            # Codes go out in the order of the text, so that they do not depend on that of the rows.
            for label in sorted(column.labels):
                self._code(label)
            self._meanings[cell.column] = np.array([*map(self._code, column.labels), np.nan])
        return values.Cell(cell.variable, column.codes, by_entity, self._meanings[cell.column])

    def text_of(self, code: int) -> str:
        return list(self._codes)[code]

    def _code(self, text: str) -> int:
        return self._codes.setdefault(text, len(self._codes))

    def whole(self, value: ast.Value) -> times.WholeSum:
        return self._fitting(self._sum(value).whole(), value)

    def _fitting(self, total: times.WholeSum, written: ast.Node) -> times.WholeSum:
        room = 2**63 if isinstance(written, ast.Compare) else 2**63 - abs(self._timeline.earliest)
        if max(total.largest, total.scale) >= room:
            message = "this cannot be counted exactly in 64 bits over the data's times"
            raise RuleError("limit", message, written.span, "use smaller or rounder numbers")
        return total

    def _sum(self, value: ast.Value) -> Sum:
        match value:
            case ast.Number(number) if number.is_infinite():
                return Sum(constant=_ENDLESS if number > 0 else -_ENDLESS)
            case ast.Number() | ast.Duration():
                return Sum(constant=self._timeline.ticks(value))
            case _ if kind_of(value) is Kind.NUMBER:
                worth = constant(value) or Fraction(0)
                return self._sum(ast.Number(bool(worth) * 1, span=value.span)) * worth
            case ast.Part(variable, "duration"):
                return self._moment(variable, True) + self._moment(variable, False) * -1
            case ast.Part(variable, part):
                return self._moment(variable, part == "end")
            case ast.Aggregate(_, window):
                return Sum({times.ActiveTime(self.window(window), self._span): Fraction(1)})
            case ast.Function("abs", argument):
                inner = self.whole(argument)
                return Sum({times.Absolute(inner): Fraction(1, inner.scale)})
            case ast.Function(_, argument):
                return self._sum(argument) * -1
            case ast.Arithmetic("+" | "-" as sign, left, right):
                return self._sum(left) + self._sum(right) * (1 if sign == "+" else -1)
        assert isinstance(value, ast.Arithmetic)
        by, duration = value.left, value.right
        if kind_of(duration) is Kind.NUMBER:
            by, duration = duration, by
        factor = constant(by) or Fraction(0)
        return self._sum(duration) * (factor if value.operator == "*" else 1 / factor)

    def _moment(self, variable: str, end: bool) -> Sum:
        return Sum({times.Moment(variable, end, self._timeline.earliest, self._span): Fraction(1)})
