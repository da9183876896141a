"""Two regressions of a yes or no, each with a Gaussian prior on its weights."""

from collections.abc import Callable, Iterable

import attrs
import numpy as np
from scipy import sparse

from trdsl.arrays import Flags, Floats, Ints

# A column's rows, in order, and its values in them. It is 0 elsewhere.
Column = tuple[Ints, Floats]

# A column that fills more of the rows than this is quicker to multiply as a dense one.
_BUSY = 1 / 10
_BLOCK = 4096


class Features:
    """A matrix whose busy columns are dense, and whose others are sparse."""

    def __init__(self, count: int, columns: Iterable[Column]) -> None:
        dense, rare, busy = [], [(np.empty(0, np.int64), np.empty(0))], []
        for rows, values in columns:
            busy.append(len(rows) > _BUSY * count)
            if busy[-1]:
                dense.append(column := np.zeros(count))
                column[rows] = values
            else:
                rare.append((rows, values))
        self.count, self.width, self._busy = count, len(busy), np.array(busy)
        self._dense = np.empty((count, len(dense)))
        for first in range(0, count if dense else 0, _BLOCK):
            block = slice(first, first + _BLOCK)
            self._dense[block] = np.array([column[block] for column in dense]).T
        places, cells = map(np.concatenate, zip(*rare, strict=True))
        starts = np.cumsum([len(rows) for rows, _ in rare])
        self._rare = sparse.csc_array((cells, places, starts), (count, len(rare) - 1)).tocsr()

    def __matmul__(self, weights: Floats) -> Floats:
        return np.asarray(self._dense @ weights[self._busy] + self._rare @ weights[~self._busy])

    def sums(self, by_row: Floats) -> Floats:
        """Each column's weighted sum."""
        found = np.empty(self.width)
        found[self._busy], found[~self._busy] = by_row @ self._dense, by_row @ self._rare
        return found

    def products(self, by_row: Floats) -> Floats:
        """Each pair of columns' weighted sum of products. No weight is negative."""
        found, busy, rare = np.zeros((self.width, self.width)), self._busy, ~self._busy
        weighted = sparse.diags_array(by_row) @ self._rare
        among_busy, mixed = found[np.ix_(busy, busy)], weighted.T @ self._dense
        for first in range(0, self.count, _BLOCK):
            rows = slice(first, first + _BLOCK)
            block = self._dense[rows] * np.sqrt(by_row[rows])[:, None]
            among_busy += block.T @ block
        found[np.ix_(busy, busy)] = among_busy
        found[np.ix_(rare, busy)], found[np.ix_(busy, rare)] = mixed, mixed.T
        found[np.ix_(rare, rare)] = (self._rare.T @ weighted).toarray()
        return found


@attrs.frozen(eq=False)
class Prior:
    """The weights that no data would give, and the precision with which each is held."""

    weights: Floats
    pull: Floats


def chance_of(odds: Floats) -> Floats:
    """From log-odds."""
    return np.asarray(np.exp(-np.logaddexp(0, -odds)))


def noisy_or(hazards: Features, outcomes: Flags, worth: Floats, prior: Prior) -> Floats:
    """Weights of 0 or more, for the chance `1 - exp(-hazards @ weights)`.

    The first column must be positive throughout, and keeps some weight.
    """

    def misfit(hazard: Floats) -> tuple[Floats, Floats, Floats]:
        chance = -np.expm1(-hazard)
        against = outcomes * (1 - chance) / chance
        return np.where(outcomes, -np.log(chance), hazard), ~outcomes - against, against / chance

    floor = np.where(np.arange(hazards.width), 0, 0.01)
    return _newton(hazards, misfit, worth, prior, floor)


def logistic(features: Features, outcomes: Flags, worth: Floats, prior: Prior) -> Floats:
    """Weights for the log-odds `features @ weights`."""

    def misfit(odds: Floats) -> tuple[Floats, Floats, Floats]:
        scale = np.logaddexp(0, odds)
        chance = np.exp(odds - scale)
        return scale - outcomes * odds, chance - outcomes, chance * (1 - chance)

    return _newton(features, misfit, worth, prior, np.full(features.width, -np.inf))


def _newton(
    features: Features,
    misfit: Callable[[Floats], tuple[Floats, Floats, Floats]],
    worth: Floats,
    prior: Prior,
    floor: Floats,
) -> Floats:
    """Newton's method, projected on the floor. `misfit` gives each row's, with two derivatives."""

    def at(weights: Floats) -> tuple[float, Floats, Floats]:
        loss, slope, bend = misfit(features @ weights)
        cost = (prior.pull * (weights - prior.weights) ** 2).sum() / 2
        return float((worth * loss).sum() + cost), worth * slope, worth * bend

    weights = prior.weights
    least, slopes, bends = at(weights)
    for _ in range(100):
        slope = features.sums(slopes) + prior.pull * (weights - prior.weights)
        curvature = features.products(bends) + np.diag(prior.pull)
        # A weight that its own slope takes to the floor goes there, and leaves the others alone.
        step = np.minimum(slope / curvature.diagonal(), weights - floor)
        free = (step < weights - floor) | (slope < 0)
        step[free] = np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
        if step @ slope < 1e-4:
            break
        while (tried := at(moved := np.maximum(weights - step, floor)))[0] > least:
            step /= 2
        weights, (least, slopes, bends) = moved, tried
    return weights
