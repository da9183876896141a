"""`trdsl describe`: how the data was read."""

import argparse
import json
import math
from collections.abc import Sequence
from typing import Any

from trdsl.cli.data_options import add_data_argument, add_data_options, load_data
from trdsl.cli.tables import add_format_option, print_csv, print_table
from trdsl.errors import first_few, printable
from trdsl.language.spelling import quote

_BARS = " ▁▂▃▄▅▆▇█"
_MOST_NAMES = 100
_FIELDS = ("name", "kind", "count", "entities", "shared", "ongoing", "empty", "min", "max")


def run(parser: argparse.ArgumentParser, argv: list[str]) -> int:
    add_data_argument(parser)
    parser.add_argument("--unit", help="what the number 1 means as a time: 1s, 1ms, 1d")
    parser.add_argument("--all", action="store_true", help=f"list over {_MOST_NAMES} names too")
    add_format_option(parser)
    add_data_options(parser)
    args = parser.parse_intermixed_args(argv)

    from trdsl.data.summary import summarise

    data = load_data(args.data, args)
    summary = summarise(data, args.unit)
    if args.format == "json":
        print(json.dumps(summary))
    elif args.format == "csv":
        print_csv(_FIELDS, ([name[field] for field in _FIELDS] for name in summary["names"]))
    else:
        _print_overview(summary, data.entities)
        _print_names(summary["names"], None if args.all else _MOST_NAMES)
    return 0


def _print_overview(summary: dict[str, Any], entities: Sequence[str]) -> None:
    lines = []
    for file in summary["files"]:
        skipped = file["skipped"] and f"{file['skipped']:,} skipped"
        about = ", ".join(filter(None, [f"{file['rows']:,} rows", skipped, file["form"]]))
        written = file["time_format"] and f"; times are {file['time_format']}"
        lines += [("file", f"{file['file']}: {about}"), ("", file["roles"] + written)]
    dates = f" (as dates, {' to '.join(summary['as_dates'])})" if summary["as_dates"] else ""
    lines.append(("span", f"{summary['start']} to {summary['end']}{dates}"))
    named = entities[0] != ""
    lines.append(
        ("entities", f"{len(entities):,}: {first_few(entities, 5)}" if named else "one stream")
    )
    lines.append(("records", f"{summary['records']:,}"))
    lines += [(key, first_few(summary[key])) for key in ("columns", "facts") if summary[key]]
    for label, text in lines:
        print(f"{label:<10}{printable(text)}")


def _print_names(names: list[dict[str, Any]], limit: int | None) -> None:
    print()
    rows = [
        [quote(n["name"]), n["kind"], f"{n['count']:,}", f"{n['entities']:,}", _bars(n), _notes(n)]
        for n in names[:limit]
    ]
    print_table(["name", "kind", "count", "entities", "timeline", "notes"], rows)
    if len(rows) < len(names):
        print(f"and {len(names) - len(rows):,} more names; --all lists them")


def _bars(name: dict[str, Any]) -> str:
    highest = max(name["timeline"]) or 1
    return "".join(_BARS[math.ceil(8 * count / highest)] for count in name["timeline"])


def _notes(name: dict[str, Any]) -> str:
    notes = [] if name["min"] is None else [f"{name['min']:.10g} to {name['max']:.10g}"]
    notes += [f"{name[key]:,} {key}" for key in ("empty", "ongoing") if name[key]]
    return ", ".join(notes + ["shared by all entities"] * name["shared"])
