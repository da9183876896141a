"""Printing rows as an aligned table, JSON or CSV, with users' text kept as text."""

import argparse
import csv
import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from types import SimpleNamespace
from typing import Any

from trdsl.errors import printable

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"-?[\d,]*\.?\d+")
_FIGURE = re.compile(r"[-\d,.%]*")
_LINES_AT_ONCE = 4096


def add_format_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format", choices=["table", "json", "csv"], default="table", help="the result's form"
    )


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Columns of figures align to the right. The last column is never padded or cut."""
    columns = [_aligned(column) for column in zip(header, *rows, strict=True)]
    _write(f"{'  '.join(line).rstrip()}\n" for line in zip(*columns, strict=True))


def _aligned(column: Sequence[str]) -> Iterator[str]:
    cells = "".join(column[1:])
    if not cells.isprintable():
        column = [printable(cell) for cell in column]
    pad = str.rjust if _FIGURE.fullmatch(cells) else str.ljust
    if cells.isascii() and column[0].isascii():
        return map(pad, column, repeat(max(map(len, column))))
    from rich.cells import cell_len

    width = max(map(cell_len, column))
    return (pad(cell, width - cell_len(cell) + len(cell)) for cell in column)


def print_json(objects: Iterable[Any]) -> None:
    """A list, with one object to a line."""
    lines = map(str.__add__, chain(["\n"], repeat(",\n")), map(json.dumps, objects))
    # In a CI log, `##[` would start a command.
    _write(chain(["["], (line.replace("##", r"#\u0023") for line in lines), ["\n]\n"]))


def print_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    # A writer gives back whatever its file's `write` does.
    line = csv.writer(SimpleNamespace(write=str), lineterminator="\n").writerow
    _write(chain([line(header)], (line(map(_inert, row)) for row in rows)))


def _write(texts: Iterable[str]) -> None:
    texts = iter(texts)
    while batch := "".join(islice(texts, _LINES_AT_ONCE)):
        sys.stdout.write(batch)


def _inert(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(cell, str) or (cell[:1].isalnum() and cell.isprintable()):
        return cell
    runs = _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return ("'" if runs else "") + printable(cell)
