"""Loaded data: each name's records, on one clock, over one list of entities."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import attrs
import numpy as np

from trdsl.arrays import Ids, Ints
from trdsl.data.clock import Clock, fits
from trdsl.data.column import Column
from trdsl.data.origin import Origin
from trdsl.data.records import ONGOING, Records
from trdsl.errors import TrdslError


@attrs.frozen(eq=False, slots=False, repr=False)
class Dataset:
    """`data[name]` gives that name's `Records` without a copy."""

    clock: Clock
    # Labels in an order that does not depend on the order of the rows.
    entities: Sequence[str]
    own: Mapping[str, Records]
    # For each entity: its earliest start, its latest start or end, and where its data ends.
    first: Ints
    last: Ints
    until: Ints
    # Names that belong to every entity, held once as if for a single entity.
    shared: Mapping[str, Records] = attrs.field(factory=dict)
    # What `t.column` reads: by `Records.row`, or for a constant fact, by entity.
    columns: Mapping[str, Column] = attrs.field(factory=dict)
    facts: Mapping[str, Column] = attrs.field(factory=dict)
    # Series that only number the rows. Rules may use them, and miners leave them alone.
    counters: frozenset[str] = frozenset()
    # Series that stand for a constant fact. Their one sample holds at every step.
    constants: frozenset[str] = frozenset()
    # How each table was read.
    origins: Sequence[Origin] = ()

    def __attrs_post_init__(self) -> None:
        if not fits(*self.extent):
            raise TrdslError(
                "the times are too large or too far apart to count exactly in 64 bits; "
                "round them to a coarser unit"
            )

    @classmethod
    def from_records(
        cls,
        own: Mapping[str, Records],
        entities: Sequence[str] = ("",),
        clock: Clock | None = None,
        shared: Mapping[str, Records] | None = None,
    ) -> "Dataset":
        """Data that ends at its latest start or end."""
        first = np.full(len(entities), ONGOING)
        last = np.full(len(entities), -ONGOING)
        # The series of one table share their times.
        distinct = {(id(r.entity), id(r.start), id(r.end)): r for r in own.values() if len(r)}
        for records in distinct.values():
            owners, earliest, latest = _spans(records)
            first[owners] = np.minimum(first[owners], earliest)
            last[owners] = np.maximum(last[owners], latest)
        for records in filter(len, (shared or {}).values()):
            first = np.minimum(first, records.start[0])
            last = np.maximum(last, _last_known(records).max())
        seen = first <= last
        end = last[seen].max() if seen.any() else 0
        first[~seen] = last[~seen] = end
        until = np.full(len(entities), end, np.int64)
        return cls(clock or Clock(), entities, own, first, last, until, shared or {})

    @cached_property
    def extent(self) -> tuple[int, int]:
        """The earliest time and the latest, over all entities."""
        if not len(self.first):
            return 0, 0
        return int(self.first.min()), int(max(self.last.max(), self.until.max()))

    @cached_property
    def events(self) -> tuple[str, ...]:
        """The names whose records carry no values."""
        return tuple(sorted(n for n, r in {**self.own, **self.shared}.items() if r.value is None))

    @cached_property
    def series(self) -> tuple[str, ...]:
        """The names whose records carry values."""
        return tuple(sorted({*self.own, *self.shared} - {*self.events}))

    def __contains__(self, name: object) -> bool:
        return name in self.own or name in self.shared

    def __getitem__(self, name: str) -> Records:
        if name in self.own:
            return self.own[name]
        if name not in self._spread:
            self._spread[name] = self.shared[name].for_each(len(self.entities))
        return self._spread[name]

    @cached_property
    def _spread(self) -> dict[str, Records]:
        return {}

    def __repr__(self) -> str:
        count = sum(map(len, [*self.own.values(), *self.shared.values()]))
        return (
            f"<Dataset: {count:,} records, {len(self.entities):,} entities, "
            f"{len(self.events):,} events, {len(self.series):,} series>"
        )


def _spans(records: Records) -> tuple[Ids, Ints, Ints]:
    """The entities that have records, with the first and the last time of each."""
    entity = records.entity
    several = entity[0] != entity[-1]
    later = np.flatnonzero(entity[1:] != entity[:-1]) + 1 if several else np.empty(0, np.intp)
    runs = np.append(0, later)
    if records.end is None:
        latest = records.start[np.append(later, len(records)) - 1]
    else:
        latest = np.maximum.reduceat(_last_known(records), runs)
    return entity[runs], records.start[runs], latest


def _last_known(records: Records) -> Ints:
    if records.end is None:
        return records.start
    return np.where(records.end == ONGOING, records.start, records.end)
