import math
from fractions import Fraction
from random import Random

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trdsl
from tests import naive
from tests.strategies import RuleWriter, load_rows, parse_rules, random_rows
from trdsl.engine import base_rate
from trdsl.engine.frames import CHUNK, Frame
from trdsl.engine.verdicts import Verdicts
from trdsl.language import ast


def brute_force(rule, rows, until=None):
    """Tries the head at every moment, for each way in which each activation's body holds."""
    names = {part.text for part in rule.walk() if isinstance(part, ast.Name)}
    times = [
        t
        for _, start, name, end, *_ in rows
        if name in names
        for t in (start, end)
        if t is not None
    ]
    step = math.gcd(*(int(time - times[0]) for time in times)) or 10**6
    anchor, *body = ast.conjuncts(rule.body)
    shares = [0, 0, 0]
    for entity in naive.entities(rows, until):
        moments = [
            x for x in range(int(entity.first), int(entity.last) + 1) if (x - times[0]) % step == 0
        ]
        for record in entity.records(anchor.window.source):
            ways = [
                way for truth, way in entity.assignments(body, {"t": record}) if truth == naive.TRUE
            ]
            for moment in moments if ways else ():
                way = min(ways, key=lambda way: [record.start for record in way.values()])
                moved = {name: move(r, moment - record.start) for name, r in way.items()}
                shares[entity.best(ast.conjuncts(rule.head), moved)] += Fraction(1, len(moments))
    misses, _, hits = shares
    return float(hits / (hits + misses)) if hits + misses else None


def move(record, shift):
    end = None if record.end is None else record.end + shift
    return naive.Record(record.start + shift, end, record.value, record.tag)


@settings(max_examples=150)
@given(st.integers(0, 2**32), st.sampled_from([None, "entity"]), st.sampled_from(["", "!"]))
def test_exact_for_one_window(seed, until, sign):
    random = Random(seed)
    rows = [*random_rows(random), ("x", Fraction(3), "A", None, None, None)]
    [rule] = parse_rules([f"A[t] & !C[t-2,t] -> {sign}{RuleWriter(random).window(['t'], 'B')}"])
    [result] = trdsl.evaluate(rule, load_rows(rows, until=until))
    assert result.base_rate == pytest.approx(brute_force(rule, rows, until))


@pytest.mark.parametrize(
    "text",
    [
        "A[t] -> E[t+1]>1",
        "I[t] -> B[t.end,t.end+3]",
        "A[t] -> B[t,t+5] as u & C[u,u+3]",
        "A[t] & B[t-5,t] as u -> C[u+1,t+2]",
    ],
)
def test_sampled_for_other_heads(text):
    rows, [rule] = random_rows(Random(5), 120), parse_rules([text])
    [result] = trdsl.evaluate(rule, load_rows(rows))
    assert 0.05 < result.base_rate < 0.95
    assert result.base_rate == pytest.approx(brute_force(rule, rows), abs=0.015)
    assert result.lift == result.confidence / result.base_rate


def test_moments_lie_on_the_grid_of_the_rules_sources():
    rows = [
        ("x", Fraction(t), name, None, None, None)
        for t, name in [(0, "A"), (10, "B"), (33, "C"), (50, "B")]
    ]
    [result] = trdsl.evaluate("A[t] -> B[t+10]", load_rows(rows))
    assert result.base_rate == pytest.approx(2 / 5)


@pytest.fixture(scope="module")
def daily():
    """Each name has 100 records at each of 10 times. C comes at the even ones only."""
    table = pl.DataFrame({"time": np.arange(3000) // 300, "event": [*"ABC"] * 1000})
    table = table.with_columns(size=np.arange(3000) // 3 % 100)
    return trdsl.load(table.filter((pl.col("event") != "C") | (pl.col("time") % 2 == 0)))


def test_ties_that_the_head_cannot_tell_apart_are_not_all_tried(daily):
    [result] = trdsl.evaluate("A[t] & B[t] as u & u.size>=0 -> C[u]", daily, budget=10**5)
    assert result.base_rate == pytest.approx(0.5, abs=0.015)


def test_ties_that_it_can_are_tried_a_chunk_at_a_time(daily, monkeypatch):
    sizes, moved = [], Frame.moved
    monkeypatch.setattr(Frame, "moved", lambda f, shift: sizes.append(len(f)) or moved(f, shift))
    [result] = trdsl.evaluate("A[t] & B[t] as u -> C[u] & u.size==99", daily)
    assert result.base_rate == pytest.approx(0.5, abs=0.015)
    assert max(sizes) <= CHUNK < sum(sizes)


@settings(max_examples=40)
@given(st.integers(0, 2**32))
def test_trying_every_tie_changes_nothing(seed):
    random = Random(seed)
    data, tests = load_rows(random_rows(random, 150)), RuleWriter(random)
    body = f"I[t-5,t] as u & {tests.test(['t', 'u'])} & J[u,u+5] as v & {tests.test([*'tuv'])}"
    [rule] = parse_rules([f"A[t] & {body} -> B[u,v]"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(base_rate, "_SAMPLE", 300)
        rate = trdsl.evaluate(rule, data)[0].base_rate
        patch.setattr(Verdicts, "_ways", 2)
        assert trdsl.evaluate(rule, data)[0].base_rate == rate
