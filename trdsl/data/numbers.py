"""Numbers as people write them: decimal commas, thousands separators, signs and units."""

import re

import polars as pl

from trdsl.data.labels import as_text
from trdsl.errors import TrdslError

EXACT_IN_FLOAT = 2**53
_NOTHING = ["na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "\\n", "-", "--", "?", "."]
_GAP = "[ '\u2019\u00a0\u202f\u2009]"
_CURRENCY = "[$€£¥₹]"
_UNIT = re.compile(
    rf"[-+(]?({_CURRENCY} ?)?[-+]?[\d.,]+(\s?(?:[%°]|{_CURRENCY})\D*|\s[^\d\s]+)?\)?"
)
# `1,234` and `1.234` are numbers under either decimal mark.
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
# `192.168.100.200` would pass for a number with points between its thousands.
_ADDRESS = r"^(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)(?:\.|$)){4}$"
_SURELY_POINT = re.compile(r"-?(0\.\d+|\d+\.(\d{1,2}|\d{4,}))")


def _pattern(mark: str) -> str:
    group = "," if mark == "." else "."
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    digits = rf"(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+"
    return rf"^[-+]?(?:(?:{digits})(?:[eE][-+]?\d+)?|(?i:inf|infinity))$".replace(r"\d", "[0-9]")


def filled(cells: pl.Series) -> pl.Series:
    """Text cells, with null for `NA` and the other ways to write that there is nothing."""
    text = as_text(cells)
    return text.set(text.str.to_lowercase().is_in(_NOTHING).fill_null(False), None)


def largest(numbers: pl.Series) -> float:
    """In size, and leaving NaN aside."""
    return max(float(numbers.max() or 0), -float(numbers.min() or 0))  # type: ignore[arg-type]


def _tidy(text: pl.Series) -> pl.Series:
    return (
        text.str.replace("\u2212", "-", literal=True)
        .str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", "-${1}${2}")
        .str.replace_all(rf"{_GAP}(\d{{3}})\b", "${1}")
    )


class Notation:
    """How the columns of one table write numbers. One reading holds for a whole column."""

    def __init__(self, given: str | None, assumed: str | None) -> None:
        self._given = given
        self._assumed = assumed
        self.marks: dict[str, str] = {}
        self._doubts: dict[str, str] = {}
        self._units: dict[str, list[str]] = {}

    def mostly_numbers(self, cells: pl.Series) -> bool:
        """Whether more than half of a text column's filled cells are numbers."""
        if cells.cast(pl.Float64, strict=False).null_count() == cells.null_count():
            return True
        text = filled(cells).drop_nulls()
        text = text.gather_every(len(text) // 2000 + 1)
        if 2 * text.str.contains(_ADDRESS).sum() > len(text):
            return False
        if len(text) and (unit := _UNIT.fullmatch(text[0])):
            self._units[cells.name] = [part for part in unit.groups() if part]
        numbers = self._bare(text).str.contains(f"{_pattern('.')}|{_pattern(',')}")
        return 2 * numbers.sum() > len(text)

    def study(self, cells: pl.Series) -> None:
        """Look for a cell that settles the column's decimal mark."""
        if cells.dtype != pl.String or self.is_settled(cells.name):
            return
        if cells.cast(pl.Int64, strict=False).null_count() == cells.null_count():
            return
        first = [cell for cell in cells.head(8).to_list() if cell]
        if 2 * sum(bool(_SURELY_POINT.fullmatch(cell)) for cell in first) > len(first):
            self.marks[cells.name] = "."
            return
        text = self._bare(as_text(cells))
        point, comma = (text.str.contains(_pattern(mark)) for mark in ".,")
        for_point, for_comma = (point & ~comma).sum(), (comma & ~point).sum()
        if for_point or for_comma:
            self.marks[cells.name] = "." if for_point >= for_comma else ","
        elif len(doubtful := text.filter(text.str.contains(_EITHER))):
            self._doubts.setdefault(cells.name, doubtful[0])

    def question(self) -> TrdslError | None:
        """What to ask, while a column could still be read in two ways."""
        for name, cell in self._doubts.items():
            if self._mark(name) is None:
                return TrdslError(
                    f"column {name!r}: {cell!r} may have a decimal mark or a thousands separator; "
                    "pass --decimal . or --decimal , to say which is the decimal mark"
                )
        return None

    def plain(self, cells: pl.Series) -> tuple[pl.Series, pl.Series]:
        """Text cells as Polars reads numbers, null where empty, and which of them are no number."""
        mark = self._mark(cells.name) or "."
        if cells.name in self._doubts:
            self.marks[cells.name] = mark
        text = self._bare(filled(cells))
        bad = ~text.str.contains(_pattern(mark)).fill_null(True)
        text = text.set(bad, None).str.replace_all("," if mark == "." else ".", "", literal=True)
        return text.str.replace(",", ".", literal=True), bad

    def is_plain(self, column: str) -> bool:
        """Whether a cell that Polars reads as a number is that number."""
        if self._mark(column) == ",":
            return False
        if column in self._doubts:
            self.marks[column] = "."
        return True

    def is_settled(self, column: str) -> bool:
        return bool(self._given) or column in self.marks

    def parsed(self, cells: pl.Series) -> pl.Series | None:
        """Text cells as numbers, if they all are plain ones that have nothing more to settle."""
        if cells.dtype != pl.String:
            return None
        has_point = (self._given or self.marks.get(cells.name)) == "."
        numbers = cells.cast(pl.Float64 if has_point else pl.Int64, strict=False)
        exact = not has_point or largest(numbers) < EXACT_IN_FLOAT
        return numbers if exact and numbers.null_count() == cells.null_count() else None

    def _mark(self, column: str) -> str | None:
        if mark := self._given or self.marks.get(column):
            return mark
        if column not in self._doubts:
            return "."
        if len(others := set(self.marks.values())) == 1:
            return others.pop()
        return self._assumed if "." in self._doubts[column] and not others else None

    def _bare(self, text: pl.Series) -> pl.Series:
        for unit in self._units.get(text.name, ()):
            text = text.str.replace(rf"^([-+(]?){re.escape(unit)}|{re.escape(unit)}(\)?)$", "$1$2")
        return _tidy(text)
