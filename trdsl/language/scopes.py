"""Where a rule's variables come from, and where they may be used."""

from collections.abc import Iterator, Sequence

import attrs

from trdsl.language import ast, limits
from trdsl.language.rules import Rule
from trdsl.language.spans import RuleError, quoting_hint

_MENTIONS = ast.Edge, ast.Part, ast.Cell


@attrs.frozen
class Anchor:
    """`variable` is each record of `source` in turn, and `rest` is what the body asks of it."""

    variable: str
    source: ast.Source
    rest: tuple[ast.Condition, ...]


def anchor_of(rule: Rule) -> Anchor:
    return rule.once(_anchor)


def _anchor(rule: Rule) -> Anchor:
    first, *rest = ast.conjuncts(rule.body)
    hint = "start with a name and a variable, such as A[t], or with a test such as E[t]>5"
    match first:
        case ast.Match(ast.Window(source, (piece,)), None) if piece.is_point:
            if not (piece.low.end or ast.magnitude(piece.low.offset)):
                return Anchor(piece.low.variable, source, tuple(rest))
        case ast.Or():
            hint = "put alternatives in brackets after the anchor, or anchor on any(A, B)[t]"
        case ast.Compare() | ast.InRange():
            for read in filter(None, map(ast.series_read, first.walk())):
                return Anchor(read.pieces[0].low.variable, read.source, (first, *rest))
    raise RuleError("no-anchor", "the body does not start with an anchor", first.span, hint)


def uses(part: ast.Node) -> list[tuple[str, ast.Node]]:
    """Each mention of a variable, with the node that makes it."""
    found: list[tuple[str, ast.Node]] = []
    for below in part.walk():
        if isinstance(below, _MENTIONS):
            found.append((below.variable, below))
        elif type(below) is ast.Relation:
            found += (below.left, below), (below.right, below)
    return found


def without_idle_variables(
    rule: Rule, body: Sequence[ast.Condition], head: Sequence[ast.Condition]
) -> Rule:
    """The rule with those conditions, less each `as` that none of them uses."""
    used = {name for condition in (*body, *head) for name, _ in uses(condition)}

    def bare(condition: ast.Condition) -> ast.Condition:
        if isinstance(condition, ast.Match) and condition.variable not in used:
            return ast.Match(condition.window)
        return condition

    first, *rest = body
    return attrs.evolve(
        rule, body=ast.conjunction(first, *map(bare, rest)), head=ast.conjunction(*map(bare, head))
    )


def scope_faults(rule: Rule) -> Iterator[RuleError]:
    try:
        anchor = anchor_of(rule)
    except RuleError as fault:
        yield fault
        return
    bound = [anchor.variable]
    for condition in (*anchor.rest, rule.head):
        yield from _faults(condition, bound, rule)


def _faults(condition: ast.Condition, bound: list[str], rule: Rule) -> Iterator[RuleError]:
    """Adds to `bound` the variables that later conditions may use."""
    if isinstance(condition, ast.And | ast.Or | ast.Not):
        for part in ast.operands(condition):
            yield from _faults(part, bound if isinstance(condition, ast.And) else [*bound], rule)
        return
    unbound = {name: at for name, at in reversed(uses(condition)) if name not in bound}
    for name, at in reversed(unbound.items()):
        message = f"unbound variable {name!r}"
        yield RuleError("unbound-variable", message, at.span, _how_to_bind(name, at, bound, rule))
    if isinstance(condition, ast.Match) and (variable := condition.variable):
        if variable in bound:
            message = f"the variable {variable!r} is bound twice"
            yield RuleError("rebound-variable", message, condition.span, "give it another name")
        bound.append(variable)
        if len(bound) == limits.VARIABLES + 1:
            hint = f"the limit is {limits.VARIABLES}"
            yield RuleError("limit", "too many variables", condition.span, hint)


def _how_to_bind(name: str, at: ast.Node, bound: list[str], rule: Rule) -> str:
    if hint := quoting_hint(at.span):
        return hint
    if any(isinstance(part, ast.Match) and part.variable == name for part in rule.walk()):
        return f"'as {name}' must come earlier, and not inside a '!' or a '|' that ends before here"
    hint = f"use {' or '.join(bound)}, or bind it first with 'as {name}'"
    if isinstance(at, ast.Part) and at.part == "start":
        hint += f'; a series is written {name}[{bound[0]}], and text "{name}"'
    return hint
