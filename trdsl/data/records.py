"""The records of one name or derived source, as arrays."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from trdsl.arrays import Flags, Floats, Ids, Ints
from trdsl.errors import TrdslError

ONGOING = np.iinfo(np.int64).max
NO_ROW = -1
_MOST_COPIES = 500_000_000


@attrs.frozen(eq=False, slots=False)
class Records:
    """Parallel read-only arrays, sorted by entity and then by start. Ties keep the file's order.

    `end` is None when every record is a point, and `ONGOING` where a record has not ended.
    `value` is None for events, and NaN for an empty sample. `row` is each record's place in the
    dataset's columns, or `NO_ROW`.
    """

    entity_count: int
    entity: Ids
    start: Ints
    end: Ints | None = None
    value: Floats | None = None
    row: Ints | None = None

    def __attrs_post_init__(self) -> None:
        for array in (self.entity, self.start, self.end, self.value, self.row):
            if array is not None:
                array.flags.writeable = False

    def __len__(self) -> int:
        return len(self.start)

    @cached_property
    def offsets(self) -> Ints:
        """Entity `e` has the records from `offsets[e]` up to `offsets[e + 1]`."""
        if self.entity_count * 32 < len(self):
            return np.searchsorted(self.entity, np.arange(self.entity_count + 1, dtype=np.int32))
        return np.append(0, np.bincount(self.entity, minlength=self.entity_count).cumsum())

    @property
    def ends(self) -> Ints:
        """Every record's end, that of a point included."""
        return self.start if self.end is None else self.end

    def count_into(self, counts: Ints) -> None:
        """Add each entity's number of records, at a cost that many entities do not raise."""
        if self.entity_count < len(self):
            counts += np.diff(self.offsets)
        else:
            np.add.at(counts, self.entity, 1)

    def take(self, index: Ints | Flags | slice) -> "Records":
        """Some of the records. The index must keep them in order."""
        arrays = (self.entity, self.start, self.end, self.value, self.row)
        if not isinstance(index, slice) and index.dtype == bool:
            # Indexing with scattered flags is several times slower.
            index = np.flatnonzero(index)
        taken: list[Any] = [None if array is None else array[index] for array in arrays]
        return Records(self.entity_count, *taken)

    def sorted(self) -> "Records":
        """These records in the required order, for arrays that were made in another."""
        low, high = (int(self.start.min()), int(self.start.max())) if len(self) else (0, 0)
        if (span := high - low + 1) * (int(self.entity.max(initial=0)) + 1) >= ONGOING:
            return self.take(np.lexsort((self.start, self.entity)))
        # On one key, a stable sort merges the runs that are in order already.
        key = self.entity.astype(np.int64) * span + (self.start - low)
        return self.take(np.argsort(key, kind="stable"))

    def for_each(self, entity_count: int) -> "Records":
        """A copy of one entity's records for each of many."""
        if len(self) * entity_count > _MOST_COPIES:
            raise TrdslError(
                f"{len(self):,} records with no entity would be copied for each of "
                f"{entity_count:,} entities, and the limit is {_MOST_COPIES:,} copies; use their "
                "name only in a body's windows and values, or give eval or test a --part-size"
            )
        arrays = (self.start, self.end, self.value, self.row)
        copies: list[Any] = [None if a is None else np.tile(a, entity_count) for a in arrays]
        entity = np.repeat(np.arange(entity_count, dtype=np.int32), len(self))
        return Records(entity_count, entity, *copies)

    @classmethod
    def empty(cls, entity_count: int) -> "Records":
        return cls(entity_count, np.empty(0, np.int32), np.empty(0, np.int64))

    @classmethod
    def merged(cls, parts: Sequence["Records"]) -> "Records":
        """The records of all the parts. Of those that tie, an earlier part's come first."""
        if len(parts) == 1:
            return parts[0]

        def column(field: str, missing: float) -> NDArray[Any] | None:
            arrays = [getattr(part, field) for part in parts]
            if all(array is None for array in arrays):
                return None
            filled = zip(parts, arrays, strict=True)
            return np.concatenate([np.full(len(p), missing) if a is None else a for p, a in filled])

        points = all(part.end is None for part in parts)
        return cls(
            parts[0].entity_count,
            np.concatenate([part.entity for part in parts]),
            np.concatenate([part.start for part in parts]),
            None if points else np.concatenate([part.ends for part in parts]),
            column("value", np.nan),
            column("row", NO_ROW),
        ).sorted()
