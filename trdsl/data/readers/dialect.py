"""What separates the cells of delimited text, and splitting its lines by that."""

import csv
import io
import itertools
import re
from collections import deque
from collections.abc import Iterator, Sequence

import attrs

from trdsl.data.readers.grid import is_figure, usual_width
from trdsl.errors import TrdslError

_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_SPELLINGS = {"tab": "\t", "\\t": "\t", "space": " "}
_QUOTED = re.compile(r'"[^"]*"')
# Columns aligned with runs of spaces, whose cells may have single spaces in them.
ALIGNED = "  "


@attrs.frozen
class Dialect:
    separator: str

    def __str__(self) -> str:
        return f"text separated by {_NAMES.get(self.separator[0], repr(self.separator))}"

    @property
    def byte(self) -> str:
        """The one character between cells, once a block is `evened`."""
        return "\t" if self.separator == ALIGNED else self.separator

    def evened(self, block: bytes) -> bytes:
        """Lines with one separator in place of each run of spaces."""
        if self.separator.strip(" "):
            return block
        block = re.sub(rb"(?m)^[ \t]+|[ \t]+(?=\r?$)", b"", block)
        if self.separator == ALIGNED:
            return re.sub(rb" [ \t]+|\t[ \t]*", b"\t", block)
        return block if b'"' in block else re.sub(rb" [ \t]+|\t[ \t]*", b" ", block)

    def rows(self, block: bytes, more: Iterator[bytes]) -> Iterator[tuple[int, list[str] | str]]:
        """Each row's count of lines, and its cells or what is wrong with it.

        Where a quoted cell runs past the block, the rows go on to the end of one of `more`.
        """
        waiting = self._lines(block)

        def feed() -> Iterator[str]:
            while True:
                if not waiting:
                    waiting.extend(self._lines(next(more, b"")))
                if not waiting:
                    return
                yield waiting.popleft()

        reader = csv.reader(feed(), delimiter=self.byte, skipinitialspace=True, strict=True)
        while waiting:
            before = reader.line_num
            try:
                cells: list[str] | str = next(reader)
            except csv.Error as error:
                cells = f"a quoted cell is not closed where it should be ({error})"
            yield reader.line_num - before, cells

    def _lines(self, block: bytes) -> deque[str]:
        padded = rf'" +(?={re.escape(self.byte)}|\r?$)'
        text = block.decode().replace("\r\r\n", "\n")
        if self.byte != " " and '" ' in text:
            text = re.sub(padded, '"', text, flags=re.M)
        return deque(io.StringIO(text, newline=""))

    def sample(self, text: str) -> list[tuple[int, list[str]]]:
        """The trimmed cells of the first rows, each with the number of its last line."""
        # numpy and many loggers write their header as a comment.
        text = re.sub(r"(?m)^# ?(?=[^\W\d])", "", text)
        rows, line = [], 0
        for count, cells in self.rows(self.evened(text.encode()), iter(())):
            line += count
            rows.append((line, [c.strip() for c in cells] if isinstance(cells, list) else []))
        return rows


def first_lines(text: str) -> str:
    lines = text.split("\n")
    filled = list(itertools.islice((k for k, line in enumerate(lines) if line.strip()), 100))
    return "\n".join(lines[: filled[-1] + 1] if filled else [])


def sniff(text: str, given: str | None) -> Dialect:
    if given is not None:
        separator = _SPELLINGS.get(given, given)
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise TrdslError(f"--separator takes one character, 'tab' or 'space', not {given!r}")
        return Dialect(separator)
    lines = [line for line in _QUOTED.sub("x", text).split("\n") if line.strip()]
    body = lines[len(lines) // 2 :]
    present = [s for s in ",;\t|" if 2 * sum(s in line for line in body) > len(body)]
    if len(present) > 1:
        import clevercsv

        dialect = clevercsv.Detector().detect(text[-20_000:], delimiters=present)
        present = [dialect.delimiter] if dialect and dialect.delimiter else present
    if present and (present != [","] or "," in lines[0]):
        return Dialect(present[0])
    marked = Dialect((present or [mark for mark in ",;\t|" if mark in text] or [","])[0])
    # On a tie, runs of spaces win, to keep `2024-03-01 14:30` and `pump start` whole.
    spaces = max(Dialect(ALIGNED), Dialect(" "), key=lambda dialect: _regularity(dialect, text))
    # Commas may be decimal ones, below a header that has none. Then spaces must fit every line.
    return spaces if _regularity(spaces, text) > (0.999 if present else 0.5) else marked


def _regularity(dialect: Dialect, text: str) -> float:
    """The share of the rows that have the usual width, if that is more than one column."""
    rows = [cells for _, cells in dialect.sample(text) if cells]
    filled = sum(bool(line.strip()) for line in text.split("\n"))
    if (width := usual_width(rows)) < 2 or _is_one_column(rows):
        return 0
    return sum(len(row) == width for row in rows) / filled


def _is_one_column(rows: Sequence[Sequence[str]]) -> bool:
    """Whether a lone header stands above cells that have spaces in them, such as times."""
    return len(rows[0]) == 1 and all(any(map(is_figure, row)) for row in rows[1:])
