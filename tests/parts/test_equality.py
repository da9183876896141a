"""Evaluation in tiny parts against evaluation in memory."""

from fractions import Fraction
from pathlib import Path
from random import Random

import polars as pl
import pytest

import trdsl
from tests.strategies import RuleWriter, parse_rules, random_rows
from trdsl.parts import merging, spilling
from trdsl.parts.choice import evaluator_for
from trdsl.parts.workers import Workers

CASES = Path(__file__).parents[1] / "cases"
SCHEMA = {"entity": pl.String, "time": pl.Float64, "event": pl.String}
SCHEMA |= {"end": pl.Float64, "value": pl.Float64, "tag": pl.String}


def findings(rules, data, **keywords):
    """All that `eval` and `test` print."""
    outcomes = trdsl.verify(rules, data, **keywords)
    return [
        (o.result.to_dict(), o.message, [(miss.place, miss.reason) for miss in o.misses])
        for o in outcomes
    ]


def assert_same(rules, sources, size, listed=True, **options):
    whole, parts = trdsl.load(sources, **options), trdsl.scan(sources, part_size=size, **options)
    for found, expected in zip(findings(rules, parts), findings(rules, whole), strict=True):
        assert found == expected
    if listed:
        assert trdsl.activations(rules, parts).equals(trdsl.activations(rules, whole))


def random_files(random, folder):
    """Three spells of rows, with some names perhaps shared, in any order and layout."""
    rows = [
        (entity, start + shift, name, None if end is None else end + shift, *rest)
        for shift in (0, 40, Fraction(random.choice([160, 161]), 2))
        for entity, start, name, end, *rest in random_rows(random, 25)
    ]
    cells = [[float(cell) if isinstance(cell, Fraction) else cell for cell in row] for row in rows]
    table = pl.DataFrame(cells, SCHEMA, orient="row")
    table = table.sort(random.choice(["time", "entity", "tag"]), maintain_order=True)
    is_shared = pl.col("event").is_in(random.choice([[], [], ["B", "F", "J"]]))
    files = [folder / "own"]
    table.filter(~is_shared).write_parquet(files[0], partition_by=random.choice([None, "entity"]))
    if len(shared := table.filter(is_shared).drop("entity")):
        files.append(folder / "shared.parquet")
        shared.write_parquet(files[1])
    return files


def random_case(seed, folder):
    random = Random(seed)
    writer = RuleWriter(random)
    texts = [writer.rule(), f"{writer.source()}[t] -> {writer.window(['t'])}"]
    options = random.choice([{}, {}, {"until": "entity"}, {"since": 12, "until": 90}])
    return parse_rules(texts), random_files(random, folder), random.choice([9, 25]), options


@pytest.mark.parametrize("seed", range(6))
def test_random_rules_on_random_files(seed, tmp_path):
    rules, files, size, options = random_case(seed, tmp_path)
    assert_same(rules, files, size, **options)


@pytest.mark.parametrize("seed", [20, 21])
def test_many_shards_are_merged_first(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(Workers, "piece_size", lambda *_: 12)
    monkeypatch.setattr(merging, "_FEW", 2)
    rules, files, size, options = random_case(seed, tmp_path)
    assert_same(rules, files, size, listed=False, **options)


@pytest.mark.parametrize("entities", [1, 500])
def test_unsorted_parts_do_not_each_open_every_shard(entities, tmp_path, monkeypatch):
    monkeypatch.setattr(Workers, "piece_size", lambda *_: 100)
    files, rules = written(tmp_path, timed_table(4000, entities)), trdsl.parse("A[t] -> B[t,t+3]")
    with evaluator_for(rules, trdsl.scan(files, part_size=60), None, None, None) as evaluator:
        parts = evaluator.runs[0].parts
        assert sum(len(part.slices) for part in parts) < len(parts) * 20
        assert evaluator.evaluate(rules)[0].hits == trdsl.evaluate(rules, trdsl.load(files))[0].hits


def timed_table(count=240, entities=2, **columns):
    random = Random(count)
    rows = {
        "entity": [random.randrange(entities) for _ in range(count)],
        "time": [random.randrange(count) for _ in range(count)],
        "event": random.choices("ABC", k=count),
    }
    return pl.DataFrame(rows).with_columns(**columns)


def written(folder, *tables):
    for place, table in enumerate(tables):
        table.write_parquet(folder / f"t{place}.parquet")
    return [folder / f"t{place}.parquet" for place in range(len(tables))]


@pytest.mark.parametrize("case", ["edges", "records", "tutorial"])
def test_the_cases_from_text_files(case):
    rules = trdsl.parse(CASES / f"{case}.trl")[::4]
    assert_same(rules, CASES / f"{case}.csv", 60, listed=False)


def test_endless_windows_on_one_long_entity(tmp_path):
    rules = """
        A[t] -> B[t+9,t+inf]
        A[t] & C[t-inf,<t] -> B[t-inf,t-30]
        A[t] -> B[t-inf,<t] as last u & t-u<3
        A[t] -> B[>t,t+inf] as first u & u-t<3
        A[t] & count(C[t-inf,t])>20 -> B[t,t+1]
    """
    for rule in trdsl.parse(rules):
        assert_same(rule, written(tmp_path, timed_table(entities=1)), 40, listed=False)


def test_sources_of_plugins_are_built_across_stretches(tmp_path):
    rules = """
        let up = trend(E, direction="rising", over=4)
        let high = state(E, min=0.2)
        up[t] -> joined(high, gap=3)[t-9,t+9]
        span(up, high, relation="before", gap=20)[t] -> shape(E, curve=[0,1,2,1], step=2)[t,t+30]
    """
    series = pl.select(time=pl.int_range(400)).with_columns(E=(pl.col("time") ** 1.2 / 9).sin())
    assert all(result.hits for result in trdsl.evaluate(rules, trdsl.load(series)))
    assert_same(rules, written(tmp_path, series), 60, listed=False)


def test_steps_count_the_times_of_all_names(tmp_path):
    table = timed_table(entities=9, time=pl.col("time") ** 2)
    assert_same("unit step\nA[t] -> B[t+1,t+20]", written(tmp_path, table), 30)


def test_the_tick_and_the_kinds_come_from_the_last_rows_too(tmp_path):
    is_last = pl.int_range(pl.len()) == pl.len() - 1
    table = timed_table(
        time=pl.col("time") + is_last * 0.25,
        event=pl.when(is_last).then(pl.lit("B")).otherwise("event"),
        end=pl.when(is_last).then(999),
        code=pl.when(is_last).then(2**60).otherwise(pl.col("time") % 3),
    )
    rules = "A[t] -> active(B[t])\nA[t] -> B[t,t+9] as u & u.code==t.code"
    assert_same(rules, written(tmp_path, table), 50, listed=False)


def test_an_until_finer_than_the_data(tmp_path):
    assert_same("A[t] -> B[t,t+9]", written(tmp_path, timed_table()), 80, listed=False, until=200.5)


def test_the_local_clock_changes_between_pieces(tmp_path):
    hours = pl.from_epoch(1_710_000_000 + pl.col("time") * 36_000).dt.replace_time_zone("UTC")
    table = timed_table(time=hours.dt.convert_time_zone("Europe/Rome")).sort("time")
    rule = "A[t] & hour(t)<15 -> B[t,t+2d] & hour(t+7h)>9"
    assert_same(rule, written(tmp_path, table), 40, since="2024-03-20 12:00")


def test_wide_tables_beside_facts_and_shared_series(tmp_path):
    wide = timed_table(entities=5).rename({"event": "mode"})
    wide = wide.with_columns(load=pl.col("time") % 7 / 7, unread=1.5, note=pl.lit("x"))
    weather = pl.select(time=pl.int_range(-20, 300, 9)).with_columns(temp=pl.col("time") % 5)
    facts = pl.DataFrame({"entity": [0, 1, 2, 77], "age": [3, 9, None, 4], "model": [*"pqpq"]})
    facts.write_csv(tmp_path / "facts.csv")
    rules = """
        mode.A[t] & age[t]<5 & temp[t]>1 -> load[t+3]>0.4
        temp[t] & t.model=="q" -> mode.B[t,t+9]
    """
    assert_same(rules, [*written(tmp_path, wide, weather), tmp_path / "facts.csv"], 40)


def test_files_as_entities_and_as_prefixes(tmp_path):
    files = written(tmp_path, *timed_table(entities=3).partition_by("entity", include_key=False))
    assert_same("A[t] -> B[t,t+5]", files, 100, entity="file")
    assert_same("t0.A[t] -> t1.B[t,t+5]", files, 100, prefix=True)


def test_a_row_with_no_name_counts_if_an_unread_column_has_a_sample(tmp_path):
    table = timed_table(temp=1.0, event=pl.when(pl.col("time") < 220).then("event"))
    assert_same("A[t] -> B[t,t+30]", written(tmp_path, table), 50, listed=False)


def test_a_column_named_like_a_rare_event_is_no_series(tmp_path):
    is_last = pl.int_range(pl.len()) == pl.len() - 1
    table = timed_table(lab=2.0, event=pl.when(is_last).then(pl.lit("lab")).otherwise("event"))
    assert_same("A[t] -> lab[t,t+50]", written(tmp_path, table), 50, listed=False)


def test_a_column_is_read_as_its_first_filled_cells_say(tmp_path):
    row = pl.int_range(pl.len())
    code = pl.when(row >= 180).then(pl.lit("007")).when(row >= 60).then(pl.lit("x"))
    rule = 'A[t] & t.code=="007" -> B[t,t+9]'
    assert_same(rule, written(tmp_path, timed_table(code=code)), 50, listed=False)


@pytest.mark.parametrize("until", [200, "1970-01-01 00:03"])
def test_a_table_that_opens_with_many_rows_with_no_time(until, tmp_path, monkeypatch):
    monkeypatch.setattr(spilling, "BATCH_ROWS", 50)
    time = pl.when(pl.int_range(pl.len()) >= 130).then("time")
    table = timed_table(time=time if until == 200 else pl.from_epoch(time).cast(str))
    rule = "A[t] -> B[t,t+9]" if until == 200 else "A[t] -> B[t,t+9s]"
    assert_same(rule, written(tmp_path, table), 50, listed=False, until=until, skip_bad_rows=True)


def test_rows_with_no_label_do_not_lengthen_a_table_of_labels(tmp_path):
    table = timed_table(event=pl.when(pl.col("time") < 150).then("event")).sort("time")
    files = written(tmp_path, table.rename({"event": "mode"}))
    assert_same("mode.A[t] -> mode.B[t,t+30]", files, 50, listed=False)


@pytest.mark.parametrize(
    ("rule", "columns", "options"),
    [
        ("A[t] -> Bb[t]", {}, {}),
        ("A[t] -> tmp[t]>1", {"temp": 1.0}, {}),
        ("A[t] -> B[t+5m]", {}, {}),
        ("A[t] -> B[t]", {"time": pl.when(pl.int_range(pl.len()) % 70 < 69).then("time")}, {}),
        ("A[t] -> B[t]", {"x": pl.int_range(pl.len()).cast(str).replace("200", "oops")}, {}),
        ("A[t] -> B[t]", {}, {"since": 999}),
        ("A[t] -> B[t]", {}, {"entity": "machine"}),
    ],
)
def test_errors_are_the_same(rule, columns, options, tmp_path):
    files = written(tmp_path, timed_table(**columns))
    with pytest.raises(trdsl.TrdslError) as whole:
        trdsl.evaluate(rule, trdsl.load(files, **options))
    with pytest.raises(trdsl.TrdslError) as parts:
        trdsl.evaluate(rule, trdsl.scan(files, part_size=50, **options))
    assert str(parts.value) == str(whole.value)


def test_ranges_that_read_a_column_differently_ask_which_way(tmp_path):
    cells = [None] * 200_000
    cells[140_000], cells[190_000] = "1,5", "1.234"
    table = pl.DataFrame({"time": range(len(cells)), "event": "A", "x": cells})
    table.write_parquet(path := tmp_path / "log.parquet")
    with pytest.raises(trdsl.TrdslError, match=r"column 'x' reads one way.*--decimal"):
        trdsl.evaluate("A[t] -> x[t]>2", trdsl.scan(path, part_size=50_000))
