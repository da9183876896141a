import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trdsl
from trdsl.mining.binning import Bins

numbers = st.integers(-5, 5).map(float) | st.floats(-1e9, 1e9).map(lambda x: round(x, 4))
samples = st.lists(numbers, min_size=1, max_size=60).map(np.array)


@settings(derandomize=True, max_examples=100)
@given(samples, st.integers(1, 12))
def test_no_quantile_bin_is_empty(values, count):
    bins = Bins.quantiles(values, count)
    assert set(bins.of(values)) == set(range(len(bins)))
    assert min(count, len(set(values)), 2) <= len(bins) <= count


def test_rounding_without_slack_moves_no_value():
    values = np.random.default_rng(0).lognormal(10, 1, 1000)
    exact = np.linspace(values.min(), values.max(), 11)[1:-1]
    found = Bins.equal_width(values, 10, slack=0).of(values)
    assert (found == np.searchsorted(exact, values, side="right")).all()
    assert np.bincount(Bins.quantiles(values, 10, slack=0).of(values)).tolist() == [100] * 10


def test_cuts_are_round():
    values = np.random.default_rng(0).uniform(0, 100, 10_000)
    assert Bins.equal_width(values, 5).cuts == Bins.quantiles(values, 5).cuts == (20, 40, 60, 80)


def test_few_values_get_a_bin_each_and_empty_ones_none():
    values = np.array([0] * 99 + [1, 7, np.nan])
    bins = Bins.fitting(values, 3)
    assert bins == Bins.each_value(values) == Bins([1, 7])
    assert bins.of(values[-4:]).tolist() == [0, 1, 2, -1]
    assert bins.levels == ("low", "normal", "high")
    assert bins.state("a b", 1) == 'state("a b", min=1, max=7)'


@pytest.mark.parametrize("make", [Bins.equal_width, Bins.quantiles, Bins.fitting])
@pytest.mark.parametrize("values", [[], [np.nan], [3, 3, np.inf]])
def test_a_constant_has_one_bin(make, values):
    assert len(make(np.array(values, float), 4)) == 1


def test_a_written_bin_selects_its_values():
    values = np.random.default_rng(1).normal(0, 1e-7, 200)
    data = trdsl.load(pl.DataFrame({"time": range(200), "E": values}))
    bins = Bins.quantiles(values, 4)
    rules = "\n".join(f"{bins.test('E[t]', i)} -> E[t]<1" for i in range(4))
    counts = [result.activations for result in trdsl.evaluate(rules, data)]
    assert counts == np.bincount(bins.of(values)).tolist()


@pytest.mark.parametrize("cuts", [0, 1, 2, 7, 100])
def test_placing_values_equals_a_plain_search(cuts):
    random = np.random.default_rng(cuts)
    bins, values = Bins(range(cuts)), random.integers(-4, 2 * cuts + 4, 1500) / 2
    values[:3] = np.nan, np.inf, -np.inf
    expected = np.searchsorted(bins.cuts, values, "right")
    assert bins.of(values).tolist() == [-1, *expected[1:]]
