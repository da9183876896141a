"""Cutting a stream into blocks. Only the rows of the block that is filling are held."""

import bisect
import copy
from fractions import Fraction
from functools import cached_property

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Flags, Ids, Ints
from trdsl_episode.items import Item, levels_of
from trdsl_episode.packing import ENTITY_BITS
from trdsl_episode.scale import Scale
from trdsl_episode.steps import Steps

BLOCK_ROWS = 1 << 16

_ROW = np.dtype([("time", "i8"), ("entity", "i4"), ("name", "i4"), ("value", "f8")])
_NO_STEP = np.iinfo(np.int64).min


@attrs.frozen(eq=False, slots=False)
class Block:
    """The events of some steps, and after them enough to finish the rules that start there.

    The occurrences that start before the step `cut` are the block's own. `step_count` is the
    paper's N up to there. Steps count from the stream's first.
    """

    steps: Steps
    cut: int
    step_count: int

    @cached_property
    def own(self) -> Flags:
        return self.steps.origins()[1] < self.cut

    @cached_property
    def keys(self) -> Ints:
        """Each event's step and entity as one number, which rises with time."""
        entity, step = self.steps.origins()
        if step.max(initial=0) >> 62 - ENTITY_BITS or entity.max(initial=0) >> ENTITY_BITS:
            raise trdsl.TrdslError(
                "the stream has passed the limit of 16 million entities or 274 billion steps; "
                "raise --resolution, or use --algorithm tlt"
            )
        return step << ENTITY_BITS | entity


class Blocks:
    """`rows` are in ticks of `tick`, which gets finer if a batch has finer times."""

    def __init__(self, levels: int) -> None:
        self.items: list[Item] = []
        self.tick: Fraction | None = None
        self.waiting = 0
        self._levels = levels
        self._parts = [np.empty(0, _ROW)]
        # The last sample that each entity had of each series, in earlier blocks.
        self._held = np.empty(0, _ROW)
        self._entities: dict[str, int] = {}
        self._names: dict[str, int] = {}
        self._series: dict[int, trdsl.Bins] = {}
        self._first_item: dict[int, int] = {}
        self._last_step = np.empty(0, np.int64)
        self._origin: int | None = None
        self._step_count = 0

    def add(self, batch: trdsl.Dataset) -> int:
        """Take a batch, and give the number of new ticks in an old one."""
        tick = batch.clock.tick
        finer, self.tick = int((self.tick or tick) / tick), tick
        if finer > 1:
            self.rows["time"] *= finer
        known = self._entities
        entities = np.array([known.setdefault(e, len(known)) for e in batch.entities], np.int32)
        for name in sorted({*batch.events, *batch.series} - batch.counters):
            records, code = batch[name], self._names.setdefault(name, len(self._names))
            rows = np.empty(len(records), _ROW)
            rows["time"], rows["entity"] = records.start, entities[records.entity]
            rows["name"], rows["value"] = code, np.nan if records.value is None else records.value
            if records.value is not None and code not in self._first_item:
                self._series.setdefault(code, trdsl.Bins(()))
            self._parts.append(rows)
            self.waiting += len(rows)
        return finer

    @property
    def rows(self) -> np.ndarray:
        """The rows that wait, in order of time."""
        if len(self._parts) > 1:
            rows = np.concatenate(self._parts)
            self._parts = [rows.take(np.argsort(rows["time"], kind="stable"))]
        return self._parts[0]

    def before(self, time: int) -> np.ndarray:
        return self.rows[: bisect.bisect_left(self.rows["time"], time)]

    def preview(self, rows: np.ndarray) -> tuple[Ids, Ints]:
        """The entity and time of each event that the stream's first rows give."""
        return copy.deepcopy(self)._events(rows, 0)[:2]

    def steps_in(self, rows: np.ndarray, scale: Scale) -> int:
        """How many time steps the first of the waiting rows add to the lives of their entities."""
        return self._lives(rows, scale)[0]

    def take(self, cut: int, scale: Scale) -> Block:
        """The block that ends before the step `cut`. Its own rows are then forgotten."""
        width = scale.resolution
        own, seen = self.before(cut * width), self.before((cut + scale.reach) * width)
        if self._origin is None:
            self._origin = int(seen["time"][0]) // width
        added, self._last_step = self._lives(own, scale)
        self._step_count += added
        entity, time, item = self._events(seen, len(own))
        steps = Steps.of(entity, time // width - self._origin, item, len(self.items), scale.reach)
        self._parts = [self.rows[len(own) :]]
        self.waiting -= len(own)
        return Block(steps, cut - self._origin, self._step_count)

    def _lives(self, rows: np.ndarray, scale: Scale) -> tuple[int, Ints]:
        step, entity = rows["time"] // scale.resolution, rows["entity"]
        before = np.full(len(self._entities), _NO_STEP)
        before[: len(self._last_step)] = self._last_step
        first, last = np.full(len(before), np.iinfo(np.int64).max), before.copy()
        np.minimum.at(first, entity, step)
        np.maximum.at(last, entity, step)
        lived = last - np.where(before == _NO_STEP, first - 1, before)
        return sum(lived[last != before].tolist()), last

    def _events(self, rows: np.ndarray, own_count: int) -> tuple[Ids, Ints, Ids]:
        names = list(self._names)
        is_sample = np.isin(rows["name"], list(self._series))
        events = rows.compress(~is_sample)
        item_of = np.zeros(len(names), np.int32)
        for code in sorted(np.unique(events["name"]).tolist(), key=names.__getitem__):
            item_of[code] = self._item(code, [Item(names[code], names[code])])
        found = [(events["entity"], events["time"], item_of[events["name"]])]
        for code in sorted(self._series, key=names.__getitem__):
            found += self._entries(code, names[code], rows.compress(rows["name"] == code))
        held = np.concatenate([self._held, rows[:own_count].compress(is_sample[:own_count])])
        held = held.take(np.lexsort((held["entity"], held["name"])))
        self._held = held.compress(_is_last(held["entity"], held["name"]))
        entity, time, item = map(np.concatenate, zip(*found, strict=True))
        return entity, time, item

    def _item(self, code: int, items: list[Item]) -> int:
        """The number of a name's first item."""
        if code not in self._first_item:
            self._first_item[code] = len(self.items)
            self.items += items
        return self._first_item[code]

    def _entries(self, code: int, name: str, samples: np.ndarray) -> list[tuple[Ids, Ints, Ids]]:
        """Where a series enters a level. The first block in which it varies sets the levels."""
        held = self._held.compress(self._held["name"] == code)
        samples = np.concatenate([held, samples])
        if len(self._series[code]) == 1:
            self._series[code] = trdsl.Bins.fitting(samples["value"], self._levels)
        if len(bins := self._series[code]) == 1:
            return []
        first = self._item(code, levels_of(name, bins, self._names))
        order = np.argsort(samples["entity"], kind="stable")
        is_new = order >= len(held)
        last = _is_last(
            samples["entity"][order], np.where(is_new, samples["time"][order], _NO_STEP)
        )
        samples, is_new = samples.take(order[last]), is_new[last]
        level = bins.of(samples["value"])
        enters = np.roll(_is_last(samples["entity"], level), 1) & is_new & (level >= 0)
        item = (first + level[enters]).astype(np.int32)
        return [(samples["entity"][enters], samples["time"][enters], item)]


def _is_last(*keys: Ids | Ints) -> Flags:
    """Which places end a run in which all the keys stay the same."""
    changes = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return np.append(changes, True)[: len(keys[0])]
