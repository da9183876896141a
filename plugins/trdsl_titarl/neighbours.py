"""Removing rules that only echo what happens in neighbouring entities.

In a network, an alarm on one device sets off alarms on the next. Two effects of a neighbour's
alarm then seem to follow each other, and no rule within one entity can explain that away. Where
entities do not act on each other, nothing is removed.
"""

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Floats, Ids, Ints
from trdsl.mining.search import REDUNDANT
from trdsl.parallel import in_threads
from trdsl.stats.rates import evidence_needed
from trdsl_titarl.axis import Axis
from trdsl_titarl.causes import PARTS, Causes, fitted_links
from trdsl_titarl.draft import Draft
from trdsl_titarl.space import Space, Stream
from trdsl_titarl.stretches import Stretch
from trdsl_titarl.windows import Pieces, count_in, places_in

_MOST_ENTITIES = 1_000
_MOST_PAIRS = 4_000_000


@attrs.frozen(eq=False)
class Learned:
    """What is left of a draft once its head is done: no activations, unless it may be an echo."""

    rule: trdsl.Rule
    # The number of its head's stream.
    head: int
    window: Pieces
    activations: Ints
    # Whether other entities' heads come after the activations more often than before them.
    is_coupled: bool = False

    @classmethod
    def of(cls, draft: Draft) -> "Learned":
        space, own = draft.space, (draft.rule(), draft.head.number, draft.window)
        few = 1 < len(space.data.entities) <= _MOST_ENTITIES and _may_afford([draft.head])
        if space.search.options.all or not few:
            return cls(*own, np.empty(0, np.int64))
        return cls(*own, draft.activations, _is_coupled(draft))


def without_echoes(space: Space, rules: Sequence[Learned]) -> Sequence[Learned]:
    """The rules that still add something once every name in another entity may be a cause."""
    by_head: dict[Stream, list[Learned]] = {}
    for rule in rules:
        by_head.setdefault(space.streams[rule.head], []).append(rule)
    if 4 * sum(rule.is_coupled for rule in rules) <= len(rules) or not _may_afford([*by_head]):
        return rules
    network, groups, jobs = _Network(space), [*by_head.values()], space.search.options.jobs
    if any(pairs > _MOST_PAIRS for pairs in itertools.accumulate(map(network.pairs, groups))):
        return rules
    models = in_threads(network.causes, groups, jobs)
    links = fitted_links(models, network.records(), jobs)
    heads = list(zip(models, groups, strict=True))
    found = in_threads(lambda head: head[0].evidence(*links, len(head[1])), heads, jobs)
    evidence = dict(zip(itertools.chain(*groups), itertools.chain(*found), strict=True))
    kept = [rule for rule in rules if evidence[rule] >= evidence_needed(len(rules))]
    space.search.removed(REDUNDANT, len(rules) - len(kept))
    return kept


def _may_afford(heads: Sequence[Stream]) -> bool:
    """Each record of a head pairs with itself at least."""
    return sum(head.source.size // 2 for head in heads) <= _MOST_PAIRS


def _is_coupled(draft: Draft) -> bool:
    axis, heads = draft.space.axis, draft.head.positions
    times, at = (np.sort(axis.entity_and_time(each)[1]) for each in (heads, draft.activations))
    anywhere, within = partial(count_in, times, at), partial(count_in, heads, draft.activations)
    low, high = draft.window[0][0], draft.window[-1][1]
    after, before = (anywhere(*s).sum() - within(*s).sum() for s in ((low, high), (-high, -low)))
    return bool((after - before) / np.sqrt(after + before + 1) > 4)


class _Clocked(NamedTuple):
    """A stretch's own records, in order on the clock that all entities share."""

    times: Ints
    entity: Ints
    names: Ids


class _Network:
    """Pairs of records in any two entities, gathered from the stretches."""

    def __init__(self, space: Space) -> None:
        self._space, self._count = space, len(space.data.entities)
        self._holder, stretches = space.stretches.holder, space.stretches.held
        self._clocked = self._holder.hold(_clocked, [(own, space.axis) for own in stretches])

    def records(self) -> Floats:
        """How many records of each name each entity has."""
        shape = len(self._space.streams), self._count
        counts = self._holder.map(_counted, [(own, shape) for own in self._clocked])
        return np.asarray(np.sum(counts, axis=0), np.float64)

    def pairs(self, rivals: Sequence[Learned]) -> int:
        at = self._space.axis.entity_and_time(self._space.streams[rivals[0].head].positions)[1]
        items = [(own, at, _reach(rivals)) for own in self._clocked]
        return sum(self._holder.map(_pairs_within, items)) // 2

    def causes(self, rivals: Sequence[Learned]) -> Causes:
        space, count = self._space, self._count
        heads = space.streams[rivals[0].head].positions
        entity, at = space.axis.entity_and_time(heads)
        entries: list[tuple[Any, Any, Any]] = []
        exposures: list[float] = []
        for rival in rivals:
            low, high = rival.window[0][0], rival.window[-1][1]
            borders = low + (high - low + 1) * np.arange(PARTS + 1) // PARTS
            for first, end in itertools.pairwise(borders.tolist()):
                rows = places_in(rival.activations, heads, 1 - end, -first)[0]
                entries.append((rows, len(exposures), count**2))
                exposures.append(len(rival.activations) * float(end - first))
        entries.append((np.arange(len(at)), len(exposures) + entity, count**2))
        own, width = np.concatenate([exposures, space.spans]), -(-_reach(rivals) // PARTS)
        items = [(clocked, at, entity, width) for clocked in self._clocked]
        for rows, part, name, sender in self._holder.map(_elsewhere, items, jobs=1):
            cause = len(own) + part * len(space.streams) + name
            entries.append((rows, cause, sender * count + entity[rows]))
        shape = len(at), len(own) + PARTS * len(space.streams), count**2 + 1
        keys = np.concatenate([np.ravel_multi_index(entry, shape) for entry in entries])
        return Causes.of(keys, shape, own, width)


def _reach(rivals: Sequence[Learned]) -> int:
    return max(1, int(np.median([rival.window[-1][1] for rival in rivals])))


def _clocked(stretch: Stretch, axis: Axis) -> _Clocked:
    own = slice(*stretch.positions.searchsorted([stretch.low, stretch.high]))
    entity, times = axis.entity_and_time(stretch.positions[own])
    order = np.argsort(times)
    return _Clocked(times[order], entity[order], stretch.names[own][order])


def _counted(clocked: _Clocked, shape: tuple[int, int]) -> Ints:
    cells = np.ravel_multi_index((clocked.names, clocked.entity), shape)
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def _pairs_within(clocked: _Clocked, at: Ints, reach: int) -> int:
    return int(count_in(clocked.times, at, -reach, reach).sum())


def _elsewhere(
    clocked: _Clocked, at: Ints, entity: Ints, width: int
) -> tuple[Ints, Ints, Ids, Ints]:
    """For each record of another entity shortly before a head: the head's row, the part of the
    window, and the record's name and entity."""
    rows, place = places_in(clocked.times, at, -PARTS * width, -1)
    elsewhere = clocked.entity[place] != entity[rows]
    rows, place = rows[elsewhere], place[elsewhere]
    part = (at[rows] - clocked.times[place] - 1) // width
    return rows, part, clocked.names[place], clocked.entity[place]
