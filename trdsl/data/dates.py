"""Parsing a column of written dates under one reading."""

import re
from collections import Counter

import attrs
import numpy as np
import polars as pl

from trdsl.data.date_formats import Format, formats_of, offset_of
from trdsl.data.labels import as_text
from trdsl.data.ticks import MISSING, Ticks
from trdsl.errors import TrdslError

_MOST_SHAPES = 5000
_MICROSECONDS_AT_YEAR_1000 = -30_610_224_000 * 10**6
_MICROSECONDS_IN_YEARS_1_TO_1969 = 62_135_596_800 * 10**6


@attrs.frozen(eq=False)
class Written:
    """Times on the writer's own clock, with the seconds that each is ahead of UTC if it says."""

    local: Ticks
    offsets: pl.Series | None = None
    # The name of the zone, where a typed column has one.
    zone: str | None = None

    @classmethod
    def in_utc(cls, ticks: Ticks) -> "Written":
        return cls(ticks, pl.zeros(len(ticks.values), pl.Int64, eager=True), "UTC")


def readings_of(text: pl.Series) -> list[str]:
    """The readings that most of the first cells allow."""
    cells = text.drop_nulls().head(50).to_list()
    allowed = Counter(tuple(formats_of(cell)) for cell in cells)
    del allowed[()]
    return list(allowed.most_common(1)[0][0]) if allowed else []


def parse_dates(text: pl.Series, reading: str) -> Written:
    """Cells may differ in what they leave out (seconds, an offset), but not in their reading."""
    # Nearly every column has one shape and no padding.
    if form := formats_of(text[0] or "").get(reading):
        parsed, ahead = _parse(text, form)
        if parsed.null_count() == text.null_count():
            coarse = "%.f" not in form.pattern and "%.9f" not in form.pattern
            return Written(_with_nanoseconds(parsed, None if coarse else text), ahead)
    text = as_text(text)
    left = text.alias("text").to_frame().with_row_index().drop_nulls()
    micros = pl.repeat(None, len(text), dtype=pl.Int64, eager=True)
    offsets = micros.clone()
    tried = set()
    for attempt in range(2):
        # The other shapes are looked for only among the cells that the first one leaves.
        shapes = left["text"].head(1) if attempt == 0 else _one_of_each_shape(left["text"])
        for cell in shapes:
            if (form := formats_of(cell).get(reading)) is None or form in tried or left.is_empty():
                continue
            tried.add(form)
            parsed, ahead = _parse(left["text"], form)
            micros.scatter(left["index"], parsed)
            if ahead is not None:
                offsets.scatter(left["index"], ahead.set(parsed.is_null(), None))
            left = left.filter(parsed.is_null())
    return Written(_with_nanoseconds(micros, text), offsets if offsets.count() else None)


def parse_as(text: pl.Series, pattern: str) -> Written:
    """By the user's own format, in which `%f` is a fraction of a second as Python has it."""
    pattern = re.sub(" +", " ", pattern).replace(".%f", "%.f")
    # Logs pad a day or an hour with a space, as in `Jan  5`.
    text = text.str.replace_all("  +", " ")
    try:
        if not re.search(r"%[:#]?z", pattern):
            ticks = _with_nanoseconds(_strptime(text, pattern), text)
            return Written.in_utc(ticks) if "%s" in pattern else Written(ticks)
        instants = _strptime(text, re.sub(r"%:?z", "%#z", pattern))
    except pl.exceptions.PolarsError as error:
        raise TrdslError(f"--time-format {pattern!r}: {str(error).splitlines()[0]}") from None
    offsets = _offsets(text.str.extract(r".*(Z|[+-]\d\d:?\d\d|[+-]\d\d$)"))
    return Written(_with_nanoseconds(instants + offsets * 10**6, text), offsets)


def _one_of_each_shape(text: pl.Series) -> pl.Series:
    firsts = text.str.replace_all(r"\d", "0").is_first_distinct()
    return text.filter(firsts).head(_MOST_SHAPES)


def _parse(text: pl.Series, form: Format) -> tuple[pl.Series, pl.Series | None]:
    if form.comma_fraction:
        text = text.str.replace(r"(:\d\d),(\d)", "${1}.${2}")
    if not form.zone_length:
        return _strptime(text, form.pattern), None
    offsets = _offsets(text.str.tail(form.zone_length))
    parsed = _strptime(text.str.head(-form.zone_length), form.pattern)
    return parsed.set(offsets.is_null(), None), offsets


def _offsets(zones: pl.Series) -> pl.Series:
    distinct = zones.unique().drop_nulls()
    seconds = pl.Series([offset_of(zone) for zone in distinct], dtype=pl.Int64)
    return zones.replace_strict(distinct, seconds, default=None, return_dtype=pl.Int64)


def _strptime(text: pl.Series, pattern: str) -> pl.Series:
    if re.search(r"%[-_0]?[HI]", pattern) and not re.search(r"%[-_0]?M", pattern):
        # Polars takes no hour without a minute, and no offset without both.
        text, pattern = text + " 00", pattern + " %M"
    elif "%#z" in pattern and not re.search(r"%[-_0]?[MTRXrs]", pattern):
        text, pattern = "00:00 " + text, "%H:%M " + pattern
    # Polars' cache pays only where times repeat, as they do in a busy log.
    repeats = len(text) > 1000 and text.head(200).n_unique() < 100
    parsed = text.str.to_datetime(pattern, time_unit="us", strict=False, cache=repeats)
    parsed = parsed.to_physical()
    if not re.search(r"%[YyFDGsc+]", pattern):
        return parsed + _MICROSECONDS_IN_YEARS_1_TO_1969
    # `%Y` would take the 14 of 22/10/14 for the year 14.
    early = parsed < _MICROSECONDS_AT_YEAR_1000
    return parsed.set(early.fill_null(False), None) if early.any() else parsed


def _with_nanoseconds(micros: pl.Series, text: pl.Series | None) -> Ticks:
    """Parsing straight to nanoseconds would wrap around for the year 9999."""
    ticks = Ticks.of_integers(micros, 6)
    if text is not None and text.str.contains(r"[.,]\d{7}").any():
        digits = text.str.extract(r":\d\d[.,]\d{6}(\d{1,3})").str.pad_end(3, "0")
        nanos = digits.cast(pl.Int64).fill_null(0).to_numpy()
        ticks = ticks.plus(Ticks(np.where(ticks.missing, MISSING, nanos), 9))
    return ticks.coarsest()
