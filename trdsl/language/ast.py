"""The tree of a rule. Nodes are frozen, compare without their spans, and print with `str`."""

from decimal import Decimal
from typing import Literal

import attrs

from trdsl.language.node import Node as Node
from trdsl.language.spans import Span

_Pick = Literal["first", "last"]
# The operator that says the same once the sides are swapped.
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def exact(number: Decimal | float | str) -> Decimal:
    """The decimal that a number prints as, so that 0.1 is a tenth."""
    return number if isinstance(number, Decimal) else Decimal(str(number))


# Literals


@attrs.frozen(slots=False, repr=False, eq=False)
class Number(Node):
    """A bare number, which may be infinite. As a time it counts the file's `unit`."""

    value: Decimal = attrs.field(converter=exact)


@attrs.frozen(slots=False, repr=False, eq=False)
class Duration(Node):
    """A time written with a unit, as in `1h30m`."""

    seconds: Decimal = attrs.field(converter=exact)


@attrs.frozen(slots=False, repr=False, eq=False)
class Percent(Node):
    percent: Decimal = attrs.field(converter=exact)


@attrs.frozen(slots=False, repr=False, eq=False)
class Text(Node):
    text: str


@attrs.frozen(slots=False, repr=False, eq=False)
class List(Node):
    items: tuple["Argument", ...]


@attrs.frozen(slots=False, repr=False, eq=False)
class Keyword(Node):
    """`key=value`, in a call or in a rule's notes. A word in the value is `Text`, not a name."""

    key: str
    value: "Argument"


# Sources and windows


@attrs.frozen(slots=False, repr=False, eq=False)
class Name(Node):
    """An event, a series or a `let`."""

    text: str


@attrs.frozen(slots=False, repr=False, eq=False)
class Call(Node):
    """A derived source."""

    function: str
    arguments: tuple["Argument", ...] = ()
    keywords: tuple[Keyword, ...] = ()

    @property
    def inputs(self) -> list["Source"]:
        """The sources among its arguments, those in lists included."""
        listed = (a.items if isinstance(a, List) else (a,) for a in self.arguments)
        return [item for items in listed for item in items if isinstance(item, Source)]


_ZERO = Number(0)


def _one_zero(offset: Number | Duration) -> Number | Duration:
    return offset if magnitude(offset) else _ZERO


@attrs.frozen(slots=False, repr=False, eq=False)
class Edge(Node):
    """A variable's start or `end`, plus an offset."""

    variable: str
    offset: "Amount" = attrs.field(default=_ZERO, converter=_one_zero)
    end: bool = False


@attrs.frozen(slots=False, repr=False, eq=False)
class Piece(Node):
    """The times from `low` to `high`. An open edge is left out."""

    low: Edge
    high: Edge
    low_open: bool = False
    high_open: bool = False

    @property
    def is_point(self) -> bool:
        return self.low == self.high and not (self.low_open or self.high_open)


@attrs.frozen(slots=False, repr=False, eq=False)
class Window(Node):
    source: "Source"
    pieces: tuple[Piece, ...]


# Values


@attrs.frozen(slots=False, repr=False, eq=False)
class Sample(Node):
    """The value that a series holds at a time."""

    source: "Source"
    at: Edge

    @property
    def pieces(self) -> tuple[Piece, ...]:
        """Where it looks, as a window has it."""
        return (Piece(self.at, self.at),)


@attrs.frozen(slots=False, repr=False, eq=False)
class Part(Node):
    """What every record has: `t`, `t.end`, `t.duration` and `t.value`."""

    variable: str
    part: Literal["start", "end", "duration", "value"] = "start"


@attrs.frozen(slots=False, repr=False, eq=False)
class Cell(Node):
    """Another column of a record's row."""

    variable: str
    column: str


@attrs.frozen(slots=False, repr=False, eq=False)
class Aggregate(Node):
    """`count`, `sum`, `mean`, `min`, `max`, `std` or `duration` of a window."""

    function: str
    window: Window


@attrs.frozen(slots=False, repr=False, eq=False)
class Function(Node):
    """`abs`, `hour`, `weekday`, or `-` for a change of sign."""

    function: str
    argument: "Value"


@attrs.frozen(slots=False, repr=False, eq=False)
class Member(Node):
    """The degree of a value in the trapezoid with those four corners."""

    argument: "Value"
    corners: tuple[Number, ...]


@attrs.frozen(slots=False, repr=False, eq=False)
class Arithmetic(Node):
    operator: str
    left: "Value"
    right: "Value"


# Conditions


@attrs.frozen(slots=False, repr=False, eq=False)
class Match(Node):
    """A record starts in the window. With a variable, later conditions may use that record."""

    window: Window
    variable: str | None = None
    pick: _Pick | None = None


@attrs.frozen(slots=False, repr=False, eq=False)
class Active(Node):
    window: Window


@attrs.frozen(slots=False, repr=False, eq=False)
class Compare(Node):
    operator: str
    left: "Value"
    right: "Value"


@attrs.frozen(slots=False, repr=False, eq=False)
class InRange(Node):
    value: "Value"
    low: "Value"
    high: "Value"
    low_open: bool = False
    high_open: bool = False


@attrs.frozen(slots=False, repr=False, eq=False)
class Relation(Node):
    """One of Allen's relations between two variables."""

    relation: str
    left: str
    right: str


@attrs.frozen(slots=False, repr=False, eq=False)
class Not(Node):
    condition: "Condition"


@attrs.frozen(slots=False, repr=False, eq=False)
class And(Node):
    """Two or more conditions, none of them an `And`. `conjunction` builds one."""

    conditions: tuple["Condition", ...]


@attrs.frozen(slots=False, repr=False, eq=False)
class Or(Node):
    """Two or more conditions, none of them an `Or`."""

    conditions: tuple["Condition", ...]


Amount = Number | Duration
Source = Name | Call
Argument = Source | Amount | Percent | Text | List
Value = Amount | Text | Sample | Part | Cell | Aggregate | Function | Member | Arithmetic
Condition = Match | Active | Compare | InRange | Relation | Not | And | Or

VALUE_AGGREGATES = ("sum", "mean", "min", "max", "std")
AGGREGATES = ("count", *VALUE_AGGREGATES, "duration")
FUNCTIONS = (*AGGREGATES, "abs", "hour", "weekday", "member")


def span_of(node: Node) -> Span:
    assert node.span is not None, "a node that was parsed has a span"
    return node.span


def conjuncts(condition: Condition) -> tuple[Condition, ...]:
    return condition.conditions if isinstance(condition, And) else (condition,)


def operands(condition: Not | And | Or) -> tuple[Condition, ...]:
    return (condition.condition,) if isinstance(condition, Not) else condition.conditions


def conjunction(*conditions: Condition, span: Span | None = None) -> Condition:
    flat = tuple(part for condition in conditions for part in conjuncts(condition))
    return flat[0] if len(flat) == 1 else And(flat, span=span)


def series_read(node: Node) -> Window | Sample | None:
    """Where a node reads a series' values, if it is a sample or such an aggregate."""
    if isinstance(node, Aggregate) and node.function in VALUE_AGGREGATES:
        return node.window
    return node if isinstance(node, Sample) else None


def magnitude(amount: Amount) -> Decimal:
    """The number in an amount, whatever it counts."""
    return amount.value if isinstance(amount, Number) else amount.seconds


def negated(amount: Amount, span: Span | None = None) -> Amount:
    return type(amount)(magnitude(amount).copy_negate(), span=span)


def anchor(source: Source, variable: str = "t") -> Match:
    """`source[t]`, with which a body starts."""
    now = Edge(variable)
    return Match(Window(source, (Piece(now, now),)))
