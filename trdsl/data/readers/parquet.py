"""Parquet files, and folders of them with partitions named as `year=2024`."""

import base64
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from trdsl.data.fixed_offsets import admit_offsets
from trdsl.data.frames import BATCH_ROWS
from trdsl.host.reader import Input, Table

# Polars' streaming beats slices, but reads far ahead. Beside so many rows, that is little.
_LONG = 24_000_000


def recognises(source: Input) -> bool:
    return source.head.startswith(b"PAR1") or (source.path.is_dir() and bool(files(source.path)))


def read(source: Input) -> Iterator[Table]:
    scans = [scan(source.path, file) for file in files(source.path)]
    yield Table(batches(scans, schema_of(scans)), form="Parquet")


def scan(source: Path, file: Path) -> pl.LazyFrame:
    """One of the source's files. A partition is text, so that `machine=007` keeps its zeros."""
    with file.open("rb") as content:
        admit_offsets(base64.b64decode(pl.read_parquet_metadata(content).get("ARROW:schema", "")))
    rows = pl.scan_parquet(file, glob=False, hive_partitioning=False)
    partitions = (pl.lit(value, pl.String).alias(key) for key, value in _partitions(source, file))
    return rows.drop("__index_level_0__", strict=False).with_columns(partitions)


def schema_of(scans: Iterable[pl.LazyFrame]) -> pl.Schema:
    return pl.concat([rows.clear() for rows in scans], how="diagonal_relaxed").collect_schema()


def batches(scans: Iterable[pl.LazyFrame], schema: pl.Schema) -> Iterator[pl.DataFrame]:
    """With just the columns of the schema."""
    columns = pl.DataFrame(schema=schema)
    for rows in scans:
        unread = [name for name in rows.collect_schema() if name not in schema]
        for batch in _slices(rows.drop(pl.selectors.by_name(unread))):
            alike = batch.schema == schema
            yield batch if alike else pl.concat([columns, batch], how="diagonal_relaxed")


def _slices(rows: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    count = rows.select(pl.len()).collect().item()
    if count >= _LONG:
        return iter(rows.collect_batches(chunk_size=2 * BATCH_ROWS))
    size = BATCH_ROWS * (1 + (2 * count >= _LONG))
    return (rows.slice(offset, size).collect() for offset in range(0, count, size))


def files(folder: Path) -> list[Path]:
    """Writers keep their logs and unfinished parts under names that start with `_` or `.`."""
    if not folder.is_dir():
        return [folder]
    found = (file for file in folder.rglob("*") if file.suffix.lower() in (".parquet", ".pq"))
    return sorted(
        file
        for file in found
        if file.is_file() and not any(part[0] in "._" for part in file.relative_to(folder).parts)
    )


def _partitions(folder: Path, file: Path) -> Iterator[tuple[str, str | None]]:
    for part in file.relative_to(folder).parent.parts:
        key, is_partition, value = part.partition("=")
        if is_partition:
            yield key, None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
