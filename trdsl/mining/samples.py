"""Series on one axis of even steps, for miners that look a number of samples back and ahead."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from trdsl.arrays import Floats, Ids, Ints
from trdsl.bits import Bits, packed, unpacked
from trdsl.data.dataset import Dataset
from trdsl.data.records import Records
from trdsl.errors import TrdslError, notices, suggest
from trdsl.host.mining_options import flag
from trdsl.jit import kernel
from trdsl.language import ast
from trdsl.language.rules import Preamble, Unit
from trdsl.language.spelling import quote
from trdsl.mining.bitsets import moved, shifted
from trdsl.mining.rounding import roundest_number
from trdsl.mining.search import Search
from trdsl.parallel import in_threads

_MOST_EMPTY = 50
_OFTEN_ASKED = 32
_UNEVEN = -1


class Samples:
    """A place for each step of each entity, one entity after another.

    Rules on evenly spaced samples are written in the data's own time. Others get `unit step`,
    under which a series is unknown in a gap, and does not hold its last value.
    """

    def __init__(self, search: Search, names: Sequence[str], in_steps: bool = False) -> None:
        self._search, self._names, self._timeline = search, names, search.timeline
        self._spacing, even = self._spacing_of(self._clocks())
        if not self._timeline.in_steps and (in_steps or not even):
            if search.unit and not even:
                raise TrdslError("the samples are unevenly spaced or have gaps; use --unit step")
            if not even:
                notices.info("the samples are unevenly spaced or have gaps, so time counts steps")
            self._timeline = search.timeline_for(search.unit or Unit(None))
        self.preamble = Preamble(self._timeline.unit)
        self._step = 1 if self._timeline.in_steps else self._spacing
        clocks = self._clocks()
        self._first = np.full(len(self._timeline.data.entities), self._timeline.latest)
        last = np.full(len(self._first), self._timeline.earliest - self._step)
        for records in clocks:
            owners, begins, ends = _runs(records)
            self._first[owners] = np.minimum(self._first[owners], records.start[begins])
            last[owners] = np.maximum(last[owners], records.start[ends])
        self._lengths = np.maximum((last - self._first) // self._step + 1, 0)
        self._begins = np.cumsum(self._lengths) - self._lengths
        self.size, self.longest = int(self._lengths.sum()), int(self._lengths.max())
        if self.size > _MOST_EMPTY * sum(map(len, clocks)):
            raise _scattered()
        every = in_threads(self._places_of, clocks, search.options.jobs)
        self._places = {id(records.start): own for records, own in zip(clocks, every, strict=True)}
        sampled = np.zeros(self.size, bool)
        for places in every:
            sampled[places] = True
        self.sampled = packed(sampled)
        self._within: dict[int, Bits] = {}
        if not even and not any(self._mostly_adjacent(records) for records in clocks):
            raise _scattered()

    def values(self, name: str) -> Floats:
        """A series' value at each place, or NaN."""
        records = self._timeline.data[name]
        assert records.value is not None
        if isinstance(places := self._places[id(records.start)], slice):
            return records.value
        values = np.full(self.size, np.nan)
        values[places] = records.value
        return values

    def values_later(self, values: Floats, steps: int) -> Floats:
        """At each place, the entity's value so many steps later, or earlier if negative."""
        later = np.roll(values, -steps)
        later[np.flatnonzero(unpacked(~self._stays_within(steps), self.size))] = np.nan
        return later

    def later(self, bits: Bits, steps: int) -> Bits:
        """The same for bitsets of places."""
        return shifted(bits, steps, self._stays_within(steps))

    def apart(self, bits: Bits, gap: int) -> Bits:
        """Rows of places, with so many empty ones after each entity."""
        targets = self._begins + gap * np.arange(len(self._begins))
        return moved(bits, self._begins, targets, self._lengths, self.size_apart(gap))

    def size_apart(self, gap: int) -> int:
        return self.size + gap * len(self._begins)

    def steps(self, option: str, amount: ast.Amount) -> int:
        """An option's length of time in whole steps. On dated data, a bare number counts steps."""
        if counts_steps(self._search, amount):
            return min(math.floor(ast.magnitude(amount)), self.longest)
        steps = Fraction(self._search.ticks(option, amount), self._spacing)
        if ast.magnitude(amount) and steps < 1:
            apart = self._search.timeline.amount(self._spacing)
            raise TrdslError(f"{flag(option)} cannot be {amount}; the samples are {apart} apart")
        return min(math.floor(steps), self.longest)

    def as_option(self, steps: int) -> ast.Amount:
        """What a user would write for so many steps."""
        if self._timeline.in_steps and counts_steps(self._search, ast.Number(steps)):
            return ast.Number(steps)
        return self._search.timeline.amount(steps * self._spacing)

    def at(self, name: str, steps: int) -> str:
        """A series' value so many steps after `t`, as a rule writes it."""
        return f"{quote(name)}[t{'-+'[steps > 0]}{self._timeline.amount(abs(steps) * self._step)}]"

    def where(self, place: int) -> str:
        """A place in words, for a message."""
        data, entity = self._timeline.data, int(np.searchsorted(self._begins, place, "right")) - 1
        time = data.clock.format(self._first[entity] + (place - self._begins[entity]) * self._step)
        return f"at {time}" + f" in {data.entities[entity]!r}" * (len(data.entities) > 1)

    def _clocks(self) -> list[Records]:
        """One series of each set that shares its times, as those of one table do."""
        every = (self._timeline.data[name] for name in self._names)
        return [*{id(records.start): records for records in every}.values()]

    def _spacing_of(self, clocks: Sequence[Records]) -> tuple[int, bool]:
        """The usual ticks between samples, and whether every series keeps that beat to the end."""
        if not (found := {*in_threads(_beat, clocks, self._search.options.jobs)} - {0}):
            raise TrdslError("no series has samples at two times in one entity")
        if len(found) > 1 or _UNEVEN in found:
            gaps = np.concatenate([*map(_gaps, clocks)])
            return int(np.quantile(gaps, 0.5, method="lower")), False
        last, runs = self._timeline.data.last, map(_runs, clocks)
        pairs = zip(clocks, runs, strict=True)
        return found.pop(), all((r.start[ends] == last[who]).all() for r, (who, _, ends) in pairs)

    def _places_of(self, records: Records) -> Ints | slice:
        if len(records) == self.size and _beat(records, ties=_UNEVEN) == self._step:
            return slice(None)
        places: Ints = (records.start - self._first[records.entity]) // self._step
        places += self._begins[records.entity]
        return places

    def _mostly_adjacent(self, records: Records) -> bool:
        gaps = _gaps(records)
        return bool((gaps == 1).sum() > (gaps > 1).sum())

    def _stays_within(self, steps: int) -> Bits:
        """The places whose entity has a place so many steps later."""
        if (found := self._within.get(steps)) is None:
            every, begins = ~np.zeros_like(self.sampled)[None], self._begins + max(-steps, 0)
            [found] = moved(every, begins, begins, self._lengths - abs(steps), self.size)
            if abs(steps) <= _OFTEN_ASKED:
                self._within[steps] = found
        return found


def counts_steps(search: Search, amount: ast.Amount | None) -> bool:
    """Whether an option's amount can only mean a number of steps."""
    bare_on_dates = search.timeline.data.clock.dated and not search.unit
    return isinstance(amount, ast.Number) and (search.timeline.in_steps or bare_on_dates)


def series_of(search: Search) -> list[str]:
    """The series that a miner should look at. Every target must be one of them."""
    data, targets = search.timeline.data, search.options.target
    for target in sorted({*targets} - {*data.series}):
        raise TrdslError(f"the target {target!r} is an event; this miner needs a numeric series")
    wanted = (name for name in data.series if name not in data.counters or name in targets)
    return _some([name for name in wanted if len(data[name])])


def named_series(data: Dataset, given: Sequence[str], but: str | None = None) -> list[str]:
    """The series that the user named, or else all that do more than number the rows."""
    usable = [name for name in data.series if name != but]
    for name in (name for name in given if name not in usable):
        hint = suggest(name, usable) or "'trdsl describe' lists the series"
        beside = f" beside {but!r}" * (but is not None)
        raise TrdslError(f"{name!r} is not a numeric series{beside}; {hint}")
    return _some([*given] or [name for name in usable if name not in data.counters])


def _some(names: list[str]) -> list[str]:
    if not names:
        raise TrdslError("the data has no numeric series; 'trdsl describe' shows how it was read")
    return names


def listed(names: Sequence[str]) -> str:
    """One name or thousands, for a notice."""
    return repr(names[0]) + f" and {len(names) - 1:,} more" * (len(names) > 1)


def small_change(changes: Floats) -> float:
    """A round size that about a third of the changes stay under, or 0 if ties allow none."""
    sizes = np.abs(changes[np.isfinite(changes)])
    if 3 * np.count_nonzero(sizes) <= 2 * len(sizes):
        return 0
    low, third, high = np.quantile(sizes, [0.28, 1 / 3, 0.38])
    # Changes of one size differ in their last bits, and must all stay on one side.
    return roundest_number(low, high, third) if high > 1.01 * low else 0


def _runs(records: Records) -> tuple[Ints, Ints, Ints]:
    """The entities that have records, and the first and last record of each."""
    owners = np.flatnonzero(np.diff(records.offsets))
    return owners, records.offsets[owners], records.offsets[owners + 1] - 1


def _gaps(records: Records) -> Ints:
    gaps: Ints = np.diff(records.start)[records.entity[1:] == records.entity[:-1]]
    return gaps[gaps > 0]


def _beat(records: Records, ties: int = 0) -> int:
    return _one_gap(records.entity, records.start, ties)


@kernel
def _one_gap(entity: Ids, start: Ints, ties: int) -> int:
    """The one gap between an entity's samples, `_UNEVEN`, or 0 if none. A tie counts as `ties`."""
    found = 0
    for i in range(1, len(start)):
        gap = (start[i] - start[i - 1] or ties) if entity[i] == entity[i - 1] else 0
        if gap and gap != found:
            if found:
                return _UNEVEN
            found = gap
    return found


def _scattered() -> TrdslError:
    return TrdslError(
        "the series are sampled unevenly, each at times of its own, so no lag lines them up; "
        "resample them to common times"
    )
