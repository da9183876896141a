"""Tables in memory, as batches of plain Polars columns."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from trdsl.data.fixed_offsets import admit_offsets
from trdsl.data.headers import distinct
from trdsl.errors import TrdslError

BATCH_ROWS = 1 << 17


def as_frame(table: Any) -> pl.DataFrame | pl.LazyFrame:
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return table
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(table, pandas.Series):
        table = table.to_frame(table.name or "value")
    if pandas and isinstance(table, pandas.DataFrame):
        return _from_pandas(table)
    if isinstance(table, Mapping) or hasattr(table, "__arrow_c_stream__"):
        admit_offsets(str(getattr(table, "schema", "")).encode())
        return pl.DataFrame(table, strict=False)
    raise TrdslError(
        f"cannot load a {type(table).__name__}; pass paths, or Polars, pandas or Arrow tables"
    )


def in_batches(frame: pl.DataFrame | pl.LazyFrame) -> Iterator[pl.DataFrame]:
    if isinstance(frame, pl.LazyFrame):
        return iter(frame.collect_batches(chunk_size=BATCH_ROWS))
    return frame.iter_slices(BATCH_ROWS)


def plain(frame: pl.DataFrame) -> pl.DataFrame:
    """Trimmed headers; a column for each field of a nested one; text for what has no other use."""
    schema = frame.schema
    while nested := [name for name, dtype in schema.items() if dtype == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
        schema = frame.schema
    changed = []
    for name, dtype in schema.items():
        if dtype.is_nested() or dtype == pl.Object:
            cells = [None if cell is None else str(cell) for cell in frame[name].to_list()]
            changed.append(pl.Series(name, cells, pl.String))
        elif isinstance(dtype, pl.Binary):
            changed.append(frame[name].bin.encode("hex"))
        elif isinstance(dtype, pl.Time):
            changed.append(frame[name].dt.to_string("%H:%M:%S%.f"))
        elif isinstance(dtype, pl.Categorical | pl.Enum | pl.Null):
            changed.append(frame[name].cast(pl.String))
    frame = frame.with_columns(changed) if changed else frame
    if (headers := distinct(schema)) != list(schema):
        frame = frame.rename(dict(zip(schema, headers, strict=True)))
    return frame


def _from_pandas(table: Any) -> pl.DataFrame:
    index = table.index
    if index.dtype.kind in "mM" or index.dtype.name.startswith("period"):
        table = table.rename_axis(index.name or "time")
    if any(name is not None for name in table.index.names):
        table = table.reset_index(allow_duplicates=True)
    columns = []
    levels = (name if isinstance(name, tuple) else (name,) for name in table.columns)
    names = distinct(".".join(filter(None, map(str, name))) for name in levels)
    for name, (_, cells) in zip(names, table.items(), strict=True):
        if cells.dtype.name.startswith("Sparse"):
            cells = cells.sparse.to_dense()
        if cells.dtype.name.startswith("period"):
            cells = cells.dt.to_timestamp()
        elif _goes_as_text(cells.dtype):
            cells = cells.map(str, na_action="ignore").astype("string")
        try:
            columns.append(pl.Series(name, cells, nan_to_null=True))
        except ImportError:
            raise TrdslError("reading this pandas table needs pyarrow; install it") from None
    return pl.DataFrame(columns)


def _goes_as_text(dtype: Any) -> bool:
    """Objects may mix numbers, text and dates, and Polars knows zones only by name."""
    labels = getattr(dtype, "categories", None)
    if labels is not None:
        dtype = labels.dtype
    if dtype.kind in "Oc" and dtype.name not in ("str", "string"):
        return True
    zone = getattr(dtype, "tz", None)
    return zone is not None and str(zone) != "UTC" and not hasattr(zone, "key")
