"""The statements of a rule file, and the file as a sequence of rules."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, overload

import attrs

from trdsl.language import ast
from trdsl.language.ast import Node, exact
from trdsl.language.spans import RuleError


@attrs.frozen(slots=False, repr=False, eq=False)
class Unit(Node):
    """What the number 1 means as a time. No duration means `unit step`."""

    duration: ast.Duration | None


@attrs.frozen(slots=False, repr=False, eq=False)
class Declaration(Node):
    kind: Literal["event", "series"]
    names: tuple[ast.Name, ...]


@attrs.frozen(slots=False, repr=False, eq=False)
class Let(Node):
    name: ast.Name
    source: ast.Source


@attrs.frozen(slots=False, repr=False, eq=False)
class Confidence(Node):
    """An estimate, or with `at_least` a floor."""

    percent: Decimal = attrs.field(converter=exact)
    at_least: bool = False


@attrs.frozen(slots=False)
class Preamble:
    """What a file says beside its rules. It holds for all of them, wherever it is written."""

    unit: Unit | None = None
    events: tuple[ast.Name, ...] = ()
    series: tuple[ast.Name, ...] = ()
    lets: tuple[Let, ...] = ()

    @classmethod
    def of(cls, statements: Iterable["Statement"]) -> "Preamble":
        """Gather statements that may repeat. Raises if two of them disagree."""
        unit: Unit | None = None
        declared: dict[str, dict[ast.Name, None]] = {"event": {}, "series": {}}
        lets: dict[ast.Name, Let] = {}
        for statement in statements:
            match statement:
                case Unit() if unit in (None, statement):
                    unit = statement
                case Unit():
                    message = f"'{statement}' conflicts with '{unit}'"
                    raise RuleError("unit", message, statement.span, "keep one unit")
                case Declaration(kind, names):
                    declared[kind].update(dict.fromkeys(names))
                case Let(name) if lets.setdefault(name, statement) != statement:
                    message = f"{name.text!r} is defined twice"
                    raise RuleError("repeated-let", message, name.span, "give it another name")
        return cls(unit, tuple(declared["event"]), tuple(declared["series"]), tuple(lets.values()))

    def statements(self) -> Iterator["Statement"]:
        if self.unit:
            yield self.unit
        if self.events:
            yield Declaration("event", self.events)
        if self.series:
            yield Declaration("series", self.series)
        yield from self.lets

    @cached_property
    def definitions(self) -> dict[str, ast.Source]:
        return {let.name.text: let.source for let in self.lets}

    @cached_property
    def declared(self) -> dict[str, Literal["event", "series"]]:
        kinds: dict[str, Literal["event", "series"]] = {name.text: "event" for name in self.events}
        return kinds | {name.text: "series" for name in self.series}

    @property
    def in_steps(self) -> bool:
        return self.unit is not None and self.unit.duration is None

    def expanded(self, part: Any) -> Any:
        """A node with each `let` name in it replaced by what it stands for."""
        if not self.lets:
            return part
        if isinstance(part, ast.Name) and part.text in self.definitions:
            return self.expanded(self.definitions[part.text])
        return part.rebuilt(self.expanded)


@attrs.frozen(slots=False, repr=False, eq=False)
class Rule(Node):
    """A rule keeps its file's preamble, so that it means the same when taken out of the file."""

    body: ast.Condition
    head: ast.Condition
    confidence: Confidence | None = None
    notes: tuple[ast.Keyword, ...] = ()
    label: str | None = None
    preamble: Preamble = attrs.field(default=Preamble(), eq=False, kw_only=True)

    def without_notes(self) -> "Rule":
        return attrs.evolve(self, notes=()) if self.notes else self

    def under(self, preamble: Preamble) -> "Rule":
        """The same rule in another file."""
        moved = object.__new__(Rule)
        # All that a node keeps holds under any preamble.
        moved.__dict__.update(self.__dict__, preamble=preamble)
        return moved

    def plain_notes(self) -> dict[str, Any]:
        """The notes as JSON has them: percentages as shares, and durations as text."""
        return {note.key: _plain(note.value) for note in self.notes}

    def _repr_html_(self) -> str:
        return RuleSet((self,), self.preamble)._repr_html_()


Statement = Rule | Unit | Declaration | Let


@attrs.frozen(repr=False)
class RuleSet(Sequence[Rule]):
    """A sequence of rules. `str` gives the file, as `fmt` would leave it."""

    rules: tuple[Rule, ...] = ()
    preamble: Preamble = Preamble()

    @classmethod
    def of(cls, rules: Iterable[Rule], preamble: Preamble | None = None) -> "RuleSet":
        """One file of rules from anywhere. Raises if their units or `let`s disagree."""
        rules = tuple(rules)
        preambles = {id(p): p for p in (preamble, *(rule.preamble for rule in rules)) if p}
        joint = Preamble.of(s for each in preambles.values() for s in each.statements())
        return cls(tuple(rule.under(joint) for rule in rules), joint)

    @overload
    def __getitem__(self, index: int) -> Rule: ...
    @overload
    def __getitem__(self, index: slice) -> "RuleSet": ...
    def __getitem__(self, index: int | slice) -> "Rule | RuleSet":
        if isinstance(index, slice):
            return RuleSet(self.rules[index], self.preamble)
        return self.rules[index]

    def __len__(self) -> int:
        return len(self.rules)

    def __str__(self) -> str:
        from trdsl.language.formatter import wrapped

        parts = self.preamble.statements(), self.rules
        blocks = ("\n".join(map(wrapped, part)) for part in parts)
        return "\n\n".join(filter(None, blocks))

    def __repr__(self) -> str:
        return str(self) or "<RuleSet with no rules>"

    def _repr_html_(self) -> str:
        from trdsl.report.notebook import rules_html

        return rules_html(self)


def _plain(value: ast.Argument) -> Any:
    match value:
        case ast.Number(number) if number.is_finite():
            return int(number) if number == number.to_integral_value() else float(number)
        case ast.Percent(percent):
            return float(percent / 100)
        case ast.Text(text) | ast.Name(text):
            return text
        case ast.List(items):
            return [_plain(item) for item in items]
    return str(value)
