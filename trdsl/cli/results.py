"""Printing rules' measures and activations."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from trdsl.cli.tables import print_csv, print_json, print_table
from trdsl.language.rules import Rule

if TYPE_CHECKING:
    from trdsl.engine.evidence import Evidence
    from trdsl.engine.results import Result

_HEADER = (
    "activations",
    "hits",
    "misses",
    "undecided",
    "skipped",
    "confidence",
    "support",
    "lift",
    "rule",
)
_ACTIVATION_FIELDS = ("name", "rule", "entity", "anchor", "verdict", "matched")


def print_results(results: Sequence["Result"], form: str) -> None:
    from trdsl.engine.results import FIELDS

    # Every figure comes first, so that an error leaves no half-written list behind.
    if form == "json":
        print_json([result.to_dict() for result in results])
    elif form == "csv":
        print_csv(FIELDS, [result.to_row() for result in results])
    else:
        print_table(_HEADER, map(_cells, results))


def print_unmeasured(rules: Sequence[Rule], form: str) -> None:
    """The rules of a stream that is gone. They have notes, and no measures."""
    from trdsl.engine.results import FIELDS

    known = [{"name": r.label, "rule": str(r), "notes": r.plain_notes()} for r in rules]
    if form == "json":
        print_json(dict.fromkeys(FIELDS) | row for row in known)
    elif form == "csv":
        rows = (row | {"notes": json.dumps(row["notes"], ensure_ascii=False)} for row in known)
        print_csv(FIELDS, ([row.get(field) for field in FIELDS] for row in rows))
    else:
        print_table(["rule"], ([str(rule)] for rule in rules))


def print_activations(listings: Iterable[tuple[Rule, Iterable["Evidence"]]], form: str) -> None:
    if form == "json":
        print_json(_activation_rows(listings))
    elif form == "csv":
        rows = (row | {"matched": show_matched(row)} for row in _activation_rows(listings))
        print_csv(_ACTIVATION_FIELDS, (list(row.values()) for row in rows))
    else:
        for place, (rule, found) in enumerate(listings):
            print("\n" * bool(place) + str(rule.without_notes()))
            cells = (
                [r["entity"], r["anchor"], r["verdict"], show_matched(r)]
                for part in found
                for r in part.rows()
            )
            print_table(_ACTIVATION_FIELDS[2:], cells)


def show_matched(row: dict[str, Any]) -> str:
    return ", ".join(
        f"{match['source']} at {match['time']}"
        + f" as {match['variable']}" * bool(match["variable"])
        for match in row["matched"]
    )


def _activation_rows(
    listings: Iterable[tuple[Rule, Iterable["Evidence"]]],
) -> Iterator[dict[str, Any]]:
    for rule, found in listings:
        about = {"name": rule.label, "rule": str(rule)}
        yield from (about | row for part in found for row in part.rows())


def _cells(result: "Result") -> list[str]:
    shown = result.to_text()
    return [*(shown[column] for column in _HEADER[:-1]), str(result.rule.without_notes())]
