"""Some rows of a data set, sorted as a dataset has them, in memory or in a scratch file."""

import math
import mmap
import pickle
from collections.abc import Collection, Mapping
from fractions import Fraction
from pathlib import Path

import attrs
import numpy as np

from trdsl.arrays import Ints
from trdsl.data.column import NO_TEXT, Column
from trdsl.data.dataset import Dataset
from trdsl.parts.texts import Names, Texts, packed
from trdsl.parts.track import Cells, Track

_ALIGNED = 64


@attrs.frozen(eq=False)
class Shard:
    """Times count the shard's own ticks. Its tracks number its entities from `first_entity`."""

    tick: Fraction
    entities: Names
    # For each entity, as in a dataset, over all names. `first > last` if it has no record here.
    first: Ints
    last: Ints
    until: Ints
    own: Mapping[str, Track]
    shared: Mapping[str, Track]
    facts: Mapping[str, Cells]
    # What the codes of each text column, and of each fact, stand for.
    column_labels: Mapping[str, Texts]
    fact_labels: Mapping[str, Texts]
    first_entity: int = 0

    @classmethod
    def of(cls, data: Dataset, names: Collection[str], columns: Collection[str]) -> "Shard":
        """Only those names and columns. A name that stands for a fact is kept as the fact."""
        read = {name: data.columns[name] for name in columns if name in data.columns}
        facts = {name: data.facts[name] for name in (*columns, *names) if name in data.facts}
        own, shared = (
            {n: Track.of(side[n], read) for n in names if n in side and n not in data.constants}
            for side in (data.own, data.shared)
        )
        return cls(
            data.clock.tick,
            packed(data.entities),
            data.first,
            data.last,
            data.until,
            own,
            shared,
            {name: (column.numbers, column.codes) for name, column in facts.items()},
            {name: Texts.of(column.labels) for name, column in read.items()},
            {name: Texts.of(column.labels) for name, column in facts.items()},
        )

    def __len__(self) -> int:
        return sum(map(len, [*self.own.values(), *self.shared.values()]))

    @property
    def is_plain(self) -> bool:
        """Whether it has only entities' own records."""
        return bool(len(self.entities)) and not self.facts

    def cut(
        self, begin: int, end: int, periods: Mapping[str, tuple[float, float]], tick: Fraction
    ) -> "Shard":
        """Those entities, and the names in `periods`, which count ticks of that length.

        Only one entity can be cut in time.
        """

        def kept(name: str, track: Track, run: slice) -> Track:
            low, high = (
                edge if math.isinf(edge) else math.ceil(edge * tick / self.tick)
                for edge in periods[name]
            )
            return track.around(run, low, high)

        places, entities = slice(begin, end), (self.first_entity + begin, self.first_entity + end)
        return attrs.evolve(
            self,
            entities=self.entities[places],
            first=self.first[places],
            last=self.last[places],
            until=self.until[places],
            own={
                n: kept(n, t, t.of_entities(*entities)) for n, t in self.own.items() if n in periods
            },
            shared={
                n: kept(n, t, slice(0, len(t))) for n, t in self.shared.items() if n in periods
            },
            facts={
                name: (None if a is None else a[places], None if b is None else b[places])
                for name, (a, b) in self.facts.items()
            },
            first_entity=entities[0],
        )

    def save(self, path: Path) -> None:
        own, shared = ({n: t.compact() for n, t in s.items()} for s in (self.own, self.shared))
        arrays: list[pickle.PickleBuffer] = []
        shard = attrs.evolve(self, own=own, shared=shared)
        outline = pickle.dumps(shard, 5, buffer_callback=arrays.append)
        with path.open("wb") as file:
            pickle.dump((outline, [array.raw().nbytes for array in arrays]), file)
            for array in arrays:
                file.write(bytes(-file.tell() % _ALIGNED))
                file.write(array.raw())


def opened(shard: Shard | Path) -> Shard:
    """A saved shard's arrays lie on its file, so only what is used is read."""
    if isinstance(shard, Shard):
        return shard
    with shard.open("rb") as file:
        outline, sizes = pickle.load(file)
        place, content = (
            file.tell(),
            memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)),
        )
    arrays = []
    for size in sizes:
        place += -place % _ALIGNED + size
        arrays.append(content[place - size : place])
    saved: Shard = pickle.loads(outline, buffers=arrays)
    return saved


def as_column(cells: Cells, labels: Texts) -> Column:
    """With only the labels that those cells have."""
    numbers, codes = cells
    if codes is None:
        return Column(numbers)
    present = np.zeros(len(labels) + 1, np.bool_)
    present[codes] = True
    places = np.append(present[:-1].cumsum() - 1, NO_TEXT).astype(np.int32)
    return Column(
        numbers, places[codes], tuple(map(labels.item, np.flatnonzero(present[:-1]).tolist()))
    )
