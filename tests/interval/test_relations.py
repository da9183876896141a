"""Frequent pairs that have no typical timing."""

import collections

import numpy as np
import polars as pl

import trdsl

RELATIONS = ("starts", "meets", "overlaps", "finished_by", "contains")


def scattered(names, each, span, entities=100):
    random, size = np.random.default_rng(0), entities * each
    start = random.integers(span, size=size)
    end = start + random.integers(1, span // 3, size=size)
    event, entity = random.choice([*names], size), np.arange(size) // each
    return pl.DataFrame({"entity": entity, "event": event, "start": start, "end": end})


def test_all_has_every_frequent_relation_with_the_evaluators_count():
    data = trdsl.load(scattered("AB", 8, 12))
    shares = collections.defaultdict(set)
    for rule in trdsl.mine("interval", data, all=True, max_size=2, min_support="3%"):
        for relation in RELATIONS:
            if str(rule.body).startswith("A[t]") and "B[" in str(rule.head):
                shares[relation] |= (
                    {rule.plain_notes()["sequences"]} if relation in str(rule) else set()
                )
    for relation in RELATIONS:
        rows = trdsl.activations(f"A[t] -> B[t,t.end] as u & t {relation} u", data)
        assert rows.filter(verdict="hit")["entity"].n_unique() / 100 in shares[relation]


def test_relations_that_come_by_chance_print_only_with_all():
    assert not trdsl.mine("interval", trdsl.load(scattered("AB", 12, 300)))


def test_of_the_relations_that_every_long_sequence_has_only_the_true_one_prints():
    random = np.random.default_rng(0)
    entity, start = np.arange(6000) // 500, random.integers(100_000, size=6000)
    end = start + np.int64(2 ** random.uniform(1, 8, 6000))
    table = pl.DataFrame({"entity": entity, "start": start, "end": end})
    table = table.with_columns(event=random.choice([*"ABXYZ"], 6000))
    lengths = np.int64(2 ** random.uniform(1, 8, 120))
    met = table.filter(event="A").sample(120, seed=0)
    met = met.with_columns(event=pl.lit("B"), start="end", end=pl.col("end") + lengths)
    rules = trdsl.mine("interval", trdsl.load(pl.concat([table, met])))
    [rule] = (rule for rule in rules if any(relation in str(rule) for relation in RELATIONS))
    assert (str(rule.body)[0], str(rule.head)[0]) == ("A", "B")
    assert "meets" in str(rule)


def test_an_interval_much_longer_than_the_horizon_still_contains_its_parts():
    random, rows = np.random.default_rng(1), []
    for entity in range(30):
        end = 0
        for _ in range(12):
            start = end + random.integers(300, 1500)
            rows.append((entity, "A", start, end := start + random.integers(300, 700)))
            parts = random.integers(start + 1, end - 12, (end - start) // 25)
            rows += [(entity, "B", at, at + random.integers(1, 10)) for at in parts]
    table = pl.DataFrame(rows, schema=["entity", "event", "start", "end"], orient="row")
    rules = trdsl.mine("interval", trdsl.load(table), horizon=50)
    assert any(str(rule).count("B[") == 1 and "contains" in str(rule) for rule in rules)


def test_all_has_a_frequent_pair_that_is_no_denser_than_chance():
    table = scattered("AB", 10, 1000).drop("end")
    rules = trdsl.mine("interval", trdsl.load(table), all=True, max_size=2, min_support="60%")
    assert {(str(rule.body)[0], str(rule.head)[0]) for rule in rules} >= {("A", "B"), ("B", "A")}


def test_the_pioneer_robots_relations(public_data):
    data = trdsl.load(public_data / "intervals-pioneer" / "pioneer.csv")
    rules = trdsl.mine("interval", data, all=True, max_size=2, min_support="45%", target="45")
    contains = {str(r.body)[:4]: r.plain_notes()["hits"] for r in rules if "contains" in str(r)}
    assert (contains['"33"'], contains['"30"']) == (88, 78)


def test_a_usual_relation_prints_however_its_timings_vary():
    random = np.random.default_rng(1)
    start, (first, second) = (
        random.integers(3000, size=100),
        np.int64(2 ** random.uniform(1, 11, (2, 100))),
    )
    a = pl.DataFrame({"entity": range(100), "event": "A", "start": start, "end": start + first})
    b = a.with_columns(event=pl.lit("B"), start="end", end=pl.col("end") + second)
    data = trdsl.load(pl.concat([a, b, scattered("XYZ", 6, 3000)]))
    [rule] = trdsl.mine("interval", data, min_support="90%")
    assert "t meets u 100%" in str(rule)


def test_long_intervals_that_must_fit_their_sequence_overlap_by_chance():
    random = np.random.default_rng(0)
    name = random.integers(4, size=6000)
    duration = 1 + np.int64(random.random(6000) * np.array([1.5, 3, 15, 28.5])[name])
    start = np.int64(random.random(6000) * (31 - duration))
    columns = {"entity": np.arange(6000) // 20, "event": np.array([*"ABCD"])[name], "start": start}
    assert not trdsl.mine("interval", trdsl.load(pl.DataFrame(columns | {"end": start + duration})))


def test_the_typical_start_is_not_rounded_out_of_its_window():
    delay = np.where(np.arange(60) % 5, 3, 900)
    a = pl.DataFrame({"entity": range(60), "event": "A", "start": 0, "end": 1000})
    b = a.with_columns(event=pl.lit("B"), start=delay, end=delay + 2)
    rules = trdsl.mine("interval", trdsl.load(pl.concat([a, b], how="vertical_relaxed")), all=True)
    [wide] = (rule for rule in rules if ",t+900]" in str(rule))
    assert wide.plain_notes()["intervals"][1][0] >= 3
