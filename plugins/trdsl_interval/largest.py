"""Choosing the patterns to print: the largest, as far as they explain different intervals."""

import functools
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

import numpy as np

from trdsl_interval.patterns import Pattern

# A pattern is part of a larger one if that one's instances nearly always hold one of its own.
_HELD = 0.7
# Of a printed pattern's intervals, and of its heads, at least this share is in no better one.
_LEAST_NEW = 0.5
_GUESSES = 8


def largest(
    patterns: Sequence[Pattern],
    last: Collection[Pattern],
    intervals: int,
    are_sound: Callable[[list[Pattern]], list[bool]],
) -> list[Pattern]:
    """Those in `last` get only what the others leave unexplained.

    `are_sound` is costly, so it is asked only of patterns that would matter, and of several at
    once: the choice is made with guesses, and made again until it has needed none.
    """
    ranked = sorted(patterns, key=lambda pattern: (pattern in last, -pattern.intervals.size))
    choice, verdicts = _Choice(ranked, intervals), dict[Pattern, bool]()
    while True:
        kept, guessed = choice.made(verdicts)
        if not guessed:
            return kept
        verdicts.update(zip(guessed, are_sound(guessed), strict=True))


class _Choice:
    def __init__(self, ranked: Sequence[Pattern], intervals: int) -> None:
        self._ranked, self._intervals = ranked, intervals
        self._names = {pattern: Counter(pattern.signature) for pattern in ranked}
        self._with_name: dict[int, list[Pattern]] = {}
        for pattern in ranked:
            for name in self._names[pattern]:
                self._with_name.setdefault(name, []).append(pattern)
        self._is_part = functools.cache(self._mostly_in)

    def made(self, verdicts: Mapping[Pattern, bool]) -> tuple[list[Pattern], list[Pattern]]:
        """The patterns to print, unless the verdicts of some others were guessed."""
        guess, guessed = 2 * sum(verdicts.values()) >= len(verdicts), dict[Pattern, bool]()

        def is_sound(pattern: Pattern) -> bool:
            return verdicts[pattern] if pattern in verdicts else guessed.setdefault(pattern, guess)

        explained, kept = np.zeros(self._intervals, bool), []
        for pattern in self._ranked:
            if len(guessed) >= max(_GUESSES, len(verdicts) // 2):
                break
            if not verdicts.get(pattern, True):
                continue
            new = ~explained[pattern.intervals]
            if min(new.mean(), new[:, pattern.order[-1]].mean()) < _LEAST_NEW:
                continue
            wholes = (other for other in self._larger(pattern) if verdicts.get(other, True))
            is_part = any(self._is_part(pattern, other) and is_sound(other) for other in wholes)
            if not is_part and is_sound(pattern):
                explained[pattern.intervals] = True
                kept.append(pattern)
        return kept, [*guessed]

    def _larger(self, pattern: Pattern) -> Iterator[Pattern]:
        names = self._names[pattern]
        for other in min((self._with_name[name] for name in names), key=len):
            if len(other) > len(pattern) and names <= self._names[other]:
                yield other

    def _mostly_in(self, pattern: Pattern, other: Pattern) -> bool:
        own = np.zeros(self._intervals, bool)
        own[pattern.intervals] = True
        return bool((own[other.intervals].sum(axis=1) >= len(pattern)).mean() >= _HELD)
