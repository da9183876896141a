import pytest
from hypothesis import given

import trdsl
from tests import strategies
from trdsl.language import ast
from trdsl.language.english import in_english


def said(text):
    return in_english(trdsl.parse(text)[0])


@pytest.mark.parametrize(
    ("window", "words"),
    [
        ("t", "at that time"),
        ("t+1d", "exactly 1 day later"),
        ("t,t+90m", "up to 1 hour 30 minutes later"),
        ("t-5m,<t", "up to 5 minutes earlier (not at the same time)"),
        ("t+1m,t+10m", "1 to 10 minutes later"),
        ("t-2h,t-30m", "30 minutes to 2 hours earlier"),
        ("t-9m,<t-2m", "more than 2 minutes and at most 9 minutes earlier"),
        ("t-2m,t+2m", "within 2 minutes either side of that A"),
        ("t-1m,t+2m", "from 1 minute before to 2 minutes after that A"),
        (">t,t+inf", "at any time later than that A"),
        ("t-inf,t+inf", "at any time"),
        ("t,t.end+1s", "between that A and 1 second after the end of that A"),
        ("t+1h | t+2h", "either exactly 1 hour later or exactly 2 hours later"),
    ],
)
def test_windows(window, words):
    assert said(f"A[t] -> B[{window}]") == f"Whenever A occurs, then B occurs {words}."


@pytest.mark.parametrize(
    ("rule", "sentence"),
    [
        (
            "unit 1m\nA[t] & !B[t-2,t] & E[t]<0.5 -> C[t+5,t+10] 50%",
            "When A occurs, and B does not occur up to 2 minutes earlier, and E at that time is "
            "below 0.5, then about 50% of the time C occurs 5 to 10 minutes later.",
        ),
        (
            "ask[t] -> reply[t,t+1h] as first u & u.ticket==t.ticket at least 99%",
            "When ask occurs, then at least 99% of the time reply occurs within 1 hour after that "
            "ask (taking the first one), and the ticket of that reply is equal to the ticket of "
            "that ask.",
        ),
        (
            "unit step\npay[t]>5 -> pay[t+1]>=1.1*pay[t]",
            "Whenever pay is measured, and pay at that time is above 5, then pay 1 step later is "
            "at least 1.1 times pay at that time.",
        ),
    ],
)
def test_sentences(rule, sentence):
    assert said(rule) == sentence


def test_a_column_cannot_steer_the_terminal():
    assert r'the "\u001b[2J" of that A' in said(r'A[t] -> t."\u001b[2J">1')


@given(strategies.rules())
def test_any_rule_is_said_without_notation(rule):
    sentence = in_english(rule)
    assert not set("[]&|!<>=") & set(sentence)
    assert all(part.text in sentence for part in rule.walk() if isinstance(part, ast.Name))
