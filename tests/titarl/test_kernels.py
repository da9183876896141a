"""Each kernel beside a slow twin."""

import itertools
import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from trdsl_titarl.causes import share_out
from trdsl_titarl.entropy import best_cells, best_cut, gain
from trdsl_titarl.event_conditions import present_in_cells
from trdsl_titarl.kernels import best_windows, tally_cells
from trdsl_titarl.stretches import Stretch
from trdsl_titarl.unit_rules import lags_before
from trdsl_titarl.windows import any_in, places_in

NAMES = 3
logs = st.lists(st.tuples(st.integers(0, 30), st.integers(0, NAMES - 1)), min_size=1).map(sorted)
moments = st.lists(st.integers(0, 30), max_size=8)
cuts = st.sets(st.integers(-8, 12), min_size=2, max_size=6).map(sorted)


def arrays(log, at, borders):
    positions, at = np.array([time for time, _ in log]), np.array(at, np.int64)
    names = np.array([name for _, name in log], np.int32)
    return positions, names, at, np.searchsorted(positions, at - borders[0], "right")


@given(logs, moments, cuts, st.sampled_from([1, 10**6 + 1]))
def test_count_lags(log, heads, borders, scale):
    positions, names, at, _ = arrays(log, heads, borders)
    stretch = Stretch(0, 31, positions * scale, names, [])
    rows = np.arange(NAMES, dtype=np.int32)
    table = lags_before(rows, NAMES, np.array(borders) * scale, stretch, at * scale)
    for name, (slot, (low, end)) in itertools.product(
        range(NAMES), enumerate(itertools.pairwise(borders))
    ):
        pairs = [h for h in heads for time, n in log if n == name and low <= h - time < end]
        assert table[name, slot] == len(pairs)


@given(logs, moments, cuts)
def test_tally_cells(log, anchors, borders):
    cells, most, strict = len(borders) - 1, 3, np.array([True, False, False])
    gaps = np.zeros((NAMES, cells + 1, cells + 1), np.int32)
    ranks = np.zeros((NAMES, most, cells), np.int32)
    tables = gaps.ravel(), ranks.ravel()
    rows = np.arange(NAMES, dtype=np.int32)
    tally_cells(*arrays(log, anchors, borders), np.array(borders), rows, strict, *tables)
    for name in range(NAMES):
        lags = [[anchor - time for time, n in log if n == name] for anchor in anchors]
        for first, last in itertools.combinations_with_replacement(range(cells), 2):
            inside = set(range(borders[first], borders[last + 1])) - (
                {0} if strict[name] else {*()}
            )
            assert present_in_cells(gaps)[name, first, last] == sum(
                bool(inside & {*x}) for x in lags
            )
        for rank, cell in itertools.product(range(most), range(cells)):
            counts = [sum(max(borders[0], 0) <= x < borders[cell + 1] for x in xs) for xs in lags]
            assert ranks[name, rank, : cell + 1].sum() == sum(count > rank for count in counts)


@given(st.lists(st.integers(0, 40), min_size=6, max_size=6), st.integers(1, 30))
def test_best_windows(counts, least):
    borders = np.array([0, 1, 2, 4, 8, 16, 32])
    windows = [(max(a - 1, 0), a, b, min(b + 1, 6)) for a, b in itertools.combinations(range(7), 2)]

    def score(left, low, high, right):
        count, width = sum(counts[low:high]), borders[high] - borders[low]
        flank = (sum(counts[left:right]) - count) / max(borders[right] - borders[left] - width, 1)
        expected = width * max(sum(counts) / 32, flank)
        enough = count >= least and count > expected and width <= 8
        return count * math.log(count / expected) - count + expected if enough else 0

    scores, best = np.zeros(1), np.zeros(1, np.int64)
    running = np.cumsum([0, *counts])
    best_windows(running, borders, np.array(windows).ravel(), np.array([8]), least, scores, best)
    assert math.isclose(scores[0], max(itertools.starmap(score, windows)), abs_tol=1e-9)
    assert not scores[0] or math.isclose(score(*windows[best[0]]), scores[0])


@given(st.lists(st.tuples(st.integers(0, 9), st.booleans()), min_size=2), st.booleans())
def test_best_cut(rows, below):
    values, hits = np.array([v for v, _ in rows], float), np.array([h for _, h in rows])
    totals = len(rows), int(hits.sum())
    kept = [(values <= cut) == below for cut in np.unique(values)[:-1]]
    cut = best_cut(values, hits, below, totals)
    assert (cut is None) == (not kept)
    if kept:
        best = max(gain(k.sum(), hits[k].sum(), *totals) for k in kept)
        assert math.isclose(cut.gain, best, abs_tol=1e-9)


@given(logs, moments, st.integers(-8, 8), st.integers(0, 8))
def test_windows_around_positions_in_any_order(log, at, low, width):
    records, at, high = np.array([time for time, _ in log]), np.array(at, np.int64), low + width
    pairs = [
        (a, r) for a, x in enumerate(at) for r, y in enumerate(records) if low <= y - x <= high
    ]
    assert list(zip(*places_in(records, at, low, high), strict=True)) == pairs
    found = any_in(records, at, ((low, high),))
    assert set(np.flatnonzero(found)) == {a for a, _ in pairs}


@given(st.lists(st.tuples(*[st.booleans()] * 5), min_size=1, max_size=12), st.booleans())
def test_best_cells(rows, negated):
    table = np.array(rows * 8).T.copy()
    hits, occupied = table[0], table[1:]

    def gain_of(cells):
        kept = occupied[sorted(cells)].any(axis=0)
        return (-1) ** negated * gain(kept.sum(), hits[kept].sum(), len(hits), hits.sum())

    chosen, best = set(), 0
    while gain_of(flipped := max((chosen ^ {cell} for cell in range(4)), key=gain_of)) > best + 2:
        chosen, best = flipped, gain_of(flipped)
    found, cells = best_cells(occupied, hits, np.zeros(4, bool), negated)
    assert (found, set(cells)) == (best, chosen)


@given(st.lists(st.lists(st.tuples(st.integers(0, 2), st.floats(0.1, 9)), min_size=1), min_size=1))
def test_share_out(records):
    rates, expected = np.array([1, 0.5, 3]), np.zeros(3)
    for entries in records:
        for cause, weight in entries:
            expected[cause] += rates[cause] * weight / sum(rates[c] * w for c, w in entries)
    cause, weights = zip(*itertools.chain(*records), strict=True)
    offsets, credit = np.cumsum([0, *map(len, records)]), np.zeros(3)
    entries = np.array(cause, np.int32), np.array(weights)
    share_out(offsets, *entries, rates, np.zeros(len(records)), credit)
    assert np.allclose(credit, expected)


def test_a_perfect_split_gains_all_the_entropy():
    assert math.isclose(gain(50, 50, 100, 50), 100 * math.log(2))
    assert math.isclose(gain(50, 0, 100, 50), -100 * math.log(2))
