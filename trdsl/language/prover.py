"""Proving that no data fits a formula, by a tableau over a temporal constraint network.

The search has a budget. Where that runs out nothing is proved, so a proof is never a guess.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, Union

from trdsl.language.network import Network

_STEPS = 8000
_DEPTH = 200
# A record that is asked for because of another one may ask for a third, and so on for ever.
_GENERATIONS = 2

Formula = Union["AtMost", "Flag", "AllOf", "OneOf", "Some", "Every", "Tally"]
# Records are numbered. The start of record `r` is the point `2*r`, and its end is `2*r + 1`.
OfRecord = Callable[[int], Formula]


class AtMost(NamedTuple):
    """`x - y <= most`"""

    x: Hashable
    y: Hashable
    most: int


class Flag(NamedTuple):
    name: Hashable
    value: bool


class AllOf(NamedTuple):
    parts: Sequence[Formula]


class OneOf(NamedTuple):
    parts: Sequence[Formula]


class Some(NamedTuple):
    source: tuple[str, ...]
    such_that: OfRecord


class Every(NamedTuple):
    """With `or_parts`, this covers each of the names that the source joins too."""

    source: tuple[str, ...]
    such_that: OfRecord
    or_parts: bool


class Tally(NamedTuple):
    """With `reached`, `least` records or more are `such_that`. Without it, fewer are not."""

    source: tuple[str, ...]
    such_that: OfRecord
    least: int
    reached: bool


FALSE = OneOf(())

_Task = tuple[Formula, int]


def impossible(formula: Formula) -> bool:
    return not _Search().may_hold((formula, 0), [])


class _Search:
    def __init__(self) -> None:
        self.network = Network()
        self.flags: dict[Hashable, bool] = {}
        self.records: list[tuple[tuple[str, ...], int]] = []
        self.laws: list[Every] = []
        self.tallies: list[Tally] = []
        self.steps = _STEPS
        self.last_exhausted: _Task | None = None

    def may_hold(self, task: _Task, choices: list[_Task], depth: int = 0) -> bool:
        """Assume the task, then an option of each choice. Where that fails, take it all back."""
        bounds, flags = len(self.network), len(self.flags)
        records, laws, tallies = len(self.records), len(self.laws), len(self.tallies)
        choices = [*choices]
        if self.assume([task], choices) and (
            not choices or self.steps < 0 or depth > _DEPTH or self.choose(choices, depth + 1)
        ):
            return True
        self.network.keep_first(bounds)
        while len(self.flags) > flags:
            self.flags.popitem()
        del self.records[records:], self.laws[laws:], self.tallies[tallies:]
        return False

    def choose(self, choices: list[_Task], depth: int, may_switch: bool = True) -> bool:
        *others, chosen = choices
        choice, generation = chosen
        assert isinstance(choice, OneOf)
        for option in choice.parts:
            if self.may_hold((option, generation), others, depth):
                return True
            # A later choice that had no way out may have none whatever is chosen here.
            stuck = self.last_exhausted
            if may_switch and stuck and any(other is stuck for other in others):
                reordered = [other for other in choices if other is not stuck]
                return self.choose([*reordered, stuck], depth, may_switch=False)
        self.last_exhausted = chosen
        return False

    def assume(self, tasks: list[_Task], choices: list[_Task]) -> bool:
        """Assume all that needs no choice, and add the rest to `choices`."""
        while tasks and self.steps >= 0:
            self.steps -= 1
            formula, generation = task = tasks.pop()
            if isinstance(formula, AtMost):
                if not self.network.add(*formula):
                    return False
            elif isinstance(formula, AllOf):
                tasks += [(part, generation) for part in formula.parts]
            elif isinstance(formula, OneOf):
                if not formula.parts:
                    return False
                if len(formula.parts) == 1:
                    tasks.append((formula.parts[0], generation))
                else:
                    choices.append(task)
            elif isinstance(formula, Flag):
                if self.flags.setdefault(*formula) != formula.value:
                    return False
            elif isinstance(formula, Some):
                record = len(self.records)
                self.records.append((formula.source, generation))
                self.network.add(2 * record, 2 * record + 1, 0)
                tasks += [task for law in self.laws for task in self.applied(law, record)]
                tasks.append((formula.such_that(record), generation))
            elif isinstance(formula, Every):
                self.laws.append(formula)
                for record in range(len(self.records)):
                    tasks += self.applied(formula, record)
            else:
                for other in self.tallies:
                    tasks += [(surplus, generation) for surplus in _surplus(formula, other)]
                self.tallies.append(formula)
        return True

    def applied(self, law: Every, record: int) -> list[_Task]:
        source, generation = self.records[record]
        covered = source == law.source or (law.or_parts and {*source} <= {*law.source})
        if not covered or generation >= _GENERATIONS or self.steps < 0:
            return []
        instance = law.such_that(record)
        self.steps -= _size(instance)
        return [(instance, generation + 1)]


def _size(formula: Formula) -> int:
    return sum(map(_size, formula.parts), 1) if isinstance(formula, (AllOf, OneOf)) else 1


def _surplus(first: Tally, second: Tally) -> list[Formula]:
    """Where one window holds more records than another, one of them lies outside the other."""
    many, few = (first, second) if first.reached else (second, first)
    if many.source != few.source or many.reached == few.reached or many.least < few.least:
        return []
    return [Some(many.source, lambda r: AllOf((many.such_that(r), few.such_that(r))))]
