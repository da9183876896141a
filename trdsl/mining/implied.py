"""Leaving out the conditions of a mined rule that follow from its others."""

from trdsl.language import ast
from trdsl.language.implication import Proofs
from trdsl.language.normal import binds
from trdsl.language.normalizer import Normalizer
from trdsl.language.rules import Rule
from trdsl.language.scopes import without_idle_variables


def without_implied(rule: Rule) -> Rule:
    """The same rule, less what `trdsl check` warns of as implied. Allen relations stay.

    The body must start with its anchor, as in `A[t]`.
    """
    if (form := Normalizer(rule.preamble).form(rule)) is None:
        return rule
    proofs = Proofs(rule.preamble.in_steps)
    body, head = list(form.body), list(form.head)
    for side, given in ((body, []), (head, body)):
        for conjunct in reversed([*side]):
            if binds(conjunct.normal) or isinstance(conjunct.written, ast.Relation):
                continue
            others = [c for c in side if c is not conjunct]
            if (others or side is body) and proofs.follows(form.anchor, given + others, conjunct):
                side[:] = others
    return without_idle_variables(
        rule, [ast.conjuncts(rule.body)[0], *(c.written for c in body)], [c.written for c in head]
    )
