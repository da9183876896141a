import json
import logging
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import trdsl
from trdsl.host.installed import installed

PUMPS = Path(__file__).parents[2] / "docs/examples/pumps"
SPAN = 100_000


def log(seed=0, entities=4):
    """Simulated: T follows 60% of A after 20 to 39, and 30% of B after 5 to 14. Z copies A."""
    random, rows = np.random.default_rng(seed), []
    for entity in map(str, range(entities)):
        for name, share, delays in (("A", 0.6, (20, 40)), ("B", 0.3, (5, 15))):
            for time in random.integers(0, SPAN, 300).tolist():
                rows += [(entity, time, n) for n in {"A": "AZ", "B": "B"}[name]]
                if random.random() < share:
                    rows.append((entity, time + int(random.integers(*delays)), "T"))
        rows += [(entity, time, "T") for time in random.integers(0, SPAN, 20).tolist()]
    return rows


def load(rows, **options):
    return trdsl.load(pl.DataFrame(rows, ["entity", "time", "event"], orient="row"), **options)


RULES = "A[t] -> T[t+20,t+39]\nB[t] -> T[t+5,t+14]\nZ[t] -> T[t+10,t+60]"
NOW = SPAN + 1000


def chances(rules, rows, horizon):
    return {f.entity: f for f in trdsl.forecast(rules, load(rows, until=NOW), "T", horizon)}


def test_chances_are_the_planted_ones_given_the_time_passed():
    recent = {
        "fresh": [(-15, "A"), (-15, "Z")],
        "half over": [(-29, "A"), (-29, "Z")],
        "over": [(-90, "A"), (-90, "Z")],
        "come": [(-25, "A"), (-25, "Z"), (-2, "T")],
        "both": [(-15, "A"), (-15, "Z"), (-1, "B")],
    }
    rows = [(e, NOW + time, name) for e, records in recent.items() for time, name in records]
    found = chances(RULES, log() + rows, 30)
    # Z repeats A, so two rules say 60% where the chance is 60% and not 84%.
    truth = {"fresh": 0.6, "half over": 0.3 / 0.7, "over": 0, "come": 0, "both": 1 - 0.4 * 0.7}
    assert {name: found[name].chance for name in truth} == pytest.approx(truth, abs=0.1)
    assert [reason.rule[0] for reason in found["both"].rules][-1] == "B"
    assert found["both"].rules[-1].anchor == str(NOW - 1)
    assert not found["over"].rules


def test_with_no_history_a_rule_is_taken_at_its_word(caplog):
    rule = "event T\nA[t] -> T[t+10,t+49] 80% {hits=400, delay=[6,2,0,0]}"
    rows = [("early", NOW - 5, "A"), ("late", NOW - 19, "A"), ("later", NOW - 35, "A")]
    found = chances(rule, rows, 14)
    alone = {name: each.rules[0].chance for name, each in found.items() if each.rules}
    assert alone == pytest.approx({"early": 0.8 * 6 / 8, "late": 0.2 / 0.4})
    assert {name: found[name].chance for name in alone} == pytest.approx(alone, abs=0.1)
    assert "rest mostly on what the rules claim" in caplog.text


@pytest.mark.parametrize(("horizon", "chance"), [(99, 0), (199, 0.2), (9999, 0.8)])
def test_a_window_may_be_longer_than_the_data(horizon, chance):
    [found] = chances("event T\nA[t] -> T[t+100,t+499] 80%", [("x", NOW, "A")], horizon).values()
    assert found.chance == pytest.approx(chance, abs=0.02)


def test_changing_later_data_changes_no_forecast():
    rules = RULES + "\nB[t] & !A[t,t+8] -> T[t,t+50]\nepisode(A, B, within=30)[t] -> T[t,t+50]"
    moment = 80_000
    rows, others = log(), log(seed=1)
    changed = [r for r in rows if r[1] <= moment] + [r for r in others if r[1] > moment]
    first, second = (
        trdsl.backtest(rules, load(each), "T", 10, split=60_000, every=3).forecasts
        for each in (rows, changed)
    )
    before = pl.col("time") <= moment
    assert first.filter(before)["chance"].equals(second.filter(before)["chance"])
    assert not first["chance"][-5000:].equals(second["chance"][-5000:])


def test_a_split_with_a_vast_exponent_is_refused_at_once():
    data = trdsl.load({"time": [0, 50, 99], "event": ["A", "T", "A"]})
    with pytest.raises(trdsl.TrdslError, match="--split cannot be"):
        trdsl.backtest("A[t] -> T[t,t+9]", data, "T", 10, split="1e999999999")


def test_a_backtest_begins_with_the_forecast_made_at_its_split():
    rows = [*log(), ("0", 59_980, "A"), ("1", 59_999, "B")]
    scored = trdsl.backtest(RULES, load(rows), "T", 10, split=60_000).forecasts
    made = trdsl.forecast(RULES, load(rows, until=60_000), "T", 10)
    at_split = dict(scored.filter(time=60_000)["entity", "chance"].rows())
    assert {each.entity: each.chance for each in made} == pytest.approx(at_split)


def test_scores_match_their_definitions_and_chances_are_calibrated():
    rows = log(entities=12)
    scores = trdsl.backtest(RULES, load(rows), "T", 10)
    table = scores.forecasts
    targets = {(entity, time) for entity, time, name in rows if name == "T"}
    came = [
        next((d for d in range(1, 11) if (entity, time + d) in targets), 0)
        for entity, time in table["entity", "time"].rows()
    ]
    chance, outcome = table["chance"].to_numpy(), np.array(came) > 0
    warned = chance >= scores.threshold
    assert (table["outcome"].to_numpy() == outcome).all()
    assert scores.base_rate == pytest.approx(outcome.mean())
    assert scores.lead_time == np.median(np.array(came)[warned & outcome])
    assert scores.precision == pytest.approx(metrics.precision_score(outcome, warned))
    assert scores.recall == pytest.approx(metrics.recall_score(outcome, warned))
    assert scores.brier == pytest.approx(metrics.brier_score_loss(outcome, chance))
    assert scores.average_precision == pytest.approx(
        metrics.average_precision_score(outcome, chance)
    )
    for low, high in ((0, 0.05), (0.05, 0.2), (0.2, 0.3), (0.3, 1)):
        band = (chance >= low) & (chance < high)
        assert outcome[band].mean() == pytest.approx(chance[band].mean(), abs=0.04)


@pytest.mark.parametrize(
    ("rules", "target"),
    [
        ("A[t] -> E[t+2]>5", "E[t]>5"),
        ("A[t] -> E[t+2]>2*E[t]", "E[t]>2*E[t-2]"),
        ("A[t] -> E[t+2]>2*E[t]", "E[t+2]>2*E[t]"),
        ("A[t] -> E[t+2]/E[t+1]>2", "E"),
        ("let high = state(E, min=5)\nA[t] -> high[t+2]", "high"),
        ("unit step\nA[t] -> state(E, min=5)[t+2]", "state(E, min=5)"),
    ],
)
def test_a_target_may_be_a_test_or_a_derived_source(rules, target):
    causes = 5 * np.random.default_rng(0).choice(400, 80, replace=False)
    series = pl.DataFrame(
        {"time": range(2000), "E": np.where(np.isin(range(2000), causes + 2), 9, 1)}
    )
    data = trdsl.load(series, pl.DataFrame({"time": causes, "event": "A"}))
    scores = trdsl.backtest(rules, data, target, 1)
    assert (scores.precision, scores.recall, scores.lead_time) == (1, 1, 1)


def test_a_rule_that_cannot_forecast_is_named_with_the_reason(caplog):
    rules = "A[t] -> T[t,t+40]\nA[t] & !B[t,t+inf] -> T[t,t+9]\nback: B[t] -> T[t-9,t-1]"
    with caplog.at_level(logging.WARNING):
        assert trdsl.backtest(rules, load(log()), "T", 10).rules == 1
    assert "B[t,t+inf] is not finished until the data ends" in caplog.text
    assert "is over by the time that its body is known: back" in caplog.text


def unchanged(data, records):
    return records


def test_a_source_that_does_not_say_when_it_is_certain_cannot_forecast(caplog):
    source = trdsl.Source(summary="Might look ahead.", build=f"{__name__}:unchanged")
    hook = trdsl.hookimpl(lambda: {"seer": source})
    installed().register(SimpleNamespace(trdsl_sources=hook), "seer")
    try:
        with pytest.raises(trdsl.TrdslError, match="no rule can forecast T"):
            trdsl.forecast("seer(A)[t] -> T[t,t+9]", load(log(entities=1)), "T", 10)
    finally:
        installed().unregister("seer")
    assert "seer() does not say when its records become known" in caplog.text


def test_the_command_prints_each_form(cli):
    ask = ["forecast", f"{PUMPS}.trl", f"{PUMPS}.csv", "--target", "shutdown", "--horizon", "30m"]
    listed = json.loads(cli(*ask, "--format", "json").out)
    assert sorted(each["entity"] for each in listed) == ["P1", "P2", "P3", "P4"]
    assert len(cli(*ask, "--format", "csv").out.splitlines()) == 5
    done = cli(*ask, "--backtest", "--split", "2025-03-20", "--format", "json")
    scores = json.loads(done.out)
    assert scores["split"] == "2025-03-20 00:00:00"
    assert scores["average_precision"] > 10 * scores["base_rate"]
    assert "--until '2025-03-20 00:00:00'" in done.err


@pytest.mark.parametrize(
    ("rule", "options", "message"),
    [
        ("leak[t] -> fault[t,t+1h]", ["--target", "falut"], "did you mean 'fault'?"),
        ("leak[t] -> fault[t,t+1h]", ["--target", "leak"], "the heads are fault"),
        (
            "leak[t] -> temperature[t+1h]>80\nleak[t] -> temperature[t+1h]<temperature[t]",
            ["--target", "temperature"],
            "'temperature[t]>80' or 'temperature[t]<temperature[t-1h]'",
        ),
        ("leak[t] -> fault[t,t+1h]", ["--horizon", "0"], "must be at least 1s"),
        ("leak[t] -> fault[t,t+1h]", ["--horizon", "soon"], "give a length of time"),
        ("leak[t] -> fault[t,t+1h]", ["--horizon", "5"], "5 has no unit"),
        ("leak[t] -> fault[t,t+1h]", ["--split", "50%"], "--split needs --backtest"),
        ("leak[t] -> fault[t,t+1h]", ["--backtest", "--split", "2030-01-01"], "inside the data"),
        ("leak[t] -> fault[t,t+1h]", ["--backtest", "--split", "0.7"], "or 70%"),
        (
            "leak[t] -> fault[t,t+1h]",
            ["--backtest", "--horizon", "99w"],
            "shorter than the horizon",
        ),
    ],
)
def test_unusable_input_is_explained(cli, rule, options, message):
    done = cli("forecast", rule, f"{PUMPS}.csv", "--target", "fault", "--horizon", "1h", *options)
    assert (done.status, done.out) == (2, "")
    assert message in done.err
