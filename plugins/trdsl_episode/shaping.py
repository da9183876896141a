"""From a body and one item that follows it to a whole rule, measured on the time steps."""

from collections.abc import Iterator, Mapping

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Flags, Ids, Ints, MutableInts
from trdsl_episode.pairing import Thresholds
from trdsl_episode.scale import Scale
from trdsl_episode.screening import Finding
from trdsl_episode.steps import Episode, Steps, items_of
from trdsl_episode.wholes import MOST
from trdsl_episode.writing import Lagged, Writer


@attrs.frozen(eq=False)
class Measured:
    """For each occurrence of the body: its length, and the heads from `first` up to `past`."""

    rule: Lagged
    spans: Ints
    first: Ints
    past: Ints
    heads: tuple[Ints, Ints]
    chance: float

    @property
    def hit(self) -> Flags:
        return self.past > self.first

    @property
    def hits(self) -> int:
        return int(self.hit.sum())

    @property
    def excess(self) -> float:
        return self.hits - self.chance * len(self.spans)


@attrs.frozen(eq=False)
class Shaper:
    search: trdsl.Search
    steps: Steps
    step_count: int
    scale: Scale
    writer: Writer
    thresholds: Thresholds
    # Whether a body's bound may be less than --within, which is so if that was not given.
    may_tighten: bool

    def shaped(self, finding: Finding, siblings: Mapping[int, Finding]) -> Measured:
        """`siblings` are all the items that follow the finding's body."""
        return self._tightened(self._with_longest_head(finding, siblings))

    def _with_longest_head(self, finding: Finding, siblings: Mapping[int, Finding]) -> Measured:
        """Other items that follow the body join the head, if they come with it nearly always."""
        episode, times, within = finding.body.episode, self.steps.times, self.scale.within_steps
        # The body may have been found under a shorter bound.
        longest = int((times(finding.body.ends) - times(finding.body.starts)).max())
        body = self._occurrences(episode, bound := longest if self.may_tighten else None)

        def measure(head: Episode) -> Measured:
            first = max((siblings[item] for item in head[0]), key=lambda each: each.score)
            return self._measure(Lagged(episode, head, first.low, first.high, bound), body)

        def may_join(other: Finding) -> bool:
            apart = max(other.low - finding.high, finding.low - other.high)
            alike = MOST <= other.excess / finding.excess <= 1 / MOST
            # An item that is farther from the head than the body is makes a rule of its own.
            return alike and apart <= min(within, other.low, finding.low)

        best = measure(((finding.item,),))
        others = [s for s in siblings.values() if s.item != finding.item and may_join(s)]
        if (enough := MOST * best.excess) <= 0 or not others:
            return best
        # In a burst, dozens of items seem alike. Few come with the first one often enough.
        members, together = [finding, *others], np.zeros(self.steps.item_count, np.int64)
        lags = min(m.low for m in members), max(m.high for m in members) + within
        stream = self.steps.keys, self.steps.bits
        count_together(*stream, finding.body.starts, finding.item, *lags, within, together)
        for other in others:
            if together[other.item] >= enough:
                heads = _with(best.rule.head, other.item)
                longer = max(map(measure, heads), key=lambda measured: measured.excess)
                if longer.excess >= enough and self.meets_thresholds(longer):
                    best = longer
        return best

    def _tightened(self, measured: Measured) -> Measured:
        """The body with the shortest bound that keeps nearly all that it predicts."""
        if not self.may_tighten or len(measured.rule.body) == 1 or measured.excess <= 0:
            return measured
        order = np.argsort(measured.spans, kind="stable")
        excess = np.cumsum(measured.hit[order] - measured.chance)
        within = int(measured.spans[order[np.argmax(excess >= 0.95 * excess[-1])]])
        rule = attrs.evolve(measured.rule, body_within=within)
        tighter = self._measure(rule, self._occurrences(rule.body, within))
        return tighter if self.meets_thresholds(tighter) else measured

    def meets_thresholds(self, measured: Measured) -> bool:
        return measured.hits >= self.thresholds.hits_needed(len(measured.spans))

    def _measure(self, rule: Lagged, body: tuple[Ints, Ints]) -> Measured:
        (starts, ends), heads = body, self._occurrences(rule.head)
        first = np.searchsorted(heads[0], starts + rule.low)
        past = np.searchsorted(heads[0], starts + rule.high, "right")
        chance = 1 - (1 - min(len(heads[0]) / self.step_count, 1)) ** (rule.high - rule.low + 1)
        return Measured(rule, ends - starts, first, past, heads, chance)

    def _occurrences(self, episode: Episode, within: int | None = None) -> tuple[Ints, Ints]:
        """The first and last steps of the records that the evaluator gives the episode."""
        records = self.search.records(self.writer.source(episode, within))
        shift, width = self.steps.shifts[records.entity], self.scale.resolution
        starts = records.start // width + shift
        starts = starts[firsts := np.diff(starts, prepend=-1) != 0]
        return starts, (records.ends // width + shift)[firsts] if len(episode) > 1 else starts

    def explained(self, measured: Measured) -> Ids:
        """The events of the head's items, in the occurrences of the head that are hit."""
        starts, ends = measured.heads
        hit, found = _in_any(measured.first, measured.past, len(starts)), []
        for item in {*items_of(measured.rule.head)}:
            times = self.steps.times(events := self.steps.events_of(item))
            spans = np.searchsorted(times, starts[hit]), np.searchsorted(times, ends[hit], "right")
            found.append(events[_in_any(*spans, len(times))])
        return np.concatenate(found)


@trdsl.kernel
def count_together(
    keys: Ints,
    bits: int,
    starts: Ids,
    wanted: int,
    low: int,
    high: int,
    within: int,
    counts: MutableInts,
) -> None:
    """For each item, the starts that have it `within` steps of the wanted one, at those lags."""
    mask, met_in = (1 << bits) - 1, np.full(len(counts), -1, np.int64)
    for start in starts:
        near = start
        while keys[near] >> bits < (keys[start] >> bits) + low:
            near += 1
        event, last = near, (keys[start] >> bits) + high
        while keys[event] >> bits <= last:
            step = keys[event] >> bits
            while keys[event] & mask == wanted and keys[near] >> bits <= min(step + within, last):
                if keys[near] >> bits >= step - within:
                    counts[keys[near] & mask] += met_in[keys[near] & mask] != start
                    met_in[keys[near] & mask] = start
                near += 1
            event += 1


def _with(episode: Episode, item: int) -> Iterator[Episode]:
    """The episode with the item in each of its steps, and then between each two."""
    for at, itemset in enumerate(episode):
        yield (*episode[:at], tuple(sorted((*itemset, item))), *episode[at + 1 :])
    for at in range(len(episode) + 1):
        yield (*episode[:at], (item,), *episode[at:])


def _in_any(first: Ints, past: Ints, count: int) -> Flags:
    """Which of `count` places lie in one of the ranges."""
    opened = np.bincount(first, minlength=count + 1) - np.bincount(past, minlength=count + 1)
    return opened.cumsum()[:count] > 0
