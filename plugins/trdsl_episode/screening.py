"""Finding, for each episode, the items that follow it more often than chance has it."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trdsl import Search
from trdsl.arrays import Flags, Floats, Ids, Ints
from trdsl_episode.lags import FIGURES, MOST_CROWDING, lag_table, screen
from trdsl_episode.levels import Level
from trdsl_episode.steps import Episode, Steps, items_of

# Adding a row of so many cells, most of them empty, costs what tallying one event does.
CELLS_AN_EVENT = 16
_SAMPLED_EVENTS = 10_000


class Body(NamedTuple):
    episode: Episode
    starts: Ids
    ends: Ids
    items: frozenset[int]
    size: int


class Finding(NamedTuple):
    """`score` is a log-likelihood ratio, and `excess` counts the hits above chance."""

    body: Body
    item: int
    low: int
    high: int
    score: float
    excess: float
    hits: float

    @property
    def gain(self) -> float:
        return self.excess / len(self.body.starts)

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2


class Screen:
    """Looks only at what comes after a body has ended, and never at the body's own names.

    `kin` is the same for the items of one name, such as the levels of a series.
    """

    def __init__(
        self, steps: Steps, step_count: int, lags: int, kin: Ints, targets: Flags, least: int
    ) -> None:
        self._bits, self._step_count, self._lags = steps.bits, step_count, lags
        self._kin, self._targets, self._least = kin.tolist(), targets, least
        self._keys, self._counts = steps.keys.copy(), steps.counts
        self._density = len(steps) / step_count
        cells = int(steps.keys[len(steps) - 1] >> steps.bits) + lags + 1 << steps.bits
        self._grid = np.zeros(cells if cells <= CELLS_AN_EVENT * len(steps) else 0, np.int8)
        if len(self._grid):
            self._grid[steps.keys[: len(steps)]] = 1
        sample = np.arange(0, len(steps), len(steps) // _SAMPLED_EVENTS + 1, dtype=np.int32)
        self._crowding = lag_table(steps, sample, lags).sum(axis=0) / len(sample) / self._density

    @property
    def has_bursts(self) -> bool:
        return bool(self._crowding[1:].max() > MOST_CROWDING)

    def set_aside(self, events: Ids) -> None:
        """Events that a rule explains become one more item, which is no target."""
        mask, keys = (1 << self._bits) - 1, self._keys[events]
        keys = keys[keys & mask != mask]
        self._counts -= np.bincount(keys & mask, minlength=len(self._counts))
        self._keys[events] |= mask
        if len(self._grid):
            cells, added = np.unique(keys | mask, return_counts=True)
            self._grid[keys], self._grid[cells] = 0, np.minimum(self._grid[cells] + added, 127)

    def findings(
        self, level: Level, needed: float, search: Search, beyond_bursts: bool = True
    ) -> list[Finding]:
        """With `beyond_bursts`, it is not enough that an item comes in the body's bursts."""
        parts = level.parts(len(self._kin) * FIGURES)
        usual = self._crowding.cumsum() * beyond_bursts
        return search.each(lambda p: self._findings(p, needed, usual), parts, "groups of bodies")

    def _findings(self, bodies: Level, needed: float, usual: Floats) -> list[Finding]:
        """Chance is the share of the steps that hold a target that no rule explains."""
        rates: Floats = np.where(self._targets, self._counts / self._step_count, 0.0)
        counts = np.empty(len(bodies.episodes), np.int64)
        found = np.empty(len(counts) * len(rates) * FIGURES)
        known = self._keys, self._grid, self._bits, self._lags, bodies.bounds, bodies.starts
        screen(*known, bodies.ends, rates, self._density, usual, self._least, needed, counts, found)
        columns, findings, kin = found.reshape(-1, FIGURES)[: counts.sum()].T, [], self._kin
        rows = zip(*columns[:3].astype(int).tolist(), *columns[3:].tolist(), strict=True)
        for at in np.flatnonzero(counts).tolist():
            items = items_of(episode := bodies.episodes[at])
            own = {kin[item] for item in items}
            if new := [row for row in itertools.islice(rows, counts[at]) if kin[row[0]] not in own]:
                # A copy lets the rest of the body's level be freed.
                starts, ends = map(np.copy, bodies.occurrences(at))
                body = Body(episode, starts, ends, frozenset(items), len(items))
                findings += [Finding(body, *row) for row in new]
        return findings


def level_of(bodies: Sequence[Body]) -> Level:
    episodes, starts, ends, *_ = zip(*bodies, strict=True)
    bounds = np.cumsum([0, *map(len, starts)])
    return Level([*episodes], bounds, np.concatenate(starts), np.concatenate(ends))
