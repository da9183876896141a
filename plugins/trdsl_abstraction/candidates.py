"""Pairing an antecedent with each consequent, under the shifts that suit the two best."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Floats, Ints, MutableFloats, MutableInts
from trdsl.data.records import ONGOING
from trdsl.engine.sources.stretches import all_of
from trdsl.mining.rounding import Lengths
from trdsl.mining.search import BY_CHANCE, Search
from trdsl_abstraction.interest import Interest
from trdsl_abstraction.precedes import Heads, Pairs, Shifts

if TYPE_CHECKING:
    from trdsl_abstraction.options import Abstraction

# Each shift that is tried is half the one before.
_RUNGS = 7
# The default horizon, in median episodes.
_HORIZON = 8
# A candidate with less evidence than this, in nats, could not pass the final test.
_LEAST_EVIDENCE = 9.0


Antecedent = tuple[Interest, ...]


@attrs.frozen(eq=False)
class Candidate:
    """`evidence` is against heads that come at a steady rate. It only ranks the candidates."""

    body: Antecedent
    head: Interest
    shifts: Shifts
    evidence: float
    # The heads that it explains, and those that the steady rate gives, for each body episode.
    share: float
    chance: float


def subjects_of(body: Antecedent) -> frozenset[str]:
    return frozenset().union(*(member.subjects for member in body))


def episodes_of(body: Antecedent, data: trdsl.Dataset) -> trdsl.Records:
    """They are quick to make again, and too many to keep."""
    return all_of(data, *(member.episodes for member in body)) if body[1:] else body[0].episodes


class Pairing:
    def __init__(self, miner: "Abstraction", interests: Sequence[Interest], search: Search) -> None:
        self._search, self.lengths = search, Lengths(search.timeline)
        targets, data = search.options.target, search.timeline.data
        self._heads = [each for each in interests if not targets or each.made_of & {*targets}]
        self._episodes = Heads([head.episodes for head in self._heads])
        self._about: dict[str, list[int]] = {}
        for place, head in enumerate(self._heads):
            for subject in head.subjects:
                self._about.setdefault(subject, []).append(place)
        self._observed = max(float((data.last - data.first).sum(dtype=np.float64)), 1)
        left, gap, right = (
            None if (given := getattr(miner, key)) is None else search.ticks(key, given)
            for key in ("left_shift", "gap", "right_shift")
        )
        self._given = left, gap, right
        horizon = self._horizon(interests) if left is None else left
        # A shorter left shift than the samples' spacing would only reward sharing a clock.
        self._least_left = min(max((each.spacing for each in interests), default=0), horizon)
        halves = (max(horizon >> rung, self._least_left) for rung in range(1, _RUNGS))
        rungs = [min(self.lengths.near(half), horizon) for half in halves]
        self._lefts: Ints = np.unique([horizon, *rungs] if left is None else [left])
        self._gaps: Ints = np.unique([0, horizon, *rungs] if gap is None else [gap])
        self._right = search.timeline.reach if right is None else right

    def candidates(self, body: Antecedent, episodes: trdsl.Records) -> list[Candidate]:
        allowed = np.ones(len(self._heads), bool)
        for subject in subjects_of(body):
            allowed[self._about.get(subject, [])] = False
        heads, ended = np.flatnonzero(allowed), episodes.take(episodes.ends != ONGOING)
        if not len(heads) or not len(ended):
            return []
        hits = self._episodes.preceded(ended, heads, self._lefts, self._gaps, self._right)
        hits, windows = hits.reshape(len(heads), -1), self._windows(ended).ravel()
        rates = self._episodes.sizes[heads] / self._observed
        cells, evidence = np.empty(len(heads), np.int64), np.empty(len(heads))
        _strongest(hits.ravel(), len(self._gaps), len(ended), rates, windows, cells, evidence)
        # A gap longer than the left shift allows nothing more.
        distinct = np.count_nonzero(self._gaps <= self._lefts[:, None])
        self._search.tried(len(heads) * max(int(distinct), len(self._lefts)))
        strong = evidence >= (0 if self._search.options.all else _LEAST_EVIDENCE)
        self._search.removed(BY_CHANCE, len(heads) - int(strong.sum()))
        found = []
        for at in np.flatnonzero(strong & (hits[:, -1] > 0)).tolist():
            row, column = divmod(cell := cells[at], len(self._gaps))
            shifts = Shifts(int(self._lefts[row]), int(self._gaps[column]), self._right)
            chance = -math.expm1(-rates[at] * windows[cell])
            figures = evidence[at], hits[at, cell] / len(ended), chance
            found.append(Candidate(body, self._heads[heads[at]], shifts, *map(float, figures)))
        return found

    def tightened(self, pairs: Pairs, tried: Shifts) -> Shifts:
        """Each shift that the user left open becomes a round one that just covers the hits."""
        each = zip(pairs.shifts(), (self._least_left, 0, 0), tried, self._given, strict=True)
        shifts = (
            min(self.lengths.above(int(seen.max(initial=low))), most) if given is None else given
            for seen, low, most, given in each
        )
        return Shifts(*shifts)

    def _windows(self, body: trdsl.Records) -> Floats:
        """For each left shift and gap, the mean time in which a head may start."""
        durations = (body.ends - body.start)[:: len(body) // 500 + 1]
        lengths = np.minimum(self._lefts[:, None, None], self._gaps[:, None] + durations)
        # Even a shift of nothing holds one sample.
        return np.asarray(lengths.mean(axis=2) + max(self._least_left, 1))

    def _horizon(self, interests: Sequence[Interest]) -> int:
        search, data = self._search, self._search.timeline.data
        if search.options.horizon is not None:
            return search.ticks("horizon", search.options.horizon)
        episodes = [i.episodes.take(i.episodes.ends != ONGOING) for i in interests]
        durations = np.concatenate([each.ends - each.start for each in episodes])
        between = self._observed / max(len(durations), 1)
        typical = max(float(np.median(durations)) if len(durations) else 0, between, 1)
        longest = max(int((data.last - data.first).max()) // 2, 1)
        horizon = self.lengths.above(min(int(_HORIZON * typical), longest))
        search.chose(horizon=self.lengths.text(horizon))
        return horizon


@trdsl.kernel
def _strongest(
    hits: Ints,
    width: int,
    episodes: int,
    rates: Floats,
    windows: Floats,
    cells: MutableInts,
    evidence: MutableFloats,
) -> None:
    """For each head, the window with the best binomial log-likelihood ratio, or else the widest."""
    for head, rate in enumerate(rates):
        own = hits[head * len(windows) :]
        cells[head], evidence[head] = len(windows) - 1, 0
        for cell, window in enumerate(windows):
            # A wider window with no more hits can only do worse.
            narrower = own[cell - 1] if cell % width else 0
            if own[cell] == max(narrower, own[cell - width] if cell >= width else 0):
                continue
            share = min(own[cell] / episodes, 1 - 1e-12)
            chance = max(-math.expm1(-rate * window), 1e-12)
            if share > chance:
                misses = (1 - share) * math.log((1 - share) / (1 - chance))
                ratio = episodes * (share * math.log(share / chance) + misses)
                if ratio > evidence[head]:
                    cells[head], evidence[head] = cell, ratio
