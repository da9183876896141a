"""`let`s and variables that nothing uses."""

import re
from collections.abc import Iterator

from trdsl.check.reading import statement_at
from trdsl.host.check import Check, Finding, RuleFile
from trdsl.language import ast
from trdsl.language.ast import span_of
from trdsl.language.rules import Let, Rule
from trdsl.language.scopes import uses


def unused_let(file: RuleFile) -> Iterator[Finding]:
    if not file.preamble.lets:
        return
    used = {name.text for name in file.nodes(ast.Name)}
    if any(fault.code in ("syntax", "limit") for fault in file.faults):
        # A statement that could not be read may use any word that is not in a let's own place.
        text = re.sub(r"\blet\s+\S+", "", file.document.text)
        used |= {*re.findall(r"[\w.]+", text), *re.findall(r'"([^"\n]*)"', text)}
    for let in file.statements:
        if isinstance(let, Let) and let.name.text not in used:
            yield Finding(let.name, f"the let {let.name.text!r} is never used", "delete it")


def unused_variable(file: RuleFile) -> Iterator[Finding]:
    binding = (statement_at(file, match.span) for match in file.nodes(ast.Match) if match.variable)
    for rule in {id(rule): rule for rule in binding}.values():
        assert isinstance(rule, Rule)
        for match in _unused([*ast.conjuncts(rule.body), *ast.conjuncts(rule.head)], set()):
            span = span_of(match)
            naming = span._replace(start=span.stop - len(match.variable or ""))
            written = " ".join(filter(None, ("as", match.pick, match.variable)))
            message = f"the variable {match.variable!r} is never used"
            yield Finding(naming, message, f"use it, or delete '{written}'")


def _unused(conjuncts: list[ast.Condition], needed: set[str]) -> Iterator[ast.Match]:
    """Adds to `needed` the variables that the conjunction takes from outside."""
    later: set[str] = set()
    for condition in reversed(conjuncts):
        if isinstance(condition, ast.Match) and condition.variable:
            if condition.variable not in later:
                yield condition
            later.discard(condition.variable)
        if isinstance(condition, ast.Not | ast.Or):
            for part in ast.operands(condition):
                yield from _unused([*ast.conjuncts(part)], later)
        else:
            later.update(variable for variable, _ in uses(condition))
    needed |= later


CHECKS = {
    "unused-let": Check("A let that nothing uses.", unused_let),
    "unused-variable": Check("A variable that nothing uses.", unused_variable),
}
