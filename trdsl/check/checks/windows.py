"""Windows that hold no time."""

import math
from collections.abc import Iterator

from trdsl.check.forms import MOST_CONDITIONS, forms, proofs
from trdsl.check.reading import statement_at
from trdsl.host.check import Check, Finding, RuleFile
from trdsl.language import ast, normal
from trdsl.language.lengths import exact_length
from trdsl.language.normal import POINTS, Bound, Conjunct, Form, Term
from trdsl.language.rules import Preamble


def empty_windows(file: RuleFile) -> list[Finding]:
    found = [
        finding for piece in file.nodes(ast.Piece) if (finding := _by_offsets(piece, file.preamble))
    ]
    return found + [finding for form in file.once(forms) for finding in _by_variables(form, file)]


def with_empty_windows(file: RuleFile) -> set[int]:
    """The `id` of each rule that has one. That fault is enough, so other checks pass it by."""
    windows = (finding.at for finding in file.once(empty_windows))
    return {id(statement_at(file, at.span)) for at in windows if isinstance(at, ast.Node)}


def _by_offsets(piece: ast.Piece, preamble: Preamble) -> Finding | None:
    low, high = (exact_length(edge.offset, preamble) for edge in (piece.low, piece.high))
    if (low.is_infinite() and low > 0) or (high.is_infinite() and high < 0):
        hint = "from the start of the data is t-inf, and to its end is t+inf"
        return Finding(piece, "this window is empty: nothing happens at inf", hint)
    # A record's end is no earlier than its start, but may be any later.
    if piece.low.variable != piece.high.variable or piece.low.end < piece.high.end:
        return None
    mixed = low and high and type(piece.low.offset) is not type(piece.high.offset)
    if mixed and not (preamble.unit and preamble.unit.duration):
        return None
    if low > high:
        return _reversed(piece)
    if low == high and (piece.low_open or piece.high_open):
        return Finding(piece, "this window is empty", "include both edges, or widen it")
    if preamble.in_steps and low.is_finite() and high.is_finite():
        first = math.floor(low) + 1 if piece.low_open else math.ceil(low)
        if first > high or (first == high and piece.high_open):
            return Finding(piece, "this window holds no whole step", "widen it")
    return None


def _reversed(piece: ast.Piece) -> Finding:
    turned = ast.Piece(piece.high, piece.low, piece.high_open, piece.low_open)
    return Finding(piece, "this window is reversed", f"the earlier edge goes first: [{turned}]")


def _by_variables(form: Form, file: RuleFile) -> Iterator[Finding]:
    """Windows between two variables that earlier conditions put in the other order."""
    conjuncts = form.body + form.head
    for index, (written, condition) in enumerate(conjuncts[:MOST_CONDITIONS]):
        if isinstance(written, ast.Not) and isinstance(condition, normal.Not):
            written, condition = written.condition, condition.inner
        if not (isinstance(written, ast.Match) and isinstance(condition, normal.Seen)):
            continue
        piece, *others = condition.pieces
        low, high = piece.offsets()
        if others or piece.low.variable == piece.high.variable or isinstance(high - low, float):
            continue
        first, last = (Term(POINTS[edge.end], (edge.variable,)) for edge in piece[:2])
        opens = Conjunct(written, Bound(first, last, "<=", int(high - low)))
        given, proof = conjuncts[:index], file.once(proofs)
        if proof.never_true(form.anchor, [*given, opens]) and not proof.never_true(
            form.anchor, given
        ):
            yield _reversed(written.window.pieces[0])


_SUMMARY = "A window that is reversed or empty."
CHECKS = {"empty-window": Check(_SUMMARY, lambda file: file.once(empty_windows), "error")}
