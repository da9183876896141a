"""Comparing the share of hits in two samples whose trials may come in bursts."""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from trdsl.arrays import Flags, Floats

FALSE_ALARMS = 0.01


@attrs.frozen
class Rate:
    """A share of hits, and how many independent trials it is worth."""

    share: float
    size: float


def divergence(share: float, expected: float) -> float:
    """The Kullback-Leibler divergence of one coin from another, in nats."""
    expected = min(max(expected, 1e-15), 1 - 1e-15)
    sides = ((share, expected), (1 - share, 1 - expected))
    return sum(p * math.log(p / q) for p, q in sides if p > 0)


def evidence(higher: Rate, lower: Rate) -> float:
    """The log-likelihood ratio that the first share is the higher.

    By Chernoff's bound, `exp(-evidence)` is the one-sided p-value, even for very few hits.
    """
    if higher.share <= lower.share or not (higher.size and lower.size):
        return 0.0
    pooled = (higher.share * higher.size + lower.share * lower.size) / (higher.size + lower.size)
    return sum(rate.size * divergence(rate.share, pooled) for rate in (higher, lower))


def evidence_needed(candidates: float) -> float:
    """Bonferroni's correction: with so much, chance lets none of the candidates through."""
    return math.log(max(candidates, 1) / FALSE_ALARMS)


def stepped_up(corrected: Sequence[float]) -> list[float]:
    """Benjamini and Hochberg's adjustment, of p-values already multiplied by the candidates."""
    order = np.argsort(corrected, kind="stable")
    by_rank = np.array(corrected)[order] / np.arange(1, len(order) + 1)
    adjusted: list[float] = np.minimum.accumulate(by_rank[::-1])[::-1][np.argsort(order)].tolist()
    return adjusted


def clumping(outcomes: Floats | Flags, fresh: Flags | None = None) -> float:
    """How many successive outcomes are worth one independent trial, by batch means.

    An outcome marked `fresh` is known to have nothing to do with those before it.
    """
    count = len(outcomes)
    if count < 4:
        return 1.0
    residuals = outcomes - outcomes.mean()
    spread = float(np.square(residuals).sum())
    if spread < 1e-9:
        return 1.0
    opens = np.arange(count) % math.isqrt(count) == 0
    batches = np.add.reduceat(residuals, np.flatnonzero(opens if fresh is None else opens | fresh))
    return max(1.0, float(np.square(batches).sum()) / spread * len(batches) / (len(batches) - 1))
