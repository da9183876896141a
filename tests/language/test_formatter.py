import re
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trdsl
from tests.strategies import RuleWriter
from trdsl.language.parser import parse_statements
from trdsl.language.spans import Document

CASES = [
    ("A[ t ]&!B[t-2,t+2]→C[t+5.0]  50 %", "A[t] & !B[t-2,t+2] -> C[t+5] 50%\n"),
    ("A[t]\n  -> B[t]\n", "A[t] -> B[t]\n"),
    ("", ""),
    ("\ufeffA[t]->B[t]\r\n#c\r\n", "A[t] -> B[t]\r\n#c\r\n"),
    ("A[t]->B[t]\r#c\r", "A[t] -> B[t]\n#c\n"),
    (
        "\n\n  # top  \n\n\n\nB[t]->C[t]#why\nunit 60s\n\nevent  B,C\n# end\n\n",
        "# top\n\nB[t] -> C[t]  #why\nunit 1m\n\nevent B, C\n# end\n",
    ),
    (
        "A[t] & # one\n# two\nB[t] -> C[t] # three",
        "A[t]  # one\n    # two\n    & B[t]\n    -> C[t]  # three\n",
    ),
    ("A[t] -> C[t] { # one\n a=1} # two", "A[t]\n    # one\n    -> C[t] {a=1}  # two\n"),
    ("event A, # one\n B,\n C # two", "event A,  # one\n    B, C  # two\n"),
    (
        "late: order[t] & !cancelled[t,t+1h] -> shipped[t,t+3d] at least 99%",
        "late: order[t]\n    & !cancelled[t,t+1h]\n    -> shipped[t,t+3d] at least 99%\n",
    ),
    (
        "A[t] -> accepted[t,t+1h] | rejected[t,t+1h] | expired[t+1d]",
        "A[t]\n    -> (accepted[t,t+1h]\n        | rejected[t,t+1h]\n        | expired[t+1d])\n",
    ),
    (
        "event alpha, beta, gamma, delta, epsilon, zeta, eta",
        "event alpha, beta, gamma, delta,\n    epsilon, zeta, eta\n",
    ),
    (
        "let run = episode(alpha, beta, gamma, delta, within=5)",
        "let run = episode(alpha, beta, gamma,\n    delta, within=5)\n",
    ),
    (
        "A[t] -> B[t] {support=100%, lift=3.8, delay=[5,3,1]}",
        "A[t] -> B[t] {support=100%, lift=3.8, delay=[5,3,1]}\n",
    ),
]


@pytest.mark.parametrize(("text", "expected"), CASES)
def test_layout(text, expected):
    assert trdsl.format_rules(text, line_length=40) == expected
    assert trdsl.format_rules(expected, line_length=40) == expected


def test_text_that_cannot_be_parsed_is_refused():
    with pytest.raises(trdsl.RuleError, match="2:"):
        trdsl.format_rules("A[t]->B[t]\nA[t]->")


def test_a_rule_is_never_formatted_past_a_limit():
    with pytest.raises(trdsl.RuleError, match="too near a limit"):
        trdsl.format_rules(f"A[t] -> {'!' * 40}B[t]")


def scattered(random):
    """A file with comments and line breaks in every kind of place that allows them."""
    statements = [f"{random.choice(['', 'x: '])}{RuleWriter(random).rule()}" for _ in range(3)]
    statements[0] += " 50% {a=1, b=[1,2]}"
    statements += ["event A, B, C", "let z = any(A, episode(B, C), k=1)", "let y = A", "unit 1m"]
    random.shuffle(statements)
    count, share = iter(range(10**6)), random.choice([0, 0.05, 0.3])

    def gap():
        return "".join(
            random.choice(["\n", f" # c{next(count)}\n"]) for _ in range(random.randint(1, 3))
        )

    def broken(found):
        return found[0] + gap() * (random.random() < share)

    return "".join(re.sub(r"->|[&|,:[({]", broken, each) + gap() for each in statements)


@settings(max_examples=200)
@given(st.integers(0, 2**32), st.sampled_from([20, 60, 100]))
def test_formatting_keeps_meaning_and_comments_and_is_idempotent(seed, width):
    text = scattered(Random(seed))
    formatted = trdsl.format_rules(text, width)
    before, after = (parse_statements(Document("", each), False) for each in (text, formatted))
    assert after.statements == before.statements
    assert [c.text for c in after.comments] == [c.text for c in before.comments]
    assert trdsl.format_rules(formatted, width) == formatted


def test_a_rule_set_prints_as_fmt_would_leave_it():
    body = " & ".join(f"!name{number}[t-{number},t]" for number in range(1, 12))
    curve = ",".join(map(str, range(40)))
    rules = trdsl.parse(f"let up = shape(x, step=1, curve=[{curve}])\nup[t] & {body} -> B[t] 5%")
    assert str(rules).count("\n") > 12
    assert trdsl.format_rules(f"{rules}\n") == f"{rules}\n"
    assert trdsl.parse(str(rules)) == rules
