"""Fusing what several rules say into one calibrated chance.

First a noisy-or learns which rules add up and which only repeat others. Before any data it gives
the chance of the likeliest rule. Then a logistic regression corrects it for what no rule says:
what has happened lately, and rules that bar the target or have been met already.
"""

from collections.abc import Iterable, Iterator, Sequence

import attrs
import numpy as np

from trdsl.arrays import Flags, Floats, Ints
from trdsl.engine.frames import chunks
from trdsl.predict.history import History, Moments, Track
from trdsl.predict.recency import marks, target_rates
from trdsl.predict.regression import Column, Features, Prior, chance_of, logistic, noisy_or
from trdsl.predict.survival import Survival
from trdsl.predict.target import Predictor

_GRID = 2_000_000
_MOMENTS_A_HORIZON = 4
_MOST_OF_A_KIND = 50_000
_SUREST = 0.999
_PULL = 8
# A fit costs the square of its rules. Later ones count only where they are the likeliest.
_MOST_WEIGHED = 64


@attrs.frozen(eq=False)
class Voice:
    """What one rule says at those of some moments, `rows`, at which it has a firing open."""

    rows: Ints
    # The chance by its likeliest firing, which firing that is, and the chance by all of them.
    best: Floats
    firing: Ints
    joint: Floats
    # How many of them have had their target already, and how many still wait.
    spent: Ints
    waiting: Ints

    @classmethod
    def of(cls, track: Track, survival: Survival, moments: Moments, horizon: int) -> "Voice":
        batches = list(track.open_at(moments))
        opened = np.zeros(len(moments), bool)
        for moment, _ in batches:
            opened[moment] = True
        rows = np.flatnonzero(opened)
        best, none = np.zeros(len(rows)), np.ones(len(rows))
        firing, spent, waiting = np.zeros((3, len(rows)), np.int64)
        for moment, place in batches:
            row, now = np.searchsorted(rows, moment), moments.time[moment]
            opens, waits = track.firings.opens[place], track.hit_known[place] > now
            until = np.minimum(now + horizon, track.firings.closes[place])
            chance = survival.chance(now - opens, until - opens) * waits
            firing[row] = np.where(chance > best[row], place, firing[row])
            best[row] = np.maximum(best[row], chance)
            none[row] *= 1 - chance
            spent[row] += ~waits
            waiting[row] += waits
        return cls(rows, best, firing, 1 - none, spent, waiting)


@attrs.frozen(eq=False)
class Fusion:
    survivals: Sequence[Survival]
    # How many targets one horizon holds on average.
    usual: float
    shares: Floats
    corrections: Floats

    @classmethod
    def fit(
        cls, history: History, predictors: Sequence[Predictor], tracks: Sequence[Track]
    ) -> "Fusion":
        data, end = history.data, history.timeline.latest
        survivals = [
            Survival.of(p, track, end) for p, track in zip(predictors, tracks, strict=True)
        ]
        horizons = (data.until - data.first).astype(float).sum() / history.horizon
        # With little data, the target is taken to be rare.
        usual = float((len(history.targets) + 0.5) / (horizons + 50))
        moments, outcomes, worth = training_moments(history, tracks)
        voices, hazards = _heard(
            usual, len(moments), voices_of(history, tracks, survivals, moments)
        )
        # Rules that vouch for more firings than the data has are not overruled by a few.
        vouched = float(np.median([survival.vouched for survival in survivals]))

        column = np.arange(hazards.width)
        prior = Prior((column < 2).astype(float), np.where(column == 1, vouched / 2, 0.5))
        shares = noisy_or(hazards, outcomes, worth, prior)

        features = _features(history, tracks, usual, moments, voices, hazards @ shares)
        column = np.arange(features.width)
        prior = Prior((column == 0).astype(float), np.where(column == 0, 16, 1) * (_PULL + vouched))
        return cls(survivals, usual, shares, logistic(features, outcomes, worth, prior))

    def chances(self, history: History, tracks: Sequence[Track], moments: Moments) -> Floats:
        found = []
        for some in map(moments.take, chunks(len(moments))):
            spoken = voices_of(history, tracks, self.survivals, some)
            voices, hazards = _heard(self.usual, len(some), spoken)
            features = _features(history, tracks, self.usual, some, voices, hazards @ self.shares)
            found.append(chance_of(features @ self.corrections))
        return np.concatenate(found)


def voices_of(
    history: History, tracks: Sequence[Track], survivals: Sequence[Survival], moments: Moments
) -> Iterator[Voice]:
    pairs = zip(tracks, survivals, strict=True)
    return (Voice.of(track, survival, moments, history.horizon) for track, survival in pairs)


def _hazard(chance: Floats) -> Floats:
    return -np.log1p(-np.minimum(chance, _SUREST))


def _heard(usual: float, count: int, voices: Iterable[Voice]) -> tuple[list[Voice], Features]:
    """The voices that get weights of their own, and the hazards to weigh.

    They are a constant, the likeliest rule's, and each rule's best firing's and the rest's.
    """
    greatest, weighed, own = np.zeros(count), list[Voice](), []
    for voice in voices:
        best = _hazard(voice.best)
        greatest[voice.rows] = np.maximum(greatest[voice.rows], best)
        if len(weighed) < _MOST_WEIGHED:
            weighed.append(voice)
            own += [(voice.rows, best), (voice.rows, _hazard(voice.joint) - best)]
    every = np.arange(count)
    return weighed, Features(count, [(every, np.full(count, usual)), (every, greatest), *own])


def _features(
    history: History,
    tracks: Sequence[Track],
    usual: float,
    moments: Moments,
    voices: Sequence[Voice],
    hazard: Floats,
) -> Features:
    def columns() -> Iterator[Column]:
        every = np.arange(len(moments))
        yield every, np.log(np.expm1(np.minimum(hazard, -np.log1p(-_SUREST))))
        yield every, np.ones(len(moments))
        yield from ((every, rate) for rate in target_rates(history, usual, moments))
        for voice in voices:
            yield from ((voice.rows, np.log1p(counts)) for counts in (voice.spent, voice.waiting))
        yield from ((rows, np.ones(len(rows))) for rows in marks(history, tracks, moments))

    return Features(len(moments), columns())


def training_moments(history: History, tracks: Sequence[Track]) -> tuple[Moments, Flags, Floats]:
    """A sample that keeps the rare kinds of moment, its outcomes, and how much each stands for."""
    data, horizon, start = history.data, history.horizon, history.timeline.earliest
    total = (data.until - data.first).astype(float).sum()
    step = max(horizon // _MOMENTS_A_HORIZON, int(total / _GRID), 1)
    moments = history.grid(history.timeline.latest - horizon, step, start)
    outcomes = history.outcomes(moments)
    # A moment is of one of three kinds: quiet, with a firing open, or followed by the target.
    kind = np.where(outcomes, 2, 0)
    for track in tracks:
        quiet = np.flatnonzero(kind == 0)
        kind[quiet[track.is_open(moments.take(quiet))]] = 1
    worth, random = np.zeros(len(moments)), np.random.default_rng(0)
    for rows in (np.flatnonzero(kind == each) for each in range(3)):
        if len(rows):
            kept = random.choice(rows, min(len(rows), _MOST_OF_A_KIND), replace=False)
            # Moments closer than the horizon tell of the same targets.
            worth[kept] = len(rows) / len(kept) * min(step / horizon, 1)
    kept = np.flatnonzero(worth)
    return moments.take(kept), outcomes[kept], worth[kept]
