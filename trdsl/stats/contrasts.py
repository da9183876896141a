"""Testing whether a rule's confidence or delay in one group differs from that in the others."""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from trdsl.arrays import Flags, Floats, Ints
from trdsl.stats.rates import Rate, clumping, evidence


@attrs.frozen(eq=False)
class Observed:
    """Values in order of entity and time. Neighbours with the same `burst` may share a cause."""

    values: Floats
    burst: Ints


def worth(groups: Sequence[Observed]) -> list[float]:
    """How many independent values each group is worth.

    A small or uniform group cannot show its own clumping, so that of all of them counts too.
    """
    spreads = [group.values - group.values.mean() for group in groups]
    bursts = [np.diff(group.burst, prepend=group.burst[0] - 1) != 0 for group in groups]

    def inflation(residuals: Floats, begins: Flags) -> float:
        within = np.square(np.add.reduceat(residuals, np.flatnonzero(begins))).sum()
        return max(clumping(residuals), float(within / max(np.square(residuals).sum(), 1e-9)))

    pooled = inflation(np.concatenate(spreads), np.concatenate(bursts))
    return [
        max(len(residuals) / max(pooled, inflation(residuals, begins)), 1)
        for residuals, begins in zip(spreads, bursts, strict=True)
    ]


def share_contrasts(groups: Sequence[Observed]) -> list[tuple[float, float]]:
    """For 0s and 1s: each group's worth, and the p-value of its share against the rest's."""
    sizes = worth(groups)
    rates = [Rate(float(g.values.mean()), size) for g, size in zip(groups, sizes, strict=True)]
    hits, total = sum(rate.share * rate.size for rate in rates), sum(sizes)

    def p_value(rate: Rate) -> float:
        others = total - rate.size
        rest = Rate(min(max((hits - rate.share * rate.size) / others, 0), 1), others)
        return 2 * math.exp(-max(evidence(rate, rest), evidence(rest, rate)))

    return [(rate.size, p_value(rate) if len(groups) > 1 else 1) for rate in rates]


def distribution_contrasts(groups: Sequence[Observed]) -> list[tuple[float, float]]:
    """Each group's worth, and the Kolmogorov-Smirnov p-value of its values against the rest's."""
    levels, counts = np.unique(np.concatenate([g.values for g in groups]), return_counts=True)
    # How many values of all the groups lie below each level.
    lower = np.append(0, counts.cumsum())
    ranks = [lower[np.searchsorted(levels, group.values)] / lower[-1] for group in groups]
    sizes = worth([Observed(rank, group.burst) for rank, group in zip(ranks, groups, strict=True)])
    total = sum(sizes)

    def p_value(own: Floats, size: float) -> float:
        values, repeats = np.unique(own, return_counts=True)
        places, reached = np.searchsorted(levels, values), repeats.cumsum()
        below = np.append(reached - repeats, reached)
        others = np.append(lower[places], lower[places + 1]) - below
        gap = np.abs(below / len(own) - others / (lower[-1] - len(own))).max()
        return 2 * math.exp(-2 * gap**2 * size * (total - size) / total)

    return [
        (size, p_value(group.values, size) if len(groups) > 1 else 1)
        for group, size in zip(groups, sizes, strict=True)
    ]
