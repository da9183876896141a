import itertools
import json
from random import Random

import numpy as np
import polars as pl
import pytest

import trdsl
from tests.abstraction.planted import series
from trdsl.testing import check_miner
from trdsl_abstraction.precedes import Heads

INTEREST = """
let high = joined(state(A, min=5), gap=2, lasting=5)
let climb = joined(trend(B, direction=rising, by=3, over=8), gap=2, lasting=5)
let alarm = joined(state(C, min=5), gap=2, lasting=5)
"""


@pytest.fixture(scope="module")
def planted():
    return trdsl.load(series(60))


def test_a_planted_rule_comes_back_from_raw_series(planted):
    rules = trdsl.mine("abstraction", planted)
    assert str(rules[0]).startswith("all(A.high, B.rising)[t] -> C.")
    assert rules[0].confidence.percent == 100
    assert len(rules) <= 12
    assert "D" not in [name.text for name in rules.preamble.series]
    assert [d for d in trdsl.check_rules(str(rules)) if d.severity != "hint"] == []


def test_a_head_at_random_times_follows_nothing():
    assert not trdsl.mine("abstraction", trdsl.load(series(60, planted=False)), target="C")


@pytest.mark.parametrize("walk", [False, True])
def test_noise_gives_no_rules(walk):
    values = np.random.default_rng(0).normal(size=(3, 8000))
    columns = dict(zip("ABC", values.cumsum(axis=1) if walk else values, strict=True))
    table = pl.DataFrame({"time": range(8000), **columns})
    assert not trdsl.mine("abstraction", trdsl.load(table))


def test_users_name_their_abstractions_and_shifts(planted, tmp_path):
    (tmp_path / "interest.trl").write_text(INTEREST)
    options = {"left_shift": 40, "gap": 15, "right_shift": 50, "target": "C"}
    [rule] = trdsl.mine("abstraction", planted, abstractions=tmp_path / "interest.trl", **options)
    assert str(rule).startswith(
        "all(high, climb)[t] -> alarm[t,t+40] as u"
        " & u.end>=t.end & u-t.end<=15 & u.end-t.end<=50 100%"
    )


def test_the_files_unit_holds_and_the_output_measures_as_printed(cli, tmp_path):
    log, interest, rules = (tmp_path / name for name in ("log.csv", "interest.trl", "rules.trl"))
    series(60).with_columns(time=pl.from_epoch(pl.col("time") * 60)).write_csv(log)
    interest.write_text("unit 1m" + INTEREST)
    assert cli("mine", "abstraction", log, "--abstractions", interest, "-o", rules).status == 0
    assert cli("check", "--strict", rules).status == 0
    best = json.loads(cli("eval", rules, log, "--format", "json").out)[0]
    assert best["rule"].startswith("all(high, climb)[t] -> alarm[t,t+")
    assert best["hits"] == best["activations"] == best["notes"]["hits"]


def random_intervals(seed):
    random = Random(seed)
    rows = [
        (entity, name, start, start + random.randint(1, 9))
        for entity, name in itertools.product("xy", "ABC")
        for start in random.choices(range(100), k=10)
    ]
    return pl.DataFrame(rows, ["entity", "event", "start", "end"], orient="row")


def episodes(table, entity, names):
    """A name's intervals, or the longest stretches in which several names are all active."""
    each = [table.filter(entity=entity, event=n).select("start", "end").rows() for n in names]
    if len(each) == 1:
        return sorted(each[0])
    active = itertools.groupby(
        range(120), lambda time: all(any(a <= time < b for a, b in rows) for rows in each)
    )
    return [(run[0], run[-1] + 1) for run in (list(times) for on, times in active if on)]


def precedes(t, u, left, gap, right):
    return 0 <= u[0] - t[0] <= left and u[0] - t[1] <= gap and 0 <= u[1] - t[1] <= right


@pytest.mark.parametrize("seed", range(3))
def test_every_rule_and_its_measures_equal_a_brute_force_count(seed):
    table, expected = random_intervals(seed), {}
    spans = table.group_by("entity").agg(span=pl.col("end").max() - pl.col("start").min())
    for body in ("A", "B", "C", "AB", "AC", "BC"):
        for head in set("ABC") - set(body):
            bodies = [(entity, t) for entity in "xy" for t in episodes(table, entity, body)]
            pairs = [
                (number, entity, t, u)
                for number, (entity, t) in enumerate(bodies)
                for u in episodes(table, entity, head)
                if precedes(t, u, 8, 3, 7)
            ]
            hits = len({pair[0] for pair in pairs})
            spanned = {(entity, time) for _, entity, t, u in pairs for time in range(t[0], u[1])}
            if (support := len(spanned) / spans["span"].sum()) >= 0.1:
                expected[body, head] = pytest.approx((hits, hits / len(bodies), support), abs=1e-4)
    options = {"left_shift": 8, "gap": 3, "right_shift": 7, "min_support": "10%", "all": True}
    keys = "hits", "episode_confidence", "time_span_support"
    found = {
        ("".join(filter(str.isupper, str(rule.body))), str(rule.head)[0]): tuple(
            map(rule.plain_notes().get, keys)
        )
        for rule in trdsl.mine("abstraction", trdsl.load(table), **options)
    }
    assert len(found) > 3
    assert found == expected


def test_states_that_are_under_way_when_entities_begin_do_not_precede_each_other():
    table = series(240, planted=False).drop("B", "D")
    table = table.with_columns(entity=pl.col("time") // 300, time=pl.col("time") % 300)
    assert not trdsl.mine("abstraction", trdsl.load(table), max_size=1)


def test_heads_are_counted_for_each_pair_of_shifts():
    table, lefts, gaps = random_intervals(0), np.array([2, 5, 12]), np.array([0, 3, 12])
    expected = np.zeros((3, 3), int)
    for entity in "xy":
        heads, last_body = episodes(table, entity, "C"), {}
        for t in episodes(table, entity, "AB"):
            for u in [u for u in heads if precedes(t, u, 12, 12, 30)][:1]:
                last_body[u] = t
        for u, t in last_body.items():
            expected += [[precedes(t, u, left, gap, 30) for gap in gaps] for left in lefts]
    data = trdsl.load(table)
    body = trdsl.Evaluator(data).verdicts("all(A, B)[t] -> C[t]").anchors
    assert expected.min() < expected.max()
    [counts] = Heads([data["A"], data["C"]]).preceded(body, np.array([1]), lefts, gaps, 30)
    assert counts.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("text", "interest", "status", "message"),
    [
        ("time,E,F\n1,2,5\n2,2,5\n", None, 2, "no series that changes"),
        ("time,E,F\n1,2,5\n2,7,1\n3,,4\n", None, 0, "no rules found"),
        ("time,E\n1,2\n2,7\n", "# nothing", 2, "names no abstraction"),
        ("time,E\n1,2\n2,7\n", "let a = state(EE, min=1)", 2, "interest.trl:1:15"),
        ("time,E\n1,2\n2,7\n", "let a = state(E, min=9)", 0, "no rules found"),
    ],
)
def test_small_and_bad_input(cli, tmp_path, text, interest, status, message):
    (tmp_path / "log.csv").write_text(text)
    (tmp_path / "interest.trl").write_text(interest or "")
    options = ["--abstractions", tmp_path / "interest.trl"] if interest else []
    done = cli("mine", "abstraction", tmp_path / "log.csv", *options)
    assert done.status == status
    assert message in done.err


def test_it_keeps_the_miners_contract():
    check_miner("abstraction", trdsl.load(series(50).drop("D")), max_size=1)


def test_light_goes_with_occupancy(public_data):
    rules = trdsl.mine("abstraction", trdsl.load(public_data / "occupancy" / "datatraining.txt"))
    assert len(rules) <= 15
    assert any("Light" in str(rule) and "Occupancy" in str(rule) for rule in rules)
    assert "row" not in str(rules)
