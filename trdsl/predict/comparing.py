"""Which rules hold differently in two data sets, or among the values of a column."""

from typing import Any

import attrs
import numpy as np

from trdsl.arrays import Ints
from trdsl.data.column import Column
from trdsl.data.dataset import Dataset
from trdsl.data.headers import matching
from trdsl.data.records import NO_ROW
from trdsl.engine.evaluator import Evaluator
from trdsl.errors import TrdslError, suggest
from trdsl.language import ast
from trdsl.language.parser import Rules, as_rules
from trdsl.language.rules import Rule
from trdsl.predict.groups import Outcomes, Side, contrasts
from trdsl.stats.intervals import newcombe

_MOST_GROUPS = 10_000


@attrs.frozen
class Comparison:
    """`change` is the confidence in `b` minus that in `a`. The p-values are corrected."""

    rule: Rule
    differs: list[str]
    a: Side
    b: Side
    change: float | None
    change_interval: tuple[float, float] | None
    p_confidence: float
    p_delay: float
    # Whether delays are in seconds.
    timed: bool

    def to_dict(self) -> dict[str, Any]:
        sides = {"a": attrs.asdict(self.a), "b": attrs.asdict(self.b)}
        return _named(self) | sides


@attrs.frozen
class Group:
    """A rule's results for one value of a column, and how they differ from all the others'."""

    rule: Rule
    group: str | None
    differs: list[str]
    side: Side
    p_confidence: float
    p_delay: float
    timed: bool

    def to_dict(self) -> dict[str, Any]:
        fields = _named(self) | attrs.asdict(self.side)
        del fields["side"]
        return fields


def _named(found: Comparison | Group) -> dict[str, Any]:
    fields = attrs.asdict(found, recurse=False)
    return {"name": found.rule.label} | fields | {"rule": str(found.rule)}


def compare(
    rules: Rules,
    a: Dataset,
    b: Dataset,
    *,
    all: bool = False,
    jobs: int | None = None,
    budget: int | None = None,
) -> list[Comparison]:
    """The rules whose confidence or delay differs, the clearest first; or `all`, in order."""
    evaluators = Evaluator(a, jobs, budget), Evaluator(b, jobs, budget)
    listed, found = as_rules(rules), []
    for rule in listed:
        outcomes = [Outcomes.of(each.verdicts(_declaring(rule, a, b))) for each in evaluators]
        first, second = contrasts(outcomes, len(listed))
        change = interval = None
        if first.rate and second.rate:
            change = second.rate.share - first.rate.share
            interval = newcombe(first.rate, second.rate)
        tests = first.p_confidence, first.p_delay
        sides = first.side, second.side
        found.append(
            Comparison(rule, first.differs, *sides, change, interval, *tests, outcomes[0].timed)
        )
    if all:
        return found
    return sorted((c for c in found if c.differs), key=lambda c: min(c.p_confidence, c.p_delay))


def _declaring(rule: Rule, a: Dataset, b: Dataset) -> Rule:
    """A name that only one of the data sets has is an empty stream in the other."""
    preamble = rule.preamble
    parts = (part for side in (rule.body, rule.head) for part in preamble.expanded(side).walk())
    names = {
        part for part in parts if isinstance(part, ast.Name) and part.text not in preamble.declared
    }
    lone = [name for name in names if (name.text in a) != (name.text in b)]
    series = tuple(name for name in lone if name.text in a.series + b.series)
    events = tuple(name for name in lone if name not in series)
    wider = attrs.evolve(preamble, events=preamble.events + events, series=preamble.series + series)
    return attrs.evolve(rule, preamble=wider)


def compare_by(
    rules: Rules, data: Dataset, column: str, *, jobs: int | None = None, budget: int | None = None
) -> list[Group]:
    """Each rule's results for each value that the column has in the rows of its anchors."""
    evaluator, listed, found = Evaluator(data, jobs, budget), as_rules(rules), []
    codes, labels, by_entity = _grouping(data, column)
    for rule in listed:
        verdicts = evaluator.verdicts(rule)
        anchors = verdicts.anchors.take(verdicts.index)
        rows = np.full(len(anchors), NO_ROW) if anchors.row is None else anchors.row
        code = codes[anchors.entity if by_entity else rows]
        present, sizes = np.unique(code, return_counts=True)
        if len(present) > _MOST_GROUPS:
            raise TrdslError(
                f"--by {column} makes {len(present):,} groups, and the limit is {_MOST_GROUPS:,}; "
                "split by a column with fewer values"
            )
        outcomes = Outcomes.of(verdicts)
        groups = np.split(np.argsort(code, kind="stable"), sizes.cumsum()[:-1])
        tested = contrasts([outcomes.take(group) for group in groups], len(listed))
        for place, c in zip(present if len(present) else [-1], tested, strict=True):
            tests = c.p_confidence, c.p_delay
            found.append(Group(rule, labels[place], c.differs, c.side, *tests, outcomes.timed))
    return found


def _grouping(data: Dataset, name: str) -> tuple[Ints, list[str | None], bool]:
    """A code for each row or entity and one more for `NO_ROW`, their labels, and which it is."""
    roles = (role for origin in data.origins for role in origin.roles.split(", "))
    entity = [role.removeprefix("entity=") for role in roles if role.startswith("entity=")]
    choices = list(dict.fromkeys([*data.columns, *data.facts, *entity, "entity"]))
    if not (matches := matching([name], choices)):
        hint = suggest(name, choices) or f"the choices are {', '.join(choices)}"
        raise TrdslError(f"--by: there is no column {name!r}; {hint}")
    if (column := data.columns.get(matches[0]) or data.facts.get(matches[0])) is None:
        return np.arange(len(data.entities)), [*data.entities, None], True
    codes, labels = _sorted_codes(column)
    return np.append(codes, len(labels)), [*labels, None], matches[0] not in data.columns


def _sorted_codes(column: Column) -> tuple[Ints, list[str]]:
    """An empty cell has the code after the last label's."""
    if column.numbers is not None and column.codes is None:
        values = np.unique(column.numbers[~np.isnan(column.numbers)])
        return np.searchsorted(values, column.numbers), [f"{value:.15g}" for value in values]
    labels = sorted(column.labels, key=lambda label: (label.isdecimal() * len(label), label))
    rank = {label: place for place, label in enumerate(labels)}
    return np.array([*map(rank.get, column.labels), len(labels)])[column.codes], labels
