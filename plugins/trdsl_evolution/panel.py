"""The data as a panel: objects, their attributes, and snapshots."""

from collections.abc import Iterator
from functools import cached_property

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Flags, Floats, Ids, Ints, MutableFlags, MutableIds
from trdsl_evolution.options import MOST_BINS


@attrs.frozen(eq=False)
class Attribute:
    """A series, or a text column whose values number its `events`."""

    name: str
    records: trdsl.Records
    events: tuple[str, ...] = ()


@attrs.frozen(eq=False, slots=False)
class Panel:
    """A row for each object and snapshot, in order, so that a history is a run of rows.

    A blank row follows each unbroken run of snapshots, so a history across a gap, or across two
    objects, holds an empty value.
    """

    attributes: tuple[Attribute, ...]
    objects: int
    snapshots: int
    # By row. A blank row has those of the row above it.
    owner: Ids
    snapshot: Ids
    filled: Flags
    # For an attribute that lacks some rows, which of the filled ones it has.
    _present: dict[Attribute, Ints]
    # One copy of each `Track.gaps`.
    gaps: dict[bytes, bytes] = attrs.field(factory=dict)

    @classmethod
    def of(cls, data: trdsl.Dataset) -> "Panel":
        """From data whose time counts snapshots."""
        attributes = tuple(_attributes(data))
        snapshots = data.extent[1] + 1
        if snapshots < 2:
            raise trdsl.TrdslError(
                "the data has a single snapshot, and an evolution needs two or more; "
                "check that --time names the column that tells snapshots apart"
            )
        keys = _keys(attributes[0], data)
        others = {a: _keys(a, data) for a in attributes if not _same_rows(a, attributes[0])}
        if others:
            first, keys = keys, np.sort(np.concatenate([keys, *others.values()]))
            keys = keys[np.diff(keys, prepend=-1) > 0]
            others |= {a: first for a in attributes if a not in others}
        present = {a: keys.searchsorted(own) for a, own in others.items()}
        ends_run = np.append(np.diff(keys) > 1, True)
        if ends_run.all():
            raise trdsl.TrdslError(
                "no object is in two snapshots in a row, so nothing evolves; "
                "check --entity, and give all the rows of a snapshot the same time"
            )
        if (broken := int(ends_run.sum()) - len(data.entities)) > len(keys) / 4:
            trdsl.notices.warning(
                f"{broken:,} of {len(keys):,} rows come just before a gap, which no history spans; "
                "if objects are observed at different times, keep only the times that they share"
            )
        rows = len(keys) + np.count_nonzero(ends_run)
        (owner, snapshot), filled = np.empty((2, rows), np.int32), np.empty(rows, bool)
        _lay_out(keys, snapshots + 1, owner, snapshot, filled)
        return cls(attributes, int(owner[-1]) + 1, snapshots, owner, snapshot, filled, present)

    def __len__(self) -> int:
        return len(self.filled)

    @cached_property
    def size(self) -> int:
        """How many rows are not blank."""
        return int(np.count_nonzero(self.filled))

    def values(self, attribute: Attribute) -> Floats:
        """By row, with NaN for a gap."""
        known = attribute.records.value
        if attribute in self._present:
            known = np.full(self.size, np.nan)
            known[self._present[attribute]] = attribute.records.value
        values = np.full(len(self), np.nan)
        values[self.filled] = known
        return values


@trdsl.kernel
def _lay_out(
    keys: Ints, stride: int, owner: MutableIds, snapshot: MutableIds, filled: MutableFlags
) -> None:
    row, number, first = 0, -1, -stride
    for i in range(len(keys)):
        if keys[i] - first >= stride:
            number, first = number + 1, keys[i] // stride * stride
        for copy in range(1 if i + 1 < len(keys) and keys[i + 1] == keys[i] + 1 else 2):
            owner[row], snapshot[row], filled[row] = number, keys[i] - first, copy == 0
            row += 1


def _attributes(data: trdsl.Dataset) -> Iterator[Attribute]:
    series = [name for name in data.series if name not in data.counters]
    if not series:
        raise trdsl.TrdslError(
            "the data has no series, and evolutions need numeric attributes; "
            "for events, try 'trdsl mine titarl'"
        )
    yield from (Attribute(name, data[name]) for name in series)
    unclaimed = set(data.events)
    # The longest first, since a column's name may itself hold a dot.
    for column in sorted(data.columns, key=lambda name: (-len(name), name)):
        events = tuple(sorted(name for name in unclaimed if name.startswith(f"{column}.")))
        unclaimed -= set(events)
        if len(events) > MOST_BINS:
            trdsl.notices.info(f"left out {trdsl.quote(column)}: over {MOST_BINS:,} values")
        elif events:
            parts = [
                attrs.evolve(data[event], value=np.full(len(data[event]), float(code)))
                for code, event in enumerate(events)
            ]
            yield Attribute(column, trdsl.Records.merged(parts), events)


def _same_rows(one: Attribute, other: Attribute) -> bool:
    a, b = one.records, other.records
    return all(
        x is y or np.array_equal(x, y) for x, y in ((a.entity, b.entity), (a.start, b.start))
    )


def _keys(attribute: Attribute, data: trdsl.Dataset) -> Ints:
    """Numbers that rise by 1 from an object's snapshot to its next, and otherwise by more."""
    records = attribute.records
    keys: Ints = records.entity * np.int64(data.extent[1] + 2) + records.start
    for row in np.flatnonzero(keys[1:] == keys[:-1])[:1]:
        owner, time = data.entities[records.entity[row]], data.clock.format(records.start[row])
        raise trdsl.TrdslError(
            f"{f'object {owner!r}' if owner else 'the data'} has two rows of {attribute.name!r} "
            f"at {time}, and a snapshot takes one; remove one, or tell them apart with --entity A,B"
        )
    return keys
