"""Bodies and heads whose verdict no data can change, and conditions that add nothing."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

import attrs

from trdsl.check.checks.windows import with_empty_windows
from trdsl.check.forms import MOST_CONDITIONS, forms, proofs
from trdsl.check.ranges import is_plain
from trdsl.host.check import Check, Finding, RuleFile, Severity
from trdsl.language import ast
from trdsl.language.implication import Proofs
from trdsl.language.normal import Conjunct, Form, binds, skeleton, subjects
from trdsl.language.printer import show_conjunct
from trdsl.language.scopes import anchor_of
from trdsl.language.spans import RuleError


class Flaw(NamedTuple):
    check: str
    form: Form
    finding: Finding


def flaws(file: RuleFile) -> list[Flaw]:
    explained = file.once(with_empty_windows)
    sound: set[Hashable] = set()
    return [
        Flaw(check, form, finding)
        for form in file.once(forms)
        if id(form.rule) not in explained
        for check, finding in _flaws(form, file.once(proofs), sound)
    ]


def _flaws(form: Form, proof: Proofs, sound: set[Hashable]) -> list[tuple[str, Finding]]:
    """`sound` holds the patterns that have shown no flaw. Mined rules repeat a few of them."""
    # Most conditions have nothing to do with any other, and need no proof.
    topics = [subjects(conjunct.normal) for conjunct in form.body + form.head]
    mentions = Counter([*form.anchor, *(subject for each in topics for subject in each)])
    tangled = {
        id(conjunct)
        for conjunct, topic in zip(form.body + form.head, topics, strict=True)
        if any(mentions[subject] > 1 for subject in topic) or not is_plain(conjunct.normal)
    }
    if not tangled:
        return []
    body, head = (
        [c for c in side if id(c) in tangled or binds(c.normal)] for side in (form.body, form.head)
    )
    may_always_hold = all(id(conjunct) in tangled for conjunct in form.head)
    pattern = skeleton(form.anchor, (c.normal for c in body + head)), len(body), may_always_hold
    # A test that starts the body may be needed only as the anchor, which depends on names.
    starts_with_test = len(form.body) == len(ast.conjuncts(form.rule.body))
    if pattern in sound:
        return []
    if not (found := [*_prove(form, body, head, may_always_hold, proof)]) and not starts_with_test:
        sound.add(pattern)
    return found


def _prove(
    form: Form, body: list[Conjunct], head: list[Conjunct], may_always_hold: bool, proof: Proofs
) -> Iterator[tuple[str, Finding]]:
    if proof.never_true(form.anchor, body + head):
        if proof.never_true(form.anchor, body):
            yield "body-never-holds", _conflict(form, body, proof, "the body can never hold")
        else:
            message = "the head can never hold when the body does"
            yield "head-never-holds", _conflict(form, body + head, proof, message)
    elif may_always_hold and proof.never_fails(form.anchor, body, head):
        hint = _without_anchor(form, head[0].written)
        hint = hint or "no data can make it miss, so it tests nothing"
        message = "the head always holds when the body does"
        yield "head-always-holds", Finding(form.rule.head, message, hint)
    elif len(body + head) <= MOST_CONDITIONS:
        yield from _implied(form, body, head, proof)


def _conflict(form: Form, conjuncts: list[Conjunct], proof: Proofs, message: str) -> Finding:
    core = conjuncts
    if len(conjuncts) <= MOST_CONDITIONS:
        sizes = range(1, len(conjuncts) + 1)
        core = next(conjuncts[:n] for n in sizes if proof.never_true(form.anchor, conjuncts[:n]))
    *others, last = core
    needed = _fewest(others, lambda given: proof.never_true(form.anchor, [*given, last]))
    hint = f"this cannot be true with {_listed(needed)}" if needed else "this is never true"
    return Finding(last.written, message, _without_anchor(form, last.written) or hint)


def _implied(
    form: Form, body: list[Conjunct], head: list[Conjunct], proof: Proofs
) -> Iterator[tuple[str, Finding]]:
    for side, given in ((body, []), (head, body)):
        for conjunct in reversed([*side]):
            others = [c for c in given + side if c is not conjunct]
            if binds(conjunct.normal) or not proof.follows(form.anchor, others, conjunct):
                continue
            if _sets_anchor(form, conjunct, side):
                continue
            side[:] = [c for c in side if c is not conjunct]
            needed = _fewest(others, lambda rest, c=conjunct: proof.follows(form.anchor, rest, c))
            reason = f"follows from {_listed(needed)}" if needed else "is always true"
            hint = _without_anchor(form, conjunct.written) or "delete it"
            is_relation = isinstance(conjunct.written, ast.Relation)
            check = "implied-relation" if is_relation else "implied-condition"
            yield check, Finding(conjunct.written, f"this condition {reason}", hint)


def _sets_anchor(form: Form, conjunct: Conjunct, side: Sequence[Conjunct]) -> bool:
    """Whether the rule would lose its anchor with a test that starts its body."""
    first, *rest = ast.conjuncts(form.rule.body)
    if conjunct.written is not first:
        return False
    if not rest or all(c.written is not rest[0] for c in side):
        return True
    try:
        before, after = anchor_of(form.rule), anchor_of(attrs.evolve(form.rule, body=rest[0]))
    except RuleError:
        return True
    return (before.variable, before.source) != (after.variable, after.source) or not after.rest


def _fewest(given: list[Conjunct], suffices: Callable[..., bool]) -> list[Conjunct]:
    """The conditions that a proof needs. Variables count only when nothing else does."""
    if len(given) > MOST_CONDITIONS:
        return given
    for conjunct in reversed(given):
        fewer = [c for c in given if c is not conjunct]
        if not binds(conjunct.normal) and suffices(fewer):
            given = fewer
    return [c for c in given if not binds(c.normal)] or given


def _listed(conjuncts: list[Conjunct]) -> str:
    shown = " & ".join(show_conjunct(conjunct.written) for conjunct in conjuncts[:4])
    return shown + " & ..." * (len(conjuncts) > 4)


def _without_anchor(form: Form, condition: ast.Condition) -> str:
    """How to keep a window from matching the anchor's own record, if it does."""
    match = condition.condition if isinstance(condition, ast.Not) else condition
    anchor = anchor_of(form.rule)
    if not isinstance(match, ast.Match) or match.window.source != anchor.source:
        return ""
    at, pieces = ast.Edge(anchor.variable), []
    for piece in match.window.pieces:
        low, high = (ast.magnitude(edge.offset) for edge in (piece.low, piece.high))
        on_anchor = all(e.variable == at.variable and not e.end for e in (piece.low, piece.high))
        if not (on_anchor and low <= 0 <= high) or piece.is_point:
            pieces.append(piece)
            continue
        if low < 0:
            pieces.append(ast.Piece(piece.low, at, piece.low_open, True))
        if high > 0:
            pieces.append(ast.Piece(at, piece.high, True, piece.high_open))
    if not pieces or tuple(pieces) == match.window.pieces:
        return ""
    mended = ast.Window(anchor.source, tuple(pieces))
    return f"the anchor's own record matches; did you mean {mended}?"


def _check(name: str, summary: str, severity: Severity) -> tuple[str, Check]:
    def find(file: RuleFile) -> Iterator[Finding]:
        return (flaw.finding for flaw in file.once(flaws) if flaw.check == name)

    return name, Check(summary, find, severity)


CHECKS = dict(
    [
        _check("body-never-holds", "A body that no data can make true.", "error"),
        _check("head-never-holds", "A rule that no data can make hit.", "error"),
        _check("head-always-holds", "A rule that no data can make miss.", "warning"),
        _check("implied-condition", "A condition that follows from the others.", "warning"),
        _check("implied-relation", "An Allen relation that follows from the rest.", "hint"),
    ]
)
