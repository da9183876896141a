"""Sorting runs of shards together, where every part would have to open a great many."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import attrs

from trdsl.parts.part import Part
from trdsl.parts.pruning import pruned
from trdsl.parts.reach import NO_MARGIN
from trdsl.parts.shard import Shard, opened
from trdsl.parts.splitting import by_entity, split
from trdsl.parts.store import Store, kept
from trdsl.parts.workers import Workers

# To open a shard takes as long as to merge this many records.
_OPENING = 9_000
_FEW = 16


def merged(store: Store, workers: Workers) -> Store:
    """The same records, in shards that each hold few entities or a short time, if that pays.

    Runs of about the square root of their number make the openings of both steps about equal.
    """
    size, count = workers.part_size(store.records), len(store.shards)
    if count <= _FEW or count * _OPENING < size:
        return store
    if sum(len(part.slices) for part in _parts(store, size)) * _OPENING < 2 * store.records:
        return store
    shards: list[Shard | Path] = []
    for run in _runs(store.shards, math.isqrt(2 * count)):
        if len(run) == 1:
            shards += run
            continue
        parts = _parts(attrs.evolve(store, shards=run), workers.piece_size(store.records))
        shards += workers.map(partial(_saved, store.scratch), parts)
        for path in run:
            assert isinstance(path, Path)
            path.unlink()
    return attrs.evolve(store, shards=tuple(shards))


def _parts(store: Store, size: int) -> list[Part]:
    margins = dict.fromkeys(store.outline.longest, NO_MARGIN)
    return [part for group in by_entity(split(store, margins, size)) for part in pruned(group)]


def _runs(shards: Sequence[Shard | Path], length: int) -> Iterator[tuple[Shard | Path, ...]]:
    """In order, since that decides ties. A shard of facts or of shared records stays alone."""
    for is_plain, alike in itertools.groupby(shards, lambda shard: opened(shard).is_plain):
        while run := tuple(itertools.islice(alike, length if is_plain else 1)):
            yield run


def _saved(scratch: Path | None, part: Part, limit: int) -> Shard | Path:
    return kept(part.shard(limit), scratch)
