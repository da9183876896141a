"""From rules to their normal forms."""

from collections.abc import Hashable, Sequence
from itertools import permutations

from trdsl.language import ast
from trdsl.language.normal import (
    ANCHOR,
    Active,
    All,
    Any,
    Bound,
    Conjunct,
    Form,
    Normal,
    Not,
    Seen,
    flat,
    unordered,
)
from trdsl.language.rules import Preamble, Rule
from trdsl.language.scopes import anchor_of
from trdsl.language.terms import OutOfRange, Scope, Terms
from trdsl.language.types import NUMBER, comparisons, kind_of

OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_MOST_TWINS = 4


class Normalizer:
    """Forms from one normalizer can be compared with each other."""

    def __init__(self, preamble: Preamble) -> None:
        self._terms = Terms(preamble)
        # Variables that are bound by equal windows are twins, told apart by these.
        self._twin_marks: Sequence[int] = ()
        self._twins = 0

    def form(self, rule: Rule) -> Form | None:
        """The form of a rule with no fault of scope or type, or None if its numbers are absurd."""
        self._twin_marks, self._twins = (), 0
        try:
            form = self._form(rule)
        except OutOfRange:
            return None
        if not 1 < self._twins <= _MOST_TWINS:
            return form
        identities = []
        for marks in permutations(range(self._twins)):
            self._twin_marks = marks
            identities.append(self._form(rule).identity)
        return form._replace(identity=frozenset(identities))

    def _form(self, rule: Rule) -> Form:
        anchor = anchor_of(rule)
        written = (*anchor.rest, *ast.conjuncts(rule.head))
        normal = self._conjuncts(written, {anchor.variable: ANCHOR}, 0)
        conjuncts, split = tuple(map(Conjunct, written, normal)), len(anchor.rest)
        source = self._terms.source(anchor.source)
        identity = source, _as_set(normal[:split]), _as_set(normal[split:])
        return Form(rule, source, conjuncts[:split], conjuncts[split:], identity)

    def _conjuncts(
        self, written: Sequence[ast.Condition], scope: Scope, depth: int
    ) -> list[Normal]:
        found: list[Normal] = []
        earlier: dict[Seen, int] = {}
        for condition in written:
            if not isinstance(condition, ast.Match):
                found.append(self._condition(condition, scope, depth))
                continue
            window = condition.window
            source, pieces = self._terms.source(window.source), self._terms.pieces(window, scope)
            seen = Seen(source, pieces, 1, None, condition.pick)
            if condition.variable:
                twins = earlier[seen] = earlier.get(seen, 0) + 1
                mark = self._twin_marks[twins - 1] if self._twin_marks else twins - 1
                self._twins = max(self._twins, twins)
                variable = self._terms.number_for((seen, depth, mark))
                scope = {**scope, condition.variable: variable}
                seen = Seen(source, pieces, 1, variable, condition.pick)
            found.append(seen)
        return found

    def _nested(self, condition: ast.Condition, scope: Scope, depth: int) -> Normal:
        """A condition whose variables are its own."""
        parts = self._conjuncts(ast.conjuncts(condition), scope, depth + 1)
        if len(parts) == 1 and not (isinstance(condition, ast.Match) and condition.variable):
            return parts[0]
        return All(tuple(parts))

    def _condition(self, condition: ast.Condition, scope: Scope, depth: int) -> Normal:
        match condition:
            case ast.Not(inner):
                return _negated(self._nested(inner, scope, depth))
            case ast.Compare():
                return self._comparison(condition, scope)
            case ast.Or(alternatives):
                return Any(tuple(self._nested(part, scope, depth) for part in alternatives))
            case ast.Active(window):
                (piece,) = self._terms.pieces(window, scope)
                return Active(self._terms.source(window.source), piece)
            case ast.InRange():
                return All(tuple(self._comparison(test, scope) for test in comparisons(condition)))
        assert isinstance(condition, ast.Relation)
        return All(self._terms.bounds(condition, scope))

    def _comparison(self, test: ast.Compare, scope: Scope) -> Normal:
        for side, other, operator in (
            (test.left, test.right, test.operator),
            (test.right, test.left, ast.MIRRORED[test.operator]),
        ):
            is_count = isinstance(side, ast.Aggregate) and side.function == "count"
            if is_count and kind_of(other) is NUMBER:
                assert isinstance(side, ast.Aggregate)
                counted = self._counted(side.window, operator, other, scope)
                return counted or self._terms.opaque(test, scope)
        return self._terms.bound(test, scope)

    def _counted(
        self, window: ast.Window, operator: str, other: ast.Value, scope: Scope
    ) -> Normal | None:
        """A count against a number is decided early, just as a window with a match is."""
        if not isinstance(other, ast.Number) or not abs(other.value) < 10**15:
            return None
        if (number := other.value) != (whole := int(number)) or number < 0:
            return None
        source, pieces = self._terms.source(window.source), self._terms.pieces(window, scope)
        reached: Normal = Seen(source, pieces, whole) if whole else All(())
        passed = Seen(source, pieces, whole + 1)
        exactly = All((reached, Not(passed))) if whole else Not(passed)
        positive = {">=": reached, ">": passed, "==": exactly}
        if operator in positive:
            return positive[operator]
        return _negated(positive[OPPOSITE[operator]])


def _negated(condition: Normal) -> Normal:
    if isinstance(condition, Bound):
        return condition._replace(operator=OPPOSITE[condition.operator])
    return condition.inner if isinstance(condition, Not) else Not(condition)


def _as_set(conditions: Sequence[Normal]) -> frozenset[Hashable]:
    return frozenset(unordered(part) for condition in conditions for part in flat(condition))
