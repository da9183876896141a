"""The normal forms of sources, windows and comparisons."""

import functools
from collections.abc import Hashable, Mapping
from decimal import Decimal

from trdsl.language import allen, ast
from trdsl.language.lengths import exact_length
from trdsl.language.normal import ANCHOR, ONE, OPAQUE, ZERO, Bound, Edge, Piece, Source, Term
from trdsl.language.rules import Preamble
from trdsl.language.types import DURATION, TIME, kind_of

Scope = Mapping[str, int]

# A larger any() counts as one source.
_MOST_JOINED = 100
_RANGES = {
    "hour": (0, 23 * ONE),
    "weekday": (ONE, 7 * ONE),
    **dict.fromkeys(("abs", "count", "duration", "std"), (0, None)),
}


class OutOfRange(Exception):
    """A number is too large, or has too many decimals, to reason about."""


@functools.lru_cache(4096)
def scaled(number: Decimal) -> int:
    if number.is_finite() and number.adjusted() < 60:
        numerator, denominator = number.as_integer_ratio()
        if 10**30 % denominator == 0:
            return numerator * ONE // denominator
    raise OutOfRange


class Terms:
    """For the rules of one file, whose times are all in steps, in seconds or in bare numbers."""

    def __init__(self, preamble: Preamble) -> None:
        self._preamble = preamble
        self._numbers: dict[Hashable, int] = {}
        self._sources: dict[str, Source] = {}

    def number_for(self, thing: Hashable) -> int:
        """A number above 0 that only equal things share."""
        return self._numbers.setdefault(thing, len(self._numbers) + 1)

    def source(self, source: ast.Source) -> Source:
        if isinstance(source, ast.Name):
            if (name := source.text) not in self._sources:
                defined = self._preamble.definitions.get(name)
                self._sources[name] = self.source(defined) if defined else (repr(name),)
            return self._sources[name]
        inputs = [self._input(argument) for argument in source.arguments]
        if source.function == "any" and 0 < sum(map(len, inputs)) <= _MOST_JOINED:
            return tuple(sorted(name for names in inputs for name in names))
        if source.function in ("any", "all"):
            inputs.sort()
        call = source.function, tuple(inputs), frozenset(source.keywords)
        return (f"call {self.number_for(call)}",)

    def _input(self, argument: ast.Argument) -> Source:
        if isinstance(argument, ast.List):
            return (f"list {self.number_for(tuple(map(self._input, argument.items)))}",)
        return self.source(argument) if isinstance(argument, ast.Source) else (str(argument),)

    def time(self, amount: ast.Amount) -> int:
        return scaled(exact_length(amount, self._preamble))

    def edge(self, edge: ast.Edge, scope: Scope) -> Edge:
        if not (size := ast.magnitude(edge.offset)):
            return Edge(scope[edge.variable], edge.end, 0)
        if size.is_infinite():
            return Edge(ANCHOR, False, float(size))
        return Edge(scope[edge.variable], edge.end, self.time(edge.offset))

    def pieces(self, window: ast.Window, scope: Scope) -> tuple[Piece, ...]:
        pieces = [
            Piece(self.edge(p.low, scope), self.edge(p.high, scope), p.low_open, p.high_open)
            for p in window.pieces
        ]
        return tuple(sorted(pieces))

    def bound(self, test: ast.Compare, scope: Scope) -> Bound:
        kinds = kind_of(test.left), kind_of(test.right)
        sides = test.left, test.right
        if TIME in kinds or DURATION in kinds:
            return self._temporal(test, scope)
        if test.operator in ("==", "!=") and all(isinstance(side, ast.Cell) for side in sides):
            # Only the data says whether two columns compare as text or as numbers.
            a, b = sorted(self.term(side, scope) for side in sides)
            pair = Term(f"{a.shape} against {b.shape}", a.variables + b.variables)
            return Bound(pair, ZERO, test.operator, 0)
        as_text = isinstance(test.left, ast.Text) or isinstance(test.right, ast.Text)
        left, left_constant = self._value(test.left, scope, as_text)
        right, right_constant = self._value(test.right, scope, as_text)
        return _facing(left, right, test.operator, right_constant - left_constant)

    def bounds(self, relation: ast.Relation, scope: Scope) -> tuple[Bound, ...]:
        a, b, triples = allen.meaning(relation)
        return tuple(
            _facing(Term(of_a, (scope[a],)), Term(of_b, (scope[b],)), operator, 0)
            for of_a, operator, of_b in triples
        )

    def opaque(self, test: ast.Compare, scope: Scope) -> Bound:
        """A comparison that has to do with no other but itself."""
        a, b = self.term(test.left, scope), self.term(test.right, scope)
        whole = Term(f"{OPAQUE}{a.shape} {test.operator} {b.shape}", a.variables + b.variables)
        return Bound(whole, ZERO, "==", 0)

    def _value(self, value: ast.Value, scope: Scope, as_text: bool) -> tuple[Term, int]:
        if isinstance(value, ast.Text):
            return ZERO, self.number_for(value.text) * ONE
        # Values compare as floats, which keep the order of the numbers that they print as.
        if isinstance(value, ast.Number) and Decimal(repr(float(value.value))) == value.value:
            try:
                return ZERO, scaled(value.value)
            except OutOfRange:
                pass
        term = self.term(value, scope)
        return term._replace(shape=f"text of {term.shape}") if as_text else term, 0

    def _temporal(self, test: ast.Compare, scope: Scope) -> Bound:
        added: dict[int, list[Term]] = {1: [], -1: []}

        def gather(value: ast.Value, sign: int) -> int:
            """Sorts the terms by their sign, and gives the constant."""
            match value:
                case ast.Number() | ast.Duration():
                    return sign * self.time(value)
                case ast.Arithmetic("+" | "-" as operator, left, right):
                    return gather(left, sign) + gather(right, sign if operator == "+" else -sign)
                case ast.Part(variable, "duration"):
                    added[sign].append(Term("end", (scope[variable],)))
                    added[-sign].append(Term("start", (scope[variable],)))
                case ast.Part(variable, part):
                    added[sign].append(Term(part, (scope[variable],)))
                case _:
                    term = self.term(value, scope)
                    added[sign].append(term._replace(shape=f"time {term.shape}"))
            return 0

        try:
            amount = -gather(test.left, 1) - gather(test.right, -1)
        except OutOfRange:
            return self.opaque(test, scope)
        plus, minus = sorted(added[1]), sorted(added[-1])
        if len(plus) <= 1 and len(minus) <= 1:
            return _facing([*plus, ZERO][0], [*minus, ZERO][0], test.operator, amount)
        operator = test.operator
        if plus > minus:
            plus, minus, operator, amount = minus, plus, ast.MIRRORED[operator], -amount
        shape = " less ".join(str([term.shape for term in side]) for side in (plus, minus))
        variables = tuple(variable for term in plus + minus for variable in term.variables)
        return Bound(Term(shape, variables), ZERO, operator, amount)

    def term(self, value: ast.Value, scope: Scope) -> Term:
        match value:
            case ast.Sample(source, at):
                variable, end, offset = edge = self.edge(at, scope)
                return Term(f"{self.source(source)} at {end} {offset}", (variable,), reads=(edge,))
            case ast.Part(name, part):
                return Term(f"its {part}", (scope[name],))
            case ast.Cell(name, column):
                return Term(f"column {column!r}", (scope[name],))
            case ast.Aggregate(function, window):
                pieces = self.pieces(window, scope)
                layout = [(p.low[1:], p.high[1:], p.low_open, p.high_open) for p in pieces]
                shape = f"{function} of {self.source(window.source)} in {layout}"
                variables = tuple(edge.variable for p in pieces for edge in (p.low, p.high))
                low, high = _RANGES.get(function, (None, None))
                if function == "duration":
                    high = _length(pieces)
                return Term(shape, variables, low, high, tuple(p.high for p in pieces))
            case ast.Function(function, argument):
                inner = self.term(argument, scope)
                shape = f"{function}({inner.shape})"
                low, high = _RANGES.get(function, (None, None))
                return Term(shape, inner.variables, low, high, inner.reads)
            case ast.Member(argument, corners):
                inner = self.term(argument, scope)
                shape = f"member({inner.shape}, {[*map(str, corners)]})"
                return Term(shape, inner.variables, 0, ONE, inner.reads)
            case ast.Arithmetic(operator, left, right):
                a, b = self.term(left, scope), self.term(right, scope)
                if operator in "+*" and a > b:
                    a, b = b, a
                shape = f"({a.shape}){operator}({b.shape})"
                return Term(shape, a.variables + b.variables, reads=a.reads + b.reads)
        return Term(str(value))


def _facing(left: Term, right: Term, operator: str, amount: int) -> Bound:
    if left is ZERO or (right is not ZERO and left > right):
        return Bound(right, left, ast.MIRRORED[operator], -amount)
    return Bound(left, right, operator, amount)


def _length(pieces: tuple[Piece, ...]) -> int | None:
    """The most time that a window holds, where that is fixed."""
    if any(p.low[:2] != p.high[:2] for p in pieces):
        return None
    total = sum(max(p.high.offset - p.low.offset, 0) for p in pieces)
    return total if isinstance(total, int) else None
