"""The engine against brute force, and against changes that must make no difference."""

import json
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from random import Random

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trdsl
from tests import naive
from tests.strategies import RuleWriter, load_rows, parse_rules, random_rows
from trdsl.engine import backlog, choosing, frames, pairs, values
from trdsl.language.allen import RELATIONS

seeds = st.integers(0, 2**32)


def random_rules(seed, scale=1, count=12):
    random = Random(seed)
    return parse_rules([RuleWriter(random, scale).rule() for _ in range(count)])


def assert_agrees(rules, rows, until=None):
    for result in trdsl.evaluate(rules, load_rows(rows, until=until)):
        expected = naive.counts(result.rule, rows, until)
        assert {name: getattr(result, name) for name in expected} == expected, result.rule


def measures(rules, rows):
    results = trdsl.evaluate(rules, load_rows(rows))
    return [result.to_dict() | {"rule": None} for result in results]


@pytest.mark.parametrize("case", ["edges", "records", "allen", "mixed-1"])
def test_the_twin_gives_the_known_counts(case):
    path = Path(__file__).parents[1] / "cases" / case
    table = pl.read_csv(path.with_suffix(".csv"), infer_schema=False).to_dicts()
    numbers = ("time", "end", "value")
    fields = ("entity", "time", "event", "end", "value", "tag")
    rows = [
        [Fraction(row[f]) if f in numbers and row[f] else row.get(f) for f in fields]
        for row in table
    ]
    expected = json.loads(path.with_suffix(".json").read_text())
    for rule, counts in zip(trdsl.parse(path.with_suffix(".trl")), expected, strict=True):
        del counts["activations"]
        assert naive.counts(rule, rows) == counts, rule


@settings(max_examples=150)
@given(seeds, st.sampled_from([None, "entity"]))
def test_counts_equal_brute_force(seed, until):
    assert_agrees(random_rules(seed), random_rows(Random(seed)), until)


@settings(max_examples=30)
@given(seeds)
def test_shared_records_belong_to_every_entity(seed):
    rows = random_rows(Random(seed))
    rows = [(None, *row[1:]) if row[2] in "BFJ" else row for row in rows]
    assert_agrees(random_rules(seed), rows)


@settings(max_examples=25)
@given(seeds)
def test_cutting_the_work_small_changes_nothing(seed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(frames, "CHUNK", 3)
        patch.setattr(pairs, "CHUNK", 3)
        patch.setattr(frames, "_SMALL", 0)
        patch.setattr(choosing, "_MANY", 0)
        assert_agrees(random_rules(seed), random_rows(Random(seed)))


@settings(max_examples=15)
@given(seeds, st.sampled_from(["t-6,t", "t,t+9", "t-inf,t", "t+1,t+inf", "t-4,t.end"]))
def test_bounds_on_a_count_equal_brute_force(seed, window):
    bounds = [f"{sign}{number}" for sign in ("<", "<=", ">", ">=") for number in (0, 1, 1.5, 3)]
    rules = [f"I[t] -> count(B[{window}]){bound}" for bound in bounds]
    assert_agrees(parse_rules(rules), random_rows(Random(seed), 60))


@settings(max_examples=25)
@given(seeds)
def test_rules_that_share_conditions_equal_brute_force(seed):
    random = Random(seed)
    pool = [f"!(!({RuleWriter(random).condition(['t'], 1)}))" for _ in range(4)]
    texts = ["A[t] & {} & {} -> {}".format(*random.sample(pool, 3)) for _ in range(8)]
    assert_agrees(parse_rules(texts), random_rows(random))


def related_rules(random, count):
    """Rules that draw on a few conditions and heads, as a miner's do."""
    writer = RuleWriter(random)
    pool = [f"!(!({writer.condition(['t'], 1)}))" for _ in range(4)]
    heads = [*(writer.window(["t"]) for _ in range(3)), pool[0]]
    bodies = (["I[t]", *random.sample(pool, random.randint(0, 3))] for _ in range(count))
    return parse_rules([f"{' & '.join(body)} -> {random.choice(heads)}" for body in bodies])


@settings(max_examples=20)
@given(seeds, st.sampled_from([3, 1000]))
def test_rules_counted_in_bulk_equal_brute_force(seed, chunk):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(frames, "CHUNK", chunk)
        assert_agrees(related_rules(Random(seed), 10), random_rows(Random(seed)))


def long_rows(random, entities):
    """Many small random logs end to end, each given to some entity."""
    return [
        (owner, time + 40 * log, name, end and end + 40 * log, *rest)
        for log in range(600)
        for owner in [str(random.randrange(entities))]
        for _, time, name, end, *rest in random_rows(Random(log % 50), 40)
        if name not in "IJ" or end
    ]


@pytest.mark.parametrize("entities", [1, 7, 400])
def test_long_data_gives_the_same_in_bulk_as_rule_by_rule(entities, monkeypatch):
    monkeypatch.setattr(frames, "CHUNK", 3000)
    monkeypatch.setattr(frames, "_SMALL", 100)
    random = Random(entities)
    data = load_rows(long_rows(random, entities))
    for _ in range(4):
        for result in trdsl.evaluate(related_rules(random, 12), data):
            [alone] = trdsl.evaluate(result.rule, data)
            names = ("hits", "misses", "undecided", "skipped", "covered", "entities", "lift")
            assert [getattr(result, n) for n in names] == [getattr(alone, n) for n in names]


@pytest.mark.parametrize("entities", [1, 40])
def test_rules_with_a_rare_condition_in_common_give_the_same_as_alone(entities, monkeypatch):
    monkeypatch.setattr(frames, "CHUNK", 500)
    monkeypatch.setattr(backlog, "ENOUGH", 30)
    random = Random(entities)
    data, writer = load_rows(long_rows(random, entities)), RuleWriter(random)
    rare = "A[t] & E[t]==4 & B[t]"
    rules = [f"{rare} & {writer.window(['t'])} -> {writer.window(['t'])}" for _ in range(4)]
    together = [result.to_dict() for result in trdsl.evaluate(parse_rules(rules), data)]
    assert together == [trdsl.evaluate(rule, data)[0].to_dict() for rule in parse_rules(rules)]
    assert any(result["hits"] for result in together)


@settings(max_examples=25)
@given(seeds)
def test_dense_joins_on_times_equal_brute_force(seed):
    random = Random(seed)
    rows = [row for row in random_rows(random, 250) if row[2] in "IJ"]
    rows = [("x", *row[1:]) for row in rows if row[3] is not None or seed % 2]
    tests = [f"t {random.choice(RELATIONS)} u", f"u.end-t{random.choice('<>')}{seed % 9}"]
    rules = [f"I[t] -> J[t-inf,t+inf] as u & {test}" for test in (*tests, " & ".join(tests))]
    assert_agrees(parse_rules(rules), rows)


@settings(max_examples=20)
@given(seeds)
def test_shuffling_rows_changes_nothing(seed):
    # Only the order of one series' samples at one time may matter.
    rows = random_rows(Random(seed))
    rows = list(
        {row[:3] if row[2] in "EF" else place: row for place, row in enumerate(rows)}.values()
    )
    rows += [("x", Fraction(-3), name, None, Fraction(1), "p") for name in "EF"]
    rules = random_rules(seed, count=6)
    assert measures(rules, Random(seed).sample(rows, len(rows))) == measures(rules, rows)


@settings(max_examples=20)
@given(seeds, st.sampled_from([1000, 7, 0.1]))
def test_scaling_all_times_changes_nothing(seed, scale):
    rows, factor = random_rows(Random(seed)), Fraction(Decimal(str(scale)))
    scaled = [(e, t * factor, name, end and end * factor, *rest) for e, t, name, end, *rest in rows]
    assert measures(random_rules(seed, scale, 6), scaled) == measures(
        random_rules(seed, 1, 6), rows
    )


@settings(max_examples=10)
@given(seeds)
def test_evaluating_twice_changes_nothing(seed):
    rules, evaluator = (
        random_rules(seed, count=6),
        trdsl.Evaluator(load_rows(random_rows(Random(seed)))),
    )
    first, second = ([result.to_dict() for result in evaluator.evaluate(rules)] for _ in range(2))
    assert first == second


@settings(max_examples=30)
@given(seeds)
def test_activations_add_up_to_the_counts(seed):
    data = load_rows(random_rows(Random(seed)))
    for result in trdsl.evaluate(random_rules(seed, count=4), data):
        verdicts = trdsl.activations(result.rule, data)["verdict"].to_list()
        listed = [verdicts.count(verdict) for verdict in ("hit", "miss", "undecided")]
        assert listed == [result.hits, result.misses, result.undecided]


@settings(max_examples=25)
@given(seeds, st.sampled_from([1, 3]), st.sampled_from(["", "unit step\n"]))
def test_a_table_of_series_gives_the_same_by_guessing_as_by_searching(seed, step, unit):
    random = Random(seed)
    times = [(e, step * t) for e in "xy" for t in range(random.randint(1, 60))]
    times = [row for row in times for _ in range(random.choices([1, 0, 2], [30, 1, 1])[0])]
    cells = [(*row, *random.choices([0.0, 1.0, None], [5, 5, 1], k=2)) for row in times]
    table = pl.DataFrame([("x", -1, 0.0, 1.0), *cells], ["entity", "time", "E", "F"], orient="row")
    data = trdsl.load(table, {"entity": ["x"], "time": [70 * step], "event": ["A"]})
    at = [f"{random.randint(-7, 7):+}" for _ in range(4)]
    rules = unit + "\n".join(
        [
            "E[t] & F[t{}]>0 & E[t{}]<1 -> F[t{}]==E[t{}]".format(*at),
            "E[t] & F[t-4,t] as last u & E[u{}]>0 -> F[u{}]>0".format(*at),
        ]
    )
    searched = [result.to_dict() for result in trdsl.evaluate(rules, data)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(values, "_MANY", 0)
        assert [result.to_dict() for result in trdsl.evaluate(rules, data)] == searched
