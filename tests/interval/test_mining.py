import json

import numpy as np
import polars as pl
import pytest

import trdsl
from tests.interval.planted import TWINS, sequences, shuffled
from trdsl.testing import check_miner
from trdsl_interval import bars, projection

JITTER = 3


def mine(table, **options):
    return trdsl.mine("interval", trdsl.load(table.drop("planted")), **options)


def assert_finds(rules, patterns, within=JITTER):
    found = sorted(rule.plain_notes()["intervals"] for rule in rules)
    planted = sorted([list(member[1:]) for member in pattern] for pattern in patterns)
    assert [len(each) for each in found] == [len(each) for each in planted], rules
    assert np.abs(np.concatenate(found) - np.concatenate(planted)).max() <= within


@pytest.fixture(scope="module")
def twins():
    return sequences(300, jitter=JITTER)


@pytest.mark.parametrize("algorithm", ["qtempintminer", "qtiapriori", "qtiprefixspan"])
@pytest.mark.parametrize("clustering", ["em", "kmeans", "affinity"])
def test_patterns_that_differ_only_in_timing_are_told_apart(twins, algorithm, clustering):
    options = {"algorithm": algorithm, "clustering": clustering}
    rules = mine(twins, **options)
    assert_finds(rules, TWINS)
    whole = twins.filter("planted").group_by("entity").len().filter(len=3)["entity"]
    data = trdsl.load(twins.drop("planted"))
    for kind, rule in enumerate(sorted(rules, key=lambda r: r.plain_notes()["intervals"])):
        hit = trdsl.activations([rule], data).filter(verdict="hit")["entity"].cast(int).unique()
        assert whole.filter(whole % 2 == kind).is_in(hit.to_list()).mean() >= 0.95
        assert (hit % 2 == kind).mean() >= 0.95
        assert rule.plain_notes()["sequences"] == pytest.approx(len(hit) / 300, abs=0.001)
    for how in ("names", "starts"):
        assert not mine(shuffled(twins, how), **options)


def test_shuffled_names_give_nothing_even_where_every_order_is_frequent():
    table = sequences(600, TWINS[:1], decoys=0, missing=0, span=0)
    assert not mine(shuffled(table, "names"), min_support="5%")


def test_a_pattern_is_found_beside_bursts_in_which_every_set_of_names_is_frequent(caplog):
    burst = sequences(100, [()], decoys=30, names="abcdefghijkl", span=5, seed=1)
    burst = burst.with_columns(pl.col("start", "end") + 1000)
    rules = mine(pl.concat([sequences(100, TWINS[:1], decoys=0), burst]), horizon=200)
    assert_finds([rule for rule in rules if str(rule).startswith("P")], TWINS[:1])
    assert max(len(rule.plain_notes()["intervals"]) for rule in rules) == 3
    assert "cut short" not in caplog.text


@pytest.mark.parametrize(
    "patterns",
    [
        [TWINS[0], (("P", 0, 65), ("Q", 20, 90), ("R", 100, 130))],
        [TWINS[0], (("P", 0, 40), ("Q", 20, 90), ("R", 100, 160))],
        [(("P", 0, 20), ("P", 40, 60), ("Q", 70, 80), ("P", 100, 150))],
        [(("P", 0, 0), ("Q", 30, 30), ("R", 60, 90))],
    ],
    ids=["first duration", "last duration", "a repeated name", "points"],
)
def test_kinds_of_pattern(patterns):
    assert_finds(mine(sequences(300, patterns)), patterns)


def test_intervals_that_start_together_give_one_pattern():
    pattern = (("P", 0, 40), ("Q", 0, 70), ("R", 90, 130), ("X", 90, 160))
    [rule] = mine(sequences(200, [pattern]))
    assert rule.plain_notes()["sequences"] > 0.6
    assert len(rule.plain_notes()["intervals"]) == 4


def test_instances_that_would_exhaust_memory_are_refused(monkeypatch):
    monkeypatch.setattr(projection, "_MOST_MEMBERS", 1000)
    tied = pl.DataFrame({"entity": 0, "start": 0, "end": 5, "event": ["a", "b"] * 400})
    with pytest.raises(trdsl.TrdslError, match=r"160,000 instances.*--horizon"):
        trdsl.mine("interval", trdsl.load(tied), all=True)


def test_identical_timings_print_exactly():
    table = sequences(40, TWINS[:1], jitter=0, missing=0, decoys=0, span=0)
    [rule] = mine(table)
    assert str(rule).startswith(
        "P[t] & t.duration==40 & Q[t+20] as u & u.duration==70 & t overlaps u"
        " -> R[t+100] as v & v.duration==30 100%"
    )
    assert rule.plain_notes()["intervals"] == [[0, 40], [20, 90], [100, 130]]


def test_all_gives_the_smaller_patterns_too():
    table = sequences(100, TWINS[:1], decoys=0)
    sizes = [len(rule.plain_notes()["intervals"]) for rule in mine(table, all=True)]
    assert sorted(sizes) == [2, 2, 2, 3]


def test_shared_options_apply_before_the_largest_are_chosen(twins):
    assert_finds(mine(twins, target="Q"), [pattern[:2] for pattern in TWINS])
    assert_finds(mine(twins, max_size=2, target="Q", horizon=35), [TWINS[0][:2]])
    assert not mine(twins, min_support="60%")


def test_timing_from_the_origin():
    pattern = (("P", 30, 70), ("Q", 50, 120))
    table = sequences(100, [pattern], decoys=0, missing=0, span=0)
    opening = table.unique("entity").with_columns(
        event=pl.format("S{}", "entity"), start=pl.lit(0, int), end=pl.lit(5, int)
    )
    rules = mine(pl.concat([table, opening]), origin=True)
    assert_finds(rules, [pattern])
    assert str(rules[0]).startswith("first(any())[t] & P[t+27,t+33]")


@pytest.mark.parametrize("options", [{"gap": 400}, {"window": 1000}, {}])
def test_one_long_recording_is_cut_into_sequences(twins, options):
    later = (pl.col("start", "end") + 1000 * pl.col("entity") + 10).name.keep()
    rules = mine(twins.with_columns(later).drop("entity"), **options)
    assert_finds(rules, TWINS)
    assert all(0.3 < rule.plain_notes()["sequences"] < 0.45 for rule in rules)


def test_a_recording_with_no_pauses_is_cut_by_a_window_of_its_own():
    table = sequences(200, decoys=0)
    later = (pl.col("start", "end") + 300 * pl.col("entity")).name.keep()
    decoys = sequences(1, [()], decoys=600, span=60_000)
    assert_finds(mine(pl.concat([table.with_columns(later), decoys]).drop("entity")), TWINS)


def test_dated_output_is_clean_and_measures_as_printed(twins, cli, tmp_path):
    log, rules = tmp_path / "log.csv", tmp_path / "rules.trl"
    dated = (pl.from_epoch(pl.col(edge) * 60 + 1_700_000_040) for edge in ("start", "end"))
    twins.drop("planted").with_columns(dated).write_csv(log)
    assert cli("mine", "interval", log, "-o", rules).status == 0
    assert cli("check", "--strict", rules).status == 0
    results = json.loads(cli("eval", rules, log, "--format", "json").out)
    assert [result["notes"]["intervals"][0] for result in results] == [[0, "40m"]] * 2
    for rule, result in zip(trdsl.parse(rules), results, strict=True):
        assert float(rule.confidence.percent) == pytest.approx(100 * result["confidence"], abs=0.05)


@pytest.mark.parametrize(
    ("text", "options", "status", "message"),
    [
        ("entity,event,start,end\n1,A,0,5\n1,B,9,7\n", [], 2, ":3"),
        ("entity,event,start,end\n1,A,0,5\n1,B,7,9\n", [], 0, "only 1 sequence"),
        ("entity,event,start,end\n1,A,0,5\n1,B,7,9\n", ["--all"], 0, "-> B[t+7]"),
        ("entity,event,start,end\n1,A,0,5\n1,A,7,\n", [], 0, "have not ended are in no pattern: 1"),
        ("entity,event,start\n1,A,3\n1,B,3\n2,A,3\n2,B,3\n", [], 0, "no rules found"),
        ("time,E\n1,2\n2,7\n", [], 2, "has no intervals"),
        ("event,start\nA,1\n", ["--gap", "1", "--origin"], 2, "only one of"),
        ("event,start\nA,1\n", ["--window", "0"], 2, "shorter than"),
    ],
)
def test_small_and_bad_input(cli, tmp_path, text, options, status, message):
    (tmp_path / "log.csv").write_text(text)
    done = cli("mine", "interval", tmp_path / "log.csv", *options)
    assert done.status == status
    assert message in done.out + done.err


def test_it_keeps_the_miners_contract(twins):
    check_miner("interval", trdsl.load(twins.drop("planted")))


def test_a_pattern_is_drawn_as_bars():
    [rule] = trdsl.parse("P[t] & Q[t,t+1h] -> R[t+2h] {intervals=[[0,1m],[30s,2m],[2h,2h]]}")
    lanes = bars(rule).lanes
    assert [(lane.name, bar.start, bar.end, bar.role) for lane in lanes for bar in lane.marks] == [
        ("P", 0, 60, "body"),
        ("Q", 30, 120, "body"),
        ("R", 7200, 7200, "head"),
    ]
    for notes in ("", "{intervals=3}", "{intervals=[[0,1]]}", "{intervals=[[0,1],[a,b]]}"):
        assert bars(trdsl.parse(f"P[t] -> R[t+2] {notes}")[0]) is None


def test_blocks_show_a_block_being_lifted(public_data):
    files = public_data / "intervals-blocks"
    data = trdsl.load(
        files / "blocks_intervals.int",
        columns=["event", "start", "end"],
        sequences=files / "blocks_windows.int",
        names=[files / "blocks_intervals.int.tskm", files / "blocks_windows.int.tskm"],
    )
    rules = trdsl.mine("interval", data)
    names = "CONTACTS-GREEN-RED", "ATTACHED-HAND-RED", "ATTACHED-GREEN-RED"
    assert len(rules) <= 12
    assert any(all(name in str(rule) for name in names) for rule in rules)
