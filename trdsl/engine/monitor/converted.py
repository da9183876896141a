"""From the converter's rows to a monitor's."""

import numpy as np
import polars as pl

from trdsl.arrays import Floats, Ids, Ints
from trdsl.data.column import NO_TEXT
from trdsl.data.converter import Converter, Rows
from trdsl.data.roles import Roles
from trdsl.engine.monitor.arrivals import Labels, Parsed, no_names, one_entity
from trdsl.host.reader import LINE

# A numeric column, so that the converter hands back the line of each good row.
PLACE = "__place__"
_CROWD = 4096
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
    labels: Labels
    if rows.entity is not None and is_crowd(rows.entity):
        entity, labels = np.arange(rows.count, dtype=np.int32), rows.entity
    else:
        entity, labels = one_entity(rows.count) if rows.entity is None else encoded(rows.entity)
    name, names = no_names(rows.count) if rows.name is None else encoded(rows.name)
    return Parsed(line, rows.start, rows.end, entity, labels, name, names, values_of(rows), others)


def is_crowd(labels: pl.Series) -> bool:
    """Whether there are many rows, and they seldom repeat an entity."""
    return len(labels) > _CROWD and labels.head(_CROWD).n_unique() > _CROWD // 2


def values_of(rows: Rows) -> Floats:
    return np.full(rows.count, np.nan) if rows.value is None else rows.value


def lines_with_samples(frame: pl.DataFrame, roles: Roles) -> Ints:
    """The lines that have a number in some other column, whether or not a rule needs it."""
    columns = [pl.col(c) for c in roles.others if not frame[c].dtype.is_temporal()]
    flags = (column.cast(pl.String).str.contains(_SAMPLE) for column in columns)
    return frame.filter(pl.any_horizontal(False, *flags))[LINE].to_numpy()


def encoded(cells: pl.Series) -> tuple[Ids, list[str]]:
    """Each cell's place among the distinct texts. Unlike `Labels`, this starts afresh cheaply."""
    distinct = cells.unique()
    if cells.dtype.is_integer():
        numbers = distinct.to_numpy()
        places = np.empty(numbers.max() + 1, np.int32)
        places[numbers] = np.arange(len(numbers))
        return places[cells.to_numpy()], list(map(str, numbers.tolist()))
    if cells.has_nulls():
        distinct = distinct.drop_nulls()
    codes = cells.cast(pl.Enum(distinct)).to_physical()
    if cells.has_nulls():
        codes = codes.cast(pl.Int32).fill_null(NO_TEXT)
    return codes.to_numpy().astype(np.int32), distinct.to_list()
