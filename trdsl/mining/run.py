"""Running a miner: its search, then the measures, thresholds and tests that all miners share."""

import functools
import inspect
from collections.abc import Sequence
from typing import Any

import attrs

from trdsl.cluster import needs
from trdsl.data.dataset import Dataset
from trdsl.engine.results import Result
from trdsl.errors import TrdslError, suggest
from trdsl.host.miner import Traits, checked, configure, is_streaming, miner_named, traits_of
from trdsl.host.mining_options import SharedOptions
from trdsl.language import ast
from trdsl.language.rules import Preamble, Rule, RuleSet
from trdsl.mining import holdout, selection
from trdsl.mining.judge import Judge
from trdsl.mining.notes import annotated
from trdsl.mining.outcome import Outcome, as_file, report
from trdsl.mining.placement import Placed, placed
from trdsl.mining.search import REDUNDANT, Progress, Search, ctrl_c_stops
from trdsl.parallel import cut
from trdsl.parts.scan import Scan

MOST_RULES = 200_000


def mine(miner: str | type, data: Dataset | Scan, *, client: Any = None, **options: Any) -> RuleSet:
    """The rules that a miner finds, best first. Give the miner's name, or its class.

    `client` is a `distributed.Client`, a Dask scheduler's address, or "local".
    """
    kind = miner_named(miner) if isinstance(miner, str) else checked(miner)
    instance, shared = configure(kind, options)
    with placed(data, instance, shared, client) as where:
        return run_miner(instance, shared, where).rules


def run_miner(
    miner: Any, options: SharedOptions, where: Placed, progress: Progress | None = None
) -> Outcome:
    data = where.data
    if "target" not in traits_of(miner).applies:
        _check_targets(options, data)
    if is_streaming(miner):
        from trdsl.mining.streaming import StreamRun

        return StreamRun(miner, options, {}).read([data])
    traits = traits_of(miner)
    prepare = functools.partial(_prepared, options=options, traits=traits)
    search, judge = prepare(data, progress=progress)
    if where.remote:
        from trdsl.mining.remote import Remote

        search.remote = Remote(*where.remote, prepare, judge)
    candidates = _candidates(miner, search.timeline_for(None).data, search)

    if search.remote:
        search.remote.cluster.require(needs.sources_of(candidates))
    results = _measured(candidates, search, judge)
    tried = max(search.candidates if _searches_all(options, traits) else 0, len(candidates))
    if traits.tests_itself:
        selected = [selection.Selected(result, 0) for result in results]
    elif options.all:
        selected = selection.ranked(results, options.jobs)
    else:
        selected = selection.sound(results, search, judge, tried)
        if hasattr(miner, "distinct"):
            # Only their miner can judge redundancy among descriptive rules.
            kept = set(miner.distinct([each.result.rule for each in selected]))
            search.removed(REDUNDANT, len(selected) - len(kept))
            selected = [each for each in selected if each.result.rule in kept]
    rules = [annotated(s.result, s.p, traits) for s in selected[: options.top]]
    report(search, len(rules))
    return Outcome(as_file(rules, data.series), search.interrupted)


def _prepared(
    data: Dataset, options: SharedOptions, traits: Traits, progress: Progress | None = None
) -> tuple[Search, Judge]:
    if _searches_all(options, traits):
        # The sources that the miner's own tests have built need not be built again.
        return (search := Search(data, options, traits, progress)), search.judge
    searched, held_out = holdout.split(data, options.seed)
    return Search(searched, options, traits, progress), Judge(data, options.seed, held_out)


def _searches_all(options: SharedOptions, traits: Traits) -> bool:
    return options.all or traits.counts_candidates


def _measured(rules: list[Rule], search: Search, judge: Judge) -> list[Result]:
    """Rules share their work, so they stay together here, and a worker gets one long run."""
    if not search.remote:
        return selection.within_thresholds(rules, search, judge, search.options.jobs)

    def measure(run: Sequence[Rule]) -> list[Result]:
        results = selection.within_thresholds(run, search, judge)
        if not search.traits.tests_itself:
            return results
        # These get no lift, and a result that leaves a worker has its base rate computed.
        return [attrs.evolve(result, base_rate=lambda: None) for result in results]

    runs = search.map(measure, cut(rules, search.threads), "groups of rules to measure")
    return [result for run in runs for result in run]


def _check_targets(options: SharedOptions, data: Dataset) -> None:
    for target in options.target:
        if target not in data:
            hint = (
                suggest(target, [*data.events, *data.series]) or "'trdsl describe' lists the names"
            )
            raise TrdslError(f"unknown target {target!r}; {hint}")


def _candidates(miner: Any, data: Dataset, search: Search) -> list[Rule]:
    takes_search = len(inspect.signature(miner.mine).parameters) > 1
    found: dict[tuple[ast.Condition, ast.Condition], Rule] = {}
    with ctrl_c_stops(search):
        for rule in (miner.mine(data, search) if takes_search else miner.mine(data)) or ():
            if not isinstance(rule, Rule):
                raise TrdslError(
                    f"{type(miner).__name__} yielded a {type(rule).__name__}, not a Rule; "
                    "write 'yield from trdsl.parse(text)'"
                )
            if search.unit and rule.preamble.unit != search.unit:
                [rule] = RuleSet.of([rule], Preamble(search.unit))
            found.setdefault((rule.body, rule.head), rule)
            if len(found) > MOST_RULES:
                search.cut_short(f"it passed {MOST_RULES:,} rules; raise a threshold")
                break
            # A miner that is given the search stops itself, and then yields what it has.
            if not takes_search and search.stopped:
                break
    return list(found.values())
