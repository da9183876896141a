"""Evaluation in tiny parts against evaluation in memory."""

from fractions import Fraction
from pathlib import Path
from random import Random

import polars as pl
import pytest

import trdsl
from tests.strategies import RuleWriter, parse_rules, random_rows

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


@pytest.mark.parametrize("seed", range(12))
def test_random_rules_on_random_files(seed, tmp_path):
    rules, files, size, options = random_case(seed, tmp_path)
    assert_same(rules, files, size, **options)
