"""A long horizon is screened by cross-correlation, which must lose no rule."""

import numpy as np
import pytest

import trdsl
from tests.lagged.series import bare, dataset
from trdsl.mining.itemsets import packed
from trdsl_lagged import screening, tarm


@pytest.mark.parametrize(("size", "horizon"), [(70, 63), (5000, 64), (30_001, 700), (400_000, 99)])
def test_the_bounds_hold_the_counts_closely(size, horizon):
    flags = np.random.default_rng(size).random((4, size)) < [[1], [0.5], [0.0001], [0.9]]
    bits = np.stack([*map(packed, flags)])
    low, high = screening.counts_by_lag(bits[:3], bits[1:], horizon, 2)
    for i, j, lag in np.ndindex(3, 3, horizon + 1):
        both = np.count_nonzero(flags[i, : size - lag] & flags[1 + j, lag:])
        assert low[i, j, lag] <= both <= high[i, j, lag] <= low[i, j, lag] + size // 50_000


@pytest.mark.parametrize(
    "options",
    [{}, {"max_items": 1}, {"all": True, "min_support": "3%", "min_confidence": "45%"}],
)
def test_the_rules_are_those_of_counting_every_lag(options, monkeypatch):
    rng = np.random.default_rng(0)
    a, b, c, d = rng.choice([-1.0, 0, 1], (4, 9000))
    c[np.roll((a == 1) & (b == -1), 150)] = 1
    d[rng.random(9000) < 0.1] = np.nan
    d[np.roll(a == -1, 300) & (rng.random(9000) < 0.3)] = 1
    entity = np.repeat([0, 1, 2], [5003, 100, 3897])
    data, screened = dataset({"a": a, "b": b, "c": c, "d": d}, entity=entity), []

    def watched(space):
        screened.extend(screening.possible_lags(space))
        return screened

    monkeypatch.setattr(tarm, "possible_lags", watched)
    rules = trdsl.mine("lagged", data, horizon=300, **options)
    assert len(screened) < 30
    assert all(any(f"+{lag}]" in rule for rule in bare(rules)) for lag in (150, 300))
    monkeypatch.setattr(tarm, "possible_lags", lambda space: range(301))
    assert str(rules) == str(trdsl.mine("lagged", data, horizon=300, **options))
