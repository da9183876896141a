"""From rules to plans. Equal conditions become one object, so that rules can share their work."""

from collections.abc import Iterable

import attrs

from trdsl.data.records import Records
from trdsl.engine.conditions import Active, Occurs, Within
from trdsl.engine.exists import Exists
from trdsl.engine.frames import CHUNK
from trdsl.engine.logic import Condition, NotAll
from trdsl.engine.streams import Streams
from trdsl.engine.value_planner import ValuePlanner
from trdsl.engine.windows import Window
from trdsl.language import allen, ast, types
from trdsl.language.joins import Binding, Nested, nest
from trdsl.language.rules import Rule
from trdsl.language.scopes import anchor_of

# Variables that the planner adds start with a character that no written one can have.
UNNAMED = "#"

# From the first tick up to the second.
Stretch = tuple[int, int]

DEFAULT_BUDGET = 200_000_000
_BUDGET_PER_RECORD = 100
_BYTES_A_CONDITION, _BYTES_A_RECORD = CHUNK // 4, 8


@attrs.frozen
class Parts:
    """A rule with its `let`s expanded, as an anchor and two lists of conditions."""

    variable: str
    source: ast.Source
    body: tuple[ast.Condition, ...]
    head: tuple[ast.Condition, ...]

    @classmethod
    def of(cls, rule: Rule) -> "Parts":
        body, head = (rule.preamble.expanded(side) for side in (rule.body, rule.head))
        anchor = anchor_of(rule if body is rule.body else Rule(body, head))
        first, *rest = ast.conjuncts(head)
        return cls(anchor.variable, anchor.source, anchor.rest, (named(first, "head"), *rest))

    @property
    def body_binds(self) -> bool:
        """Whether the body names a record. If not, each of its conditions stands alone."""
        return any(isinstance(part, ast.Match) and part.variable for part in self.body)

    @property
    def target(self) -> ast.Match | None:
        """The window whose records `covered` counts."""
        return self.head[0] if isinstance(self.head[0], ast.Match) else None


def named(condition: ast.Condition, name: object) -> ast.Condition:
    """The same condition, with a variable if it is a window."""
    if isinstance(condition, ast.Match) and condition.variable is None:
        return ast.Match(condition.window, f"{UNNAMED}{name}", span=condition.span)
    return condition


@attrs.frozen(eq=False)
class Plan:
    """`verdict` is what `body & head` asks beyond a true `body`."""

    parts: Parts
    anchors: Records
    body: tuple[Condition, ...]
    verdict: tuple[Condition, ...]
    targets: Records | None


class Planner:
    def __init__(
        self, streams: Streams, budget: int | None, jobs: int | None, owned: Stretch | None = None
    ) -> None:
        self.owned = owned
        self.streams, self.values = streams, ValuePlanner(streams)
        self._budget, self._jobs = budget, jobs
        self._planned: dict[Nested, Condition] = {}
        self._conjunctions: dict[tuple[ast.Condition, ...], tuple[Condition, ...]] = {}
        # About how many bytes the conditions so far take while they are counted.
        self.held = 0

    def plan(self, parts: Parts) -> Plan:
        if parts.body_binds:
            body, both = self.conjunction(parts.body), self.conjunction(parts.body + parts.head)
        else:
            # Related rules repeat conditions, which are then planned once.
            body = _cheap_first(c for part in parts.body for c in self.conjunction([part]))
            both = self.conjunction(parts.head)
        verdict = tuple(c for c in both if c not in body)
        target = self.streams.to_bind(parts.target.window.source).records if parts.target else None
        anchors = self.streams.to_bind(parts.source).records
        if self.owned:
            anchors = anchors.take(slice(*anchors.start.searchsorted(self.owned)))
        return Plan(parts, anchors, body, verdict, target)

    def conjunction(self, conditions: Iterable[ast.Condition]) -> tuple[Condition, ...]:
        written = tuple(conditions)
        if (planned := self._conjunctions.get(written)) is None:
            planned = self._ordered(nest(c for part in written for c in _spelled_out(part)))
            self._conjunctions[written] = planned
        return planned

    def _ordered(self, conditions: Iterable[Nested]) -> tuple[Condition, ...]:
        return _cheap_first(map(self._condition, conditions))

    def _condition(self, condition: Nested) -> Condition:
        if (planned := self._planned.get(condition)) is None:
            planned = self._planned[condition] = self._new(condition)
            self.held += _BYTES_A_CONDITION
        return planned

    def _new(self, condition: Nested) -> Condition:
        match condition:
            case Binding():
                return self._exists(condition)
            case ast.Match(window):
                return Occurs(self.values.window(window))
            case ast.Active(window):
                return Active(self.values.window(window))
            case ast.Not(inner):
                return NotAll(self.conjunction([inner]))
            case ast.Or(alternatives):
                return NotAll(self._ordered(map(ast.Not, alternatives)))
            case ast.InRange(value, ast.Number(low), ast.Number(high)):
                return Within(self.values.value(value), float(low), float(high))
        assert isinstance(condition, ast.Compare)
        return self.values.comparison(condition)

    def _exists(self, binding: Binding) -> Exists:
        stream = self.streams.to_bind(binding.match.window.source)
        self.held += _BYTES_A_RECORD * len(stream.records) * bool(binding.inner)
        return Exists(
            binding.match,
            Window(binding.match.window, stream, self.streams.timeline),
            own=self._ordered(c for c in binding.inner if binding.is_own(c)),
            joint=self._ordered(c for c in binding.inner if not binding.is_own(c)),
            budget=self._budget or DEFAULT_BUDGET + _BUDGET_PER_RECORD * len(stream.records),
            jobs=self._jobs,
        )


def _cheap_first(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    return tuple(sorted(conditions, key=lambda condition: condition.scans))


def _spelled_out(condition: ast.Condition) -> list[ast.Condition]:
    match condition:
        case ast.And(conditions):
            return [part for inner in conditions for part in _spelled_out(inner)]
        case ast.Relation():
            return [*allen.comparisons(condition)]
        case ast.InRange(
            ast.Sample() | ast.Arithmetic(_, ast.Sample(), ast.Sample()),
            ast.Number(),
            ast.Number(),
            low_open=False,
            high_open=True,
        ):
            return [condition]
        case ast.InRange():
            return [*types.comparisons(condition)]
    return [condition]
