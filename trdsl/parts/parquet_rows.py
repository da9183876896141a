"""Ranges of the rows of a Parquet file or folder."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import attrs
import polars as pl

from trdsl.data.fixed_offsets import offsets_as_text
from trdsl.data.frames import plain
from trdsl.data.headers import distinct
from trdsl.data.inputs import Given, explained, reader_for
from trdsl.data.options import Options
from trdsl.data.readers import parquet
from trdsl.host.installed import available
from trdsl.host.reader import LINE, Table

_PLAIN_COLUMNS = 4
_READ_AT_ONCE = 1 << 20


@attrs.frozen(eq=False)
class ParquetRows:
    """Some rows of a Parquet file or folder: of each of some files, from an offset, so many."""

    path: Path
    schema: pl.Schema
    ranges: tuple[tuple[Path, int, int], ...]
    # How many of the table's rows come before.
    offset: int = 0

    @classmethod
    def of(cls, source: Given, options: Options) -> "ParquetRows | None":
        """All the rows, if the source is Parquet."""
        with explained(source.name):
            given = source.input(options) if source.is_file else None
            if not given or reader_for(given) != available("readers")["parquet"]:
                return None
            scans = {file: parquet.scan(given.path, file) for file in parquet.files(given.path)}
            counts = [scan.select(pl.len()).collect().item() for scan in scans.values()]
            ranges = tuple((file, 0, count) for file, count in zip(scans, counts, strict=True))
            return cls(given.path, parquet.schema_of(scans.values()), ranges)

    def __len__(self) -> int:
        return sum(count for _, _, count in self.ranges)

    def records(self, unread: Collection[str] = ()) -> int:
        """How many plain records would take as much memory."""
        return len(self) * max(len(self.schema) - len(unread), _PLAIN_COLUMNS) // _PLAIN_COLUMNS

    def split(self, size: int) -> Iterator["ParquetRows"]:
        ranges, offset, room = list[tuple[Path, int, int]](), self.offset, size
        for file, begin, count in self.ranges:
            while count:
                ranges.append((file, begin, taken := min(count, room)))
                begin, count, room = begin + taken, count - taken, room - taken
                if not room:
                    yield ParquetRows(self.path, self.schema, tuple(ranges), offset)
                    ranges, offset, room = [], offset + size, size
        if ranges:
            yield ParquetRows(self.path, self.schema, tuple(ranges), offset)

    def table(self, unread: Collection[str] = ()) -> Table:
        headers = zip(self.schema.items(), distinct(self.schema), strict=True)
        schema = pl.Schema(column for column, header in headers if header not in unread)
        batches = parquet.batches(self._read(schema), schema)
        return Table(self._numbered(batches), place="row", form="Parquet")

    def _read(self, schema: pl.Schema) -> Iterator[pl.LazyFrame]:
        """Each read costs a look at the file's footer and a whole row group, so they are long."""
        wanted = pl.selectors.by_name(schema.names(), require_all=False)
        for rows in self.split(_READ_AT_ONCE):
            for file, begin, count in rows.ranges:
                yield (
                    parquet.scan(self.path, file)
                    .slice(begin, count)
                    .select(wanted)
                    .collect()
                    .lazy()
                )

    def _numbered(self, batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        before = self.offset
        for batch in batches:
            yield offsets_as_text(plain(batch)).with_row_index(LINE, before + 1)
            before += len(batch)
