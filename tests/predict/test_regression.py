"""Both regressions against scipy's general minimiser, on a plain dense matrix."""

import numpy as np
import pytest
from scipy.optimize import minimize

from trdsl.predict.regression import Features, Prior, logistic, noisy_or


def problem(seed):
    """Columns from full to empty. Two are nearly equal, and some have no bearing on the outcome."""
    random, filled = np.random.default_rng(seed), np.array([1, 0.6, 0.02, 0.3, 0.05, 0, 0.01, 0.5])
    matrix = (0.05 + random.random((5000, len(filled)))) * (random.random((5000, 8)) < filled)
    matrix[:, 7] = matrix[:, 1] * random.uniform(0.9, 1.1, len(matrix))
    outcomes = random.random(len(matrix)) < -np.expm1(-matrix @ [0.1, 1, 3, 0, 0, 0, 0.5, 0])
    features = Features(len(matrix), [(c.nonzero()[0], c[c > 0]) for c in matrix.T])
    prior = Prior((np.arange(8) < 2).astype(float), random.uniform(0.5, 4, 8))
    return matrix, features, outcomes, random.uniform(0.2, 3, len(matrix)), prior


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("fit", "chance", "bounds"),
    [
        (noisy_or, lambda sums: -np.expm1(-sums), [(0.01, None)] + [(0, None)] * 7),
        (logistic, lambda sums: 1 / (1 + np.exp(-sums)), None),
    ],
)
def test_weights_are_the_likeliest(seed, fit, chance, bounds):
    matrix, features, outcomes, worth, prior = problem(seed)

    def loss(weights):
        chances = chance(matrix @ weights)
        misfit = -worth @ np.log(np.where(outcomes, chances, 1 - chances))
        return misfit + prior.pull @ (weights - prior.weights) ** 2 / 2

    best = minimize(loss, prior.weights, method="L-BFGS-B", bounds=bounds, tol=1e-12)
    weights = fit(features, outcomes, worth, prior)
    assert loss(weights) < best.fun + 1e-3
    assert weights == pytest.approx(best.x, abs=0.02)
