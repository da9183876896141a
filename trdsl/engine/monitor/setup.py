"""What a monitor is asked to do: its rules and options, checked before any row comes."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

import attrs

from trdsl.data.clock import Clock
from trdsl.data.dataset import Dataset
from trdsl.data.options import Options, flag
from trdsl.engine.binding import fineness_of, whole_amounts
from trdsl.engine.monitor.alerts import Headings
from trdsl.engine.monitor.feeds import EVERY_EVENT
from trdsl.engine.monitor.live import LiveTimeline
from trdsl.engine.planner import Parts
from trdsl.errors import TrdslError
from trdsl.host.installed import available
from trdsl.host.mining_options import read_amount
from trdsl.host.source import call_faults
from trdsl.language import ast
from trdsl.language.parser import Rules, as_rules, unit_option
from trdsl.language.rules import RuleSet
from trdsl.language.spans import RuleError

# These options of `load` need all of the data at once.
NOT_FOR_STREAMS = ("names", "sequences", "prefix", "lifecycle", "from_", "sheet")


class Setup:
    def __init__(
        self, rules: Rules, lateness: Any, points: Iterable[str], keywords: dict[str, Any]
    ) -> None:
        self.options = options = Options.from_keywords(keywords)
        for name in NOT_FOR_STREAMS:
            if getattr(options, name):
                raise TrdslError(f"{flag(name)} needs all of the data, so a stream cannot use it")
        if options.until not in (None, "entity"):
            raise TrdslError("on a stream, --until takes only 'entity'")
        unit = None if options.unit is None else unit_option(options.unit)
        self.rules = RuleSet.of(as_rules(rules), unit)
        if not self.rules:
            raise TrdslError("there are no rules to watch")
        self.in_steps = self.rules.preamble.in_steps
        self.lateness = _lateness(lateness)
        self.points = sorted({points} if isinstance(points, str) else set(points))
        self.headings = Headings(self.rules)
        self.parts = [Parts.of(rule) for rule in self.rules]
        nodes = [n for p in self.parts for c in (p.source, *p.body, *p.head) for n in c.walk()]
        self.calls = list(dict.fromkeys(node for node in nodes if isinstance(node, ast.Call)))
        for fault in (fault for call in self.calls for fault in call_faults(call)):
            raise fault
        if self.in_steps:
            self._check_steps(nodes)
        self.names = {node.text for node in nodes if isinstance(node, ast.Name)}
        self.every_event = EVERY_EVENT in self.calls
        self.cells = sorted({node.column for node in nodes if isinstance(node, ast.Cell)})
        self.series = {s.text for node in nodes for s in _valued(node) if isinstance(s, ast.Name)}

    def _check_steps(self, nodes: Iterable[ast.Node]) -> None:
        hint = "give the length of a step, as in 'unit 1d'"
        if ast.magnitude(self.lateness):
            raise TrdslError(f"under 'unit step', a late row would renumber the steps; {hint}")
        for node in nodes:
            calendar = isinstance(node, ast.Function) and node.function in ("hour", "weekday")
            if calendar and not isinstance(next(node.children()), ast.Part):
                message = "under 'unit step', a stream knows only the dates of its records"
                raise RuleError("unit", message, node.span, hint)

    def measures(self, dated: bool) -> tuple[Fraction, int]:
        """The lateness in the data's own times, and into how many parts durations cut a 1."""
        timeline = LiveTimeline(
            Dataset.from_records({}, clock=Clock(dated=dated)), self.rules.preamble.unit
        )
        try:
            lateness = timeline.ticks(self.lateness)
        except RuleError as fault:
            raise TrdslError(f"--lateness: {fault.message}; {fault.hint}") from None
        amounts = (amount for rule in self.rules for amount in whole_amounts(rule))
        return lateness, fineness_of((self.lateness, *amounts), timeline)

    def settings(self) -> dict[str, Any]:
        """The choices that a checkpoint depends on, as JSON has them."""
        given = {
            flag(field.name): [*value] if isinstance(value, tuple) else str(value)
            for field in attrs.fields(Options)
            if (value := getattr(self.options, field.name)) and field.name != "skip_bad_rows"
        }
        return given | {"--lateness": str(self.lateness), "--points": self.points}


def _lateness(given: Any) -> ast.Amount:
    try:
        amount = read_amount(given or 0)
        if 0 <= ast.magnitude(amount) < 2**63:
            return amount
    except (ValueError, ArithmeticError):
        pass
    raise TrdslError(f"--lateness takes a duration of 0 or more, such as 30s, not {given!r}")


def _valued(node: ast.Node) -> Sequence[ast.Node]:
    """The sources whose values a node reads."""
    if isinstance(node, ast.Call) and available("sources")[node.function].series:
        return node.arguments
    return [read.source] if (read := ast.series_read(node)) else []
