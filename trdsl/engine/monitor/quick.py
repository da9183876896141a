"""Reading a few plain rows without Polars, whose fixed costs alone would take a millisecond.

It knows only cells that can be read in one way. Anything else is left to the converter.
"""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from trdsl.data.date_formats import ISO
from trdsl.data.ticks import MISSING, Ticks
from trdsl.data.times import NUMBER, TYPED, unit_seconds
from trdsl.engine.monitor.arrivals import Parsed, no_names, one_entity
from trdsl.engine.monitor.reading import Reading

MOST_ROWS = 128

_DECIMAL = re.compile(r"(-?[0-9]{1,18})(?:\.([0-9]{1,9}))?")
_ISO = re.compile(r"[12]\d{3}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d{1,6})?(Z|[-+]\d\d:\d\d)?", re.ASCII)
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)

Row = Mapping[str, Any]
# A whole number, and its decimals.
Exact = tuple[int, int]


class NotPlain(Exception):
    """Only the converter can read these rows."""


def is_settled(reading: Reading) -> bool:
    """Whether earlier rows have fixed how to read the stream, with one plain column to a role."""
    if not reading.readings or reading.converter is None:
        return False
    options, roles = reading.setup.options, reading.layout.roles
    if options.timezone or options.wall_clock or roles.duration:
        return False
    return all(len(role) < 2 for role in (roles.time, roles.end, roles.event, roles.entity))


def read_quickly(rows: Sequence[Row], lines: Sequence[int], reading: Reading) -> Parsed | None:
    """The rows as the converter would read them, or None if that takes the converter."""
    if not (0 < len(rows) <= MOST_ROWS and is_settled(reading)):
        return None
    if not all(reading.layout.known.issuperset(row) for row in rows):
        return None
    try:
        return _Cells(rows, reading).parsed(lines)
    except (NotPlain, ValueError):
        return None


class _Cells:
    def __init__(self, rows: Sequence[Row], reading: Reading) -> None:
        self._rows, self._reading = rows, reading

    def parsed(self, lines: Sequence[int]) -> Parsed:
        reading, roles, count = self._reading, self._reading.layout.roles, len(self._rows)
        start = self._times(roles.time[0])
        end = self._times(roles.end[0]) if roles.end else None
        if MISSING in start.values.tolist() or (end and _ends_early(start, end)):
            raise NotPlain
        entity, labels = self._labels(roles.entity[0]) if roles.entity else one_entity(count)
        name, names = self._labels(roles.event[0]) if roles.event else no_names(count)
        value = self._numbers(roles.value[0]) if roles.value else np.full(count, np.nan)
        others = {}
        for column in reading.layout.needed:
            if (kind := reading.kinds.get(column)) == "number":
                others[column] = self._numbers(column)
            elif kind == "text":
                others[column] = np.array([_text(row.get(column)) for row in self._rows], object)
            elif kind or any(row.get(column) is not None for row in self._rows):
                raise NotPlain
        return Parsed(np.array(lines), start, end, entity, labels, name, names, value, others)

    def _labels(self, column: str) -> tuple[Any, list[str]]:
        codes: dict[Any, int] = {}
        found = [codes.setdefault(_text(row.get(column)), len(codes)) for row in self._rows]
        if None in codes:
            raise NotPlain
        return np.array(found, np.int32), list(codes)

    def _numbers(self, column: str) -> Any:
        numbers = []
        for cell in (row.get(column) for row in self._rows):
            if type(cell) is str:
                self._exact(cell, column)
            elif not (
                cell is None or type(cell) is float or (type(cell) is int and abs(cell) < 2**53)
            ):
                raise NotPlain
            numbers.append(math.nan if cell is None else float(cell))
        return np.array(numbers)

    def _times(self, column: str) -> Ticks:
        cells = [row.get(column) for row in self._rows]
        times = [None if cell is None else self._time(cell, column) for cell in cells]
        decimals = max((time[1] for time in times if time), default=0)
        values = [time[0] * 10 ** (decimals - time[1]) if time else MISSING for time in times]
        if any(abs(value) >= 2**59 and value != MISSING for value in values):
            raise NotPlain
        return Ticks(np.array(values, np.int64), decimals)

    def _time(self, cell: Any, column: str) -> Exact:
        readings = self._reading.readings
        if readings == [NUMBER] and type(cell) in (int, str, float):
            time = self._exact(str(cell), column if type(cell) is str else None)
            return self._since_1970(*time) if self._reading.dated else time
        if readings == [ISO] and type(cell) is str and _ISO.fullmatch(cell):
            cell = datetime.fromisoformat(cell)
        elif not (readings == [TYPED] and type(cell) is datetime and 1000 <= cell.year < 3000):
            raise NotPlain
        offset = cell.utcoffset()
        if (None if offset is None else offset.total_seconds()) != self._reading.local.offset:
            raise NotPlain
        since = cell.replace(tzinfo=None) - _EPOCH - (offset or timedelta())
        return _shortest(since // _MICROSECOND, 6)

    def _since_1970(self, count: int, decimals: int) -> Exact:
        options, (low, high) = self._reading.setup.options, self._reading.limits
        seconds = Decimal(count).scaleb(-decimals) * (unit_seconds(options.unit) or 1)
        if options.time_format != "epoch" or not low <= seconds < high:
            raise NotPlain
        decimals = max(0, -int(seconds.as_tuple().exponent))
        return _shortest(int(seconds.scaleb(decimals)), decimals)

    def _exact(self, text: str, column: str | None) -> Exact:
        if not (match := _DECIMAL.fullmatch(text)):
            raise NotPlain
        whole, part = match.groups("")
        converter = self._reading.converter
        if (
            part
            and column
            and not (converter and self._reading.decimal and converter.notation.is_plain(column))
        ):
            raise NotPlain
        return _shortest(int(whole + part), len(part))


def _shortest(number: int, decimals: int) -> Exact:
    while decimals and number % 10 == 0:
        number, decimals = number // 10, decimals - 1
    return number, decimals


def _ends_early(start: Ticks, end: Ticks) -> bool:
    pairs = zip(start.values.tolist(), end.values.tolist(), strict=True)
    return any(e != MISSING and e * 10**start.decimals < s * 10**end.decimals for s, e in pairs)


def _text(cell: Any) -> str | None:
    if cell is None or (type(cell) is str and cell and cell == cell.strip()):
        return cell
    if type(cell) is not int:
        raise NotPlain
    return str(cell)
