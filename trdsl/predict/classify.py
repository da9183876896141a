"""Labelling entities by weighted fuzzy rules."""

import math
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from trdsl.arrays import Floats
from trdsl.data.dataset import Dataset
from trdsl.engine.evaluator import Evaluator
from trdsl.errors import TrdslError, notices
from trdsl.language import ast
from trdsl.language.joins import free_variables
from trdsl.language.parser import Rules, as_rules, collecting_later
from trdsl.language.rules import Preamble, Rule
from trdsl.language.scopes import anchor_of
from trdsl.language.spans import RuleError

# The degrees of single tests that are kept for other rules to use.
_REMEMBERED = 16_000_000


class Labelled(NamedTuple):
    """`label` is None where no class leads. `margin` is its lead over the next class."""

    entity: str
    label: str | None
    margin: float
    scores: dict[str, float]


class _Vote(NamedTuple):
    """A rule as its degrees, each of which may count from 1 down, and the class that they weigh."""

    degrees: tuple[tuple[ast.Member, bool], ...]
    label: str
    weight: float


def classify(
    rules: Rules, data: Dataset, *, jobs: int | None = None, budget: int | None = None
) -> list[Labelled]:
    """Each entity's class: that whose rules' `member` degrees times `weight` notes sum highest."""
    evaluator = Evaluator(data, jobs=jobs, budget=budget)
    groups: dict[tuple[ast.Condition, Preamble], list[_Vote]] = {}
    subjects: dict[object, Rule] = {}
    for rule in as_rules(rules):
        subject, label, sign = _class_of(rule)
        if subjects.setdefault(subject, rule) is not next(iter(subjects.values())):
            message = f"this head is about {subject}, and the first is about {next(iter(subjects))}"
            raise RuleError("classify", message, rule.head.span, "keep the rules for one column")
        crisp, degrees = _parted(rule)
        vote = _Vote(degrees, label, sign * _weight(rule))
        groups.setdefault((crisp, rule.preamble), []).append(vote)
    if not groups:
        raise TrdslError("there are no rules to classify by")
    labels = sorted({vote.label for votes in groups.values() for vote in votes})
    scores = {label: np.zeros(len(data.entities)) for label in labels}
    for (crisp, preamble), votes in groups.items():
        for vote, degree in _degrees(crisp, votes, preamble, evaluator):
            scores[vote.label] += vote.weight * degree
    return _decided(data.entities, labels, np.stack([*scores.values()]))


def _class_of(rule: Rule) -> tuple[str, str, int]:
    """The column that a head speaks of, its class, and whether the rule is for it or against."""
    head, sign = (rule.head.condition, -1) if isinstance(rule.head, ast.Not) else (rule.head, 1)
    match head:
        case ast.Compare("==" | "!=" as operator, value, ast.Text() | ast.Number() as label):
            names = (part.text for part in value.walk() if isinstance(part, ast.Name))
            column = value.column if isinstance(value, ast.Cell) else next(names, str(value))
            text = label.text if isinstance(label, ast.Text) else str(label)
            return repr(column), text, sign if operator == "==" else -sign
        case ast.Match(ast.Window(ast.Name(name))):
            column, dot, text = name.partition(".")
            return (repr(column), text, sign) if dot else ("events", name, sign)
    hint = 'write it as t.class=="bell", or as t.class!="bell" for a rule against a class'
    raise RuleError("classify", "this head names no class", rule.head.span, hint)


def _weight(rule: Rule) -> float:
    weight = rule.plain_notes().get("weight")
    if not isinstance(weight, int | float) or not math.isfinite(weight):
        hint = "add a number such as {weight=1}, or mine rules with 'trdsl mine fuzzy'"
        raise RuleError("classify", "this rule has no weight", rule.span, hint)
    return weight


def _parted(rule: Rule) -> tuple[ast.Condition, tuple[tuple[ast.Member, bool], ...]]:
    """The anchor with the conditions that simply hold or fail, and the tests that have a degree."""
    anchor = anchor_of(rule)
    crisp: list[ast.Condition] = [ast.anchor(anchor.source, anchor.variable)]
    degrees = []
    for condition in anchor.rest:
        test = condition.condition if isinstance(condition, ast.Not) else condition
        match test:
            case ast.Compare(">" | ">=" | "<" | "<=" as sign, ast.Member() as degree, ast.Number()):
                below = sign[0] == "<"
            case ast.Compare(">" | ">=" | "<" | "<=" as sign, ast.Number(), ast.Member() as degree):
                below = sign[0] == ">"
            case _:
                crisp.append(condition)
                continue
        if free_variables(test) - {anchor.variable}:
            hint = f"test values at times from the anchor, {anchor.variable}"
            raise RuleError("classify", "this degree is of another record", degree.span, hint)
        degrees.append((degree, below != (test is not condition)))
    return ast.conjunction(*crisp), tuple(degrees)


def _degrees(
    crisp: ast.Condition, votes: Sequence[_Vote], preamble: Preamble, evaluator: Evaluator
) -> Iterator[tuple[_Vote, Floats]]:
    """Each vote's degree in each entity: the highest at any activation, and 0 where unknown."""
    members = dict.fromkeys(member for vote in votes for member, _ in vote.degrees)
    # The real heads are never read, since new data has no classes. This one has the tests checked.
    tests = [ast.Compare(">", member, ast.Number(0)) for member in members]
    head = ast.conjunction(*tests) if tests else ast.conjuncts(crisp)[0]
    verdicts = evaluator.verdicts(Rule(crisp, head, preamble=preamble))
    frame, known = verdicts.frame(verdicts.index).remembering(), dict[ast.Member, Floats]()
    for vote in votes:
        product = np.ones(len(frame))
        for member, below in vote.degrees:
            if (degree := known.get(member)) is None:
                with np.errstate(all="ignore"):
                    degree = verdicts.planner.values.value(preamble.expanded(member)).values(frame)
                if len(known) * len(frame) < _REMEMBERED:
                    known[member] = degree
            product *= 1 - degree if below else degree
        highest = np.zeros(len(evaluator.data.entities))
        np.maximum.at(highest, frame.entity, np.fmax(product, 0))
        yield vote, highest


@collecting_later()
def _decided(entities: Sequence[str], labels: Sequence[str], scores: Floats) -> list[Labelled]:
    """`scores` has a row for each class."""
    scores = scores.round(9) + 0.0
    # With one class, the alternative is every other, and scores 0.
    second = np.partition(scores, -2, axis=0)[-2] if len(labels) > 1 else scores[0].clip(max=0)
    margins = (scores.max(0) - second).round(9)
    if unlabelled := np.count_nonzero(margins <= 0):
        notices.warning(
            f"no label for {unlabelled:,} of the entities: no rule fits, or classes tie"
        )
    best = np.array([*labels, None], object)[np.where(margins > 0, scores.argmax(0), -1)]
    each = map(dict, map(zip, repeat(labels), zip(*scores.tolist(), strict=True)))
    fields = zip(entities, best.tolist(), margins.tolist(), each, strict=True)
    return list(map(tuple.__new__, repeat(Labelled), fields))
