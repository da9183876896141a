"""Reading an evolution back from a rule, and telling whether a rule lies in a rule set."""

import math
from typing import Any

import trdsl
from trdsl.language import ast

# The least value in, and the least value above it that is out.
Interval = tuple[float, float]
# What each condition tests, in the order written. A text value's event has no interval.
Side = dict[ast.Node, Interval | None]


def in_rule_set(rule: "trdsl.Rule | str", rule_set: "trdsl.Rule | str") -> bool:
    """Whether a rule generalises a mined rule, and specialises one of its max-rules."""
    rule, rule_set = _one(rule), _one(rule_set)
    narrowest, widest = sides(rule_set), max_rules(rule_set)
    if narrowest is None or widest is None:
        raise trdsl.TrdslError(
            "the second rule is no rule set; give one from 'trdsl mine evolution', with its notes"
        )
    given = sides(rule)
    return given is not None and any(
        all(map(_within, narrowest, given)) and all(map(_within, given, each)) for each in widest
    )


def sides(rule: "trdsl.Rule") -> tuple[Side, Side] | None:
    """The body and the head, or None unless every condition is a range or an event at one step."""
    found: tuple[Side, Side] = ({}, {})
    for side, whole in zip(found, (rule.body, rule.head), strict=True):
        for condition in ast.conjuncts(whole):
            if not (read := _read(condition)):
                return None
            tested, interval = _anchored_at_t(read[0]), read[1]
            if interval and (known := side.get(tested)):
                interval = max(known[0], interval[0]), min(known[1], interval[1])
            side[tested] = interval
    return found


def max_rules(rule: "trdsl.Rule") -> list[tuple[Side, Side]] | None:
    """What the notes give as the other bound, or None if they give none that fits the rule."""
    notes, narrowest = rule.plain_notes(), sides(rule)
    if narrowest is None or "widest" not in notes:
        return None
    places = [(i, tested) for i in (0, 1) for tested, ranged in narrowest[i].items() if ranged]
    found = []
    try:
        for bounds in [notes["widest"], *notes.get("or_widest", [])]:
            found.append(wide := (dict(narrowest[0]), dict(narrowest[1])))
            for (side, tested), (low, high) in zip(places, bounds, strict=True):
                wide[side][tested] = _edge(low), _edge(high)
    except (TypeError, ValueError):
        return None
    return found


def _one(given: "trdsl.Rule | str") -> "trdsl.Rule":
    rules = trdsl.parse(given) if isinstance(given, str) else [given]
    if len(rules) != 1 or not isinstance(rules[0], trdsl.Rule):
        raise trdsl.TrdslError("give one rule, as a Rule or as text")
    return rules[0]


def _within(inner: Side, outer: Side) -> bool:
    pairs = ((interval, outer[tested]) for tested, interval in inner.items())
    return inner.keys() == outer.keys() and all(
        not (a and b) or (b[0] <= a[0] and a[1] <= b[1]) for a, b in pairs
    )


def _read(condition: ast.Condition) -> tuple[ast.Node, Interval | None] | None:
    match condition:
        case ast.Match(ast.Window(ast.Name(), (piece,)), None) if piece.is_point:
            return condition, None
        case ast.InRange(value, ast.Number(low), ast.Number(high), low_open, high_open):
            return value, (_past(float(low), low_open), _past(float(high), not high_open))
        case ast.Compare(operator, value, ast.Number(number)) if operator != "!=":
            low_edge = -math.inf if "<" in operator else _past(float(number), operator == ">")
            high_edge = math.inf if ">" in operator else _past(float(number), operator != "<")
            return value, (low_edge, high_edge)
        case ast.Compare(operator, ast.Number() as left, right) if operator != "!=":
            return _read(ast.Compare(ast.MIRRORED[operator], right, left))
    return None


def _past(number: float, just_above: bool) -> float:
    return math.nextafter(number, math.inf) if just_above else number


def _edge(note: Any) -> float:
    return _past(float(str(note).removeprefix(">")), str(note).startswith(">"))


def _anchored_at_t(node: Any) -> Any:
    if isinstance(node, ast.Edge):
        return ast.Edge("t", node.offset, node.end)
    return node.rebuilt(_anchored_at_t)
