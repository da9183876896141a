"""Heads that look ahead from a time at which the body is not yet known."""

from collections.abc import Iterator

from trdsl.check.forms import forms
from trdsl.host.check import Check, Finding, RuleFile
from trdsl.language.normal import Active, All, Any, Edge, Form, Normal, Not, Seen
from trdsl.language.printer import show_conjunct

Binders = dict[int, Seen]


def early_head(file: RuleFile) -> Iterator[Finding]:
    for form in file.once(forms):
        if form.body and (finding := _early_head(form)):
            yield finding


def _early_head(form: Form) -> Finding | None:
    head = form.head[0].normal
    while isinstance(head, Not):
        head = head.inner
    if not isinstance(head, Seen):
        return None
    opening = min((piece.low for piece in head.pieces), key=lambda edge: edge.offset)
    if opening.offset < 0 or all(piece.high == opening._replace(offset=0) for piece in head.pieces):
        return None
    binders = {c.variable: c for _, c in form.body if isinstance(c, Seen) and c.variable}
    earliest = dict(_earliest(opening, binders))
    for written, condition in form.body:
        if any(_may_be_later(edge, earliest, binders) for edge in _known_at(condition)):
            message = f"this window opens before {show_conjunct(written)} is known"
            hint = "the rule describes, but cannot forecast; to forecast, open the window later"
            return Finding(form.head[0].written, message, hint)
    return None


def _known_at(condition: Normal) -> Iterator[Edge]:
    """The times that must have passed before a condition is known."""
    if isinstance(condition, Seen):
        if condition.variable and condition.pick != "last":
            yield Edge(condition.variable, False, 0)
        else:
            yield from (piece.high for piece in condition.pieces)
    elif isinstance(condition, Active):
        yield condition.piece.high
    elif isinstance(condition, Not):
        yield from _known_at(condition.inner)
    elif isinstance(condition, All | Any):
        for part in condition.parts:
            yield from _known_at(part._replace(variable=None) if isinstance(part, Seen) else part)
    else:
        yield from (edge for term in (condition.left, condition.right) for edge in term.reads)


def _earliest(edge: Edge, binders: Binders) -> Iterator[tuple[tuple[int, bool], float]]:
    """Points of the rule, each with the least time from it to the edge."""
    variable, end, offset = edge
    if end:
        yield (variable, True), offset
    yield (variable, False), offset
    if variable in binders:
        low = min((piece.low for piece in binders[variable].pieces), key=lambda e: e.offset)
        yield from _earliest(low._replace(offset=low.offset + offset), binders)


def _may_be_later(edge: Edge, earliest: dict[tuple[int, bool], float], binders: Binders) -> bool:
    variable, end, offset = edge
    if (variable, end) in earliest:
        return offset > earliest[variable, end]
    if end or variable not in binders:
        return False
    high = max((piece.high for piece in binders[variable].pieces), key=lambda e: e.offset)
    return _may_be_later(high._replace(offset=high.offset + offset), earliest, binders)


CHECKS = {
    "early-head": Check("A head's window that opens before the body is known.", early_head, "hint")
}
