"""The normal form of a rule: what is left when all that is only spelling is taken away.

`let`s are expanded, times are in one unit, comparisons face one way, and a variable is numbered
for the window that binds it.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import count
from typing import NamedTuple, Union

from trdsl.language import ast
from trdsl.language.rules import Rule

# Numbers are whole multiples of 1/ONE, and of far more than 1. So `x < c` is `x <= c - 1`.
ONE = 10**36
ANCHOR = 0

Normal = Union["Seen", "Active", "Bound", "Not", "All", "Any"]
# The names that a source joins. Most have one.
Source = tuple[str, ...]


class Edge(NamedTuple):
    variable: int
    end: bool
    # A float only when it is infinite.
    offset: int | float


class Piece(NamedTuple):
    low: Edge
    high: Edge
    low_open: bool
    high_open: bool

    def offsets(self) -> tuple[int | float, int | float]:
        """The least and the greatest offset that are inside."""
        return self.low.offset + self.low_open, self.high.offset - self.high_open


class Seen(NamedTuple):
    """`least` records or more start in the window."""

    source: Source
    pieces: tuple[Piece, ...]
    least: int = 1
    variable: int | None = None
    pick: str | None = None


class Active(NamedTuple):
    source: Source
    piece: Piece


class Term(NamedTuple):
    """A quantity that depends on its variables' records alone, with the range that it keeps to."""

    shape: str
    variables: tuple[int, ...] = ()
    low: int | None = None
    high: int | None = None
    # The latest times at which it reads a series or a window.
    reads: tuple[Edge, ...] = ()


ZERO = Term("zero")
POINTS = ("start", "end")
# How a shape starts that stands for a whole comparison, and is 0 where that holds.
OPAQUE = "whether "


class Bound(NamedTuple):
    """`left - right`, compared with `amount`."""

    left: Term
    right: Term
    operator: str
    amount: int


class Not(NamedTuple):
    inner: Normal


class All(NamedTuple):
    parts: tuple[Normal, ...]


class Any(NamedTuple):
    parts: tuple[Normal, ...]


class Conjunct(NamedTuple):
    written: ast.Condition
    normal: Normal


class Form(NamedTuple):
    """`body` leaves out the anchor. Two rules with one `identity` say the same."""

    rule: Rule
    anchor: Source
    body: tuple[Conjunct, ...]
    head: tuple[Conjunct, ...]
    identity: Hashable


def binds(condition: Normal) -> bool:
    return isinstance(condition, Seen) and condition.variable is not None


def subjects(condition: Normal) -> set[str]:
    """The names and the shapes that a condition speaks of."""
    if isinstance(condition, Seen | Active):
        return {*condition.source}
    if isinstance(condition, Bound):
        return {condition.left.shape, condition.right.shape} - {ZERO.shape}
    if isinstance(condition, Not):
        return subjects(condition.inner)
    return set().union(*map(subjects, condition.parts))


def unordered(condition: Normal) -> Hashable:
    """The same for conditions that differ only in the order of their parts."""
    if isinstance(condition, Not):
        return "!", unordered(condition.inner)
    if isinstance(condition, Any):
        return "|", frozenset(map(unordered, condition.parts))
    if isinstance(condition, All):
        return "&", frozenset(map(unordered, flat(condition)))
    return condition


def flat(condition: Normal) -> list[Normal]:
    if isinstance(condition, All):
        return [inner for part in condition.parts for inner in flat(part)]
    return [condition]


def skeleton(anchor: Source, conditions: Iterable[Normal]) -> Hashable:
    """The same for conditions that differ only in their windows' names, and so prove the same."""
    numbers: dict[Hashable, int] = defaultdict(count().__next__)

    def named(things: Iterable[Hashable]) -> Hashable:
        return tuple(map(numbers.__getitem__, things))

    def edges(piece: Piece) -> Hashable:
        low, high = piece.low, piece.high
        return numbers[low.variable], low[1:], numbers[high.variable], high[1:], piece[2:]

    def of(part: Normal) -> Hashable:
        if isinstance(part, Bound):
            left, right = part.left, part.right
            return left.shape, right.shape, named(left.variables + right.variables), part[2:]
        if isinstance(part, Seen):
            source, pieces = named(part.source), tuple(map(edges, part.pieces))
            return source, pieces, part.least, part.variable and numbers[part.variable], part.pick
        if isinstance(part, Active):
            return "active", named(part.source), edges(part.piece)
        if isinstance(part, Not):
            return "!", of(part.inner)
        return isinstance(part, All), *map(of, part.parts)

    return named((ANCHOR, *anchor)), *map(of, conditions)
