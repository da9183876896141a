"""A data set as shards, with what is true only of all of them together."""

import uuid
from collections.abc import Collection, Mapping
from pathlib import Path

import attrs
import numpy as np

from trdsl.arrays import Ints
from trdsl.data.column import Column
from trdsl.data.dataset import Dataset
from trdsl.data.records import ONGOING, Records
from trdsl.parts.shard import Shard


@attrs.frozen(eq=False)
class Outline:
    """What a part cannot tell from its own records."""

    # The clock, the extent, and the kind of each name, column and fact, with no records.
    empty: Dataset
    # The greatest duration of each name that has ends.
    longest: Mapping[str, int]
    # The first and last time of the shared records, which count for every entity.
    common: tuple[int, int] = (ONGOING, -ONGOING)
    # The first and last time of an entity that has no records.
    end: int = 0
    # Where the data ends, if the shards do not say it for each entity.
    until: int | None = None
    # The distinct times of all names, if they were asked for.
    moments: Ints | None = None

    def only(self, names: Collection[str]) -> "Outline":
        """Without what parts of those names do not need, since it travels with each."""
        own, shared = (
            {name: side[name] for name in names if name in side}
            for side in (self.empty.own, self.empty.shared)
        )
        read = {n: c for n, c in self.empty.columns.items() if c.numbers is not c.codes}
        empty = attrs.evolve(self.empty, own=own, shared=shared, columns=read, origins=())
        return attrs.evolve(self, empty=empty)


@attrs.frozen(eq=False)
class Store:
    """Shards in the order of their rows. Any of them may hold any entity, at any time."""

    outline: Outline
    shards: tuple[Shard | Path, ...]
    # The folder of the shards, unless they are in memory.
    scratch: Path | None = None

    @classmethod
    def of(cls, data: Dataset, names: Collection[str], columns: Collection[str] = ()) -> "Store":
        """Those names and columns of loaded data."""
        shard = Shard.of(data, names, columns)
        return cls(Outline(emptied(data, columns), longest(shard)), (shard,))


def kept(shard: Shard, scratch: Path | None) -> Shard | Path:
    if scratch is None:
        return shard
    shard.save(path := scratch / uuid.uuid4().hex)
    return path


def longest(shard: Shard) -> dict[str, int]:
    return {name: track.longest() for name, track in {**shard.own, **shard.shared}.items()}


def emptied(data: Dataset, columns: Collection[str]) -> Dataset:
    """One entity that spans the data, and has no records. Only those columns keep their kinds."""

    def no_cells(column: Column) -> Column:
        numbers = None if column.numbers is None else np.empty(0)
        codes = None if column.codes is None else np.empty(0, np.int32)
        return Column(numbers, codes, column.labels[:1])

    first, last = np.array(data.extent)[:, None]
    return Dataset(
        data.clock,
        ("",),
        {name: no_records(records) for name, records in data.own.items()},
        first,
        last,
        last,
        {name: no_records(records) for name, records in data.shared.items()},
        {n: no_cells(data.columns[n]) if n in columns else Column() for n in data.columns},
        {name: no_cells(column) for name, column in data.facts.items()},
        data.counters,
        data.constants,
        data.origins,
    )


def no_records(records: Records) -> Records:
    none = Records.empty(1)
    value = None if records.value is None else np.empty(0)
    return attrs.evolve(none, end=None if records.end is None else none.start, value=value)
