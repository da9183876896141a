"""A part of a data set: some whole entities, or a stretch of time of one."""

import copy
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from trdsl.data.dataset import Dataset
from trdsl.parts.joining import Joiner
from trdsl.parts.memory import TooLarge
from trdsl.parts.shard import Shard, opened
from trdsl.parts.store import Outline

ALWAYS = (-math.inf, math.inf)


class Margin(NamedTuple):
    """How many ticks of a name to read on each side of a stretch. Either may be infinite."""

    before: float
    after: float


class Slice(NamedTuple):
    """A shard's entities from `begin` up to `end`."""

    shard: Shard | Path
    begin: int
    end: int


@attrs.frozen(eq=False)
class Part:
    """Picklable, and small unless the data is in memory. Each record is owned by just one part.

    A part owns its entities' records that start from `owned[0]` up to `owned[1]`. Unless that is
    `ALWAYS`, it has one entity, whose other stretches are the parts next to it.
    """

    outline: Outline
    margins: Mapping[str, Margin]
    owned: tuple[float, float] = ALWAYS
    slices: tuple[Slice, ...] = ()

    @property
    def is_stretch(self) -> bool:
        return self.owned != ALWAYS

    @property
    def periods(self) -> dict[str, tuple[float, float]]:
        """From when up to when each name is read."""
        low, high = self.owned
        return {name: (low - m.before, high + m.after) for name, m in self.margins.items()}

    def load(self, limit: float = math.inf) -> Dataset:
        """The names in `margins`, each with its margin and the records that `Track.around` adds.

        The clock, each name's kind, and each entity's first and last time are the whole data's.
        """
        return self._joiner(limit).dataset(self.margins)

    def shard(self, limit: float) -> Shard:
        """Just the part's own records, if its shards are plain."""
        return self._joiner(limit).shard(self.margins, *self.owned)

    def _joiner(self, limit: float) -> Joiner:
        shards, size = [], 0
        for piece in self.slices:
            size += len(shard := self._cut(piece))
            is_mapped = isinstance(piece.shard, Path)
            shards.append(_unmapped(shard, piece.shard) if is_mapped and size <= limit else shard)
        joiner = Joiner(self.outline, shards)
        if size > limit:
            label = joiner.entities[0] if len(joiner.entities) == 1 else ""
            raise TooLarge(
                f"{size:,} records{f' of {label!r}' * bool(label)} are needed at once, and about "
                f"{limit:,} fit in memory: {self._why_large(shards)}, or allow more with --memory"
            )
        return joiner

    def _cut(self, piece: Slice) -> Shard:
        tick = self.outline.empty.clock.tick
        return opened(piece.shard).cut(piece.begin, piece.end, self.periods, tick)

    def _why_large(self, shards: Sequence[Shard]) -> str:
        def count(name: str) -> int:
            return sum(len({**shard.own, **shard.shared}.get(name, ())) for shard in shards)

        if math.inf in self.margins[name := max(self.margins, key=count)]:
            return f"the rules may look at any record of {name!r}; give their windows finite edges"
        return f"too many of {name!r} lie within reach of one moment; narrow the windows"

    def __reduce__(self) -> tuple[Any, ...]:
        """Of data in memory, only the part's own records travel."""
        slices = tuple(
            Slice(self._cut(piece), 0, piece.end - piece.begin)
            if isinstance(piece.shard, Shard)
            else piece
            for piece in self.slices
        )
        return Part, (self.outline, self.margins, self.owned, slices)


def _unmapped(cut: Shard, file: Shard | Path) -> Shard:
    """A copy, since a mapped file holds in memory megabytes around each place that was read."""
    records = copy.deepcopy(attrs.evolve(cut, column_labels={}, fact_labels={}))
    if not (cut.column_labels or cut.fact_labels):
        return records
    whole = opened(file)
    return attrs.evolve(records, column_labels=whole.column_labels, fact_labels=whole.fact_labels)
