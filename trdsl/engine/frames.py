"""A frame is a batch of rows, each giving every bound variable one record of one entity."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from trdsl.arrays import Flags, Ids, Ints
from trdsl.data.records import ONGOING, Records
from trdsl.engine.choosing import Chosen
from trdsl.engine.search import seek

T = TypeVar("T")

# Rows in one piece of work: many enough to hide Python's cost, and few enough to stay in cache.
CHUNK = 1 << 18
# Holding a large frame's arrays pushes the next ones out of the cache, so it must be asked for.
_SMALL, _MOST_REMEMBERED = 1 << 15, 48

# Times, and the rows where they are unknown. Such a row holds some time within the data.
Times = tuple[Ints, Flags | None]


def chunks(count: int, work: int = 0) -> list[slice]:
    """At least one slice to cover so many rows, each with about `CHUNK` of them, or of the work."""
    parts = min(-(-max(count, work) // CHUNK), count) or 1
    # An odd one out would leave the other threads idle.
    parts += parts % 2 * (parts > 1)
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


class Gathered:
    """`array[rows]`, computed only if it is read."""

    def __init__(self, whole: "Ints | Gathered | range", rows: Chosen | None = None) -> None:
        self._whole, self._rows = whole, rows

    def read(self) -> Ints:
        whole, rows = self._whole, self._rows
        if isinstance(whole, range):
            array = rows.places + whole.start if rows else np.arange(whole.start, whole.stop)
        else:
            array = whole.read() if isinstance(whole, Gathered) else whole
            array = rows.of(array) if rows else array
        self._whole, self._rows = array, None
        return array

    def pick(self, column: Any) -> Any:
        """`column[self.read()]`, which for a run of places needs no copy."""
        if isinstance(self._whole, range) and self._rows is None:
            return column[self._whole.start : self._whole.stop]
        return column.take(self.read(), mode="clip")

    def take(self, rows: Chosen) -> "Gathered":
        return Gathered(self._whole if self._rows is None else self, rows)


class Bound:
    """A variable's record in each row. Once `moved`, its `start` differs from the record's own.

    With `in_order`, an entity's later rows have later starts.
    """

    def __init__(
        self,
        records: Records,
        place: Gathered,
        start: Gathered,
        moved: bool = False,
        in_order: bool = False,
    ) -> None:
        self.records, self.place, self.start = records, place, start
        self.moved, self.in_order = moved, in_order
        self._ends: Times | None = None

    def take(self, rows: Chosen) -> "Bound":
        return Bound(
            self.records, self.place.take(rows), self.start.take(rows), self.moved, self.in_order
        )

    def ends(self) -> Times:
        if self.records.end is None:
            return self.start.read(), None
        if self._ends is None:
            end = self.place.pick(self.records.end)
            ongoing = end == ONGOING
            if self.moved:
                end = end + (self.start.read() - self.place.pick(self.records.start))
            unsure = ongoing.any()
            self._ends = (
                (np.where(ongoing, self.start.read(), end), ongoing) if unsure else (end, None)
            )
        return self._ends


class Frame:
    """Rows are in order of entity. A variable bound to None is a record not seen yet."""

    def __init__(self, entity: Ids, bound: Mapping[str, Bound | None], origin: Gathered) -> None:
        self.entity, self.bound = entity, bound
        # Each row's place in the frame that was last `renumbered`.
        self.origin = origin
        self._remembered: dict[object, Any] = {}
        # For how many things it has room.
        self.room = _MOST_REMEMBERED * (len(entity) <= _SMALL)

    @classmethod
    def of(cls, variable: str, records: Records, part: slice) -> "Frame":
        places = range(part.start, part.stop)
        bound = Bound(records, Gathered(places), Gathered(records.start[part]), in_order=True)
        return cls(records.entity[part], {variable: bound}, Gathered(range(len(places))))

    def __len__(self) -> int:
        return len(self.entity)

    def __getitem__(self, variable: str) -> Bound:
        bound = self.bound[variable]
        assert bound is not None
        return bound

    @property
    def is_one_entity(self) -> bool:
        return bool(len(self) and self.entity[0] == self.entity[-1])

    def remembering(self, most: int = _MOST_REMEMBERED) -> "Frame":
        """For rows that will be asked the same things again."""
        self.room = max(self.room, most)
        return self

    def remember(self, key: object, compute: Callable[[], T]) -> T:
        """Something about these rows that several conditions may ask for."""
        found: T | None = self._remembered.get(key)
        if found is None:
            found = compute()
            if len(self._remembered) < self.room:
                self._remembered[key] = found
        return found

    def seek(self, records: Records, owners: Ids, times: Ints, offset: int) -> Ints:
        """`seek` for these rows, made once for all the series that share their times."""

        def search() -> tuple[Ints, object]:
            # In a table of series, each answer lies near the anchor's own row.
            anchor, like = next(iter(self.bound.values())), None
            if anchor and anchor.records.start is records.start and len(self) < CHUNK // 4:
                like = anchor.place.read()
            # Holding the arrays keeps their ids from reuse.
            return seek(records, owners, times, offset, like), (records, times)

        return self.remember((id(records.entity), id(records.start), id(times), offset), search)[0]

    def of_entity(self, table: Ints) -> Ints | int:
        """Each row's entry in a table by entity: just one if all rows have the same entity."""
        if self.is_one_entity:
            return int(table[self.entity[0]])
        return table.take(self.entity)

    def renumbered(self) -> "Frame":
        frame = Frame(self.entity, self.bound, Gathered(range(len(self))))
        frame._remembered, frame.room = self._remembered, self.room
        return frame

    def take(self, rows: Ints | Chosen) -> "Frame":
        """Those rows, which must be in order and may repeat."""
        rows = rows if isinstance(rows, Chosen) else Chosen(rows)
        bound = {variable: bound and bound.take(rows) for variable, bound in self.bound.items()}
        return Frame(rows.entities(self.entity), bound, self.origin.take(rows))

    def where(self, wanted: Flags) -> "Frame":
        rows = Chosen(wanted)
        return self if rows.count == len(self) else self.take(rows)

    def binding(self, variable: str, records: Records, places: Ints) -> "Frame":
        """A place just outside the records stands for the nearest."""
        bound = Bound(records, Gathered(places), Gathered(records.start, Chosen(places)))
        return Frame(self.entity, {**self.bound, variable: bound}, self.origin)

    def awaiting(self, variable: str) -> "Frame":
        return Frame(self.entity, {**self.bound, variable: None}, self.origin)

    def moved(self, shift: Ints) -> "Frame":
        """The same records as if each row's had come that much later."""
        bound = {
            variable: b and Bound(b.records, b.place, Gathered(b.start.read() + shift), True)
            for variable, b in self.bound.items()
        }
        return Frame(self.entity, bound, self.origin)

    def times(self, variable: str, end: bool, stand_in: int) -> Times:
        if (bound := self.bound[variable]) is None:
            return np.full(len(self), stand_in), np.ones(len(self), bool)
        return bound.ends() if end else (bound.start.read(), None)

    def after(self, variable: str, end: bool, times: Ints, limit: Ints | int) -> Flags | None:
        """Where those times of a variable pass the limit, or None if plainly nowhere."""
        bound = self.bound[variable]
        rising = bound and bound.in_order and not end and self.is_one_entity
        return None if rising and isinstance(limit, int) and times[-1] <= limit else times > limit


def either(first: Flags | None, second: Flags | None) -> Flags | None:
    return second if first is None else first if second is None else first | second
