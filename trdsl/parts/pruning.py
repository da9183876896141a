"""Which shards each stretch of an entity needs, so that it does not open them all."""

import math
from collections.abc import Sequence
from pathlib import Path

import attrs
import numpy as np

from trdsl.arrays import Flags, Ints
from trdsl.data.records import ONGOING
from trdsl.parts.part import Part
from trdsl.parts.shard import opened


def pruned(stretches: Sequence[Part]) -> list[Part]:
    """The parts of one group of `by_entity`. They load just what they did."""
    model = stretches[0]
    if len(stretches) == 1 or not all(isinstance(s.shard, Path) for s in model.slices):
        return list(stretches)
    always, bounds = _survey(model)
    parts = []
    for part in stretches:
        needed = always.copy()
        for name, (low, high) in part.periods.items():
            needed |= _needed(bounds[name], max(low, -ONGOING), min(high, ONGOING))
        parts.append(attrs.evolve(part, slices=tuple(part.slices[p] for p in needed.nonzero()[0])))
    return parts


def _survey(part: Part) -> tuple[Flags, dict[str, Ints]]:
    """The slices that describe the entity; and each name's first and last start and last end."""
    count, tick = len(part.slices), part.outline.empty.clock.tick
    bounds = {name: np.tile([[ONGOING], [-ONGOING], [-ONGOING]], count) for name in part.margins}
    always, spans = np.zeros(count, np.bool_), {}
    for place, (path, begin, end) in enumerate(part.slices):
        shard = opened(path)
        factor, always[place] = shard.tick / tick, bool(shard.facts)
        if begin < end:
            spans[place] = int(shard.first[begin]) * factor, int(shard.last[begin]) * factor
        for name, found in bounds.items():
            own = shard.own.get(name)
            if track := own.take(own.of_entities(begin, end)) if own else shard.shared.get(name):
                first, last = (track.origin + int(track.start[at]) for at in (0, -1))
                # Where other shards have ends, a record with none is ongoing.
                latest = ONGOING if track.end is None else int(track.end.max())
                found[2, place] = latest if latest == ONGOING else math.floor(latest * factor)
                found[:2, place] = math.floor(first * factor), math.floor(last * factor)
    always[min(spans, key=lambda place: spans[place][0])] = True
    always[max(spans, key=lambda place: spans[place][1])] = True
    return always, bounds


def _needed(bounds: Ints, low: float, high: float) -> Flags:
    """Those with records in the period, or with one of those that `Track.around` adds."""
    first, last, end = bounds
    has = first <= last
    before, after = has & (last < low), has & (first >= high)
    needed: Flags = has & ~before & ~after
    needed |= before & (last == last.max(initial=-ONGOING, where=before))
    needed |= after & (first == first.min(initial=ONGOING, where=after))
    if before.any():
        needed[[first.argmin(), np.where(before, end, -ONGOING).argmax()]] = True
    return needed
