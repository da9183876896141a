"""Choosing where to cut a store, from a sample of its records."""

import bisect
import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from trdsl.parts.part import ALWAYS, Margin, Part, Slice
from trdsl.parts.shard import Shard, opened
from trdsl.parts.store import Store
from trdsl.parts.texts import Rank, rank

_SAMPLES_A_PART = 256


class _Group(NamedTuple):
    """The entities from `start` up to the next group's, and the times at which to cut them."""

    start: tuple[Any, ...]
    cuts: tuple[int, ...] = ()


def split(
    store: Store,
    margins: Mapping[str, Margin],
    size: int,
    copied: Collection[str] = (),
) -> list[Part]:
    """Parts that own about `size` records each, in order of entity and time.

    `copied` has the shared names that the work copies for each entity.
    """
    groups = list(_Sample(store, margins, size, copied).groups())
    slices: list[list[Slice]] = [[] for _ in groups]
    for shard in store.shards:
        content = opened(shard)
        places, key = range(len(content.entities)), partial(rank, content.entities)
        edges = [bisect.bisect_left(places, group.start, key=key) for group in groups]
        for found, (begin, end) in zip(
            slices, itertools.pairwise([*edges, len(places)]), strict=True
        ):
            if begin < end or content.shared:
                found.append(Slice(shard, begin, end))
    outline = store.outline.only(margins)
    return [
        Part(outline, margins, owned, tuple(found))
        for group, found in zip(groups, slices, strict=True)
        if any(begin < end for _, begin, end in found)
        for owned in itertools.pairwise([ALWAYS[0], *group.cuts, ALWAYS[1]])
    ]


def by_entity(parts: Iterable[Part]) -> list[list[Part]]:
    """The stretches of each entity together, and any other part alone."""
    groups: list[list[Part]] = []
    for part in parts:
        if part.owned[0] == ALWAYS[0]:
            groups.append([])
        groups[-1].append(part)
    return groups


class _Sample:
    """One in every `stride` records, and of the shards' entities."""

    def __init__(
        self, store: Store, margins: Mapping[str, Margin], size: int, copied: Collection[str]
    ) -> None:
        self._size, self._stride = size, max(size // _SAMPLES_A_PART, 1)
        self._random = np.random.default_rng(0)
        self._weights: dict[Rank, int] = defaultdict(int)
        # Only of the names that a cut in time makes fewer.
        self._times: dict[Rank, list[int]] = defaultdict(list)
        self._shared_times: list[int] = []
        self._tick, self._margins = store.outline.empty.clock.tick, margins
        shared: dict[str, int] = defaultdict(int)
        for shard in map(opened, store.shards):
            self._add(shard)
            for name in margins.keys() & shard.shared:
                shared[name] += len(shard.shared[name])
        # Shared records that are only searched cost nothing more for each entity, if they fit.
        weight = sum(count for name, count in shared.items() if name in copied or count > size)
        if weight:
            for entity in {entity for shard in store.shards for entity in _ranks(opened(shard))}:
                self._weights[entity] += weight

    def _add(self, shard: Shard) -> None:
        for place in self._drawn(len(shard.entities)).tolist():
            self._weights[rank(shard.entities, place)] += self._stride
        for name, margin in self._margins.items():
            if (track := shard.own.get(name) or shard.shared.get(name)) is None:
                continue
            drawn, factor = self._drawn(len(track)), shard.tick / self._tick
            starts = (track.origin + start for start in track.start[drawn].tolist())
            times = [start * factor.numerator // factor.denominator for start in starts]
            if name in shard.shared:
                self._shared_times += times * (math.inf not in margin)
                continue
            for place, time in zip(track.entity[drawn].tolist(), times, strict=True):
                entity = rank(shard.entities, place)
                self._weights[entity] += self._stride
                self._times[entity] += [time] * (math.inf not in margin)

    def _drawn(self, count: int) -> Any:
        # Without a random start, shards that are alike would all be sampled at the same entities.
        return np.arange(self._random.integers(self._stride), count, self._stride)

    def groups(self) -> Iterator[_Group]:
        yield _Group(())
        held = 0
        for entity, weight in sorted(self._weights.items()):
            if weight > self._size:
                yield _Group(entity, self._cuts(entity))
                # This sorts right after the entity.
                yield _Group((*entity, None))
                held = 0
            elif (held := held + weight) > self._size:
                yield _Group(entity)
                held = weight

    def _cuts(self, entity: Rank) -> tuple[int, ...]:
        times = sorted(self._times[entity] + self._shared_times)
        count = -(-len(times) * self._stride // self._size)
        cuts = {times[len(times) * part // count] for part in range(1, count)}
        return tuple(sorted(cuts.difference(times[:1])))


def _ranks(shard: Shard) -> Iterator[Rank]:
    return (rank(shard.entities, place) for place in range(len(shard.entities)))
