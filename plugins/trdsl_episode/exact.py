"""The exact miner, which holds all the data."""

import itertools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Ids
from trdsl.language import ast
from trdsl.mining.search import BY_CHANCE
from trdsl.stats.rates import evidence_needed
from trdsl_episode.beam import Beam
from trdsl_episode.growth import grow, single_items
from trdsl_episode.items import Item, kin_of, levels_of, targets_among
from trdsl_episode.levels import Level
from trdsl_episode.options import Episodes
from trdsl_episode.pairing import Thresholds, heads_among, pair_up
from trdsl_episode.scale import Scale, choose_scale, grid_of
from trdsl_episode.screening import Finding, Screen
from trdsl_episode.selection import Selection
from trdsl_episode.shaping import Shaper
from trdsl_episode.steps import Episode, Steps
from trdsl_episode.writing import Lagged, Writer, percent

# With no least support given: the fewest hits, and the most items in a body.
_USUAL_COUNT = 5
_USUAL_ITEMS = 4
# With no --within given, it may grow to the horizon divided by this.
_BOUNDS_IN_HORIZON = 5


@attrs.frozen(eq=False)
class Problem:
    """The paper's problem: a stream of `step_count` n-tuple events, its bounds and thresholds."""

    items: Sequence[Item]
    steps: Steps
    step_count: int
    scale: Scale
    thresholds: Thresholds
    most_items: int | None
    has_least_support: bool
    # The scale before its bound grew.
    narrow: Scale


def mine(miner: Episodes, search: trdsl.Search) -> list[trdsl.Rule]:
    """Find the frequent episodes by their minimal occurrences, and pair them at each lag."""
    if not (problem := pose(miner, search)):
        return []
    writer = Writer(problem.items, problem.scale, search)
    if search.options.all:
        return _every_rule(problem, frequent_episodes(problem, search), writer, search)
    return _sound_rules(problem, writer, search, may_tighten=miner.within is None)


def pose(miner: Episodes, search: trdsl.Search) -> Problem | None:
    data, options = search.timeline.data, search.options
    items = [Item(name, name) for name in data.events]
    series = [name for name in data.series if name not in data.counters]
    for name in series:
        if (values := data[name].value) is not None:
            items += levels_of(name, trdsl.Bins.fitting(values, miner.levels), data)
    records = [search.records(item.source) for item in items]
    if not any(map(len, records)):
        return None
    entity = np.concatenate([each.entity for each in records])
    time = np.concatenate([each.start for each in records])
    item = np.repeat(np.arange(len(items), dtype=np.int32), list(map(len, records)))

    grid = math.gcd(grid_of(time), *(grid_of(data[name].start) for name in series))
    scale, chosen = choose_scale(miner, search, grid, entity, time)
    width, seen = scale.resolution, np.zeros(len(data.entities), bool)
    seen[entity] = True
    step_count = sum((data.last // width - data.first // width + 1)[seen].tolist())
    narrow, widest = scale, scale.within_steps
    if miner.within is None and not options.all:
        widest = max(widest, scale.lags // _BOUNDS_IN_HORIZON)
    steps = Steps.of(entity, time // width, item, len(items), scale.lags + widest)

    least, most_items = max(options.min_count, math.ceil(options.min_support * step_count)), None
    in_beam = least <= _USUAL_COUNT and not (options.all or options.min_support)
    if not least:
        least = chosen["min_count"] = _USUAL_COUNT if in_beam else max(len(steps) // 100, 1)
    if in_beam and not miner.max_items:
        most_items = chosen["max_items"] = _USUAL_ITEMS
    if widest > scale.within_steps:
        within = max(scale.within_steps, _longest_delay(steps, step_count, items, widest, search))
        scale = attrs.evolve(scale, within=within * width)
        chosen["within"] = search.timeline.amount(scale.within)
    search.chose(**chosen)
    thresholds = Thresholds(least, options.min_confidence)
    most_items = miner.max_items or most_items
    return Problem(items, steps, step_count, scale, thresholds, most_items, not in_beam, narrow)


def _longest_delay(
    steps: Steps, step_count: int, items: Sequence[Item], most: int, search: trdsl.Search
) -> int:
    """In steps, of an item that follows another beyond chance. The two may make a body."""
    screen = Screen(steps, step_count, most, kin_of(items), np.ones(len(items), bool), 1)
    # Only bursts make the median gap misleading. Elsewhere, a longer bound lets chance into bodies.
    if not screen.has_bursts:
        return 0
    needed = evidence_needed((len(items) * most) ** 2)
    findings = screen.findings(single_items(steps, _USUAL_COUNT), needed, search)
    return max((finding.high for finding in findings), default=0)


def frequent_episodes(problem: Problem, search: trdsl.Search) -> Iterator[Level]:
    steps, scale, least = problem.steps, problem.scale, problem.thresholds.count
    search.removed("--min-support or --min-count", int((steps.counts < least).sum()))
    beam = Beam(steps, problem.step_count, scale, search, problem.has_least_support)
    choose, most = None if search.options.all else beam.choose, problem.most_items
    for level in grow(steps, scale.within_steps, least, search, most_items=most, choose=choose):
        yield level
        if search.stopped:
            return


def _every_rule(
    problem: Problem, levels: Iterator[Level], writer: Writer, search: trdsl.Search
) -> list[trdsl.Rule]:
    episodes: list[Episode] = []
    starts: list[Ids] = []
    for level in levels:
        episodes += level.episodes
        starts += np.split(level.starts, level.bounds[1:-1])
    needed = [problem.thresholds.hits_needed(len(own)) for own in starts]
    is_head = heads_among(episodes, targets_among(problem.items, search))
    found = pair_up(problem.steps, starts, needed, is_head, problem.scale.lags, search)
    search.removed("--min-confidence or --min-support", len(episodes))
    return [
        writer.rule(
            Lagged(episodes[body], episodes[head], lag, lag),
            {
                "paper_support": ast.Number(support),
                "paper_confidence": percent(Fraction(support, len(starts[body]))),
            },
        )
        for body, head, lag, support in found
    ]


def _sound_rules(
    problem: Problem, writer: Writer, search: trdsl.Search, may_tighten: bool
) -> list[trdsl.Rule]:
    steps, scale, count = problem.steps, problem.scale, problem.step_count
    targets = targets_among(problem.items, search)
    screen = Screen(
        steps, count, scale.lags, kin_of(problem.items), targets, problem.thresholds.count
    )
    by_body: dict[Episode, list[Finding]] = {}
    tried = 0
    # Under a bound that has grown, chance occurrences can drown a short body.
    for each in dict.fromkeys([problem.narrow, scale]):
        for level in frequent_episodes(attrs.evolve(problem, scale=each), search):
            # Each body is tried with each target in each window.
            tried += len(level.episodes) * int(targets.sum()) * math.comb(scale.lags + 1, 2)
            found = screen.findings(level, evidence_needed(tried), search)
            for body, own in itertools.groupby(found, lambda finding: finding.body.episode):
                by_body[body] = max(by_body.get(body, []), [*own], key=_best_score)
    findings = [finding for own in by_body.values() for finding in own]
    search.tried(tried)
    search.removed(BY_CHANCE, tried)
    shaper = Shaper(search, steps, count, scale, writer, problem.thresholds, may_tighten)
    return Selection(search, screen, shaper, evidence_needed(tried)).rules(
        findings, single_items(steps, problem.thresholds.count)
    )


def _best_score(findings: list[Finding]) -> float:
    return max((finding.score for finding in findings), default=0)
