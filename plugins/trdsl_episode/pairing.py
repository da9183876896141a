"""The paper's rules: each pair of frequent episodes, at each lag, that meets the thresholds."""

from collections.abc import Sequence
from fractions import Fraction
from threading import Lock
from typing import NamedTuple

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Flags, Ids, Ints, MutableIds, MutableInts
from trdsl.mining.limit import Limit
from trdsl_episode.lags import lag_table
from trdsl_episode.steps import Episode, Steps, items_of

MOST_RULES = 50_000
_BODIES_AT_ONCE = 64


@attrs.frozen
class Thresholds:
    count: int
    confidence: Fraction

    def hits_needed(self, occurrences: int) -> int:
        share = self.confidence
        return max(self.count, -(-share.numerator * occurrences // share.denominator))


class Support(NamedTuple):
    """A stream algorithm's bounds on the hits of a rule. TLT knows no `least`."""

    least: int | None
    most: int

    @property
    def estimate(self) -> int:
        return self.most if self.least is None else self.least


def rule_limit() -> Limit:
    return Limit(
        MOST_RULES,
        f"more than {MOST_RULES:,} rules meet the thresholds, which is the limit; "
        "raise --min-confidence, --min-support or --min-count, or leave out --all",
    )


def pair_up(
    steps: Steps,
    starts: Sequence[Ids],
    needed: Sequence[int],
    is_head: Flags,
    horizon: int,
    search: trdsl.Search,
) -> list[tuple[int, int, int, int]]:
    """Each body, head, lag and support that has the support `needed` by its body.

    Episodes are given by the events at which they start. A head does no better than its first
    item, so heads are looked at only where that item passes.
    """
    heads, limit = _Heads(len(steps), starts, is_head), rule_limit()

    def rules_of(first: int) -> list[tuple[int, int, int, int]]:
        rules = []
        for body, own in enumerate(starts[first : first + _BODIES_AT_ONCE], first):
            table = lag_table(steps, own, horizon)
            passes = table >= needed[body]
            passes[:, 0] = False
            if passes.any():
                table = np.zeros((len(starts), horizon + 1), np.int64)
                stream = steps.keys, steps.bits, *heads.index()
                _tally_heads(*stream, own, passes.ravel(), horizon, table.ravel())
                head, lag = np.nonzero(table >= needed[body])
                limit.spend(len(head))
                found = zip(head.tolist(), lag.tolist(), table[head, lag].tolist(), strict=True)
                rules += [(body, *rest) for rest in found]
        return rules

    return search.each(rules_of, range(0, len(starts), _BODIES_AT_ONCE), "groups of bodies")


def heads_among(episodes: Sequence[Episode], targets: Flags) -> Flags:
    return np.array([targets[items_of(episode)].any() for episode in episodes], bool)


class _Heads:
    """The episodes that start at each event. It is large, so it is built only if it is needed."""

    def __init__(self, events: int, starts: Sequence[Ids], is_head: Flags) -> None:
        self._events, self._lock = events, Lock()
        self._starts = {head: starts[head] for head in np.flatnonzero(is_head).tolist()}
        self._index: tuple[Ints, Ids] | None = None

    def index(self) -> tuple[Ints, Ids]:
        with self._lock:
            if self._index is None:
                bounds, heads = np.zeros(self._events + 2, np.int64), np.empty(0, np.int32)
                for head, own in self._starts.items():
                    _deal(own, head, bounds[2:], heads)
                bounds = bounds.cumsum()
                heads = np.empty(bounds[-1], np.int32)
                for head, own in self._starts.items():
                    _deal(own, head, bounds[1:], heads)
                self._index = bounds, heads
            return self._index


@trdsl.kernel
def _deal(events: Ids, head: int, cursors: MutableInts, heads: MutableIds) -> None:
    """A counting sort's step. With no room in `heads` it only counts."""
    for event in events:
        if len(heads):
            heads[cursors[event]] = head
        cursors[event] += 1


@trdsl.kernel
def _tally_heads(
    keys: Ints,
    bits: int,
    bounds: Ints,
    heads: Ids,
    starts: Ids,
    passes: Flags,
    horizon: int,
    table: MutableInts,
) -> None:
    for start in starts:
        event = start + 1
        while keys[event] >> bits <= (keys[start] >> bits) + horizon:
            lag = (keys[event] >> bits) - (keys[start] >> bits)
            if passes[(keys[event] & (1 << bits) - 1) * (horizon + 1) + lag]:
                for place in range(bounds[event], bounds[event + 1]):
                    table[heads[place] * (horizon + 1) + lag] += 1
            event += 1
