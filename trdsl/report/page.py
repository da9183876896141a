"""The report: one page that needs no other file."""

import base64
import hashlib
import os

from trdsl.data.dataset import Dataset
from trdsl.engine.evaluator import Evaluator
from trdsl.engine.results import Result
from trdsl.errors import counted
from trdsl.files import write_atomically
from trdsl.language.parser import Rules
from trdsl.report.cards import COLUMNS, code, meaning, measures
from trdsl.report.examples import examples
from trdsl.report.graph import graph
from trdsl.report.markup import Element, asset, html, tag
from trdsl.report.plots import confidence_over_time, delay_histogram

# Laying out a longer table would keep the reader waiting. Searching and sorting reach every rule.
_SHOWN = 100


def write_report(
    rules: Rules,
    data: Dataset,
    path: str | os.PathLike[str],
    *,
    title: str = "Temporal rules",
    jobs: int | None = None,
    budget: int | None = None,
) -> None:
    """Write the page of `trdsl report`."""
    write_atomically(path, page(rules, Evaluator(data, jobs, budget), title))


def page(rules: Rules, evaluator: Evaluator, title: str) -> str:
    results = evaluator.evaluate(rules)
    script = asset("page.js", "script")
    digest = base64.b64encode(hashlib.sha256((script.text or "").encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("title", title),
        asset("figures.css", "style"),
        asset("page.css", "style"),
    )
    links, rows = graph(results), [_rows(result, evaluator) for result in results]
    for row in rows[_SHOWN:]:
        row.set("hidden", "")
    header = tag("tr", *(tag("th", tag("button", column)) for column in COLUMNS))
    search = tag("input", type="search", placeholder="Search the rules", aria_label="Search")
    body = tag(
        "body.trdsl",
        tag("h1", title),
        tag("p.faint", _summary(len(results), evaluator.data)),
        None if links is None else tag("section", tag("h2", "What leads to what"), links),
        tag(
            "section",
            tag("header", tag("h2", "Rules"), tag("output.faint"), search),
            tag("table", tag("thead", header), *rows),
            tag("button.more", "Show all", hidden=None if rows[_SHOWN:] else ""),
        ),
        script,
    )
    return "<!doctype html>\n" + html(tag("html", head, body, lang="en")) + "\n"


def _summary(rules: int, data: Dataset) -> str:
    records = sum(map(len, [*data.own.values(), *data.shared.values()]))
    first, last = map(data.clock.format, data.extent)
    parts = [counted(rules, "rule"), f"{records:,} records"]
    parts += [f"{len(data.entities):,} entities"] * (len(data.entities) > 1)
    files = dict.fromkeys(os.path.basename(origin.file) for origin in data.origins)
    return " · ".join(filter(None, [*parts, f"{first} to {last}", ", ".join(files)]))


def _rows(result: Result, evaluator: Evaluator) -> Element:
    """The details wait in a template, which costs the browser nothing until its row is opened."""
    verdicts = evaluator.verdicts(result.rule)
    plots = tag(
        "div.plots", delay_histogram(verdicts), confidence_over_time(verdicts), examples(verdicts)
    )
    details = tag("td", tag("div.details", meaning(result.rule), plots), colspan=len(COLUMNS))
    opener = tag("button", code(result.rule), aria_expanded="false")
    row = tag("tr", tag("td", opener), *measures(result))
    return tag("tbody", row, tag("template", tag("tr", details)))
