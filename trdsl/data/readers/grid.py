"""Finding the header among the first rows of a sheet or of delimited text."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import attrs

from trdsl.data.date_formats import formats_of
from trdsl.data.headers import KNOWN, distinct, fold
from trdsl.data.roles import listed
from trdsl.errors import TrdslError, counted, notices

Row = Sequence[str]

_NUMBER = re.compile(r"[-+\u2212]?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)?")


@attrs.frozen
class Layout:
    headers: list[str]
    # The index of the first row of data.
    first: int
    has_header: bool

    @property
    def roles(self) -> dict[str, str]:
        """Naming a column `duration` in `--columns` is enough to give it that role."""
        named = not self.has_header and "duration" in self.headers and "end" not in self.headers
        return {"duration": "duration"} if named else {}


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_figure(cell: str) -> bool:
    return is_number(cell) or (any(map(str.isdigit, cell)) and bool(formats_of(cell)))


def usual_width(rows: Sequence[Row]) -> int:
    """Titles and notes come first, so the later rows count."""
    widths = [len(row) for row in rows if any(row)]
    return Counter(reversed(widths[len(widths) // 2 :])).most_common(1)[0][0] if widths else 0


def find_layout(file: str, rows: Sequence[Row], options: Any) -> Layout:
    """The rows are trimmed text. Whatever lies above the header is a title."""
    width = usual_width(rows)
    if not width:
        raise TrdslError("the file is empty")
    given = [name for names in options.columns for name in names.split(",")]
    header = _header(rows, width, options)
    if header is not None and not given:
        return Layout(distinct(rows[header]), header + 1, has_header=True)
    if header is not None and not any(map(is_figure, rows[header])):
        if len(given) != len(rows[header]) or known_header(rows[header], options):
            notices.warning(f"{file} has a header, so --columns does not apply to it")
            return Layout(distinct(rows[header]), header + 1, has_header=True)
        notices.warning(f"{file}: --columns replaces the header {listed(rows[header])}")
        return Layout(distinct(given), header + 1, has_header=False)
    if not given:
        raise TrdslError(
            f"there is no header above its {counted(width, 'column')}; "
            "name them in order, as in --columns time,event"
            + ", or pass --reader ucr if each row is a class and its series"
            * (width > 4)
        )
    if len(given) != width:
        raise TrdslError(f"--columns gives {len(given)} names, and the rows have {width} cells")
    first = next((place for place, row in enumerate(rows) if any(map(is_figure, row))), 0)
    return Layout(distinct(given), first, has_header=False)


def known_header(row: Row, options: Any) -> bool:
    """Whether a row names a time column, and has no number or date."""
    names = [name for tier in KNOWN["time"] for name in tier]
    names += [name for given in options.time for name in (given, *given.split(","))]
    return not set(map(fold, names)).isdisjoint(map(fold, row)) and not any(map(is_figure, row))


def _header(rows: Sequence[Row], width: int, options: Any) -> int | None:
    used = max(sum(map(bool, row)) for row in rows)
    full = [
        place
        for place, row in enumerate(rows)
        if len(row) in (width - 1, width, width + 1)
        and sum(map(bool, row)) > min(used - 1, used // 2)
    ]
    # Two rows of figures in a row are data, and a header below them is a bad row.
    data = (
        p for p in full if p + 1 in full and all(_opens_with_figure(r) for r in rows[p : p + 2])
    )
    first_data = next(data, len(rows))
    above = [place for place in full if place < first_data]
    for place in sorted(above, key=lambda place: len(rows[place]) != width):
        if known_header(rows[place], options):
            return place
    for place, row in enumerate(rows):
        if place in full and _differs_from_below(row, rows[place + 1 : place + 12]):
            return place
        if _opens_with_figure(row) or (place in full and len(row) == width):
            break
    first = next(place for place, row in enumerate(rows) if any(row))
    return None if any(map(is_figure, rows[first])) or options.columns else first


def _opens_with_figure(row: Row) -> bool:
    return is_figure(next(filter(None, row), ""))


def _differs_from_below(row: Row, below: Sequence[Row]) -> bool:
    """A header has a word above figures. It may have figures of its own, as in `time,1,2`."""
    if not any(map(is_figure, row)):
        return True
    for place, cell in enumerate(row[:3]):
        under = [other[place] for other in below if len(other) > place and other[place]]
        if is_figure(cell):
            return False
        if cell and under and all(map(is_figure, under)):
            return True
    return False
