"""Whether data keeps each rule."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal

import attrs

from trdsl.audit.examples import Example
from trdsl.audit.misses import first_misses
from trdsl.data.dataset import Dataset
from trdsl.engine.evaluator import Evaluator
from trdsl.engine.results import Result, Results, percentage
from trdsl.language.parser import Rules, as_rules
from trdsl.language.rules import Rule
from trdsl.parts.choice import evaluator_for
from trdsl.parts.scan import Scan

if TYPE_CHECKING:
    from trdsl.parts.evaluator import PartEvaluator

Status = Literal["passed", "failed", "untested"]

SIGNIFICANCE = 0.01


@attrs.frozen
class Outcome:
    """`message` says why, and `misses` has the first few of a rule that failed."""

    result: Result
    status: Status
    message: str
    misses: tuple[Example, ...] = ()


def verify(
    rules: Rules, data: Dataset | Scan | Evaluator, *, show: int = 3, client: Any = None
) -> list[Outcome]:
    """What `trdsl test` finds for each rule, with up to `show` misses."""
    rules = as_rules(rules)
    if isinstance(data, Evaluator) and client is None:
        return outcomes_of(rules, data, show)
    data = data.data if isinstance(data, Evaluator) else data
    with evaluator_for(rules, data, None, None, client) as evaluator:
        outcomes = outcomes_of(rules, evaluator, show)
        if isinstance(evaluator, Evaluator):
            return outcomes
        results = Results(tuple(outcome.result for outcome in outcomes)).detached()
    return [attrs.evolve(o, result=result) for o, result in zip(outcomes, results, strict=True)]


def outcomes_of(
    rules: Sequence[Rule], evaluator: "Evaluator | PartEvaluator", show: int
) -> list[Outcome]:
    outcomes = [Outcome(result, *_judge(result)) for result in evaluator.evaluate(rules)]
    failed = [place for place, outcome in enumerate(outcomes) if outcome.status == "failed"]
    found = first_misses([rules[place] for place in failed], evaluator, show)
    for place, misses in zip(failed, found, strict=True):
        outcomes[place] = attrs.evolve(outcomes[place], misses=tuple(misses))
    return outcomes


def run_passes(outcomes: Iterable[Outcome], strict: bool = False) -> bool:
    """A run that tested nothing never passes."""
    statuses = {outcome.status for outcome in outcomes}
    return "passed" in statuses and not statuses & {"failed", "untested" if strict else None}


def _judge(result: Result) -> tuple[Status, str]:
    hits, decided, stated = result.hits, result.hits + result.misses, result.rule.confidence
    if not decided:
        if result.undecided:
            return "untested", f"every activation is undecided ({result.undecided:,})"
        return "untested", "the body is never true"
    held = f"held in {hits:,} of {decided:,} ({percentage(result.confidence)})"
    held += f", with {result.undecided:,} more undecided" * bool(result.undecided)
    wanted = Fraction(stated.percent) / 100 if stated else 1
    if hits >= wanted * decided:
        return "passed", held
    if stated is None:
        return "failed", f"{held}, and must always hold"
    if stated.at_least:
        return "failed", f"{held}, and must hold in {stated}"
    from scipy.special import betainc

    # The binomial chance of that many hits or fewer.
    chance = betainc(decided - hits, hits + 1, float(1 - wanted))
    if chance > SIGNIFICANCE:
        return "passed", f"{held}, which is within chance of {stated}"
    return "failed", f"{held}, which is too far below {stated} to be chance (p={chance:.2g})"
