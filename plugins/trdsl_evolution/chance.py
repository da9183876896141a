"""Testing an evolution against chance, with objects and not windows as the evidence.

Under the null, the head's attribute comes from another object over the same snapshots. So each
attribute keeps its own persistence, and whatever all objects do in a given year explains nothing.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from trdsl.arrays import Flags, Floats, Ids, Ints
from trdsl.stats.rates import divergence
from trdsl_evolution.dense import DenseCubes, gaps_of
from trdsl_evolution.histories import following, follows
from trdsl_evolution.panel import Panel
from trdsl_evolution.space import Range, Space
from trdsl_evolution.tracks import Track, spread

# With fewer objects, a snapshot cannot tell what is usual in it.
_FEWEST_TO_COMPARE = 4
# With fewer objects, their scatter is too rough a guide, and autocorrelations are used.
_MANY_OBJECTS = 50
_SAMPLE = 5000
_LAGS_KEPT = 20_000_000

# A rule's ranges, with those of the other side made whole.
Side = tuple[Range, ...]


class Chance:
    def __init__(self, panel: Panel, dense: DenseCubes) -> None:
        self.panel, self._dense = panel, dense
        self._sizes: dict[tuple[frozenset[bytes], int], Ints] = {}
        self._sampled = spread(np.flatnonzero(panel.filled).astype(np.int32), _SAMPLE)
        self.following = lru_cache(maxsize=16)(following)
        self.shares = lru_cache(maxsize=16)(self._shares)
        self._counted = lru_cache(maxsize=16)(self._table_of_histories)
        self._lagged = lru_cache(min(_LAGS_KEPT // panel.snapshots + 3, 64))(self._lagged_products)

    def histories(self, space: Space) -> Ids:
        return np.flatnonzero(self._dense.histories(space)).astype(np.int32)

    def sample(self, space: Space) -> Ids:
        """Some of the space's histories."""
        rows = self._sampled[self._dense.histories(space).take(self._sampled)]
        return rows if len(rows) else self.histories(space)

    def window(self, rows: Ids) -> Ids:
        """Histories are compared with those that have the same number."""
        few = self.panel.objects < _FEWEST_TO_COMPARE
        return np.zeros(len(rows), np.int32) if few else self.panel.snapshot.take(rows)

    def _shares(self, space: Space, side: Side) -> Floats:
        """For each window, the share of its histories that follow some ranges."""
        if (key := (gaps_of(space), space.length)) not in self._sizes:
            self._sizes[key] = np.bincount(self.window(self.histories(space))).clip(1)
        sizes = self._sizes[key]
        return np.bincount(self.window(self.following(side)), minlength=len(sizes)) / sizes

    def overlap_in_time(self, space: Space, body: Side, head: Side) -> float:
        """How many histories are worth one trial, by Bartlett's formula."""
        whole = tuple(part.made_whole() for part in body)
        one, other, pairs = (self._lagged(space, side) for side in (body, head, whole))
        products = one * other / pairs.clip(1)
        return float(2 * products.sum() / products[0] - 1) if products[0] else math.inf

    def _table_of_histories(self, gaps: frozenset[bytes], length: int) -> Flags:
        panel, rows = self.panel, np.flatnonzero(self._dense.complete(gaps, length))
        table = np.zeros((panel.objects, panel.snapshots), bool)
        table[panel.owner[rows], panel.snapshot[rows]] = True
        return table

    def _lagged_products(self, space: Space, side: Side) -> Floats:
        """By lag, the products of a side's residuals. For a side that is all whole, the pairs."""
        panel, rows, share = self.panel, self.following(side), self.shares(space, side)
        counted = self._counted(gaps_of(space), space.length)
        table = np.zeros(counted.shape)
        if len(rows) < np.count_nonzero(counted):
            table -= counted * np.resize(share, panel.snapshots)
        table[panel.owner[rows], panel.snapshot[rows]] += 1
        # Room for every lag, at a length that transforms quickly.
        size = min(odd << (2 * panel.snapshots // odd).bit_length() for odd in (1, 3, 5))
        power = sum(np.square(np.abs(np.fft.rfft(row, size))) for row in table)
        return np.fft.irfft(power, size)[: panel.snapshots].copy()


class Trial:
    """One attribute's evolution against the rest of a rule."""

    def __init__(self, space: Space, ranges: Sequence[Range], head: Track, chance: Chance) -> None:
        self._space, self._ranges, self._head, self._chance = space, ranges, head, chance
        body = tuple(r.made_whole() if r.track is head else r for r in ranges)
        heads = tuple(r if r.track is head else r.made_whole() for r in ranges)
        self.rows, self._head_share = chance.following(body), chance.shares(space, heads)
        self._sides = body, heads
        self.hits = follows([r for r in ranges if r.track is head], self.rows)

    def with_head(self, track: Track) -> "Trial":
        return Trial(self._space, self._ranges, track, self._chance)

    def without(self, track: Track) -> "Trial":
        ranges = [r.made_whole() if r.track is track else r for r in self._ranges]
        return Trial(self._space, ranges, self._head, self._chance)

    @property
    def expected(self) -> float:
        """How many hits chance gives."""
        return float(self._head_share[self._chance.window(self.rows)].sum())

    @property
    def excess(self) -> float:
        return int(self.hits.sum()) - self.expected

    def evidence(
        self, strength: float, needed: float, set_aside: Callable[[Ids], Flags] | None = None
    ) -> float:
        """Minus the log of the p-value, or 0 if the rule beats chance by less than `strength`.

        A figure below `needed` may be too high, which saves time.
        """
        rows, hits, panel, scale = self.rows, self.hits, self._chance.panel, 1.0
        if set_aside:
            left = np.flatnonzero(~set_aside(rows))
            rows, hits = rows.take(left), hits.take(left)
            # The head may be more usual among the histories that are left.
            heads = self._chance.following(self._sides[1])
            samples = spread(heads, _SAMPLE), self._chance.sample(self._space)
            of_head, of_all = (1 - set_aside(sample).mean() for sample in samples)
            scale = max(of_head / of_all, 1) if of_all else 1
        window = self._chance.window(rows)
        usual = self._head_share.take(window) * scale
        if not hits.any() or hits.sum() < strength * usual.sum():
            return 0.0
        residuals, ratio = hits - usual, divergence(hits.mean(), usual.mean())
        # The body's own histories are part of what is usual, which hides some of the difference.
        ratio *= len(rows) / (1 - self._chance.shares(self._space, self._sides[0])[window].mean())
        if _evidence_of(ratio) < needed:
            overlap = 1.0
        elif panel.objects >= _MANY_OBJECTS:
            by_object = np.bincount(panel.owner[rows], residuals)
            overlap = np.square(by_object).sum() / np.square(residuals).sum()
        else:
            overlap = self._chance.overlap_in_time(self._space, *self._sides)
        return _evidence_of(ratio / max(overlap, 1))


def _evidence_of(ratio: float) -> float:
    """From a log-likelihood ratio, by Mills's bound on the normal tail, which never underflows."""
    return float(ratio + math.log(max(4 * math.pi * ratio, 1)) / 2)
