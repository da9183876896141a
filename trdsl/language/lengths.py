"""Lengths of time as plain numbers."""

from decimal import Decimal

from trdsl.language import ast
from trdsl.language.rules import Preamble
from trdsl.language.spelling import EXACT, SECONDS

_UNITS = ("d", "h", "m", "s", "ms", "us", "ns")


def exact_length(amount: ast.Amount, preamble: Preamble) -> Decimal:
    """In seconds, unless it is a bare number in a file with no unit."""
    if isinstance(amount, ast.Number) and preamble.unit and preamble.unit.duration:
        return EXACT.multiply(amount.value, preamble.unit.duration.seconds)
    return ast.magnitude(amount)


def length(amount: ast.Amount, preamble: Preamble) -> float:
    return float(exact_length(amount, preamble))


def roughly(size: float, timed: bool) -> str:
    """Three digits or so, in the largest unit that it fills twice if it is in seconds."""
    unit = ""
    if timed and size:
        unit = next((unit for unit in _UNITS if abs(size) >= 2 * SECONDS[unit]), "ns")
        size /= float(SECONDS[unit])
    return (f"{size:.0f}" if abs(size) >= 100 else f"{size:.3g}") + unit
