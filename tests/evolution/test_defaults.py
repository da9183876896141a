"""What the miner prints without --all: planted rules, and nothing trivial."""

import numpy as np
import polars as pl
import pytest

import trdsl
from tests.evolution.panels import WIDTH, as_rule, panel, planted, table
from trdsl.mining import forks
from trdsl.testing import check_miner
from trdsl_evolution import in_rule_set
from trdsl_evolution.drawing import bands


def mined(data, **options):
    return [f"{rule.body} -> {rule.head}" for rule in trdsl.mine("evolution", data, **options)]


def raises_and_moves(objects=1500):
    """Skewed salaries, whose large raises come with a move away from the city."""
    random, shape = np.random.default_rng(0), (objects, 6)
    raised = random.random(shape) < 0.2
    steps = np.where(raised, random.uniform(7000, 15000, shape), random.uniform(0, 2000, shape))
    moves = np.where(raised & (random.random(shape) < 0.8), random.uniform(1, 9, shape), 0)
    salary = random.lognormal(10.8, 0.5, (objects, 1)) + steps.cumsum(1)
    return {"salary": salary, "distance": random.uniform(0, 300, (objects, 1)) + moves.cumsum(1)}


def test_finds_each_planted_rule_and_no_other():
    values, boxes = planted(2000, 30, list("abcd"), 40, 12, 4, 0.2, seed=1)
    options = {"bins": 40, "length": 4, "density": 2, "min_support": "5%"}
    rules = trdsl.mine("evolution", panel(**values), **options)
    assert len(rules) == len(boxes)
    for box in boxes:
        texts = [as_rule(box, head, 40 * WIDTH) for head in {name for name, _ in box}]
        assert any(in_rule_set(text, rule) for text in texts for rule in rules)


def test_finds_the_papers_rule_on_changes_whatever_the_jobs():
    data = panel(**raises_and_moves())
    found = mined(data, target="distance", jobs=1)
    assert found[0].endswith(" -> distance[t+1]-distance[t]>0")
    least = float(found[0].split()[0].removeprefix("salary[t+1]-salary[t]>="))
    assert 2000 <= least <= 7000
    assert mined(data, target="distance", jobs=3) == found


def test_finds_an_effect_that_comes_a_step_later():
    random = np.random.default_rng(0)
    a, b = random.uniform(0, 100, (2, 1000, 10))
    b[:, 1:] = np.where(a[:, :-1] >= 75, random.uniform(0, 25, (1000, 9)), b[:, 1:])
    assert mined(panel(a=a, b=b))[0].startswith("a[t]>=75 -> b[t+1]<")


def test_a_relation_between_persistent_attributes_is_not_drawn_out():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 800, 1)) + random.normal(0, 0.1, (2, 800, 8)).cumsum(2)
    found = mined(panel(a=a, b=a + b), follow="levels")
    assert found
    assert not any("t+" in rule for rule in found)


@pytest.mark.parametrize("shape", [(1, 2000), (3, 700), (12, 150), (60, 30), (1500, 5)])
def test_independent_attributes_give_no_rules(shape):
    random = np.random.default_rng(0)
    noise = random.normal(size=(6, *shape))
    attributes = {
        "walk": noise[0].cumsum(1),
        "drift": (noise[1] + 0.5).cumsum(1),
        "growth": np.exp((noise[2] * 0.02 + 0.01).cumsum(1) + 2 * noise[3][:, :1]),
        "flag": (noise[4].cumsum(1) > 0).astype(float),
        "white": noise[5],
    }
    assert mined(panel(**attributes)) == []


def test_a_shock_that_all_objects_share_gives_no_rules():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 300, 12)) + 2 * random.normal(size=12)
    assert mined(panel(a=a, b=b)) == []


def test_a_few_long_series_can_give_rules():
    a, b = np.random.default_rng(0).normal(size=(2, 2, 1000))
    found = mined(panel(a=a.cumsum(1), b=(a + b).cumsum(1)))
    assert found[0].count("[t+1]-") == 2


def test_text_attributes_and_gaps():
    random = np.random.default_rng(0)
    chief = random.random((400, 6)) < 0.3
    rows = table(pay=random.normal(50, 5, chief.shape) + 30 * chief, chief=chief)
    title = pl.when("chief").then(pl.lit("chief cook")).otherwise(pl.lit("cook"))
    data = trdsl.load(rows.with_columns(title=title).drop("chief").sample(fraction=0.8, seed=0))
    rules = trdsl.mine("evolution", data, target="pay")
    assert str(rules[0].body) == '"title.chief cook"[t]'
    assert rules[0].confidence.percent > 95


def test_no_history_spans_a_missing_snapshot():
    rows = table(**raises_and_moves(300))
    rows = rows.filter((pl.col("time") != 2) | (pl.col("entity") == 0))
    rules = trdsl.mine("evolution", trdsl.load(rows), target="distance", top=1)
    [result] = trdsl.evaluate(rules, trdsl.load(rows))
    moved = pl.col("distance").diff().over("entity") > 0
    in_a_row = pl.col("time").diff().over("entity") == 1
    assert result.hits == rows.filter(moved & in_a_row).height


def test_draws_a_band_for_each_range():
    [rule] = trdsl.parse(
        "a[t] in [1,<2] & a[t+1]>=3 & job.cook[t] -> b[t+1]-b[t]==0"
        ' {widest=[[0,2],[3,inf],[0,">0"]]}'
    )
    figure = bands(rule)
    assert [lane.name for lane in figure.lanes] == ["a", "job.cook", "change of b"]
    first, wider, second = figure.lanes[0].marks
    assert (first.low, first.high, first.label, wider.y) == (1, 2, "1 to 2", [0, 0])
    assert (second.start < 1 < second.end, second.label) == (True, "from 3")
    assert [(mark.role, mark.label) for mark in figure.lanes[2].marks] == [("head", "0")]
    assert bands(trdsl.parse("a[t]<1 -> b[t]<1")[0]) is None


@pytest.mark.parametrize(
    ("file", "entity", "wanted", "unwanted"),
    [
        ("panel-gapminder/gapminder.tsv", "country", [("lifeExp", "gdpPercap")], ["year"]),
        (
            "panel-wagepan/wagepan.csv",
            "nr",
            [("educ", "lwage"), ("union", "lwage")],
            ["rownames", "d8", "expersq", "exper[t+1]-"],
        ),
    ],
)
def test_real_panels(cli, tmp_path, public_data, file, entity, wanted, unwanted):
    data = [public_data / file, "--time", "year", "--entity", entity]
    assert cli("mine", "evolution", *data, "-o", tmp_path / "rules.trl").status == 0
    text = (tmp_path / "rules.trl").read_text()
    rules = [str(rule) for rule in trdsl.parse(text)]
    assert 5 <= len(rules) <= 50
    assert all(any(a in rule and b in rule for rule in rules) for a, b in wanted)
    assert not any(word in rule for word in unwanted for rule in rules)
    assert cli("check", "--strict", tmp_path / "rules.trl").status == 0
    assert cli("test", tmp_path / "rules.trl", *data).status == 0


def test_keeps_the_contract_of_a_miner():
    check_miner("evolution", panel(**raises_and_moves(200)))


def test_testing_ahead_in_copies_keeps_the_same_rules(monkeypatch):
    data = panel(**planted(60, 300, list("abcd"), 10, 3, 2, 15, seed=11)[0])
    in_turn = trdsl.mine("evolution", data, bins=10, jobs=1)
    monkeypatch.setattr(forks, "_ALONE_SECONDS", 0)
    assert len(in_turn) >= 3
    assert str(trdsl.mine("evolution", data, bins=10, jobs=3)) == str(in_turn)
