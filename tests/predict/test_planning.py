import itertools
import json
from pathlib import Path

import numpy as np
import pytest

import trdsl
from trdsl.language.spelling import read_seconds

BREWING = Path(__file__).parents[2] / "docs/examples/brewing.trl"


def schedule(plan):
    return [(step.time, step.action) for step in plan.steps]


def brewed(heat, malt, stir, deadline, trials):
    """The example's rules, simulated by hand."""
    random = np.random.default_rng(5)

    def acts(share):
        return random.random(trials) < share

    def after(low, high):
        return random.uniform(low, high, trials)

    hot = heat + 20 + 2.5 * (random.choice(4, trials, p=[0.1, 0.6, 0.2, 0.1]) + after(0, 1))
    steam, clumps, mashed = heat + after(5, 15), malt + after(10, 20), hot + after(40, 50)
    clumped = (malt <= steam) & (steam <= malt + 10) & acts(0.6) & (clumps >= mashed - 60)
    stirred = (mashed - 20 <= stir) & (stir <= mashed)
    ready = acts(0.95) & (hot - 12 <= malt) & (malt <= hot - 2) & acts(0.9) & ~clumped
    return (ready & acts(np.where(stirred, 0.98, 0.7)) & (mashed + after(5, 10) <= deadline)).mean()


@pytest.mark.parametrize("deadline", [75, 120])
def test_the_chance_is_right_and_no_schedule_is_much_better(deadline):
    plan = trdsl.plan(BREWING, "wort", "heat,malt,stir", deadline=deadline)
    minutes = {step.action: float(read_seconds(step.time)) / 60 for step in plan.steps}
    own = brewed(**minutes, deadline=deadline, trials=100_000)
    assert plan.chance == pytest.approx(own, abs=0.01)
    grid = itertools.product(range(8, 28, 2), range(48, 72, 4))
    assert own > max(brewed(0, malt, stir, deadline, 20_000) for malt, stir in grid) - 0.02


@pytest.mark.parametrize(
    ("rules", "options", "steps", "chance"),
    [
        ("A[t] -> X[t+3] 50%\nX[t] & B[t+2] -> G[t+4] 80%", {}, [("0", "A"), ("5", "B")], 0.4),
        ("A[t] -> G[t+10,t+20] 80% {delay=[3,1]}", {"deadline": 15}, [("0", "A")], 0.6),
        # The likelier way is too slow.
        ("A[t] -> G[t+9] 90%\nB[t] -> G[t+2] 30%", {"deadline": 5}, [("0", "B")], 0.3),
        # Two ways add up, unless they bar each other.
        ("A[t] -> G[t+1] 50%\nB[t] -> G[t+1] 50%", {}, [("0", "A"), ("0", "B")], 0.75),
        ("A[t] & !B[t-9,t+9] -> G[t+9] 60%\nB[t] -> G[t+9] 50%", {}, [("0", "A")], 0.6),
        ("A[t] & B[t+1,t+4] & !B[t,t+3] -> G[t+5]", {}, [("0", "A"), ("4", "B")], 1),
        # An action that no chain needs prevents a side effect.
        (
            "A[t] -> X[t+1]\nA[t] & !X[t,t+1] -> G[t+2]\nB[t] -> !X[t+1] 70%",
            {},
            [("0", "A"), ("0", "B")],
            0.7,
        ),
        ("A[t] -> G[t+1] 30%\nA[t] & B[t] -> G[t+1] 60%", {}, [("0", "A"), ("0", "B")], 0.6),
        ("A[t] & A[t-2] -> G[t+1] 60%", {"repeats": 2}, [("0", "A"), ("2", "A")], 0.6),
        ("A[t] & E[t]<1 & !G[t-9,t] -> G[t+1] 60%", {"given": {"E": 0}}, [("0", "A")], 0.6),
        ("E[t]<1 -> G[t+1]\nA[t] -> G[t+1] 60%", {"given": {"E": 0}}, [("0", "A")], 0.6),
        ("episode(A, B, within=1)[t] -> episode([G,H])[t+3]", {}, [("0", "A"), ("1", "B")], 1),
        ("unit step\nA[t] -> G[t+1,t+4]", {"deadline": 1}, [("0", "A")], 0.25),
        # A loop gives three tries by the deadline.
        (
            "A[t] -> X[t+1]\nX[t] -> X[t+1]\nX[t] -> G[t+1] 50%",
            {"deadline": 4},
            [("0", "A")],
            0.875,
        ),
    ],
)
def test_small_cases_have_their_worked_answers(rules, options, steps, chance):
    plan = trdsl.plan(f"event A, B\n{rules}", "G", ["A", "B"], **options)
    assert schedule(plan) == steps
    assert plan.chance == pytest.approx(chance, abs=0.01)


def test_the_command_says_that_it_takes_rules_as_causes(cli):
    done = cli("plan", "A[t] -> G[t+1h] 50%", "--goal", "G", "--actions", "A", "--format", "json")
    assert json.loads(done.out)["steps"] == [{"time": "0", "action": "A"}]
    assert "takes the rules as causes" in done.err


@pytest.mark.parametrize(
    ("rules", "options", "message"),
    [
        ("A[t] -> Goal[t+1]", ["--goal", "goal"], "did you mean 'Goal'?"),
        ("A[t] & X[t] -> G[t+1]", [], "no chain of rules leads from A to G"),
        ("A[t] & E[t]>1 -> G[t+1]", [], "pass --given E=NUMBER"),
        ("A[t] -> G[t-1]", [], "may come before its cause"),
        ("A[t] -> G[t,t+inf]", [], "does not say how soon"),
        ("A[t] -> G[t+5]", ["--deadline", "4"], "a later --deadline"),
        ("A[t] & A[t-2] -> G[t+5]", [], "--repeats 2"),
        ("A[t] -> G[t+5]", ["--deadline", "4h"], "needs a unit"),
        ("A[t] -> G[t+5]", ["--actions", "G"], "G is the goal"),
    ],
)
def test_what_cannot_be_planned_is_explained(cli, rules, options, message):
    done = cli("plan", rules, "--goal", "G", "--actions", "A", *options)
    assert (done.status, done.out) == (2, "")
    assert message in done.err


@pytest.mark.parametrize(
    ("rules", "chance"),
    [
        ("A[t] -> G[t+1,t+5] 50%\nA[s] & B[s-5,s] -> G[s+1,s+5] 60%", 0.6),
        ("A[t] -> G[t+1,t+5] 50%\nA[t] & B[t-5,t] -> !G[t+1,t+5] 10%", 0.45),
        ("A[t] -> !G[t+1,t+5] 80%\nA[t] & B[t-5,t] -> G[t+1,t+5] 90%", 0.9),
        ("A[t] -> G[t,t+10]\nA[t] -> !G[t,t+5]", 0.5),
    ],
)
def test_which_rule_replaces_which(rules, chance):
    found = trdsl.plan(f"{rules}\nA[t] -> B[t]", "G", ["A"], deadline=20)
    assert found.chance == pytest.approx(chance, abs=0.01)
