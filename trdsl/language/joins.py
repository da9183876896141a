"""A conjunction as a tree, in which each variable holds just the conditions that depend on it.

Kleene's `&` distributes over the choice of a record, so moving the others out changes no verdict.
"""

from collections.abc import Iterable, Iterator

import attrs

from trdsl.language import ast
from trdsl.language.rules import Rule
from trdsl.language.scopes import anchor_of, uses


@attrs.frozen
class Binding:
    """Some record of `match`, named `variable`, makes all of `inner` true."""

    variable: str
    match: ast.Match
    inner: tuple["Nested", ...]

    def is_own(self, condition: "Nested") -> bool:
        """Whether one of `inner` can be judged from this variable's record alone."""
        return free_variables(condition) == {self.variable}


Nested = ast.Condition | Binding


def nest(conditions: Iterable[ast.Condition]) -> tuple[Nested, ...]:
    later: list[Nested] = []
    for condition in reversed(list(conditions)):
        if isinstance(condition, ast.Match) and (variable := condition.variable):
            inner = tuple(c for c in later if variable in free_variables(c))
            outer = [c for c in later if variable not in free_variables(c)]
            later = [Binding(variable, condition, inner), *outer]
        else:
            later.insert(0, condition)
    return tuple(later)


def free_variables(condition: Nested) -> set[str]:
    """The variables that a condition uses and does not bind itself."""
    match condition:
        case Binding(variable, match, inner):
            return free_variables(match).union(*map(free_variables, inner)) - {variable}
        case ast.Not() | ast.Or():
            return set().union(*map(free_variables, ast.operands(condition)))
        case ast.And(parts):
            free: set[str] = set()
            for part in reversed(parts):
                bound = {part.variable} if isinstance(part, ast.Match) else set()
                free = (free - bound) | free_variables(part)
            return free
    return {variable for variable, _ in uses(condition)}


def joining_variables(rule: Rule) -> list[ast.Match]:
    """The matches whose records must each be tried, since a condition ties them to another's."""
    return list(_joining(nest((*anchor_of(rule).rest, *ast.conjuncts(rule.head)))))


def _joining(conditions: Iterable[Nested]) -> Iterator[ast.Match]:
    for condition in conditions:
        if isinstance(condition, Binding):
            if not condition.match.pick and not all(map(condition.is_own, condition.inner)):
                yield condition.match
            yield from _joining(condition.inner)
        elif isinstance(condition, ast.Not | ast.Or):
            for part in ast.operands(condition):
                yield from _joining(nest(ast.conjuncts(part)))
