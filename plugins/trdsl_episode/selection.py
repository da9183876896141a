"""From all that beats chance to about one rule for each pattern.

The best rule for each item is made whole and tested. The events that it explains are set aside, and
the bodies are screened again, so a later rule must explain something else.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

import attrs

import trdsl
from trdsl.arrays import Ids
from trdsl.mining.search import BY_CHANCE
from trdsl.parallel import in_threads
from trdsl.stats.rates import divergence
from trdsl_episode.growth import parent_of
from trdsl_episode.levels import Level
from trdsl_episode.screening import Body, Finding, Screen, level_of
from trdsl_episode.shaping import Measured, Shaper
from trdsl_episode.steps import Episode, items_of
from trdsl_episode.wholes import LEAST_GAIN, MOST, NEARLY_ALL, Whole, contains, without_parts
from trdsl_episode.writing import percent

# An item is given up when this many of its best rules have failed the tests.
_MOST_FAILURES = 12
# With more windows than this, one body and head only repeat a rhythm.
_MOST_WINDOWS = 2
# A rule with less than this share of the score of a similar one only describes its fringe.
_FRINGE = 0.25
# What closes a body is expected less than this often in a stretch of its length.
_RARE = 0.6
# An item that only shares the bursts of another gets a rule if it follows this share of its events.
_IN_BURSTS = 0.1


@attrs.define
class _Head:
    """What is known of one item as a head."""

    explained_by: list[Finding] = attrs.field(factory=list)
    failed: list[frozenset[int]] = attrs.field(factory=list)
    tried: set[tuple[Episode, int]] = attrs.field(factory=set)


class _Passed(NamedTuple):
    whole: Whole
    rule: trdsl.Rule
    events: Ids


ByBody = Mapping[Episode, Mapping[int, Finding]]


@attrs.define
class Selection:
    search: trdsl.Search
    screen: Screen
    shaper: Shaper
    needed: float
    _kept: list[tuple[Whole, trdsl.Rule]] = attrs.field(factory=list, init=False)
    _heads: dict[int, _Head] = attrs.field(factory=lambda: defaultdict(_Head), init=False)

    def rules(self, findings: list[Finding], items: Level) -> list[trdsl.Rule]:
        # Even a search that was stopped gives the rules of its first round.
        findings = [finding for finding in findings if finding.score >= self.needed]
        while self._round(findings):
            bodies = list({f.body.episode: f.body for f in findings}.values())
            findings = self.screen.findings(level_of(bodies), self.needed, self.search)
        if self.screen.has_bursts:
            self._round(self._in_bursts(items))
        wholes = {*without_parts([whole for whole, _ in self._kept])}
        return [rule for whole, rule in self._kept if whole in wholes]

    def _in_bursts(self, items: Level) -> list[Finding]:
        """For each item that has no rule, the best of the others whose bursts it shares."""
        findings = self.screen.findings(items, self.needed, self.search, beyond_bursts=False)
        ranked = sorted((f for f in findings if f.gain >= _IN_BURSTS), key=lambda f: f.score)
        return [*{f.item: f for f in ranked if not self._heads[f.item].explained_by}.values()]

    def _round(self, findings: list[Finding]) -> bool:
        """Keep the best rule that passes for each item, and say whether there was any."""
        by_item: dict[int, list[Finding]] = defaultdict(list)
        by_body: dict[Episode, dict[int, Finding]] = defaultdict(dict)
        for finding in sorted(findings, key=lambda f: self.needed * f.body.size - f.score):
            by_item[finding.item].append(finding)
            by_body[finding.body.episode][finding.item] = finding

        def best_for(item: int) -> tuple[int, _Head, _Passed | None]:
            known = self._heads[item]
            head = _Head(known.explained_by, [*known.failed], {*known.tried})
            return item, head, self._best(by_item[item], head, by_body)

        changed: set[int] = set()
        for item, head, passed in in_threads(best_for, [*by_item], self.search.options.jobs):
            # An item that is in the head of a better rule waits for the next round.
            if item in changed:
                continue
            self._heads[item] = head
            if passed:
                self._kept.append((passed.whole, passed.rule))
                self.screen.set_aside(passed.events)
                for each in items_of(passed.whole.rule.head):
                    changed.add(each)
                    self._heads[each].explained_by.append(by_body[passed.whole.rule.body][each])
        return bool(changed)

    def _best(self, rivals: Sequence[Finding], head: _Head, by_body: ByBody) -> _Passed | None:
        """The rivals are for one item. `head` takes note of those that are tried."""
        for place, best in enumerate(rivals):
            if len(head.failed) >= _MOST_FAILURES:
                break
            if self._is_open(best, head) and self._is_earned(best, islice(rivals, place)):
                finding = self._split_at_longest_gap(self._sharpened(best, rivals, head), by_body)
                head.tried |= {_key(best), _key(finding)}
                measured = self.shaper.shaped(finding, by_body[finding.body.episode])
                if rule := self._tested(measured):
                    whole = Whole(measured.rule, measured.excess, finding.score)
                    return _Passed(whole, rule, self.shaper.explained(measured))
                head.failed.append(finding.body.items)
        return None

    def _is_open(self, finding: Finding, head: _Head) -> bool:
        body, kept = finding.body, head.explained_by
        if finding.hits < self.shaper.thresholds.hits_needed(len(body.starts)):
            self.search.removed("--min-confidence")
            return False
        # More bodies of the same names as one that failed would use up the item's turns.
        if body.size > 1 and body.items in head.failed:
            return False
        if sum(better.body.episode == body.episode for better in kept) >= _MOST_WINDOWS:
            return False
        return _key(finding) not in head.tried and not any(
            finding.score < _FRINGE * better.score and body.items & better.body.items
            for better in kept
        )

    def _is_earned(self, finding: Finding, better: Iterable[Finding]) -> bool:
        """Whether a body beats those parts of itself that had a better score, and were refused."""
        return finding.body.size == 1 or all(
            self._is_sharper(finding, other)
            for other in better
            if other.body.items <= finding.body.items
            and other.low <= finding.high
            and finding.low <= other.high
            and contains(finding.body.episode, other.body.episode)
        )

    def _is_sharper(self, longer: Finding, shorter: Finding) -> bool:
        high, low = longer.gain, shorter.gain
        evidence = len(longer.body.starts) * divergence(high, low)
        return high >= LEAST_GAIN * low and evidence >= self.needed

    def _sharpened(self, best: Finding, rivals: Sequence[Finding], head: _Head) -> Finding:
        """A longer body is better if it keeps most of the hits, and drops misses or is closed."""
        for rival in rivals:
            if (
                best.body.items <= rival.body.items
                and rival.score >= best.score / 2
                and rival.excess * _copies(rival, best) >= MOST * best.excess
                and contains(rival.body.episode, best.body.episode)
                and (self._is_sharper(rival, best) or self._is_closure(rival, best))
                and self._is_open(rival, head)
            ):
                best = rival
        return best

    def _is_closure(self, longer: Finding, shorter: Finding) -> bool:
        """Whether the body nearly always comes with more items, too rare to be there by chance."""
        added = longer.body.items - shorter.body.items
        shaper = self.shaper
        return (
            len(added) == longer.body.size - shorter.body.size
            and longer.excess >= NEARLY_ALL * shorter.excess
            and longer.gain >= NEARLY_ALL * shorter.gain
            and longer.high - longer.low <= shorter.high - shorter.low + shaper.scale.within_steps
            and all(self._expected_in(longer.body, item) < _RARE for item in added)
        )

    def _expected_in(self, body: Body, item: int) -> float:
        rate = int(self.shaper.steps.counts[item]) / self.shaper.step_count
        return rate * (self._mean_span(body) + 1)

    def _mean_span(self, body: Body) -> float:
        times = self.shaper.steps.times
        return float((times(body.ends) - times(body.starts)).mean())

    def _split_at_longest_gap(self, finding: Finding, by_body: ByBody) -> Finding:
        """If a body's last item comes long after the rest and just before the head, it is head."""
        shorter, move = parent_of(finding.body.episode)
        known = by_body.get(shorter, {})
        moved, head = known.get(move // 2), known.get(finding.item)
        if not (moved and head) or not MOST <= head.excess / moved.excess <= 1 / MOST:
            return finding
        ended = self._mean_span(moved.body)
        if moved.middle - ended <= head.middle - moved.middle or len(items_of(shorter)) < 2:
            return finding
        return self._split_at_longest_gap(head, by_body)

    def _tested(self, measured: Measured) -> trdsl.Rule | None:
        notes = {"paper_confidence": percent(Fraction(measured.hits, len(measured.spans)))}
        rule, options = self.shaper.writer.rule(measured.rule, notes), self.search.options
        if not self.shaper.meets_thresholds(measured) or not self._is_confident(rule):
            self.search.removed("--min-confidence" if options.min_confidence else "--min-count")
        elif self.search.evidence(rule, self.needed) < self.needed:
            self.search.removed(BY_CHANCE)
        else:
            return rule
        return None

    def _is_confident(self, rule: trdsl.Rule) -> bool:
        """Records in one step each count in the printed confidence, so it can be the lower one."""
        if not (least := self.search.options.min_confidence):
            return True
        [result] = trdsl.evaluate([rule], self.search.timeline.data)
        return result.hits >= least * (result.hits + result.misses)


def _copies(longer: Finding, shorter: Finding) -> int:
    """How often one body's items fit in the other: a hit of `a a` accounts for two of `a`."""
    many, few = items_of(longer.body.episode), items_of(shorter.body.episode)
    return min(many.count(item) // few.count(item) for item in few)


def _key(finding: Finding) -> tuple[Episode, int]:
    return finding.body.episode, finding.low
