"""What a forecast is about, and which rules speak of it."""

from typing import Any

import attrs

from trdsl.data.dataset import Dataset
from trdsl.engine.planner import Parts
from trdsl.errors import TrdslError, first_few, notices, suggest
from trdsl.language import ast
from trdsl.language.parser import parse
from trdsl.language.rules import Rule, RuleSet
from trdsl.language.spelling import quote
from trdsl.predict.claims import Unusable, note_left_out


@attrs.frozen
class Predictor:
    """A rule, and the span in which its head looks at the target's source.

    With `literal`, the head is just the target in that span, so the rule's own figures apply.
    """

    rule: Rule
    parts: Parts
    span: ast.Piece
    literal: bool


def read_target(text: str, rules: RuleSet, data: Dataset) -> Rule:
    """A name, a derived source or a test such as `E[t]>30`, as a rule whose body it is."""
    names = [*data.events, *data.series, *rules.preamble.declared, *rules.preamble.definitions]
    if text in data.series:
        body = _for_series(ast.Name(text), rules)
    elif text in names:
        body = f"{quote(text)}[t]"
    elif "[t" in text or "(" in text:
        body = text if "[t" in text else f"{text}[t]"
    else:
        hint = suggest(text, names) or f"the heads are {_heads(rules)}"
        raise TrdslError(f"--target: unknown name {text!r}; {hint}")
    [target] = parse(f"{body} -> t==t", "--target")
    # A head pasted as it is means the same test, dated by the latest sample that it reads.
    if (moved := _as_target(target.body)) not in (None, str(target.body)):
        notices.info(f"the target is each sample at which {moved}")
        [target] = parse(f"{moved} -> t==t", "--target")
    return attrs.evolve(target, preamble=rules.preamble)


def predictors(rules: RuleSet, target: Rule) -> list[Predictor]:
    wanted = Parts.of(target)
    found: list[Predictor] = []
    left_out = []
    for rule in rules:
        try:
            found += filter(None, [_predictor(rule, wanted)])
        except Unusable as reason:
            left_out.append((rule, str(reason)))
    note_left_out(left_out)
    if not found and not left_out:
        raise TrdslError(f"no rule's head is about {wanted.source}; the heads are {_heads(rules)}")
    return found


def _for_series(name: ast.Name, rules: RuleSet) -> str:
    """What rules mean by a series: its samples if a head waits for one, or else their one test."""
    heads = [head for rule in rules if name in (head := rules.preamble.expanded(rule.head)).walk()]
    windows = (part for head in heads for part in head.walk() if isinstance(part, ast.Match))
    if not heads or any(match.window.source == name for match in windows):
        return f"{name}[t]"
    if len(tests := list(dict.fromkeys(map(_as_target, heads)))) == 1 and tests[0]:
        notices.info(f"the target is each sample at which {tests[0]}")
        return tests[0]
    choices = [f"'{test}'" for test in tests if test][:3] or [f"'{name}[t]>30'"]
    raise TrdslError(
        f"the rules are about the values of {name}, so say which to forecast, as in "
        f"--target {' or '.join(choices)}; the heads read {_heads(rules)}"
    )


def _as_target(head: ast.Condition) -> str | None:
    """A head that tests samples, moved so that it reads its latest one at `t`."""
    offsets = [part.offset for part in head.walk() if isinstance(part, ast.Edge)]
    kinds = {type(offset) for offset in offsets if ast.magnitude(offset)} or {ast.Number}
    plain = not any(isinstance(part, ast.Window | ast.Part | ast.Cell) for part in head.walk())
    if not (isinstance(head, ast.Compare | ast.InRange) and plain and len(kinds) == 1):
        return None
    [kind], latest = kinds, max(map(ast.magnitude, offsets))

    def moved(part: Any) -> Any:
        if isinstance(part, ast.Edge):
            return ast.Edge("t", kind(ast.magnitude(part.offset) - latest))
        return part.rebuilt(moved)

    return str(moved(head))


def _heads(rules: RuleSet) -> str:
    reads = (part for rule in rules for part in rule.head.walk())
    sources = [str(part.source) for part in reads if isinstance(part, ast.Window | ast.Sample)]
    return first_few(list(dict.fromkeys(sources)))


def _predictor(rule: Rule, target: Parts) -> Predictor | None:
    parts = Parts.of(rule)
    spans = [
        _span(part)
        for condition in parts.head
        for part in condition.walk()
        if isinstance(part, ast.Window | ast.Sample) and target.source in part.source.walk()
    ]
    if not spans:
        return None
    bound = {parts.variable, *(c.variable for c in parts.body if isinstance(c, ast.Match))}
    if not (spans := [span for span in spans if {span.low.variable, span.high.variable} <= bound]):
        raise Unusable("its head ties the target's time to a record that is yet to come")
    head = parts.target
    literal = bool(head and head.window.source == target.source and len(parts.head) == 1)
    span = max(spans, key=lambda span: ast.magnitude(span.high.offset))
    return Predictor(rule, parts, span, literal and not target.body)


def _span(read: ast.Window | ast.Sample) -> ast.Piece:
    first = min(read.pieces, key=lambda piece: ast.magnitude(piece.low.offset))
    last = max(read.pieces, key=lambda piece: ast.magnitude(piece.high.offset))
    return ast.Piece(first.low, last.high, first.low_open, last.high_open)
