"""The Python interface, and what it says of rules that do not fit the data."""

import pickle
import sys
from pathlib import Path

import attrs
import numpy as np
import polars as pl
import pytest

import trdsl
from trdsl.language import ast
from trdsl.parallel import in_threads

CASES = Path(__file__).parents[1] / "cases"


@pytest.fixture(scope="module")
def data():
    return trdsl.load(CASES / "records.csv")


@pytest.mark.parametrize(
    ("text", "code", "place", "hint"),
    [
        ("ask[t] -> replt[t]", "unknown-name", "replt", "did you mean 'reply'?"),
        ("let x = any(zzz)\nask[t] -> x[t]", "unknown-name", "zzz", "event zzz"),
        ('ask[t] -> t.tga=="a"', "unknown-column", "t.tga", "did you mean 'tag'?"),
        ("ask[t] -> reply[t,t+5m]", "unit", "5m", "unit 1s"),
        ("unit step\nask[t] -> reply[t,t+5m]", "unit", "5m", "steps"),
        ("ask[t] -> hour(t)>3", "unit", "hour(t)", "unit 1s"),
        ("ask[t] -> reply[t]>3", "type", "reply", "count(reply"),
        ("ask[t] -> t.tag>3", "type", "t.tag", "=="),
        ("ask[t] -> t.tag+1==2", "type", "t.tag", "=="),
        ("frist(ask)[t] -> reply[t]", "unknown-source", "frist(ask)", "'first'"),
        ("state(Load, mn=1)[t] -> ask[t]", "source-argument", "mn=1", "'min'"),
        ("state(Load, lasting=-1)[t] -> ask[t]", "source-argument", "lasting=-1", "0 or more"),
        ("any(12)[t] -> ask[t]", "source-argument", "12", '"12"'),
    ],
)
def test_a_misfit_is_pointed_at(data, text, code, place, hint):
    with pytest.raises(trdsl.RuleError) as caught:
        trdsl.evaluate(text, data)
    assert (caught.value.code, caught.value.span.text) == (code, place)
    assert hint in caught.value.hint


def test_a_rule_taken_out_of_its_file_keeps_its_lets(data):
    rules = trdsl.parse("let talk = any(ask, reply)\ntalk[t] -> Error[t,t+1]")
    assert trdsl.evaluate([rule for rule in rules], data)[0].activations == 6  # noqa: C416


def test_a_rule_built_by_hand_is_checked(data):
    [rule] = trdsl.parse("ask[t] -> reply[t]")
    broken = attrs.evolve(rule, head=ast.Compare(">", ast.Part("u", "value"), ast.Number(1)))
    with pytest.raises(trdsl.RuleError, match="unbound variable 'u'"):
        trdsl.evaluate(broken, data)


def test_results_as_tables(data):
    results = trdsl.evaluate("quick: ask[t] -> reply[t,t+2] {a=1}\nLoad[t] -> t.value<300", data)
    table = results.to_polars()
    assert table.select("name", "hits", "covered", "support").rows() == [
        ("quick", 2, 1, 0.5),
        (None, 1, None, None),
    ]
    assert list(results.to_pandas()["hits"]) == [2, 1]


def test_matched_records_are_the_earliest_that_serve(data):
    rows = trdsl.activations("ask[t] -> reply[t,t+10] as u & u.tag==t.tag", data)
    assert rows.select("anchor", "verdict", "matched").rows() == [
        (0, "hit", [{"source": "reply", "variable": "u", "time": 9}]),
        (1, "hit", [{"source": "reply", "variable": "u", "time": 3}]),
        (2, "miss", []),
        (13, "undecided", []),
    ]


@pytest.fixture(scope="module")
def tickets():
    """Every even ticket is answered, long after it was asked."""
    asked = pl.DataFrame({"time": np.arange(20_000), "event": "ask", "ticket": np.arange(20_000)})
    answered = asked[::2].with_columns(pl.col("time") + 20_000, event=pl.lit("reply"))
    return trdsl.load(pl.concat([asked, answered]))


@pytest.mark.parametrize(
    "join", ["u.ticket==t.ticket", "u-t==20000", "u.end>=t+20000 & u<=t+20000"]
)
def test_common_joins_do_not_try_every_pair(tickets, join):
    [result] = trdsl.evaluate(f"ask[t] -> reply[t,t+inf] as u & {join}", tickets, budget=100_000)
    assert (result.hits, result.misses, result.covered) == (10_000, 10_000, 10_000)


def test_other_joins_stop_at_the_budget(tickets):
    with pytest.raises(trdsl.RuleError, match="--budget") as caught:
        trdsl.evaluate("ask[t] -> reply[t,t+inf] as u & u.ticket*0>t.ticket", tickets, budget=10**6)
    assert caught.value.span.text == "reply[t,t+inf] as u"


def test_covering_a_join_on_few_keys_tries_few_pairs():
    table = pl.DataFrame({"time": np.arange(40_000), "event": ["ask", "reply"] * 20_000})
    data = trdsl.load(table.with_columns(desk=pl.col("time") // 2 % 3))
    [result] = trdsl.evaluate("ask[t] -> reply[t,t+inf] as u & u.desk==t.desk", data, budget=10**5)
    assert (result.hits, result.covered) == (20_000, 20_000)


def test_results_survive_pickling(data):
    results = trdsl.evaluate("answered: ask[t] -> reply[t,t+5]", data)
    [copy] = pickle.loads(pickle.dumps(results))
    assert copy.lift
    assert copy.to_dict() == results[0].to_dict()


@pytest.mark.parametrize("rule", ["A[t] -> B[t,t+5]", "A[t] & hour(t)>8 -> B[t,t+1d]"])
def test_a_table_with_no_rows_suits_any_unit(rule):
    empty = trdsl.load(pl.DataFrame(schema={"time": pl.Datetime, "event": pl.String}))
    [result] = trdsl.evaluate(f"event A, B\n{rule}", empty)
    assert (result.activations, result.confidence) == (0, None)


def test_covering_a_join_does_not_try_records_with_an_empty_key():
    table = pl.DataFrame({"time": np.arange(8000), "event": ["ask", "reply"] * 4000})
    data = trdsl.load(table.with_columns(no=pl.when(pl.col("time") % 10 > 1).then("time") // 2))
    rule = "ask[t] & t.no>=0 -> reply[t,t+inf] as u & u.no==t.no & u.no+t.no>0"
    [result] = trdsl.evaluate(rule, data, budget=10**5)
    assert (result.hits, result.skipped, result.covered) == (3200, 800, 3200)


def test_an_ongoing_anchor_does_not_try_every_record_against_its_end():
    time = pl.col("time")
    table = pl.DataFrame({"time": np.arange(8000), "event": ["I", "J"] * 4000})
    data = trdsl.load(table.with_columns(end=pl.when(time % 10 > 0).then(time)))
    [result] = trdsl.evaluate("I[t] -> J[t,t+inf] as u & t before u", data, budget=10**5)
    assert (result.hits, result.misses, result.undecided) == (3200, 0, 800)


def test_threads_may_share_an_evaluator_while_it_meets_new_units(data):
    rules = [trdsl.parse(f"unit {n}s\nask[t] -> reply[t,t+2]")[0] for n in range(1, 100)]
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        results = in_threads(trdsl.Evaluator(data, jobs=1).evaluate, rules, jobs=4)
    finally:
        sys.setswitchinterval(usual)
    assert {result.hits for [result] in results} == {2}


def test_too_many_copies_of_shared_records_are_refused_and_parts_need_fewer(monkeypatch):
    monkeypatch.setattr("trdsl.data.records._MOST_COPIES", 2000)
    own = {"entity": range(100), "time": range(100), "event": ["A"] * 100}
    tables = own, {"time": range(0, 100, 2), "event": ["S"] * 50}
    assert trdsl.evaluate("A[t] & S[t] -> A[t]", trdsl.load(*tables))[0].hits == 50
    with pytest.raises(trdsl.TrdslError, match="50 records with no entity would be copied"):
        trdsl.evaluate("A[t] -> S[t]", trdsl.load(*tables))
    assert trdsl.evaluate("A[t] -> S[t]", trdsl.scan(*tables, part_size=500))[0].hits == 50
