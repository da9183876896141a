"""What kind of thing each value is, and which kinds combine."""

from collections.abc import Iterator
from enum import Enum
from fractions import Fraction

from trdsl.language import ast
from trdsl.language.rules import Rule
from trdsl.language.spans import RuleError


class Kind(Enum):
    TIME = "a time"
    DURATION = "a duration"
    VALUE = "a value"
    # Written in the rule, so it may be a value or a duration.
    NUMBER = "a number"
    TEXT = "text"
    # Only the data says whether a column holds values or text.
    CELL = "a column"


TIME, DURATION, VALUE, NUMBER, TEXT, CELL = Kind

_PARTS = {"start": TIME, "end": TIME, "duration": DURATION, "value": VALUE}
_SUMS = {
    (TIME, DURATION): TIME,
    (TIME, NUMBER): TIME,
    (DURATION, DURATION): DURATION,
    (DURATION, NUMBER): DURATION,
    (NUMBER, DURATION): DURATION,
}
_TEMPORAL_ARITHMETIC = {
    "+": {**_SUMS, (DURATION, TIME): TIME, (NUMBER, TIME): TIME},
    "-": {**_SUMS, (TIME, TIME): DURATION},
    "*": {(DURATION, NUMBER): DURATION, (NUMBER, DURATION): DURATION},
    "/": {(DURATION, NUMBER): DURATION, (DURATION, DURATION): VALUE},
}
_NUMERIC = {VALUE, NUMBER, CELL}
_COMPARABLE = (_NUMERIC, {TIME}, {DURATION, NUMBER}, {TEXT, CELL})
_MAY_BE_MISTYPED = ast.Compare, ast.InRange, ast.Active, ast.Sample
_APART = "times compare with times, durations with durations, and values with values"


def kind_of(value: ast.Value) -> Kind:
    """Raises `RuleError` where the value's parts do not fit together."""
    match value:
        case ast.Number():
            return NUMBER
        case ast.Duration() | ast.Aggregate("duration"):
            return DURATION
        case ast.Text():
            return TEXT
        case ast.Cell():
            return CELL
        case ast.Part(_, part):
            return _PARTS[part]
        case ast.Function("hour" | "weekday", argument):
            _require(argument, {TIME}, f"{value.function}() takes a time, such as t")
        case ast.Function(_, argument):
            kind = _require(argument, {*_NUMERIC, DURATION}, "use a value or a duration")
            return VALUE if kind is CELL else kind
        case ast.Member(argument):
            _require(argument, _NUMERIC, "member() takes a value")
        case ast.Arithmetic():
            return _kind_of_arithmetic(value)
    return VALUE


def constant(value: ast.Value) -> Fraction | None:
    """The exact worth of a `NUMBER`, or None if it is infinite or divides by zero."""
    match value:
        case ast.Number(number) if number.is_finite():
            return Fraction(number)
        case ast.Function(function, argument) if (inner := constant(argument)) is not None:
            return abs(inner) if function == "abs" else -inner
        case ast.Arithmetic(operator, left, right):
            a, b = constant(left), constant(right)
            if a is None or b is None:
                return None
            if operator == "/":
                return a / b if b else None
            return a * b if operator == "*" else a + b if operator == "+" else a - b
    return None


def comparisons(test: ast.Compare | ast.InRange) -> list[ast.Compare]:
    """The comparisons that a test is short for."""
    if isinstance(test, ast.Compare):
        return [test]
    return [
        ast.Compare(">" if test.low_open else ">=", test.value, test.low, span=test.span),
        ast.Compare("<" if test.high_open else "<=", test.value, test.high, span=test.span),
    ]


def time_amounts(root: Rule | ast.Condition) -> Iterator[ast.Amount]:
    """The literals that count time in a well-typed rule, leaving out derived sources' keywords."""
    for part in root.walk():
        if isinstance(part, ast.Edge):
            yield part.offset
        elif isinstance(part, ast.Compare | ast.InRange):
            for test in comparisons(part):
                temporal = {kind_of(test.left), kind_of(test.right)} & {TIME, DURATION}
                yield from _amounts(test.left, bool(temporal))
                yield from _amounts(test.right, bool(temporal))


def _amounts(value: ast.Value, temporal: bool) -> Iterator[ast.Amount]:
    match value:
        case ast.Number() | ast.Duration() if temporal:
            yield value
        case ast.Function(function, argument):
            yield from _amounts(argument, temporal or function in ("hour", "weekday"))
        case ast.Member(argument):
            yield from _amounts(argument, False)
        case ast.Arithmetic(operator, left, right):
            for operand in (left, right):
                timed = kind_of(operand) in (TIME, DURATION)
                is_factor = operator in "*/" and kind_of(value) is not NUMBER
                yield from _amounts(operand, timed or (temporal and not is_factor))


def type_faults(rule: Rule) -> Iterator[RuleError]:
    for part in (*rule.body.walk(), *rule.head.walk()):
        if not isinstance(part, _MAY_BE_MISTYPED):
            continue
        if isinstance(part, ast.Compare | ast.InRange):
            try:
                # Related rules share their conditions.
                part.once(_check_comparisons)
            except RuleError as fault:
                yield fault
        elif isinstance(part, ast.Active):
            piece, *others = part.window.pieces
            if others or piece.low_open or piece.high_open:
                message = "active() takes a window of one piece, edges included"
                yield RuleError("type", message, part.window.span, "as in active(Fever[t-3,t])")
        elif isinstance(part, ast.Sample) and ast.magnitude(part.at.offset).is_infinite():
            hint = "use a window with 'as first u' or 'as last u', and test u.value"
            yield RuleError("type", "a series has no value at inf", part.span, hint)
    if rule.confidence and rule.confidence.percent > 100:
        message = "a confidence above 100%"
        yield RuleError("confidence-range", message, rule.confidence.span, "use 0% to 100%")


def _check_comparisons(part: ast.Compare | ast.InRange) -> None:
    for comparison in comparisons(part):
        _check_comparison(comparison)


def _check_comparison(test: ast.Compare) -> None:
    left, right = kind_of(test.left), kind_of(test.right)
    if not any({left, right} <= kinds for kinds in _COMPARABLE):
        message = f"cannot compare {left.value} with {right.value}"
        raise RuleError("type", message, test.span, _APART)
    if TEXT in (left, right) and test.operator not in ("==", "!="):
        raise RuleError("type", "text has no order", test.span, "use == or !=")
    if {left, right} == {DURATION, NUMBER}:
        number = test.left if left is NUMBER else test.right
        if not isinstance(number, ast.Number):
            _require_finite(number)


def _kind_of_arithmetic(value: ast.Arithmetic) -> Kind:
    left, right = kind_of(value.left), kind_of(value.right)
    if left in _NUMERIC and right in _NUMERIC:
        return NUMBER if left is right is NUMBER else VALUE
    kind = _TEMPORAL_ARITHMETIC[value.operator].get((left, right))
    if kind is None:
        message = f"{value.operator!r} cannot join {left.value} and {right.value}"
        raise RuleError("type", message, value.span, "times and durations never mix with values")
    if NUMBER in (left, right):
        number = value.left if left is NUMBER else value.right
        if not _require_finite(number) and value.operator == "/":
            raise RuleError("type", "a duration divided by zero", value.span, "use another number")
    return kind


def _require(value: ast.Value, kinds: set[Kind], hint: str) -> Kind:
    if (kind := kind_of(value)) not in kinds:
        raise RuleError("type", f"{kind.value} cannot stand here", value.span, hint)
    return kind


def _require_finite(number: ast.Value) -> Fraction:
    if (worth := constant(number)) is None:
        raise RuleError("type", "this is not a finite number", number.span, "times need one here")
    return worth
