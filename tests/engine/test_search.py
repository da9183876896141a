"""Each kernel against numpy or plain Python."""

import math
import statistics
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trdsl import Records
from trdsl.engine import search
from trdsl.engine.places import mark_between
from trdsl.engine.summaries import Summaries

seeds = st.integers(0, 2**32)


@given(seeds, st.sampled_from([0, 5, 300, 20_000]), st.sampled_from([0, 0.01, 1]))
def test_seek_equals_searchsorted(seed, count, disorder):
    random = np.random.default_rng(seed)
    entities, span = random.choice([1, 3, 50]), random.choice([10, 10**4, 10**17])

    def draw(size):
        entity = random.integers(0, entities, size).astype(np.int32)
        return Records(entities, entity, random.integers(-span, span, size)).sorted()

    records, queries, offset = draw(count), draw(200), int(random.integers(-span, span) // 4)
    times = np.where(
        random.random(200) < disorder, random.permutation(queries.start), queries.start
    )
    times = times + random.integers(0, span // random.choice([5, 100, span]) + 1, 200)
    expected = [
        np.sum(records.entity < e) + np.searchsorted(records.start[records.entity == e], t + offset)
        for e, t in zip(queries.entity, times, strict=True)
    ]
    for like in (None, random.integers(0, count + 1, 200)):
        assert search.seek(records, queries.entity, times, offset, like).tolist() == expected


@given(seeds, st.sampled_from(["sum", "mean", "min", "max", "std"]), st.sampled_from([1, 2]))
def test_summaries_of_sliding_and_scattered_ranges(seed, function, pieces):
    random = np.random.default_rng(seed)
    count, width = random.choice([0, 5, 70, 3000]), random.choice([3, 12, 40, 700, 4000])
    values = random.integers(-50, 50, count).astype(float)
    values *= np.where(random.random(count) < random.choice([0, 0.002]), 2.0**40, 1)
    values[random.random(count) < random.choice([0, 0.3, 0.98])] = np.nan
    lows = np.sort(random.integers(0, count + 1, 150)) + random.integers(
        0, random.choice([1, 9]), 150
    )
    steps = random.integers(width * random.integers(2), width + 2, (2 * pieces - 1, 150))
    edges = np.cumsum([lows, *steps], axis=0).clip(max=count)
    found = Summaries(values, function).of(edges[::2].copy(), edges[1::2].copy())
    for figure, own in zip(found, edges.T, strict=True):
        inside = np.concatenate([values[a:b] for a, b in own.reshape(-1, 2)])
        inside = inside[~np.isnan(inside)]
        expected = getattr(np, function)(inside) if len(inside) or function == "sum" else np.nan
        assert figure == pytest.approx(expected, rel=1e-12, nan_ok=True)


@pytest.mark.parametrize(
    ("function", "expected"),
    [("sum", np.inf), ("mean", np.inf), ("max", np.inf), ("min", 1), ("std", np.nan)],
)
def test_an_infinite_reading_reaches_only_its_own_windows(function, expected):
    values = np.ones(400)
    values[100] = np.inf
    lows, highs = np.array([[98, 0, 101, 101]]), np.array([[103, 400, 102, 400]])
    ordinary = [getattr(np, function)(np.ones(size)) for size in (1, 299)]
    np.testing.assert_equal(Summaries(values, function).of(lows, highs), [expected] * 2 + ordinary)


def exact_mean(values):
    return float(sum(map(Fraction, values)) / len(values))


@pytest.mark.parametrize(
    ("function", "twin"),
    [
        ("sum", math.fsum),
        ("mean", exact_mean),
        ("min", min),
        ("max", max),
        ("std", statistics.pstdev),
    ],
)
def test_summaries_survive_a_huge_reading(function, twin):
    random = np.random.default_rng(0)
    values = random.normal(5, 2, 201).round(1)
    values[[3, 9]], values[random.integers(10, 201, 20)] = [9.99e37, -1e18], np.nan
    lows = random.integers(10, 150, 300)
    highs = lows + random.integers(5, 52, 300)
    expected = [twin([v for v in values[a:b] if v == v]) for a, b in zip(lows, highs, strict=True)]
    found = Summaries(values, function).of(lows[None], highs[None])
    assert found.tolist() == (pytest.approx(expected, rel=1e-13) if function == "std" else expected)


@pytest.mark.parametrize(("function", "expected"), [("mean", 0.1), ("std", 0)])
def test_equal_readings_have_an_exact_mean_and_no_spread(function, expected):
    highs = np.arange(1, 100)[None]
    assert (Summaries(np.full(100, 0.1), function).of(highs * 0, highs) == expected).all()


@given(seeds, st.sampled_from([1, 5, 3000]))
def test_marks_of_ranges_that_take_turns_between_stretches(seed, longest):
    random = np.random.default_rng(seed)
    lows = np.arange(60) % 3 * 4000 + random.integers(0, 500, 60)
    highs = lows + random.integers(0, longest + 1, 60)
    marks, expected = np.zeros((2, 12_000), bool)
    mark_between(lows, highs, marks)
    for low, high in zip(lows, highs, strict=True):
        expected[low:high] = True
    assert (marks == expected).all()
