"""A dataset whose names lie in groups on a cluster, and come here one at a time when asked for."""

import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import attrs
import numpy as np

from trdsl.arrays import Ints
from trdsl.cluster.holding import Held, Holder
from trdsl.data.dataset import Dataset
from trdsl.data.records import Records

_GROUP_RECORDS = 4_000_000


@attrs.frozen(eq=False, slots=False, repr=False, kw_only=True)
class Spread(Dataset):
    """It has no columns. A name's records stay here only for as long as something uses them."""

    holder: Holder
    groups: Sequence[Held[Dataset]]
    sizes: Mapping[str, int]
    valued: frozenset[str]
    # For each entity, as `records_of_entities` counts them.
    entity_sizes: Ints

    @cached_property
    def events(self) -> tuple[str, ...]:
        return tuple(sorted(self.sizes.keys() - self.valued))

    @cached_property
    def series(self) -> tuple[str, ...]:
        return tuple(sorted(self.valued))


class _Name(NamedTuple):
    size: int
    is_own: bool
    is_series: bool
    is_counter: bool


def spread(holder: Holder, groups: Sequence[Held[Dataset]]) -> Spread:
    """The dataset of groups that have the same clock and entities, and different names."""
    homes, names = dict[str, Held[Dataset]](), dict[str, _Name]()
    for group, listed in zip(groups, holder.map(_listed, [(g,) for g in groups]), strict=True):
        homes |= dict.fromkeys(listed, group)
        names |= listed
    [fields] = holder.map(_without_names, [(groups[0],)])
    return Spread(
        **fields,
        own=_Fetched(holder, {name: homes[name] for name in names if names[name].is_own}),
        shared=_Fetched(holder, {name: homes[name] for name in names if not names[name].is_own}),
        counters=frozenset(name for name in names if names[name].is_counter),
        holder=holder,
        groups=groups,
        sizes={name: names[name].size for name in names},
        valued=frozenset(name for name in names if names[name].is_series),
        entity_sizes=np.sum(holder.map(records_of_entities, [(g,) for g in groups]), axis=0),
    )


def name_sizes(data: Dataset) -> Mapping[str, int]:
    if isinstance(data, Spread):
        return data.sizes
    return {name: len(records) for name, records in {**data.own, **data.shared}.items()}


def records_of_entities(data: Dataset) -> Ints:
    """How many records each entity has, the shared ones included."""
    if isinstance(data, Spread):
        return data.entity_sizes
    counts = np.full(len(data.entities), sum(map(len, data.shared.values())), np.int64)
    for records in data.own.values():
        records.count_into(counts)
    return counts


def name_groups(sizes: Mapping[str, int], threads: int) -> list[list[str]]:
    """Runs of the names with about as many records each: two for each thread, or more if large."""
    most = min(sum(sizes.values()) / (2 * threads), _GROUP_RECORDS)
    groups, held = [list[str]()], 0
    for name in sorted(sizes):
        if held and held + sizes[name] > most:
            groups.append([])
            held = 0
        groups[-1].append(name)
        held += sizes[name]
    return groups


def held_in_groups(holder: Holder, data: Dataset) -> list[Held[Dataset]]:
    """Loaded data, as datasets of a few names each and no columns."""

    def of(names: list[str]) -> tuple[Dataset]:
        own, shared = ({n: side[n] for n in names if n in side} for side in (data.own, data.shared))
        return (attrs.evolve(data, own=own, shared=shared, columns={}, facts={}),)

    return holder.hold(_itself, [*map(of, name_groups(name_sizes(data), holder.threads))])


class _Fetched(Mapping[str, Records]):
    def __init__(self, holder: Holder, groups: Mapping[str, Held[Dataset]]) -> None:
        self._holder, self._groups, self._lock = holder, groups, threading.Lock()
        self._in_use = weakref.WeakValueDictionary[str, Records]()

    def __getitem__(self, name: str) -> Records:
        with self._lock:
            records = self._in_use.get(name)
        if records is None:
            [records] = self._holder.map(_records, [(self._groups[name], name)])
            with self._lock:
                self._in_use[name] = records
        return records

    def __contains__(self, name: object) -> bool:
        return name in self._groups

    def __iter__(self) -> Iterator[str]:
        return iter(self._groups)

    def __len__(self) -> int:
        return len(self._groups)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Fetched, (self._holder, self._groups)


def _itself(group: Dataset) -> Dataset:
    return group


def _records(group: Dataset, name: str) -> Records:
    # A copy, since the group would keep the original in use for good.
    return attrs.evolve((group.own if name in group.own else group.shared)[name])


def _listed(group: Dataset) -> dict[str, _Name]:
    return {
        name: _Name(
            len(records), name in group.own, records.value is not None, name in group.counters
        )
        for name, records in {**group.own, **group.shared}.items()
    }


def _without_names(group: Dataset) -> dict[str, Any]:
    fields = attrs.asdict(group, recurse=False)
    return {name: fields[name] for name in fields.keys() - {"own", "shared", "counters"}}
