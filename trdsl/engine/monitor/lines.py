"""CSV or JSON lines into a monitor. One line is one row, so a broken line spoils no other."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from trdsl.data.frames import plain
from trdsl.data.headers import distinct
from trdsl.data.readers import delimited
from trdsl.data.readers.dialect import Dialect, sniff
from trdsl.data.readers.grid import Layout, find_layout
from trdsl.data.readers.json import line_cells
from trdsl.data.readers.keyed_rows import KeyedRows
from trdsl.engine.monitor.alerts import Alerts
from trdsl.engine.monitor.monitor import Monitor
from trdsl.engine.monitor.quick import MOST_ROWS
from trdsl.errors import TrdslError, counted, in_file
from trdsl.host.reader import FAULT, LINE

_NOT_TEXT = "\ufffd"
_UNDECODABLE = "it is not valid text (--encoding says how to read it)"


class Lines:
    """The lines of one input. The first says whether they are JSON, or names the columns."""

    def __init__(self, monitor: Monitor, name: str) -> None:
        self._monitor, self._name, self._options = monitor, name, monitor.reading.setup.options
        self._encoding = self._options.encoding or "utf-8"
        try:
            usable = b"\n".decode(self._encoding, "replace") == "\n"
        except LookupError:
            usable = False
        if not usable:
            raise TrdslError(f"a stream cannot be read with --encoding {self._encoding!r}")
        if self._options.reader not in (None, "json", "delimited"):
            raise TrdslError("on a stream, --reader takes json or delimited")
        self.count = 0
        self._begun = False
        self._dialect: Dialect | None = None
        self._headers: list[str] = []
        # A quoted header, until the first row says whether it lacks a cell for R's row names.
        self._quoted_header: tuple[str, Layout] | None = None

    def skip(self, block: bytes) -> None:
        """Pass over whole lines that the monitor has already had."""
        self.count += self._body(block).count("\n")

    def push(self, block: bytes) -> Alerts:
        """Take whole lines."""
        text = self._body(block)
        numbers = range(self.count + 1, self.count + 1 + text.count("\n"))
        self.count += len(numbers)
        if not numbers:
            return Alerts()
        if self._dialect:
            text = self._dialect.evened(text.encode()).decode()
        if self._dialect and len(numbers) > MOST_ROWS and _NOT_TEXT not in text:
            frame = delimited.regular_rows(text.encode(), self._dialect.byte, self._headers)
            if frame is not None and len(frame) == len(numbers):
                frame = frame.with_columns(pl.Series(LINE, numbers))
                return self._monitor.push_lined(frame.filter(~_blank(self._headers)))
        rows = dict(self._rows(numbers, text.split("\n")))
        if (alerts := self._monitor.push_plain(list(rows.values()), list(rows))) is not None:
            return alerts
        table = KeyedRows(self._name)
        for number, row in rows.items():
            table.add({LINE: str(number), **row})
        if not rows:
            return Alerts()
        return self._monitor.push_lined(plain(table.frame()).cast({LINE: pl.Int64}))

    def _rows(self, numbers: range, lines: list[str]) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in zip(numbers, lines, strict=False):
            if _NOT_TEXT in line:
                yield number, {FAULT: _UNDECODABLE}
            elif line.strip() and (row := self._cells(line) if self._dialect else line_cells(line)):
                yield number, row

    def _cells(self, line: str) -> dict[str, Any]:
        assert self._dialect
        cells: list[str] | str = line.removesuffix("\r").split(self._dialect.byte)
        if '"' in line:
            _, cells = next(self._dialect.rows(line.encode(), iter(())))
        width = len(self._headers)
        if isinstance(cells, str):
            return {FAULT: cells}
        if not "".join(cells).strip():
            return {}
        if len(cells) < width or "".join(cells[width:]).strip():
            return {FAULT: f"the row has {counted(len(cells), 'cell')}, not {width}"}
        return {header: cell or None for header, cell in zip(self._headers, cells, strict=False)}

    def _body(self, block: bytes) -> str:
        """The block's text, without a header."""
        text = block.decode(self._encoding, "replace")
        while text and not self._begun:
            text = text.removeprefix("\ufeff")
            first, _, rest = text.partition("\n")
            if first.strip() and not self._begin(first.removesuffix("\r")):
                break
            self.count, text = self.count + 1, rest
        if self._quoted_header and self._dialect and text.strip():
            (header, layout), self._quoted_header = self._quoted_header, None
            first = text.lstrip().partition("\n")[0]
            rows = [cells for _, cells in self._dialect.sample(f"{header}\n{first}")]
            if first[0] == '"' and delimited.has_row_names(layout, rows, self._dialect, header):
                self._headers = distinct(["", *self._headers])
        return text

    def _begin(self, line: str) -> bool:
        """Learn the format from the first line, and say whether that is a header."""
        self._begun, reading, reader = True, self._monitor.reading, self._options.reader
        if "\0" in line or _NOT_TEXT in line:
            raise TrdslError(
                f"{self._name}: this is not CSV or JSON lines; if it is, pass its --encoding. "
                "Pipe a compressed file through zcat, or read any format with 'trdsl eval'"
            )
        if reader == "json" or (reader is None and line.lstrip().startswith(("{", "["))):
            reading.open(self._name, decimal=".")
            reading.layout.keyed = True
            return False
        self._dialect = dialect = sniff(line, self._options.separator)
        rows = [cells for _, cells in dialect.sample(line)]
        with in_file(self._name):
            layout = find_layout(self._name, rows, self._options)
        self._headers, reading.layout.fixed = layout.headers, layout.roles
        reading.open(self._name, decimal="" if dialect.separator == ";" else ".")
        if layout.has_header and line.startswith('"'):
            self._quoted_header = line, layout
        return bool(layout.first)


def _blank(headers: list[str]) -> pl.Expr:
    return pl.all_horizontal(pl.nth(range(len(headers))).is_null())
