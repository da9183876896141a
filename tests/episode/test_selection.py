"""What is printed without --all, by each algorithm."""

import numpy as np
import polars as pl
import pytest

import trdsl
from tests.episode import naive
from tests.episode.streams import noise, planted, together, zipf
from trdsl.testing import check_miner

ALGORITHMS = pytest.mark.parametrize("algorithm", ["exact", "lossydl", "tlt"])


def mine(frame, **options):
    return trdsl.mine("episode", trdsl.load(frame), **options)


def found(rules):
    return {naive.parts(rule) for rule in rules}


@ALGORITHMS
def test_planted_episodes_come_back_as_one_rule_each(algorithm):
    frame = together(
        noise(1),
        planted(2, [("a", 0), ("b", 1)], [("c", 6), ("d", 6)]),
        planted(3, [("e", 0), ("f", 0)], [("g", 7), ("h", 9)]),
        planted(4, [("i", 0)], [("j", (3, 5))]),
    )
    options = {} if algorithm == "exact" else {"min_support": 0.003}
    assert found(mine(frame, algorithm=algorithm, within=2, horizon=10, **options)) == {
        ((("a",), ("b",)), (("c", "d"),), 6),
        ((("e", "f"),), (("g",), ("h",)), 7),
        ((("i",),), (("j",),), 3),
    }


@ALGORITHMS
def test_a_repeated_item_is_told_from_its_lone_events(algorithm):
    pattern = planted(2, [("x", 0), ("x", 2)], [("y", 7)], confidence=1)
    frame = together(noise(1), pattern, planted(3, [("x", 0)], [], count=600))
    rules = found(mine(frame, algorithm=algorithm))
    assert [rule[:2] for rule in rules] == [((("x",), ("x",)), (("y",),))]


@pytest.mark.parametrize("seed", range(3))
def test_no_options_are_needed(seed):
    frame = together(noise(seed), planted(9, [("a", 0), ("b", 2)], [("c", 8), ("d", 9)]))
    assert found(mine(frame)) == {((("a",), ("b",)), (("c",), ("d",)), 8)}


def test_a_rare_rule_is_found_among_frequent_names():
    rare = planted(1, [("x", 0), ("y", 3)], [("z", 12)], count=30, confidence=1)
    assert len(rules := mine(together(noise(0, names="abcdefghijxy", rate=0.05), rare))) == 1
    assert found(rules) == {((("x",), ("y",)), (("z",),), 12)}


def bursts(seed):
    random, parts = np.random.default_rng(seed), []
    for name in "abcdef":
        times = np.repeat(random.integers(0, 60_000, 150), 8) + random.integers(0, 30, 1200)
        parts.append(pl.DataFrame({"time": times, "event": name}))
    return together(*parts)


def shared_bursts(names, count, size, length):
    random = np.random.default_rng(0)
    times = np.repeat(random.integers(0, 400_000, count), size)
    times += random.exponential(length, len(times)).astype(int)
    return pl.DataFrame({"time": times, "event": random.integers(0, names, len(times)).astype(str)})


def test_a_body_may_be_longer_than_the_gaps_within_bursts():
    pattern = planted(1, [("a", 0), ("b", (10, 16))], [("c", 70)], count=200, length=400_000)
    lone = [planted(seed, [(name, 0)], [], length=400_000) for seed, name in enumerate("ab", 2)]
    rules = mine(together(shared_bursts(3, 100, 40, 20), pattern, *lone), horizon=100, target="c")
    assert found(rules) == {((("a",), ("b",)), (("c",),), 70)}


@pytest.mark.parametrize("in_bursts", [False, True])
def test_a_slow_pair_elsewhere_does_not_drown_a_short_body(in_bursts):
    random, size = np.random.default_rng(0), {"length": 400_000}
    times, names = random.integers(0, 400_000, 24_000), random.choice([*"abd"], 24_000)
    frame = together(
        shared_bursts(7, 400, 140, 10 if in_bursts else 10_000),
        pl.DataFrame({"time": times, "event": names}),
        planted(1, [("a", 0), ("b", (1, 3))], [("d", (50, 59))], count=200, **size),
        planted(2, [("p", 0)], [("q", (35, 38))], count=500, **size),
    )
    assert [rule[:2] for rule in found(mine(frame, horizon=200, target="d"))] == [
        ((("a",), ("b",)), (("d",),))
    ]


def test_a_name_that_only_shares_bursts_gets_one_rule_at_most():
    heads = [head for _, head, _ in found(mine(together(shared_bursts(12, 500, 6, 5)), horizon=40))]
    assert 0 < len(heads) == len({*heads})
    assert not mine(together(shared_bursts(40, 8000, 2, 2)), horizon=10)


def shared_rhythm(seed):
    random, parts = np.random.default_rng(seed), []
    for name in "abcd":
        times = random.integers(0, 800, 800) * 48 + random.normal(20, 4, 800).astype(int)
        parts.append(pl.DataFrame({"time": times, "event": name}))
    return together(*parts)


@ALGORITHMS
@pytest.mark.parametrize(
    "make", [noise, bursts, shared_rhythm, lambda seed: zipf(seed, 40_000, 12)]
)
def test_independent_streams_give_no_rule(algorithm, make):
    assert not mine(together(make(5)), algorithm=algorithm)


@ALGORITHMS
def test_a_rule_stands_out_of_a_shared_rhythm(algorithm):
    frame = shared_rhythm(0)
    echo = frame.filter(event="a").select(pl.col("time") + 3, event=pl.lit("z"))
    rules = mine(together(frame, echo), algorithm=algorithm)
    assert found(rules) == {((("a",),), (("z",),), 3)}


@ALGORITHMS
def test_a_burst_that_follows_another_is_no_rhythm(algorithm):
    random = np.random.default_rng(0)
    starts = np.repeat(random.integers(0, 40_000, 300), 3)
    a, b = (
        pl.DataFrame({"time": starts + lag + random.integers(0, 5, 900), "event": name})
        for name, lag in (("a", 0), ("b", 10))
    )
    rules = mine(together(a, b), algorithm=algorithm, horizon=20, max_items=1)
    assert {(body, head) for body, head, _ in found(rules)} == {((("a",),), (("b",),))}


@ALGORITHMS
def test_a_head_is_no_part_of_its_own_body(algorithm):
    frame = together(noise(0), planted(1, [("a", 0), ("b", 1), ("c", 2)], []))
    rules = mine(frame, algorithm=algorithm, within=3)
    assert rules
    for body, head, _ in found(rules):
        assert not {*sum(body, ())} & {*sum(head, ())}


def test_lags_of_real_times_merge_into_a_window_that_holds():
    scale = 1000
    frame = together(
        noise(0, 40_000 * scale // 100, rate=0.02 / 10).with_columns(pl.col("time") * 100 + 7),
        planted(1, [("a", 0), ("b", (1, 2 * scale))], [("c", (20_000, 26_000))], length=40_000_000),
    ).with_columns(pl.col("time").cast(pl.Datetime("ms")))
    data = trdsl.load(frame)
    [rule] = trdsl.mine("episode", data)
    assert naive.parts(rule)[:2] == ((("a",), ("b",)), (("c",),))
    [piece] = rule.head.window.pieces
    assert 19 <= piece.low.offset.seconds <= 20.5
    assert 25.5 <= piece.high.offset.seconds <= 27
    [result] = trdsl.evaluate([rule], data)
    assert result.hits > 280
    assert result.confidence == pytest.approx(float(rule.confidence.percent) / 100, abs=0.001)


@ALGORITHMS
def test_series_are_cut_into_levels(algorithm):
    random = np.random.default_rng(0)
    flow = np.repeat(random.choice([10.0, 50.0, 90.0], 1_000), random.integers(2, 9, 1_000))
    jam = np.where(np.roll(flow, 5) > 70, 1.0, 0.0)
    frame = pl.DataFrame({"time": range(len(flow)), "flow": flow, "jam": jam})
    rules = mine(frame, algorithm=algorithm, target="jam", within=0)
    assert "let flow.high = state(flow, min=90)" in str(rules)
    assert "flow.high[t] -> jam.high[t+5] " in str(rules)
    assert not trdsl.check_rules(str(rules))


def test_thresholds_hold_for_what_is_printed():
    strong = planted(2, [("x", 0)], [("y", 4)], count=100, confidence=0.9)
    frame = together(noise(0), strong, planted(3, [("v", 0)], [("w", 4)], confidence=0.5))
    heads = lambda **options: {head[0][0] for _, head, _ in found(mine(frame, **options))}  # noqa: E731
    assert heads() == {"y", "w"}
    assert heads(min_confidence=0.7) == heads(target="y") == {"y"}
    assert heads(min_count=150) == heads(min_support=0.004) == {"w"}
    assert heads(horizon=3) == set()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            "alarms-microwave/24V_439N_Microwave/Alarm.csv --entity device_id --event alarm_id",
            '"19"[t] -> "6"[t+1,',
        ),
        ("spmf-episode/SIGN_event.txt", '"149"[t] -> "150"[t+1,'),
    ],
)
def test_public_data_with_no_options(cli, public_data, tmp_path, arguments, expected):
    file, *options = arguments.split()
    output = tmp_path / "mined.trl"
    assert cli("mine", "episode", public_data / file, *options, "-o", output).status == 0
    assert expected in output.read_text()
    assert cli("check", "--strict", output).status == 0


@ALGORITHMS
def test_the_miner_keeps_the_contract(algorithm):
    check_miner("episode", algorithm=algorithm)
