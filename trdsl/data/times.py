"""Reading a column of starts, ends or durations."""

import re
from decimal import Decimal

import attrs
import numpy as np
import polars as pl

from trdsl.data.date_formats import CLOCK, ISO, Format, formats_of
from trdsl.data.dates import Written, parse_as, parse_dates, readings_of
from trdsl.data.labels import as_text
from trdsl.data.numbers import Notation, filled
from trdsl.data.options import Options
from trdsl.data.ticks import MISSING, Ticks
from trdsl.errors import TrdslError, notices
from trdsl.language.spelling import SECONDS, read_seconds

NUMBER, TYPED, GIVEN = "number", "typed", "given"

_DECIMALS = {"ms": 3, "us": 6, "ns": 9}
_EXCEL_DAY_OF_1970 = 25569
# From 1995 to 2036.
_EXCEL_DATE = r"^(?:3[5-9]|4\d)\d{3}(?:[.,]\d+)?$"
_USUAL_CLOCK = Format("%H:%M:%S")
_DURATION = re.compile(rf"(?:\d+(?:\.\d+)?(?:{'|'.join(SECONDS)}))+")
_ELAPSED = re.compile(r"(?:(\d+) days?,? )?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_COMPACT_DATE = r"^(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:\d\d){0,3}$"


def unit_seconds(unit: object) -> Decimal | None:
    """What `unit` says the number 1 means, where it is a duration."""
    if unit is None or (text := str(unit).removeprefix("unit ").strip()) == "step":
        return None
    text = "1" + text if text in SECONDS else text
    if not _DURATION.fullmatch(text) or not read_seconds(text):
        raise TrdslError(f"the unit {text!r} is not a duration such as 1s or 5m")
    return read_seconds(text)


def written_as(cells: pl.Series) -> str | None:
    """`ISO` for any column of dates, `CLOCK` for times of day, or None."""
    if cells.dtype in (pl.Date, pl.Datetime, pl.Time):
        return CLOCK if cells.dtype == pl.Time else ISO
    if cells.dtype != pl.String:
        return None
    first = [cell.strip() for cell in cells.drop_nulls().head(9).to_list()]
    shapes = [
        formats_of(cell) for cell in first if not re.fullmatch(r"-?[\d.]{,7}|-?\d*\.?\d*", cell)
    ]
    if 2 * sum(map(bool, shapes)) <= len(first):
        return None
    return CLOCK if any(CLOCK in shape for shape in shapes) else ISO


class TimeReader:
    """Narrows a column's possible readings batch by batch, and reads it by the one that is left."""

    def __init__(self, name: str, notation: Notation, options: Options) -> None:
        self.name = name
        self.readings: list[str] = []
        self.form = ""
        self._notation = notation
        self._options = options
        self._doubtful: str | None = None
        # What numbers count, where they stand for dates.
        self._counts = options.time_format if options.time_format in ("epoch", "excel") else None

    @property
    def dated(self) -> bool:
        return self.readings != [NUMBER] or self._counts is not None

    def study(self, cells: pl.Series) -> None:
        if not self.readings:
            self.readings = self._first_readings(cells)
        if self.readings == [NUMBER]:
            self._notation.study(cells)
        elif len(self.readings) > 1:
            self._narrow(as_text(cells))
        if not self.form and len(self.readings) == 1:
            self.form = self._form(cells)

    def follow(self, other: "TimeReader") -> None:
        """Take the order of day and month from another column of the table."""
        if self.readings == other.readings == [NUMBER]:
            self._counts = self._counts or other._counts
        if len(other.readings) == 1 and other.readings[0] in self.readings:
            self.readings = other.readings
            self.form = self.form or other.form

    def question(self) -> TrdslError | None:
        if len(self.readings) < 2 or self._doubtful is None:
            return None
        choices = " or ".join(f"--date-order {reading}" for reading in self.readings)
        return TrdslError(
            f"column {self.name!r}: no date tells the day from the month, "
            f"as in {self._doubtful!r}; pass {choices}"
        )

    def read(self, cells: pl.Series) -> Written:
        """A cell that is empty or cannot be read is `MISSING`."""
        if not self.readings:
            return Written(Ticks(np.full(len(cells), MISSING)))
        if self.readings == [TYPED]:
            return _typed(cells)
        if self.readings == [NUMBER]:
            ticks = self._counted(read_numbers(cells, self._notation))
            return Written.in_utc(ticks) if self._counts == "epoch" else Written(ticks)
        if self.readings == [GIVEN]:
            return parse_as(as_text(cells), self._options.time_format or "")
        return parse_dates(cells if cells.dtype == pl.String else as_text(cells), self.readings[0])

    def _first_readings(self, cells: pl.Series) -> list[str]:
        options = self._options
        if cells.dtype in (pl.Date, pl.Datetime, pl.Duration):
            return [TYPED]
        first = filled(cells.drop_nulls().head(1000)).drop_nulls()
        if first.is_empty() and (first := filled(cells).drop_nulls().head(1000)).is_empty():
            return []
        if options.time_format not in (None, "epoch", "excel"):
            if "%Z" in options.time_format and not (options.timezone or options.wall_clock):
                raise TrdslError(
                    f"column {self.name!r}: %Z skips a name such as CST, which several zones use; "
                    "pass --timezone ZONE, or --wall-clock to take the times as written"
                )
            # Beside a file that needs the format, another may have plain ISO dates.
            fits = not parse_as(first, options.time_format).local.missing.all()
            return [GIVEN] if fits or readings_of(first) != [ISO] else [ISO]
        counted = options.time_format or unit_seconds(options.unit)
        if first.str.contains(_COMPACT_DATE).all() and (not counted or "date" in self.name.lower()):
            return [ISO]
        if not written_as(first) and self._notation.mostly_numbers(first):
            if not counted and first.str.contains(_EXCEL_DATE).all():
                self._suspect_excel(first)
            return [NUMBER]
        readings = readings_of(first) or [ISO]
        if readings == [CLOCK]:
            raise TrdslError(
                f"column {self.name!r} has times of day, such as {first[0]!r}, and no dates; "
                f"pass --time DATE,{self.name} with the column of dates, or if all are on one day, "
                f"--time-format '{formats_of(first[0]).get(CLOCK, _USUAL_CLOCK).pattern}'"
            )
        if options.date_order in readings:
            return [options.date_order]
        # With two digits for the year, only dashes are much used to write it first.
        return [r for r in readings if r != "ymd" or "-" in first[0][:8]]

    def _suspect_excel(self, first: pl.Series) -> None:
        if "date" in self.name.lower():
            self._counts = "excel"
        elif first.str.contains(r"[.,]\d{5}").any():
            notices.warning(
                f"column {self.name!r} is read as bare numbers; if {first[0]} is a spreadsheet's "
                "date, pass --time-format excel"
            )

    def _narrow(self, text: pl.Series) -> None:
        parsed = {reading: parse_dates(text, reading).local for reading in self.readings}
        failures = {reading: ticks.gaps for reading, ticks in parsed.items()}
        self.readings = [r for r in self.readings if failures[r] == min(failures.values())]
        first, *others = (parsed[reading].values for reading in self.readings)
        for other in others:
            if self._doubtful is None and (first != other).any():
                self._doubtful = text[int((first != other).argmax())]

    def _form(self, cells: pl.Series) -> str:
        if self.readings == [TYPED]:
            return "dates"
        if self.readings == [NUMBER]:
            return {"epoch": "counted from 1970", "excel": "Excel's", None: "numbers"}[self._counts]
        if self.readings == [GIVEN]:
            return self._options.time_format or ""
        for cell in as_text(cells.drop_nulls().head(50)).drop_nulls():
            if form := formats_of(cell).get(self.readings[0]):
                return form.pattern + "%z" * bool(form.zone_length)
        return ""

    def _counted(self, ticks: Ticks) -> Ticks:
        if self._counts == "epoch":
            return ticks.times(unit_seconds(self._options.unit) or Decimal(1))
        if self._counts == "excel":
            days = ticks.values / 10.0**ticks.decimals - _EXCEL_DAY_OF_1970
            # A spreadsheet keeps milliseconds, in a fraction of a day that cannot be exact.
            millis = np.rint(np.clip(days, -1e7, 1e7) * 86_400_000).astype(np.int64)
            return Ticks(np.where(ticks.missing, MISSING, millis), 3).coarsest()
        return ticks


def read_numbers(cells: pl.Series, notation: Notation) -> Ticks:
    if cells.dtype.is_numeric():
        return Ticks.of_numbers(cells)
    cells = cells.cast(pl.String)
    if notation.is_plain(cells.name):
        ticks = Ticks.of_numbers(cells)
        if ticks.gaps == cells.null_count():
            return ticks
    return Ticks.of_numbers(notation.plain(cells)[0])


def read_durations(cells: pl.Series, notation: Notation, dated: bool, unit: object) -> Ticks:
    """Lengths in the start column's own measure: seconds for dates, or else its numbers."""
    seconds = unit_seconds(unit)
    if cells.dtype == pl.Duration:
        ticks, bare = _typed(cells).local, False
    elif cells.dtype.is_numeric() or not _has_lengths(text := as_text(cells)):
        ticks, bare = read_numbers(cells, notation), True
    else:
        distinct = text.unique().drop_nulls()
        lengths = pl.Series([_length(cell) for cell in distinct], dtype=pl.String)
        ticks, bare = Ticks.of_numbers(text.replace_strict(distinct, lengths, default=None)), False
    if bare != dated or ticks.missing.all():
        return ticks
    if not dated:
        raise TrdslError(
            f"column {cells.name!r} has durations with units, and the starts are bare numbers; "
            "if those count from 1970, pass --time-format epoch"
        )
    if seconds is None:
        raise TrdslError(
            f"column {cells.name!r} has durations with no unit; say what 1 means, as in --unit 1s"
        )
    return ticks.times(seconds)


def _has_lengths(text: pl.Series) -> bool:
    return any(map(_length, text.drop_nulls().head(50)))


def _length(cell: str) -> str | None:
    if elapsed := _ELAPSED.fullmatch(cell):
        cell = "{}d{}h{}m{}s".format(*elapsed.groups("0"))
    cell = cell.replace(" ", "")
    return f"{read_seconds(cell):f}" if _DURATION.fullmatch(cell) else None


def _typed(cells: pl.Series) -> Written:
    if cells.dtype == pl.Date:
        return Written(Ticks.of_integers(cells.to_physical().cast(pl.Int64) * 86_400))
    decimals = _DECIMALS[cells.dtype.time_unit]  # type: ignore[attr-defined]
    if (zone := getattr(cells.dtype, "time_zone", None)) is None:
        return Written(Ticks.of_integers(cells.to_physical(), decimals).coarsest())
    local = cells.dt.replace_time_zone(None)
    offsets = (local.to_physical() - cells.to_physical()) // 10**decimals
    return attrs.evolve(_typed(local), offsets=offsets, zone=zone)
