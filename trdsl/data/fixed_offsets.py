"""Typed columns whose zone is an offset such as +05:30, since Polars knows zones only by name."""

import os
import re
from datetime import timedelta

import polars as pl

from trdsl.data.date_formats import offset_of


def admit_offsets(arrow_schema: bytes) -> None:
    """Polars panics on such a column, and its only switch for that is for the whole process."""
    if re.search(rb"[+-]\d\d:(?!00)\d\d", arrow_schema):
        os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")


def offsets_as_text(frame: pl.DataFrame) -> pl.DataFrame:
    for name, dtype in frame.schema.items():
        zone = getattr(dtype, "time_zone", None)
        if zone and (ahead := offset_of(zone)):
            utc = frame[name].to_physical().cast(pl.Datetime(dtype.time_unit))  # type: ignore[attr-defined]
            local = utc + timedelta(seconds=ahead)
            frame = frame.with_columns(local.dt.to_string("%Y-%m-%d %H:%M:%S%.f") + zone)
    return frame
