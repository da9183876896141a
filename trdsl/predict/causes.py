"""Rules read as causes: each activation brings its head about, or prevents it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

import attrs

from trdsl.engine.planner import Parts
from trdsl.host.installed import available
from trdsl.language import ast
from trdsl.language.lengths import length
from trdsl.language.rules import Rule
from trdsl.language.scopes import anchor_of
from trdsl.predict.claims import Unusable, claimed_confidence, note_left_out


@attrs.frozen
class Effect:
    """Records of these names come at one time in the window; or with `prevents`, none do."""

    names: tuple[str, ...]
    window: ast.Window
    prevents: bool

    @property
    def variable(self) -> str:
        return self.window.pieces[0].low.variable


@attrs.frozen(eq=False, slots=False)
class Cause:
    rule: Rule
    parts: Parts
    effects: tuple[Effect, ...]

    @cached_property
    def inputs(self) -> set[str]:
        return names_in(self.parts.source, *self.parts.body)

    @property
    def chance(self) -> float:
        return claimed_confidence(self.rule)

    def refines(self, other: "Cause") -> bool:
        """Whether this asks at least as much as another with the same anchor and effect."""
        (low, high), (other_low, other_high) = self._extent, other._extent
        # A rule that may prevent its head leaves the causes to act wherever it fails.
        alike = self.effects[0].prevents == other.effects[0].prevents
        overlap = max(low, other_low) < min(high, other_high)
        return (
            (overlap or self.effects[0].window == other.effects[0].window)
            and len(self.effects) >= len(other.effects)
            and self._asked >= other._asked
            and (alike or (other.effects[0].prevents and self._asked != other._asked))
        )

    @cached_property
    def _asked(self) -> set[ast.Condition]:
        return set(self.parts.body)

    @cached_property
    def _extent(self) -> tuple[float, float]:
        pieces, preamble = self.effects[0].window.pieces, self.rule.preamble
        return length(pieces[0].low.offset, preamble), length(pieces[-1].high.offset, preamble)


def finer_causes(causes: Sequence[Cause]) -> dict[Cause, list[Cause]]:
    """For each cause, the more specific ones that replace it wherever they apply."""
    groups = defaultdict(list)
    for cause in causes:
        groups[cause.parts.source, cause.effects[0].names, cause.effects[0].variable].append(cause)
    return {
        cause: [
            other
            for there, other in enumerate(group)
            if other.refines(cause) and (there < here or not cause.refines(other))
        ]
        for group in groups.values()
        for here, cause in enumerate(group)
    }


def names_in(*nodes: ast.Node) -> set[str]:
    return {part.text for node in nodes for part in node.walk() if isinstance(part, ast.Name)}


def causes_of(goal: str, rules: Sequence[Rule], given: Collection[str]) -> list[Cause]:
    """The rules that bear on the goal, directly or through others. A notice names the unusable."""
    parts_of, by_head = [Parts.of(_anchored_on_t(rule)) for rule in rules], defaultdict(list)
    for place, parts in enumerate(parts_of):
        for name in names_in(*parts.head):
            by_head[name].append(place)
    wanted, taken = {goal}, set[int]()
    found, left_out = [], []
    while bearing := {place for name in wanted for place in by_head.pop(name, ())} - taken:
        wanted = set()
        taken |= bearing
        for rule, parts in ((rules[place], parts_of[place]) for place in sorted(bearing)):
            try:
                _check_body(parts, given)
                found.append(Cause(rule, parts, tuple(_effects(parts))))
                wanted |= found[-1].inputs
            except Unusable as reason:
                left_out.append((rule, str(reason)))
    note_left_out(left_out)
    return found


def _anchored_on_t(rule: Rule) -> Rule:
    """Rules are compared by their conditions, whatever they call their anchors."""
    own = anchor_of(rule).variable
    swaps = {own: "t", "t": own}

    def swapped(part: Any) -> Any:
        fields = ("left", "right") if isinstance(part, ast.Relation) else ("variable",)
        names = {key: swaps[name] for key in fields if (name := getattr(part, key, None)) in swaps}
        return attrs.evolve(part.rebuilt(swapped), **names)

    return rule if own == "t" else swapped(rule)


def _check_body(parts: Parts, given: Collection[str]) -> None:
    series: set[str] = set()
    for part in (below for top in (parts.source, *parts.body) for below in top.walk()):
        match part:
            case ast.Sample(source):
                series |= names_in(source)
            case ast.Call(function) if available("sources")[function].series:
                series |= names_in(part)
            case ast.Aggregate(function, _) if function in ast.VALUE_AGGREGATES:
                raise Unusable(f"a plan has no samples for {part}")
            case ast.Cell() | ast.Part(_, "value") | ast.Function("hour" | "weekday"):
                raise Unusable(f"a plan cannot know {part}")
    for name in sorted(series - set(given)):
        raise Unusable(f"it needs the value of {name} (pass --given {name}=NUMBER)")


def _effects(parts: Parts) -> Iterator[Effect]:
    in_body = {part.variable for part in parts.body if isinstance(part, ast.Match)}
    for written in parts.head:
        match = written.condition if isinstance(written, ast.Not) else written
        if not isinstance(match, ast.Match):
            raise Unusable("its head is not an event in a window")
        edges = [part for part in match.window.walk() if isinstance(part, ast.Edge)]
        variables = {edge.variable for edge in edges}
        if len(variables) > 1 or not variables <= {parts.variable, *in_body}:
            raise Unusable("its head's window does not lie on one variable of the body")
        if any(ast.magnitude(edge.offset) < 0 for edge in edges):
            raise Unusable("its head may come before its cause")
        prevents = match is not written
        if not prevents and any(ast.magnitude(edge.offset).is_infinite() for edge in edges):
            raise Unusable("it does not say how soon its head comes")
        yield Effect(_simultaneous(match.window.source), match.window, prevents)


def _simultaneous(source: ast.Source) -> tuple[str, ...]:
    match source:
        case ast.Name(name) | ast.Call("episode", (ast.Name(name),)):
            return (name,)
        case ast.Call("episode", (ast.List(items),)) if all(isinstance(i, ast.Name) for i in items):
            return tuple(sorted(names_in(*items)))
    raise Unusable(f"it does not say when each record behind {source} comes")
