"""Delimited text. Polars reads each regular block of lines, and Python's `csv` the odd ones."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from trdsl.data.headers import distinct
from trdsl.data.numbers import EXACT_IN_FLOAT, largest
from trdsl.data.readers.dialect import Dialect, first_lines, sniff
from trdsl.data.readers.grid import Layout, find_layout, is_figure, is_number, usual_width
from trdsl.data.readers.text import BLOCK, blocks, encoding_of, head_text, lines
from trdsl.errors import TrdslError, counted, in_file
from trdsl.host.reader import FAULT, LINE, Input, Table
from trdsl.parallel import in_turn

# From this size on, the memory to parse two blocks at once is small beside the data.
LONG_FILE = 1 << 29


def recognises(source: Input) -> bool:
    return True


def read(source: Input) -> Iterator[Table]:
    text = _sample(source)
    dialect = sniff(text, source.options.separator)
    sample = dialect.sample(text)
    rows = [cells for _, cells in sample]
    with in_file(source.name):
        layout = find_layout(source.name, rows, source.options)
    skipped = sample[layout.first - 1][0] if layout.first else 0
    headers = layout.headers
    if layout.has_header and has_row_names(layout, rows, dialect, text.split("\n")[skipped - 1]):
        headers = distinct(["", *headers])
    form = str(dialect) + (f", from line {skipped + 1}" if skipped > 1 else "")
    if (encoding := encoding_of(source, source.head)) not in ("ascii", "utf_8"):
        form += f", in {encoding.replace('_', '-')}"
    types: dict[str, pl.DataType] = {}
    yield Table(
        _batches(source, dialect, headers, skipped, types),
        roles=layout.roles,
        # Semicolons mostly come from places where the comma is the decimal mark.
        decimal=None if dialect.separator == ";" else ".",
        form=form,
        types=types,
    )


def read_rows(source: Input) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and cells, for a small file of ids and labels."""
    dialect = sniff(_sample(source), None)
    for number, line in lines(source):
        if dialect.separator in line and dialect.separator != " ":
            yield number, dialect.sample(line)[0][1]
        else:
            yield number, line.split(maxsplit=1)


def _sample(source: Input) -> str:
    if source.path.is_dir():
        raise TrdslError(f"{source.name}: the folder has no Parquet files; pass the files to read")
    text = head_text(source)
    controls = len(re.findall("[\0-\x08\x0e-\x1a\ufffd]", text[:2000]))
    if controls > len(text[:2000]) // 20:
        raise TrdslError(
            f"{source.name}: this is not text, or any format that trdsl reads; "
            "if it is text, pass its --encoding"
        )
    if len(source.head) >= 1 << 20 and "\n" not in text:
        raise TrdslError(f"{source.name}: the first line is longer than 1 MB, so it is no header")
    if not text.strip():
        raise TrdslError(f"{source.name}: the file is empty")
    return first_lines(text)


def has_row_names(
    layout: Layout, rows: Sequence[Sequence[str]], dialect: Dialect, header_line: str
) -> bool:
    """R writes a name before each row, and no header above those names."""
    body = [row for row in rows[layout.first :] if len(row) == len(layout.headers) + 1]
    if usual_width(rows) != len(layout.headers) + 1 or not any(row[-1] for row in body):
        return False
    names = [row[0] for row in body]
    if len(set(names)) < len(names) or any(is_figure(n) and not is_number(n) for n in names):
        return False
    # Between commas, the extra cell could as well be half of a number with a decimal comma.
    dated = is_figure(body[0][1]) and not is_number(body[0][1])
    return dialect.separator != "," or header_line.startswith('"') or dated


def _batches(
    source: Input, dialect: Dialect, headers: list[str], skipped: int, types: dict[str, pl.DataType]
) -> Iterator[pl.DataFrame]:
    # Each column costs a few calls in every batch, so a wide or long table takes larger blocks.
    length = source.path.stat().st_size if source.path.is_file() else 0
    size = min(max(BLOCK, min(length // 160, 3 * BLOCK), len(headers) << 16), 32 * BLOCK)

    def parse(block: bytes) -> tuple[bytes, pl.DataFrame | None]:
        block, typed = dialect.evened(block), types.copy()
        frame = regular_rows(block, dialect.byte, headers, typed)
        if typed and (frame is None or not _is_exact(frame)):
            types.clear()
            frame = regular_rows(block, dialect.byte, headers)
        return block, frame

    below = _after(blocks(source, size), skipped)
    parsed = in_turn(parse, below, 2, wait=False) if length >= LONG_FILE else map(parse, below)
    line = skipped + 1
    for block, frame in parsed:
        if frame is None:
            rows = dialect.rows(block, (later for later, _ in parsed))
            frame, faults, line = _irregular(rows, headers, line)
            yield from (frame, faults)
        else:
            yield frame.with_row_index(LINE, line)
            line += len(frame)


def _is_exact(frame: pl.DataFrame) -> bool:
    """A long id among numbers must be seen as it is written."""
    return all(largest(cells) < EXACT_IN_FLOAT for cells in frame if cells.dtype == pl.Float64)


def _after(everything: Iterator[bytes], skipped: int) -> Iterator[bytes]:
    for block in everything:
        *above, rest = block.split(b"\n", skipped)
        skipped -= len(above)
        if not skipped:
            return itertools.chain([rest] if rest else [], everything)
    return iter(())


def regular_rows(
    block: bytes, separator: str, headers: list[str], types: Mapping[str, pl.DataType] = {}
) -> pl.DataFrame | None:
    """The block's rows, if each is one line with all its cells, which are text or of `types`."""
    quoted = b'"' in block
    if quoted and (b' "' in block or b'" ' in block):
        return None
    try:
        frame = pl.read_csv(
            block,
            has_header=False,
            separator=separator,
            schema={header: types.get(header, pl.String) for header in headers},
            empty_string_is_null=True,
        )
    except (pl.exceptions.PolarsError, OSError):
        return None
    if quoted and len(frame) != _count(block, "\n"):
        return None
    # Polars refuses a long row but fills up a short one, which only a count can tell.
    if not frame[headers[-1]].has_nulls():
        return frame
    separators = _count(block, separator)
    if quoted:
        inside = frame.select(pl.col(pl.String).str.count_matches(separator, literal=True).sum())
        separators -= sum(cells.item() for cells in inside)
    return frame if separators == len(frame) * (len(headers) - 1) else None


def _count(block: bytes, character: str) -> int:
    """Several times quicker than `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def _irregular(
    rows: Iterator[tuple[int, list[str] | str]], headers: list[str], line: int
) -> tuple[pl.DataFrame, pl.DataFrame, int]:
    """The whole rows, the faults of the others, and the next line's number."""
    width = len(headers)
    whole, numbers, faults = [], [], []
    for count, cells in rows:
        if isinstance(cells, str):
            faults.append((line, cells))
        elif len(cells) >= width and not "".join(cells[width:]).strip():
            whole.append(cells[:width])
            numbers.append(line)
        elif "".join(cells).strip():
            faults.append((line, f"the row has {counted(len(cells), 'cell')}, not {width}"))
        line += count
    frame = pl.DataFrame(whole, dict.fromkeys(headers, pl.String), orient="row")
    frame = frame.with_columns(pl.all().replace("", None), pl.Series(LINE, numbers, pl.Int64))
    return frame, pl.DataFrame(faults, {LINE: pl.Int64, FAULT: pl.String}, orient="row"), line
