"""Finding each table's roles and size, and cutting Parquet tables into ranges of rows."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial

import attrs
import polars as pl

from trdsl.data.cells import CellReader, Kind
from trdsl.data.faults import BadRows
from trdsl.data.frames import BATCH_ROWS
from trdsl.data.headers import distinct
from trdsl.data.inputs import Given, explained, stems
from trdsl.data.loading import with_file
from trdsl.data.numbers import Notation
from trdsl.data.options import Options
from trdsl.data.roles import Roles, check_named, find_roles
from trdsl.data.wanted import usual_spelling
from trdsl.errors import in_file, notices
from trdsl.host.reader import LINE, Table
from trdsl.parts.parquet_rows import ParquetRows


@attrs.frozen(eq=False)
class Extract:
    """A table, or some of its rows, with what the whole load says about it."""

    file: str
    # Its place among all the tables.
    number: int
    stem: str
    labels: Mapping[str, str]
    alone: bool
    roles: Roles
    # Parquet, which any worker can read; or else what gives the whole table.
    rows: ParquetRows | Callable[[], Table]
    # The columns of text that may be read as numbers, and so may make a row bad.
    parsed: frozenset[str]
    # The table's first rows, if this is a later range. They settle how its cells are read.
    opening: ParquetRows | None = None
    # The columns that no rule needs.
    unread: frozenset[str] = frozenset()
    # The columns that are named like an event in other rows, and so make no series.
    events: frozenset[str] = frozenset()
    # How to read the columns that these rows alone would get wrong.
    kinds: Mapping[str, Kind] = attrs.field(factory=dict)

    def table(self, options: Options) -> Table:
        table = self.rows.table(self.unread) if isinstance(self.rows, ParquetRows) else self.rows()
        return attrs.evolve(table, batches=with_file(table.batches, self.stem, options))

    def first_rows(self, options: Options) -> list[pl.DataFrame]:
        if self.opening is None:
            return []
        return [pl.concat(attrs.evolve(self, rows=self.opening).table(options).batches)]

    def split(self, size: int, words: Collection[str] | None) -> Iterator["Extract"]:
        """Ranges that take about the memory of `size` records. `words` are what the rules read."""
        if not isinstance(self.rows, ParquetRows) or not self.roles.time:
            yield self
            return
        unread = frozenset() if words is None else self._unread(self.rows.schema, words)
        size = max(size * len(self.rows) // self.rows.records(unread), 1)
        for rows in self.rows.split(size):
            opening = next(self.rows.split(min(size, BATCH_ROWS))) if rows.offset else None
            yield attrs.evolve(self, rows=rows, opening=opening, unread=unread)

    def _unread(self, schema: pl.Schema, words: Collection[str]) -> frozenset[str]:
        roles, words = self.roles, set(map(usual_spelling, words))
        types = dict(zip(distinct(schema), schema.values(), strict=True))
        needed = {*roles.time, *roles.end, *roles.duration, *roles.event, *roles.entity}
        needed |= self.parsed
        needed |= {*roles.value, *(name for name in roles.others if usual_spelling(name) in words)}
        if not roles.event:
            # Any one series has a record for each row, and so says when each entity has data.
            series = [
                n for n in roles.others if n not in roles.text and types.get(n, pl.Null).is_float()
            ]
            if not series:
                return frozenset()
            needed |= set() if needed.intersection(series) else {series[0]}
            needed |= {
                n for n in roles.others if any(w.startswith(f"{usual_spelling(n)}.") for w in words)
            }
        # A nested column stands for several.
        return frozenset(n for n, kind in types.items() if n not in needed and kind != pl.Struct)


def extracts(
    given: Sequence[Given],
    rows: Sequence[ParquetRows | None],
    labels: Sequence[Mapping[str, str]],
    options: Options,
) -> list[Extract]:
    """One for each table that has rows and roles."""
    found, headers, alone = list[Extract](), dict[str, None](), len(given) == 1
    for source, whole, stem, names in zip(given, rows, stems(given), labels, strict=True):
        if whole is not None and not len(whole) and not alone:
            notices.warning(f"{source.name}: the file has no rows")
        with explained(source.name):
            tables = (
                source.tables(options)
                if whole is None
                else (first.table() for first in itertools.islice(whole.split(BATCH_ROWS), 1))
            )
            for place, table in enumerate(tables):
                frames = BadRows(source.name, table.place).sift(table.batches)
                if (first := next(with_file(frames, stem, options), None)) is None:
                    continue
                headers |= dict.fromkeys((sample := first.drop(LINE)).columns)
                with in_file(source.name):
                    if alone:
                        check_named(options, list(headers))
                    roles = find_roles(sample, options, table.roles, alone)
                if roles.time or roles.entity:
                    content = whole or partial(_table, source, options, place)
                    parsed = frozenset(n for n in roles.others if _is_parsed(sample[n], options))
                    found.append(
                        Extract(source.name, len(found), stem, names, alone, roles, content, parsed)
                    )
    check_named(options, list(headers))
    return found


def _is_parsed(cells: pl.Series, options: Options) -> bool:
    if cells.dtype != pl.String:
        return False
    reader = CellReader(cells.name, Notation(options.decimal, None))
    reader.study(cells)
    return reader.kind != "text"


def _table(source: Given, options: Options, place: int) -> Table:
    return next(itertools.islice(source.tables(options), place, None))
