from fractions import Fraction
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import trdsl
from tests.episode import naive
from tests.episode.streams import random_stream, table
from trdsl.host.mining_options import SharedOptions
from trdsl_episode import growth, lags, pairing, shaping
from trdsl_episode.steps import Steps

PAPER = Path(__file__).parents[1] / "cases" / "episodes.csv"
SEARCH = trdsl.Search(trdsl.load(PAPER), SharedOptions(), trdsl.Traits(), None)


def mine_all(data, **options):
    return trdsl.mine("episode", data, all=True, **options)


def test_the_papers_example(cli):
    options = "--all --within 2 --horizon 5 --min-support 0.2 --min-confidence"
    mined = trdsl.parse(cli("mine", "episode", PAPER, *options.split(), "0.8").out)
    text = "episode([a,A], [b,B], within=2)[t] -> episode([g,G])[t+4] "
    [notes] = [rule.plain_notes() for rule in mined if str(rule).startswith(text)]
    assert (notes["paper_support"], notes["paper_confidence"]) == (4, 0.8)
    # The undecided fifth occurrence counts against the rule.
    assert text not in cli("mine", "episode", PAPER, *options.split(), "0.81").out


@pytest.mark.parametrize("seed", range(12))
def test_the_episodes_are_those_of_a_brute_force_enumeration(seed):
    stream, within = random_stream(seed, 40, entities=1 + seed % 3), seed % 4
    entity, time, name = zip(*stream, strict=True)
    item = np.array(list(map("abc".index, name)), np.int32)
    steps = Steps.of(np.array(entity, np.int32), np.array(time), item, 3, within)
    origins = list(zip(*(part.tolist() for part in steps.origins()), strict=True))
    found = {
        tuple(tuple("abc"[item] for item in itemset) for itemset in episode): {
            origins[start] for start in level.occurrences(at)[0]
        }
        for level in growth.grow(steps, within, 1, SEARCH)
        for at, episode in enumerate(level.episodes)
    }
    assert found == naive.starts_of_minimal_occurrences(stream, within)


@pytest.mark.parametrize("seed", range(9))
def test_all_gives_the_rules_of_a_brute_force_enumeration(seed):
    stream = random_stream(seed, 50, entities=1 + seed % 2)
    within, support, confidence = seed % 4, Fraction(1, 10), Fraction(seed % 3, 4)
    mined = mine_all(
        trdsl.load(table(stream)),
        within=within,
        horizon=3,
        min_support=support,
        min_confidence=confidence,
    )
    expected = naive.rules(stream, within, 3, support, confidence)
    assert expected
    assert {naive.parts(rule) for rule in mined} == expected.keys()
    for rule in mined:
        notes, (count, share) = rule.plain_notes(), expected[naive.parts(rule)]
        assert notes["paper_support"] == notes["hits"] == count
        assert notes["paper_confidence"] == pytest.approx(share, abs=0.00051)


def test_a_repeated_item_gives_one_minimal_occurrence():
    stream = {(0, time + 1, name) for time, name in enumerate("aaabc")}
    mined = mine_all(trdsl.load(table(stream)), within=3, horizon=4, min_count=1)
    found = {naive.parts(rule) for rule in mined}
    assert found == naive.rules(stream, 3, 4, Fraction(1, 5), 0).keys()
    assert {lag for *sides, lag in found if sides == [(("a",), ("b",)), (("c",),)]} == {2}


def test_binned_rules_hold_on_the_raw_times():
    stream = sorted(random_stream(3, 60))
    jitter = np.random.default_rng(0).integers(0, 10, len(stream))
    raw = table(stream).with_columns(pl.col("time") * 10 + pl.Series(jitter))
    mined = mine_all(trdsl.load(raw), resolution=10, within=20, horizon=30, min_count=7)
    expected = naive.rules(stream, 2, 3, Fraction(7, 60), 0)
    assert len(mined) == len(expected) > 20
    for rule in mined:
        body, head, low = naive.parts(rule)
        notes = rule.plain_notes()
        assert notes["hits"] >= notes["paper_support"] == expected[body, head, low // 10 + 1][0]


def test_a_table_has_a_column_for_each_stream():
    roads = pl.DataFrame({"time": range(40), "x": list("abcd") * 10, "y": list("AB") * 20})
    mined = mine_all(trdsl.load(roads), within=1, horizon=2, min_count=10, target="x.c")
    assert "episode([x.a,y.A], x.b, within=1)[t] -> x.c[t+2] 100%" in str(mined)
    assert all("x.c" in str(rule.head) for rule in mined)


@pytest.mark.parametrize(
    ("items", "gridded"), [(5, False), (5, True), (40_000, False)], ids=["events", "grid", "rare"]
)
def test_screening_finds_the_windows_of_a_count_of_pairs(items, gridded):
    random, longest = np.random.default_rng(0), 6
    time, item = random.integers(0, 3000, 4000), random.integers(0, 5, 4000, np.int32)
    steps = Steps.of(np.zeros(4000, np.int32), time, item, items, 20)
    *_, level = growth.grow(steps, 4, 1, SEARCH, most_items=2)
    keys, stride, bodies = steps.keys[: len(steps)], 1 << steps.bits, len(level.episodes)
    grid = np.bincount(keys, minlength=4000 * stride).astype(np.int8) if gridded else np.int8([])
    rates = np.where(np.arange(stride) < 5, 0.1, 0)
    counts, found = np.empty(bodies, int), np.empty((5 * bodies, lags.FIGURES))
    arrays = level.bounds, level.starts, level.ends, rates, 1.0, np.zeros(longest + 1)
    lags.screen(steps.keys, grid, steps.bits, longest, *arrays, 1, 3.0, counts, found.ravel())
    expected, rows, (time, item) = [], np.empty((5, lags.FIGURES)), np.divmod(keys, stride)
    for body in range(bodies):
        table, (began, ended) = np.zeros((longest + 1, 5), int), time[[*level.occurrences(body)],]
        one, event = np.nonzero((ended[:, None] < time) & (time <= began[:, None] + longest))
        np.add.at(table, (time[event] - began[one], item[event]), 1)
        trials = np.array([(ended - began < lag).sum() for lag in range(longest + 1)])
        count = lags.best_windows(table.ravel(), trials, rates[:5], 1.0, 3.0, rows.ravel())
        expected += rows[:count].tolist()
    assert len(expected) > bodies
    assert found[: counts.sum()].tolist() == expected


def test_items_that_follow_a_start_together_are_counted_once():
    random = np.random.default_rng(0)
    time, item = random.integers(0, 300, 400), random.integers(0, 5, 400, np.int32)
    steps, counts = Steps.of(np.zeros(400, np.int32), time, item, 5, 20), np.zeros(5, int)
    shaping.count_together(steps.keys, steps.bits, steps.events_of(0), 1, 2, 9, 2, counts)
    after = [np.flatnonzero((time >= t + 2) & (time <= t + 9)) for t in {*time[item == 0]}]
    near = [
        {item[b] for a in events for b in events if item[a] == 1 and abs(time[a] - time[b]) <= 2}
        for events in after
    ]
    assert counts.tolist() == [sum(other in each for each in near) for other in range(5)]


@pytest.mark.parametrize("seed", range(5))
def test_the_best_window_is_the_best_of_all_windows(seed):
    tries, rate, found = 2_000, 0.02, np.empty(6)
    shares = np.where((np.arange(11) >= 2 + seed) & (np.arange(11) <= 4 + seed), 0.2, rate)
    hits = np.random.default_rng(seed).binomial(tries, shares)

    def score(window):
        low, high = window
        count, share = tries * (high - low + 1), hits[low : high + 1].mean() / tries
        sides = ((share, rate), (1 - share, 1 - rate))
        return count * sum(p * np.log(p / q) for p, q in sides)

    best = max(((low, high) for low in range(1, 11) for high in range(low, 11)), key=score)
    assert lags.best_windows(hits, np.full(11, tries), np.array([rate]), rate, 10.0, found) == 1
    assert found[1:4] == pytest.approx([*best, score(best)])


@pytest.mark.parametrize(
    ("module", "limit", "advice"),
    [
        (growth, "MOST_EPISODES", "50 episodes.*raise --min-support"),
        (pairing, "MOST_RULES", "50 rules.*raise --min-confidence"),
    ],
)
def test_an_explosion_stops_at_a_stated_limit(monkeypatch, module, limit, advice):
    monkeypatch.setattr(module, limit, 50)
    with pytest.raises(trdsl.TrdslError, match=advice):
        mine_all(trdsl.load(table(random_stream(0, 100))), within=3, horizon=3, min_count=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--resolution 0", "--resolution cannot be 0; give a multiple of 1"),
        ("--resolution 1.5", "--resolution cannot be 1.5"),
        ("--resolution 5 --horizon 2", "--horizon 2 is 0 steps of 5"),
        ("--resolution 1 --horizon 9999", "must be from 1 to 2,000"),
        ("--within 5m", "--within cannot be 5m"),
        ("--epsilon 1%", "--epsilon needs --algorithm"),
    ],
)
def test_options_that_cannot_work_are_refused(cli, options, message):
    result = cli("mine", "episode", PAPER, *options.split())
    assert result.status == 2
    assert message in result.err
