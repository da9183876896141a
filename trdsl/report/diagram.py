"""The diagram that every rule gets: its tree of conditions on a time axis."""

import math
from collections.abc import Iterator
from itertools import pairwise

import attrs

from trdsl.errors import notices
from trdsl.host.drawing import Figure, Lane, Role
from trdsl.host.installed import available
from trdsl.language import ast
from trdsl.language.lengths import length
from trdsl.language.rules import Rule
from trdsl.language.scopes import anchor_of, uses
from trdsl.report.figures import Branch, render
from trdsl.report.markup import Element


def pictures(rule: Rule) -> Iterator[Element]:
    """What plugins draw for the rule, and then its diagram."""
    body, head = map(rule.preamble.expanded, (rule.body, rule.head))
    for name, drawing in available("drawings").items():
        try:
            if figure := drawing(attrs.evolve(rule, body=body, head=head)):
                yield render(figure)
        except Exception as error:
            notices.warning(f"the drawing {name!r} failed on {rule}: {error!r}")
    yield render(diagram(rule))


def diagram(rule: Rule) -> Figure:
    """A window on a variable is drawn as if that record came in the middle of its own window."""
    tree = _Tree(rule)
    for condition in anchor_of(rule).rest:
        tree.add(condition, "body")
    tree.add(rule.head, "head")
    return tree.figure()


class _Tree:
    def __init__(self, rule: Rule) -> None:
        self._preamble = rule.preamble
        anchor = anchor_of(rule)
        self._anchor = anchor.variable
        self._rows = [(str(anchor.source), Branch(0, 0))]
        # Each variable's lane and time.
        self._places = {anchor.variable: (0, 0.0)}
        self._ticks = {0.0: anchor.variable}
        edges = (part for part in rule.walk() if isinstance(part, ast.Edge))
        sizes = [abs(length(edge.offset, rule.preamble)) for edge in edges]
        # With no data, a record is taken to last for a part of the shortest offset.
        self._lasting = min((size for size in sizes if 0 < size < math.inf), default=1) / 2

    def add(self, condition: ast.Condition, role: Role, prefix: str = "") -> None:
        match condition:
            case ast.And(parts):
                for place, part in enumerate(parts):
                    self.add(part, role, "and " if place and prefix else prefix)
            case ast.Or(parts):
                for place, part in enumerate(parts):
                    self.add(part, role, "or " if place else prefix + "either ")
            case ast.Not(inner):
                word = "no " if isinstance(inner, ast.Match) else "not "
                self.add(inner, "absent", prefix + word)
            case ast.Match(window, variable, pick):
                text = _pieces(window) + (f" as {pick or ''} {variable}" if variable else "")
                self._window(prefix + str(window.source), window, role, text, variable)
            case ast.Active(window):
                self._window(f"{prefix}{window.source} active", window, role, _pieces(window))
            case _:
                self._test(condition, role, prefix)

    def _test(self, test: ast.Condition, role: Role, prefix: str) -> None:
        reads = [part for part in test.walk() if isinstance(part, ast.Window | ast.Sample)]
        edges = [part for part in test.walk() if isinstance(part, ast.Edge)]
        edges = sorted(edges or [ast.Edge(name) for name, _ in uses(test)], key=self._time)
        edges = edges or [ast.Edge(self._anchor)]
        source = reads[0].source if reads else ast.Name("")
        window = ast.Window(source, (ast.Piece(edges[0], edges[-1]),))
        self._window(prefix + (str(source) if reads else "where"), window, role, str(test))

    def _window(
        self, name: str, window: ast.Window, role: Role, text: str, variable: str | None = None
    ) -> None:
        low, high = window.pieces[0].low, window.pieces[-1].high
        finite = [time for time in map(self._time, (low, high)) if math.isfinite(time)]
        parent = self._places[low.variable]
        middle = sum(finite) / len(finite) if finite else parent[1]
        start, end = sorted(map(self._time, (low, high)))
        dot = middle if variable else None
        text = " ".join(text.split())
        self._rows.append((name, Branch(start, end, parent, dot, label=text, role=role)))
        if variable:
            self._places[variable] = len(self._rows) - 1, middle
        for edge in (low, high):
            if edge.variable == self._anchor and math.isfinite(time := self._time(edge)):
                self._ticks.setdefault(time, str(edge))

    def _time(self, edge: ast.Edge) -> float:
        offset = length(edge.offset, self._preamble)
        return self._places[edge.variable][1] + edge.end * self._lasting + offset

    def figure(self) -> Figure:
        """Gaps are drawn by their square roots, so that seconds stay visible beside days."""
        bars = [bar for _, bar in self._rows]
        times = {time for bar in bars for time in (bar.start, bar.end, bar.dot or 0)}
        finite = sorted(filter(math.isfinite, times | self._ticks.keys()))
        x = {-math.inf: -math.inf, math.inf: math.inf, finite[0]: 0.0}
        for before, after in pairwise(finite):
            x[after] = x[before] + math.sqrt(after - before)

        def placed(bar: Branch) -> Branch:
            parent = bar.parent and (bar.parent[0], x[bar.parent[1]])
            dot = None if bar.dot is None else x[bar.dot]
            return attrs.evolve(bar, start=x[bar.start], end=x[bar.end], parent=parent, dot=dot)

        lanes = [Lane(name, [placed(bar)]) for name, bar in self._rows]
        return Figure(lanes, {x[time]: text for time, text in self._ticks.items()})


def _pieces(window: ast.Window) -> str:
    return str(window).removeprefix(str(window.source))
