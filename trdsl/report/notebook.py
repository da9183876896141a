"""What `_repr_html_` returns for rules and results."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from trdsl.language.rules import Rule
from trdsl.report.cards import COLUMNS, code, meaning, measures
from trdsl.report.markup import Element, asset, html, tag

if TYPE_CHECKING:
    from trdsl.engine.results import Result

_MOST = 50


def rules_html(rules: Sequence[Rule]) -> str:
    return _output(len(rules), *(_folded(rule, len(rules) == 1) for rule in rules[:_MOST]))


def results_html(results: Sequence["Result"]) -> str:
    alone = len(results) == 1
    rows = (tag("tr", tag("td", _folded(r.rule, alone)), *measures(r)) for r in results[:_MOST])
    header = tag("tr", *(tag("th", column) for column in COLUMNS))
    return _output(len(results), tag("table", tag("thead", header), tag("tbody", *rows)))


def _folded(rule: Rule, shown: bool) -> Element:
    return tag("details", tag("summary", code(rule)), meaning(rule), open="" if shown else None)


def _output(count: int, *parts: Element) -> str:
    rest = tag("p.faint", f"and {count - _MOST:,} more") if count > _MOST else None
    style = asset("figures.css", "style")
    return html(tag("div.trdsl", style, *parts, rest, None if count else "No rules."))
