"""From the converter's rows to a monitor's."""

import numpy as np
import polars as pl

from trdsl.arrays import Floats, Ids, Ints
from trdsl.data.column import NO_TEXT
from trdsl.data.converter import Converter, Rows
from trdsl.data.roles import Roles
from trdsl.engine.monitor.arrivals import Parsed, no_names
from trdsl.host.reader import LINE

# A numeric column, so that the converter hands back the line of each good row.
PLACE = "__place__"
_SAMPLE = r"(?i)^\s*([-+.,]*\d|true|false)"


def as_parsed(rows: Rows, converter: Converter) -> Parsed:
    assert rows.start
    others = {}
    for column, cells in rows.others.items():
        if (reader := converter.others[column]).kind == "text":
            text = reader.column(cells, rows.count)
            cells = np.array([*text.labels, None], object)[text.codes]
        others[column] = cells
    line = others.pop(PLACE).astype(np.int64)
    name, names = no_names(rows.count) if rows.name is None else encoded(rows.name)
    return Parsed(line, rows.start, rows.end, rows.entity, name, names, values_of(rows), others)


def values_of(rows: Rows) -> Floats:
    return np.full(rows.count, np.nan) if rows.value is None else rows.value


def lines_with_samples(frame: pl.DataFrame, roles: Roles) -> Ints:
    """The lines that have a number in some other column, whether or not a rule needs it."""
    columns = [pl.col(c) for c in roles.others if not frame[c].dtype.is_temporal()]
    flags = (column.cast(pl.String).str.contains(_SAMPLE) for column in columns)
    return frame.filter(pl.any_horizontal(False, *flags))[LINE].to_numpy()


def encoded(cells: pl.Series) -> tuple[Ids, list[str]]:
    """Each cell's place among the distinct texts. Unlike `Labels`, this starts afresh cheaply."""
    distinct = cells.unique().drop_nulls()
    codes = cells.cast(pl.Enum(distinct)).to_physical()
    if cells.has_nulls():
        codes = codes.cast(pl.Int32).fill_null(NO_TEXT)
    return codes.to_numpy().astype(np.int32), distinct.to_list()
