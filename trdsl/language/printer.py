"""The canonical text of a node, which parses back to an equal node."""

from collections.abc import Callable, Iterable
from typing import Any, get_args

from trdsl.language import ast, rules
from trdsl.language.spelling import quote, quote_text, show_number, show_seconds

PARTS = get_args(ast.Part.__annotations__["part"])
_TIGHTNESS = {"+": 1, "-": 1, "*": 2, "/": 2}


def printer_of(kind: type[ast.Node]) -> Callable[[Any], str]:
    """What `str` calls for nodes of that class."""
    printers: dict[Any, Callable[[Any], str]] = {
        ast.Condition: _condition,
        rules.Statement: _statement,
        ast.Argument: _argument,
        ast.Value: _value,
    }
    return next((show for kinds, show in printers.items() if issubclass(kind, kinds)), _fragment)


def show_conjunct(condition: ast.Condition) -> str:
    """A condition as it is written beside `&` or `->`."""
    return f"({condition})" if isinstance(condition, ast.Or) else str(condition)


def show_notes(rule: rules.Rule) -> str:
    """With the space before them."""
    return f" {{{_joined(', ', rule.notes)}}}" if rule.notes else ""


def _statement(statement: rules.Statement) -> str:
    match statement:
        case rules.Unit(duration):
            return f"unit {duration or 'step'}"
        case rules.Declaration(kind, names):
            return f"{kind} {_joined(', ', names)}"
        case rules.Let(name, source):
            return f"let {name} = {source}"
    text = f"{show_conjunct(statement.body)} -> {show_conjunct(statement.head)}"
    if statement.label is not None:
        text = f"{quote(statement.label)}: {text}"
    if statement.confidence:
        text += f" {statement.confidence}"
    return text + show_notes(statement)


def _condition(condition: ast.Condition) -> str:
    match condition:
        case ast.Match(window, None):
            return str(window)
        case ast.Match(window, variable, pick):
            return f"{window} as {pick} {variable}" if pick else f"{window} as {variable}"
        case ast.Active(window):
            return f"active({window})"
        case ast.Compare(operator, left, right):
            return f"{left}{operator}{right}"
        case ast.InRange(value, low, high, low_open, high_open):
            return f"{value} in [{'>' * low_open}{low},{'<' * high_open}{high}]"
        case ast.Relation(relation, first, second):
            return f"{first} {relation} {second}"
        case ast.Not(ast.Match(_, None) | ast.Active() as plain):
            return f"!{plain}"
        case ast.Not(inner):
            return f"!({inner})"
        case ast.And(conditions):
            return " & ".join(map(show_conjunct, conditions))
    return _joined(" | ", condition.conditions)


def _argument(argument: ast.Argument) -> str:
    match argument:
        case ast.Number(number):
            return show_number(number)
        case ast.Duration(seconds):
            return show_seconds(seconds)
        case ast.Percent(percent):
            return f"{show_number(percent)}%"
        case ast.Text(text):
            return quote_text(text)
        case ast.Name(text):
            return quote(text)
        case ast.List(items):
            return f"[{_joined(',', items)}]"
    return f"{argument.function}({_joined(', ', argument.arguments + argument.keywords)})"


def _value(value: ast.Value) -> str:
    match value:
        case ast.Sample(source, at):
            return f"{source}[{at}]"
        case ast.Part(variable, part):
            return variable if part == "start" else f"{variable}.{part}"
        case ast.Cell(variable, column):
            return f"{variable}.{quote_text(column) if column in PARTS else quote(column)}"
        case ast.Function("-", argument):
            return f"-{_operand(argument, 3)}"
        case ast.Aggregate(function, inner) | ast.Function(function, inner):
            return f"{function}({inner})"
        case ast.Member(argument, corners):
            return f"member({argument},[{_joined(',', corners)}])"
        case ast.Arithmetic(operator, left, right):
            tightness = _TIGHTNESS[operator]
            return f"{_operand(left, tightness)}{operator}{_operand(right, tightness + 1, True)}"
    return _argument(value)


def _operand(value: ast.Value, tightness: int, after_operator: bool = False) -> str:
    text = str(value)
    looser = isinstance(value, ast.Arithmetic) and _TIGHTNESS[value.operator] < tightness
    return f"({text})" if looser or (after_operator and text.startswith("-")) else text


def _fragment(node: ast.Node) -> str:
    match node:
        case ast.Edge(variable, offset, end):
            size = ast.magnitude(offset)
            shift = f"{'+' * (size > 0)}{offset}" if size else ""
            return f"{variable}{'.end' * end}{shift}"
        case ast.Piece(low) if node.is_point:
            return str(low)
        case ast.Piece(low, high, low_open, high_open):
            return f"{'>' * low_open}{low},{'<' * high_open}{high}"
        case ast.Window(source, pieces):
            return f"{source}[{_joined(' | ', pieces)}]"
        case ast.Keyword(key, value):
            return f"{quote(key)}={value}"
        case rules.Confidence(percent, at_least):
            return f"{'at least ' * at_least}{show_number(percent)}%"
    raise TypeError(f"cannot print a {type(node).__name__}")


def _joined(separator: str, nodes: Iterable[ast.Node]) -> str:
    return separator.join(map(str, nodes))
