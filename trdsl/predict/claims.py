"""What forecasts and plans share: what a rule says of its head, and why one is left out."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from trdsl.arrays import Floats
from trdsl.errors import TrdslError, notices
from trdsl.language.rules import Rule

T = TypeVar("T")

_LISTED = 5


def claimed_confidence(rule: Rule) -> float:
    return 1.0 if rule.confidence is None else float(rule.confidence.percent / 100)


def claimed_delays(rule: Rule) -> Floats:
    """The share of hits in equal bins of the head's window: its `delay` note, or else one bin."""
    bins = rule.plain_notes().get("delay", [])
    counts = isinstance(bins, list) and all(isinstance(n, int | float) and n >= 0 for n in bins)
    if counts and any(bins):
        return np.array([count / sum(bins) for count in bins])
    return np.ones(1)


class Unusable(TrdslError):
    """A rule cannot serve the purpose. The message says why."""


def note_left_out(reasons: list[tuple[Rule, str]]) -> None:
    for rule, reason in reasons[:_LISTED]:
        notices.warning(f"left out, since {reason}: {rule.label or Rule(rule.body, rule.head)}")
    if len(reasons) > _LISTED:
        notices.warning(f"left out {len(reasons) - _LISTED:,} more rules")


def read_option(option: str, given: Any, read: Callable[[Any], T]) -> T:
    try:
        return read(given)
    except ValueError as error:
        raise TrdslError(f"{option} cannot be {str(given)!r}; {error}") from None
