"""From a miner's candidates to the rules that are printed, best first."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import attrs

from trdsl.engine.results import Result
from trdsl.host.mining_options import flag
from trdsl.language import ast
from trdsl.language.rules import Rule
from trdsl.mining.judge import Judge
from trdsl.mining.redundancy import Explained, subject
from trdsl.mining.search import BY_CHANCE, REDUNDANT, Search
from trdsl.parallel import in_threads
from trdsl.stats.rates import divergence, evidence_needed, stepped_up

_FALSE_DISCOVERIES = 0.02
# Copying a large process takes longer than testing this many.
_FEW_RULES = 16


@attrs.frozen(eq=False)
class Selected:
    """`strength` ranks the rules. `p` is corrected for the search, and None if untested."""

    result: Result
    strength: float
    evidence: float = 0.0
    p: float | None = None


def within_thresholds(
    rules: Sequence[Rule], search: Search, judge: Judge, jobs: int | None = 1
) -> list[Result]:
    """The measures of the rules that meet the shared options."""
    kept = []
    for result in judge.measures(rules, jobs):
        failed = next((o for o in _unmet(result, search) if o not in search.traits.applies), None)
        if failed:
            search.removed(flag(failed))
        else:
            kept.append(result)
    return kept


def ranked(results: Sequence[Result], jobs: int | None = None) -> list[Selected]:
    """Every rule, untested."""
    strengths = in_threads(lambda r: _strength(r, r.hits + r.misses), results, jobs)
    return _best_first(list(map(Selected, results, strengths)))


def sound(results: Sequence[Result], search: Search, judge: Judge, tried: int) -> list[Selected]:
    """The rules that beat chance, earn their conditions, and explain something new."""
    descriptive = search.traits.descriptive
    # Each rule that stands lowers the bar for the rest, and at most all of them stand.
    allowance = 1 if descriptive else len(results)

    def needed(rule: Rule) -> float:
        return math.log(max(search.charge(rule, tried) / allowance, 1) / _FALSE_DISCOVERIES)

    def significant(result: Result) -> Selected | None:
        rule, trial, bar = result.rule, judge.trial(result.rule), needed(result.rule)
        if isinstance(rule.body, ast.And) and not descriptive and trial.evidence(bar) >= bar:
            rule, trial = judge.pruned(rule, evidence_needed(tried))
        if (evidence := trial.evidence(bar)) < bar:
            search.removed(BY_CHANCE)
            return None
        for each in [result] if rule is result.rule else within_thresholds([rule], search, judge):
            return Selected(each, max(evidence, _strength(each, trial.worth)), evidence)
        return None

    def new(rivals: list[Selected]) -> list[Selected]:
        if len(rivals) == 1 or descriptive:
            return rivals
        explained, kept = Explained(judge), []
        for rival in rivals:
            rule = rival.result.rule
            if evidence := explained.admitted(rule, needed(rule)):
                kept.append(attrs.evolve(rival, evidence=min(evidence, rival.evidence)))
        search.removed(REDUNDANT, len(rivals) - len(kept))
        return kept

    by_subject: dict[object, list[Selected]] = {}
    tested = search.map(significant, results, "rules to test", forks=len(results) > _FEW_RULES)
    for each in _best_first([s for s in tested if s]):
        by_subject.setdefault(subject(each.result.rule), []).append(each)
    by_head = search.map(new, [*by_subject.values()], "heads whose rules to compare", forks=True)
    standing = [s for kept in by_head for s in kept]
    corrected = [search.charge(s.result.rule, tried) * math.exp(-s.evidence) for s in standing]
    adjusted = zip(standing, corrected if descriptive else stepped_up(corrected), strict=True)
    kept = [attrs.evolve(each, p=p) for each, p in adjusted if p <= _FALSE_DISCOVERIES]
    search.removed(BY_CHANCE, len(standing) - len(kept))
    return _best_first(kept)


def _strength(result: Result, trials: float) -> float:
    """How much likelier the rule makes its verdicts than the base rate does, in nats."""
    confidence, base_rate = result.confidence or 0, result.base_rate or 0
    return trials * divergence(confidence, base_rate) if confidence > base_rate else 0.0


def _best_first(selected: list[Selected]) -> list[Selected]:
    def order(each: Selected) -> tuple[float, int, str]:
        text = str(each.result.rule)
        return -round(each.strength, 6), len(text), text

    return sorted(selected, key=order)


def unmet_by_text(rule: Rule, search: Search) -> Iterator[str]:
    options = search.options
    if options.target and not _is_about(rule, options.target):
        yield "target"
    # A miner that applies the horizon may write steps, with which a duration does not compare.
    horizon = None if "horizon" in search.traits.applies else options.horizon
    if horizon is not None and not _is_within(rule, horizon, search):
        yield "horizon"


def _unmet(result: Result, search: Search) -> Iterator[str]:
    options = search.options
    yield from unmet_by_text(result.rule, search)
    if result.hits < options.min_count:
        yield "min_count"
    if Fraction(result.hits, max(result.hits + result.misses, 1)) < options.min_confidence:
        yield "min_confidence"
    if result.targets and Fraction(result.covered or 0, result.targets) < options.min_support:
        yield "min_support"


def _is_about(rule: Rule, targets: Sequence[str]) -> bool:
    parts = (
        part for head in (rule.head, rule.preamble.expanded(rule.head)) for part in head.walk()
    )
    return any(isinstance(part, ast.Name) and part.text in targets for part in parts)


def _is_within(rule: Rule, horizon: ast.Amount, search: Search) -> bool:
    timeline = search.timeline_for(rule.preamble.unit)
    edges = (part for side in (rule.body, rule.head) for part in side.walk())
    offsets = [edge.offset for edge in edges if isinstance(edge, ast.Edge)]
    return all(
        ast.magnitude(offset).is_finite() and abs(timeline.ticks(offset)) <= timeline.ticks(horizon)
        for offset in offsets
    )
