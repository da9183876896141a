"""Writing a rule's measures into it."""

import math
from decimal import Decimal

import attrs

from trdsl.engine.results import Result
from trdsl.host.miner import Traits
from trdsl.language import ast
from trdsl.language.rules import Confidence, Rule

_SMALLEST_P = 1e-99


def annotated(result: Result, p: float | None, traits: Traits) -> Rule:
    """The rule with its confidence, and with the framework's notes before the miner's own."""
    notes: dict[str, ast.Argument] = {"hits": ast.Number(result.hits)}
    if result.support is not None:
        notes["support"] = ast.Percent(_percent(result.support, 0))
    if not traits.tests_itself and (lift := result.lift):
        notes["lift"] = ast.Number(f"{lift:.{2 if lift >= 2 else 3}g}")
    if p is not None:
        notes["p"] = p_note(p).value
    written = [ast.Keyword(key, value) for key, value in notes.items()]
    written += [note for note in result.rule.notes if note.key not in notes]
    return attrs.evolve(result.rule, confidence=_confidence(result), notes=tuple(written))


def p_note(p: float) -> ast.Keyword:
    """A p-value to one digit, which is all that it can claim."""
    return ast.Keyword("p", ast.Number(f"{max(p, _SMALLEST_P):.0e}"))


def _confidence(result: Result) -> Confidence | None:
    if (share := result.confidence) is None:
        return None
    # Rounding stays within the standard error, so that `trdsl test` passes on the same data.
    error = math.sqrt(share * (1 - share) / (result.hits + result.misses))
    return Confidence(_percent(share, 1, error))


def _percent(share: float, places: int, error: float = 1) -> Decimal:
    """A percentage that is all or none only if the share is."""
    while True:
        percent = round(100 * share, places)
        extreme = percent in (0, 100) and share not in (0, 1)
        if not extreme and abs(percent - 100 * share) <= 100 * error:
            return Decimal(str(percent))
        places += 1
