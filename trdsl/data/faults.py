"""Rows that cannot be read: where the first is, and how many there are."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import polars as pl

from trdsl.arrays import Flags
from trdsl.data.labels import as_text
from trdsl.errors import TrdslError, notices
from trdsl.host.reader import FAULT, LINE


class BadRows:
    """The bad rows of one table."""

    def __init__(self, file: str, place: str) -> None:
        self.file = file
        self.place = place
        self.clear()

    def clear(self) -> None:
        self.count = 0
        self._first: tuple[float, str] = (math.inf, "")

    def where(self, line: int) -> str:
        return (
            f"{self.file}:{line}" if self.place == "line" else f"{self.file}, {self.place} {line}"
        )

    def add(self, count: int, first_line: int, message: str) -> None:
        self.count += count
        self._first = min(self._first, (first_line, message))

    def absorb(self, other: "BadRows") -> None:
        """Add those among other rows of the same table."""
        self.count += other.count
        self._first = min(self._first, other._first)

    def sift(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """The rows that their reader found whole, each with its line, in batches that have some."""
        rows_before = 0
        for frame in frames:
            if LINE not in frame.columns:
                self.place = "row"
                frame = frame.with_row_index(LINE, rows_before + 1)
                rows_before += len(frame)
            if FAULT in frame.columns:
                faults = frame.select(pl.col(LINE).cast(pl.Int64), FAULT).drop_nulls()
                if len(faults):
                    line, why = faults.row(0)
                    self.add(len(faults), line, f"{self.where(line)}: {why}")
                frame = frame.filter(pl.col(FAULT).is_null()).drop(FAULT)
            if len(frame):
                yield frame

    def report(self, skip: bool, good: int) -> None:
        if not self.count:
            return
        if skip and good:
            rows = "1 bad row" if self.count == 1 else f"{self.count:,} bad rows; the first"
            notices.warning(f"skipped {rows}: {self._first[1]}")
            return
        more = {1: "it is the only bad row", 2: "1 more row is bad"}.get(self.count)
        more = more or f"{self.count - 1:,} more rows are bad"
        advice = "--skip-bad-rows goes on without bad rows" if good else "no row can be read"
        raise TrdslError(f"{self._first[1]}\n{more}; {advice}")


class Batch:
    """Some rows of a table, and which of them have turned out bad."""

    def __init__(self, frame: pl.DataFrame, bad_rows: BadRows) -> None:
        self.frame = frame
        self._bad_rows = bad_rows
        self._faults: list[tuple[Flags, Callable[[int], str]]] = []

    def where(self, row: int, cells: pl.Series) -> str:
        cell = str(cells[row] if cells[row] is not None else "")
        shown = repr(cell[:60] + "..." * (len(cell) > 60)) if cell.strip() else "an empty cell"
        return f"{self._bad_rows.where(self._line(row))}, column {cells.name!r}: {shown}"

    def reject(self, rows: Flags | None, cells: pl.Series, why: str) -> None:
        if rows is not None and rows.any():
            self._faults.append((rows, lambda row: f"{self.where(row, cells)} {why}"))

    def spared(self, cells: pl.Series) -> pl.Series:
        """Those cells, with null in the rows rejected so far."""
        return cells.set(pl.Series(self._rejected()), None) if self._faults else cells

    def good(self) -> Flags | None:
        """The rows to keep, or None for all. An empty row is neither kept nor bad."""
        if not self._faults:
            return None
        dropped = self._rejected()
        suspects = self.frame.drop(LINE).filter(dropped)
        bad = dropped.copy()
        bad[dropped] = np.logical_or.reduce(
            [as_text(cells).is_not_null().to_numpy() for cells in suspects]
        )
        if bad.any():
            row = int(bad.argmax())
            message = next(say(row) for rows, say in self._faults if rows[row])
            self._bad_rows.add(int(bad.sum()), self._line(row), message)
        return np.asarray(~dropped)

    def _rejected(self) -> Flags:
        return np.asarray(np.logical_or.reduce([rows for rows, _ in self._faults]))

    def _line(self, row: int) -> int:
        return int(self.frame[LINE][row])
