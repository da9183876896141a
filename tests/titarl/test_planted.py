"""Each kind of rule is planted in simulated data, and must come back as it was written."""

import attrs
import numpy as np
import polars as pl
import pytest

import trdsl
from trdsl.testing import simulate
from trdsl_titarl import unit_rules


def bare(rules):
    return [str(attrs.evolve(rule, confidence=None, notes=())) for rule in rules]


def mined(text, anchors=2_000, noise=1, spacing=10, **options):
    data = simulate(text, anchors=anchors, noise=noise, spacing=spacing)
    return trdsl.mine("titarl", data, target="H", **options)


@pytest.mark.parametrize(
    "rule",
    [
        "A[t] -> H[t+5]",
        "A[t] -> H[t+5,t+10]",
        "A[t] -> H[t+5.37,t+6.42]",
        "A[t] -> H[t+5,t+6 | t+10,t+11]",
        "A[t] -> H[t+5,t+6 | t+40,t+41]",
        "A[t] & B[t-20,t-10] -> H[t+5,t+10]",
        "A[t] & !B[t-2,t] -> H[t+5,t+10]",
        "A[t] & B[t-40,t-30 | t-10,t-5] -> H[t+5,t+10]",
        "A[t] & B[t-10,t-5] as u & C[u-3,u-2] -> H[t+1,t+3]",
        "A[t] & E[t]<0.5 -> H[t+5,t+10]",
        "A[t] & E[t] in [20,<30] -> H[t+5,t+10]",
        "A[t] & E[t]==1 -> H[t+5,t+10]",
        "A[t] & E[t]<5*F[t] -> H[t+5,t+10]",
        "A[t] & count(B[t-1m,t])>=5 -> H[t+10s,t+30s]",
        "A[t] & active(B[t]) -> H[t+5,t+10]",
        "ends(A)[t] -> H[t+5,t+10]",
        "A[t] & hour(t) in [9,16] -> H[t+1m,t+5m]",
    ],
)
def test_a_planted_rule_comes_back_alone(rule):
    noise = 10 if "B[t-40" in rule or " as u" in rule else 1
    assert bare(mined(f"{rule} 80% {{support=70%}}", noise=noise)) == [rule]


def test_a_condition_under_a_negation():
    rule = "A[t] & !(B[t-10,t-5] as u & C[u-3,u-2]) -> H[t+1,t+3]"
    [found] = mined(f"{rule} 90%", anchors=4_000)
    planted, result = trdsl.evaluate([*trdsl.parse(rule), found], simulate(f"{rule} 90%", seed=1))
    assert result.confidence > 0.97 * planted.confidence
    assert result.support > 0.97 * planted.support


@pytest.mark.parametrize("division", ["colouring", "clustering"])
@pytest.mark.parametrize("second", ["t+10,t+15", "t+8,t+13"])
def test_two_interlaced_rules_in_one_lump_are_divided(division, second):
    text = f"A[t] -> H[t+5,t+10] 80%\nA[t] -> H[{second}] 80%"
    found = sorted(
        [float(edge.offset.value) for edge in (piece.low, piece.high)]
        for rule in mined(text, anchors=4_000, division=division)
        for piece in rule.head.window.pieces
    )
    later = [float(edge[2:]) for edge in second.split(",")]
    assert np.allclose(found, [[5, 10], later], atol=0.3)
    assert len(mined(text, anchors=4_000, division="none")) == 1


@pytest.mark.parametrize("division", ["colouring", "clustering"])
def test_one_rule_with_the_same_lump_is_not_divided(division):
    assert bare(mined("A[t] -> H[t+5,t+15] 80%", division=division)) == ["A[t] -> H[t+5,t+15]"]


def test_two_reasons_for_one_head_give_two_rules():
    rules = ["A[t] & B[t-10,t-5] -> H[t+1,t+3]", "C[t] & E[t]<0.5 -> H[t+10,t+20]"]
    assert sorted(bare(mined("\n".join(f"{rule} 80%" for rule in rules)))) == rules


def test_only_the_descent_finds_a_body_window_of_two_pieces():
    text = "A[t] & B[t-40,t-30 | t-10,t-5] -> H[t+5,t+10] 80%"
    assert "|" in str(mined(text, noise=10, windows="subset")[0].body)
    assert "|" not in str(mined(text, noise=10, windows="interval")[0].body)


def test_a_grid_sets_the_horizon():
    assert not mined("A[t] -> H[t+5,t+10] 80%", grid="1,2,4")


def test_a_body_looks_ahead_only_if_asked():
    rule = "A[t] & !B[t-2,t+2] -> H[t+5,t+10]"
    assert bare(mined(f"{rule} 80%", both_directions=True)) == [rule]
    assert "t+" not in str(mined(f"{rule} 80%")[0].body)


def test_a_head_looks_back_only_if_asked():
    assert bare(mined("A[t] -> H[t-10,t-5] 80%", both_directions=True)) == ["A[t] -> H[t-10,t-5]"]
    assert not mined("A[t] -> H[t-10,t-5] 80%")


def test_an_indirect_rule_is_left_out():
    rules = ["A[t] -> B[t+5,t+10]", "B[t] -> C[t+2,t+4]"]
    data = simulate("\n".join(f"{rule} 80%" for rule in rules))
    assert sorted(bare(trdsl.mine("titarl", data))) == rules
    assert any(rule.startswith("A[t] -> C") for rule in bare(trdsl.mine("titarl", data, all=True)))


def test_a_low_confidence_is_no_reason_to_drop_a_rule():
    [rule] = mined("A[t] -> H[t+5,t+10] 3%", anchors=5_000)
    assert rule.confidence.percent < 5


def test_the_delay_note_has_the_planted_shape():
    [rule] = mined("A[t] -> H[t+6,t+12] 90% {delay=[4,4,2,2,1,1]}", anchors=5_000, spacing=50)
    delay = np.array(rule.plain_notes()["delay"])
    assert np.allclose(delay / delay.sum(), np.array([4, 4, 2, 2, 1, 1]) / 14, atol=0.03)


def test_conditions_are_limited():
    rules = mined("A[t] & B[t-20,t-10] -> H[t+5,t+10] 80%", max_conditions=0)
    assert bare(rules) == ["A[t] -> H[t+5,t+10]"]


def test_a_sample_of_the_heads_holds_a_rule_that_acts_only_in_crowds():
    random = np.random.default_rng(0)
    storms, calm = random.integers(20_000_000, size=20), random.integers(20_000_000, size=200_000)
    crowd = random.choice(storms, 603_000) + random.integers(10_000, size=603_000)
    heads = np.append(crowd[:3000] + random.integers(5, 8, 3000), calm[:100_000])
    times = {"A": crowd[:3000], "H": heads, "N": np.append(crowd[3000:], calm[100_000:])}
    table = pl.concat([pl.DataFrame({"time": at, "event": name}) for name, at in times.items()])
    rules = trdsl.mine("titarl", trdsl.load(table), target="H", horizon=5000)
    assert bare(rules) == ["A[t] -> H[t+5,t+7]"]


def test_a_sample_of_the_heads_holds_a_rule_with_the_least_support(monkeypatch, caplog):
    monkeypatch.setattr(unit_rules, "_PAIRS", (1_000, 10**9))
    monkeypatch.setattr(unit_rules, "_AMPLE_SAMPLE", 100)
    rules = mined("A[t] -> H[t+5,t+10] 80% {support=12%}", anchors=500, min_support="10%")
    assert bare(rules) == ["A[t] -> H[t+5,t+10]"]
    assert "cut short" not in caplog.text
