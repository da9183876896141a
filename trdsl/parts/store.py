"""A data set as shards, with what is true only of all of them together."""

import uuid
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import attrs
import numpy as np

from trdsl.arrays import Ints
from trdsl.data.column import Column
from trdsl.data.dataset import Dataset
from trdsl.data.records import ONGOING, Records
from trdsl.data.rescale import moments_of
from trdsl.errors import TrdslError
from trdsl.language import ast
from trdsl.language.rules import Rule
from trdsl.parts.shard import Shard

# A column that no rule reads. Only its name is known.
UNREAD = Column()


@attrs.frozen
class Needed:
    """What a store must hold."""

    names: frozenset[str]
    columns: frozenset[str] = frozenset()
    every_event: bool = False
    moments: bool = False
    every_series: bool = False

    @classmethod
    def by(cls, rules: Sequence[Rule]) -> "Needed":
        sides = {rule.preamble.expanded(side) for rule in rules for side in (rule.body, rule.head)}
        nodes = [node for side in sides for node in side.walk()]
        return cls(
            frozenset(node.text for node in nodes if isinstance(node, ast.Name)),
            frozenset(node.column for node in nodes if isinstance(node, ast.Cell)),
            any(isinstance(node, ast.Call) and not node.arguments for node in nodes),
            any(rule.preamble.in_steps for rule in rules),
        )

    def names_in(self, data: Dataset) -> frozenset[str]:
        return self.names.union(data.events * self.every_event, data.series * self.every_series)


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
        read = read_columns(self.empty.columns)
        empty = attrs.evolve(self.empty, own=own, shared=shared, columns=read, origins=())
        return attrs.evolve(self, empty=empty)


@attrs.frozen(eq=False)
class Store:
    """Shards in the order of their rows. Any of them may hold any entity, at any time."""

    outline: Outline
    shards: tuple[Shard | Path, ...]
    records: int
    # The folder of the shards, unless they are in memory.
    scratch: Path | None = None

    @classmethod
    def of(cls, data: Dataset, needed: Needed) -> "Store":
        shard = Shard.of(data, needed.names_in(data), needed.columns)
        moments = moments_of(data) if needed.moments else None
        outline = Outline(emptied(data, needed.columns), longest(shard), moments=moments)
        return cls(outline, (shard,), len(shard))


def kept(shard: Shard, scratch: Path | None) -> Shard | Path:
    if scratch is None:
        return shard
    try:
        shard.save(path := scratch / uuid.uuid4().hex)
    except OSError as error:
        raise TrdslError(
            f"cannot write a part to {scratch} ({error.strerror}); set TMPDIR to a folder with room"
        ) from None
    return path


def longest(shard: Shard) -> dict[str, int]:
    return {name: track.longest() for name, track in {**shard.own, **shard.shared}.items()}


def emptied(data: Dataset, columns: Collection[str]) -> Dataset:
    """One entity that spans the data, and has no records. Only those columns keep their kinds."""

    first, last = np.array(data.extent)[:, None]
    return Dataset(
        data.clock,
        ("",),
        {name: no_records(records) for name, records in data.own.items()},
        first,
        last,
        last,
        {name: no_records(records) for name, records in data.shared.items()},
        {n: no_cells(data.columns[n]) if n in columns else UNREAD for n in data.columns},
        {name: no_cells(column) for name, column in data.facts.items()},
        data.counters,
        data.constants,
        data.origins,
    )


def no_records(records: Records) -> Records:
    none = Records.empty(1)
    value = None if records.value is None else np.empty(0)
    return attrs.evolve(none, end=None if records.end is None else none.start, value=value)


def no_cells(column: Column) -> Column:
    numbers = None if column.numbers is None else np.empty(0)
    codes = None if column.codes is None else np.empty(0, np.int32)
    return Column(numbers, codes, column.labels[:1])


def read_columns(columns: Mapping[str, Column]) -> dict[str, Column]:
    """Those that are not `UNREAD`."""
    return {n: c for n, c in columns.items() if c.numbers is not None or c.codes is not None}
