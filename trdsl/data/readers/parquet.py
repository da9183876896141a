"""Parquet files, and folders of them with partitions named as `year=2024`."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from trdsl.data.frames import in_batches
from trdsl.host.reader import Input, Table


def recognises(source: Input) -> bool:
    return source.head.startswith(b"PAR1") or (source.path.is_dir() and bool(_files(source.path)))


def read(source: Input) -> Iterator[Table]:
    if source.path.is_dir():
        # A partition's value is text, so that `machine=007` keeps its zeros.
        scans = [
            _scan(file).with_columns(
                pl.lit(value, pl.String).alias(key) for key, value in _partitions(source.path, file)
            )
            for file in _files(source.path)
        ]
    else:
        scans = [_scan(source.path)]
    yield Table(_batches(scans), form="Parquet")


def _scan(file: Path) -> pl.LazyFrame:
    scan = pl.scan_parquet(file, glob=False, hive_partitioning=False)
    return scan.drop("__index_level_0__", strict=False)


def _batches(scans: list[pl.LazyFrame]) -> Iterator[pl.DataFrame]:
    columns = pl.concat([scan.clear() for scan in scans], how="diagonal_relaxed").collect()
    for scan in scans:
        for batch in in_batches(scan):
            alike = batch.schema == columns.schema
            yield batch if alike else pl.concat([columns, batch], how="diagonal_relaxed")


def _files(folder: Path) -> list[Path]:
    """Writers keep their logs and unfinished parts under names that start with `_` or `.`."""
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
