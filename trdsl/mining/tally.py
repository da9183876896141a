"""What a search counts on its way. The tallies of its parts add up to that of the whole."""

import threading
from collections import Counter

from trdsl.language import ast
from trdsl.language.rules import Rule


class Tally:
    # One for all, so that a tally can be pickled.
    _lock = threading.Lock()

    def __init__(self) -> None:
        self.candidates = 0
        self.removals: Counter[str] = Counter()
        self.shortcuts: set[str] = set()
        self._favoured: dict[tuple[ast.Condition, ast.Condition], int] = {}

    def tried(self, candidates: int) -> None:
        """Count candidates that were looked at, so that significance can pay for them."""
        with self._lock:
            self.candidates += candidates

    def favoured(self, rule: Rule, among: int) -> None:
        """Charge a rule's anchor and head for only so many candidates.

        They must come from one small family that was fixed before the data was seen.
        """
        self._favoured[_outline(rule)] = among

    def charge(self, rule: Rule, usual: int) -> int:
        """How many candidates a rule's significance pays for."""
        return min(usual, self._favoured.get(_outline(rule), usual))

    def removed(self, reason: str, candidates: int = 1) -> None:
        """Count candidates that a threshold removed, such as `--min-support`."""
        with self._lock:
            self.removals[reason] += candidates

    def cut_short(self, why: str) -> None:
        """Tell the user, once, that some of the search was left out, and what to change."""
        self.shortcuts.add(why)

    def add(self, other: "Tally") -> None:
        with self._lock:
            self.candidates += other.candidates
            self.removals.update(other.removals)
            self.shortcuts |= other.shortcuts
            self._favoured |= other._favoured

    def since(self, earlier: "Tally") -> "Tally":
        """What this has counted beyond that."""
        more = Tally()
        with self._lock:
            more.candidates = self.candidates - earlier.candidates
            more.removals = self.removals - earlier.removals
            more.shortcuts = self.shortcuts - earlier.shortcuts
            more._favoured = dict(self._favoured.items() - earlier._favoured.items())
        return more


def _outline(rule: Rule) -> tuple[ast.Condition, ast.Condition]:
    return ast.conjuncts(rule.body)[0], rule.head
