import numpy as np
import pytest

import trdsl
from tests.evolution.panels import panel, table
from trdsl_evolution import dense, rule_sets


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("time,entity,event\n1,x,A\n2,x,B\n", [], "has no series"),
        ("time,entity,a,b\n1,x,1,2\n1,y,5,1\n", [], "a single snapshot"),
        ("time,entity,a,b\n1,x,1,2\n2,y,5,1\n3,x,2,2\n", [], "no object is in two snapshots"),
        ("time,entity,a,b\n1,x,1,2\n2,x,5,1\n2,x,2,2\n", [], "'x' has two rows of 'a' at 2"),
        ("time,a,b\n1,4,2\n2,1,1\n", ["--unit", "1d"], "leave out --unit"),
        ("time,a,b\n1,4,2\n2,1,1\n", ["--strength", "1"], "give a number above 1"),
        ("time,a,b\n1,4,2\n2,1,1\n", ["--density", "nan"], "give a number above 0"),
        ("time,a,b\n1,4,2\n2,1,1\n", ["--bins", "4,1"], "2 or more"),
    ],
)
def test_an_error_names_the_cause(cli, tmp_path, text, options, message):
    (tmp_path / "data.csv").write_text(text)
    result = cli("mine", "evolution", tmp_path / "data.csv", *options)
    assert result.status == 2
    assert message in result.err


def test_trivial_attributes_are_left_out_with_a_notice(cli, tmp_path):
    a, b = np.random.default_rng(0).uniform(1, 9, (2, 30, 4))
    late = np.tile([0.0, 0, 1, 1], (30, 1))
    table(a=a, b=b, flat=a * 0, late=late, squared=a**2).write_csv(tmp_path / "data.csv")
    result = cli("mine", "evolution", tmp_path / "data.csv")
    assert result.status == 0
    assert "left out flat: constant" in result.err
    assert "left out late: set by the snapshot alone" in result.err
    assert "left out squared: a function of a" in result.err
    assert "->" not in result.out


@pytest.mark.parametrize("everything", [False, True])
@pytest.mark.parametrize("odd", [np.inf, -np.inf, np.nan, 1e308, -1e308, 5e-324])
def test_extreme_values_leave_the_counts_right(odd, everything):
    random = np.random.default_rng(0)
    a = random.uniform(0, 9, (200, 4))
    b = a + random.random(a.shape)
    a[random.random(a.shape) < 0.1] = odd
    rules = trdsl.mine("evolution", panel(a=a, b=b), all=everything, bins=3, density=1)
    assert rules
    assert all(rule.plain_notes()["hits"] >= 200 / 3 for rule in rules)


@pytest.mark.parametrize(
    ("module", "limit"),
    [(dense, "MOST_CUBES"), (rule_sets, "MOST_BOXES"), (rule_sets, "MOST_RULE_SETS")],
)
def test_a_limit_says_what_to_change(monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 20)
    a, b = np.random.default_rng(0).random((2, 200, 4))
    with pytest.raises(trdsl.TrdslError, match=r"limit of 20 .* raise --density"):
        trdsl.mine("evolution", panel(a=a, b=a + b), all=True, density=0.1)


def test_too_many_attributes_are_refused_at_once():
    values = np.random.default_rng(0).random((251, 5, 6))
    with pytest.raises(trdsl.TrdslError, match="251 attributes make too many pairs"):
        trdsl.mine("evolution", panel(**{f"a{n}": each for n, each in enumerate(values)}))
