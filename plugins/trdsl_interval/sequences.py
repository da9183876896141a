"""The database of sequences: every interval of the data, in order of time."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

import trdsl
from trdsl import Search, notices
from trdsl.arrays import Flags, Ids, Ints
from trdsl.data.ordering import sort_together
from trdsl.data.records import ONGOING
from trdsl.engine.search import seek
from trdsl.language import ast
from trdsl.mining.rounding import Lengths, common_step
from trdsl.parallel import cached_property, cores, in_threads

if TYPE_CHECKING:
    from trdsl_interval.options import Interval

ORIGIN = ast.Call("first", (ast.Call("any"),))
# By default a pattern reaches about this many intervals ahead.
_FOLLOWERS = 40
# Fewer entities than this, each with many intervals, are recordings that need cutting.
_FEW_SEQUENCES = 10
_DAY_SECONDS = 86_400


@attrs.frozen(eq=False, slots=False)
class Sequences:
    """Parallel arrays, in order of sequence and start. Times are grains from the data's start."""

    # With `--origin`, the name numbered `len(names)` is a point at each sequence's start.
    names: list[str]
    name: Ints
    # Each interval's place among the records of its name.
    place: Ints
    of_name: list[Ints]
    grain: int
    horizon: int
    start: Ints
    duration: Ints
    sequence: Ids
    # Sequence `s` has the intervals from `offsets[s]` up to `offsets[s + 1]`.
    offsets: Ints

    @property
    def count(self) -> int:
        return len(self.offsets) - 1

    def support(self, intervals: Ints) -> int:
        """How many sequences hold some of those intervals, which are in order."""
        sequence = self.sequence.take(intervals)
        return int(np.count_nonzero(sequence[1:] != sequence[:-1])) + bool(len(sequence))

    def places(self, among: Ints | slice, firsts: Ints | slice, delay: int) -> Ints:
        """For each first interval, how many of some others come before that delay from it."""
        others = trdsl.Records(self.count, self.sequence[among], self.start[among])
        return seek(others, self.sequence[firsts], self.start[firsts], delay)

    @cached_property
    def supports(self) -> list[int]:
        """That of each name."""
        return list(map(self.support, self.of_name))

    def source(self, name: int) -> ast.Source:
        return ast.Name(self.names[name]) if name < len(self.names) else ORIGIN


def read_sequences(miner: "Interval", search: Search) -> Sequences:
    data = search.timeline.data
    names = sorted([*data.events, *(name for name in data.series if data[name].end is not None)])
    parts = [data[name] for name in names] + ([search.records(ORIGIN)] if miner.origin else [])
    if not any((part.ends != ONGOING).any() for part in parts):
        raise trdsl.TrdslError(
            "the data has no intervals; for series, try 'trdsl mine abstraction'"
        )
    entity, (start, end, name, place) = _merged(parts, search.options.jobs or cores())
    if ongoing := np.count_nonzero(end == ONGOING):
        notices.warning(f"intervals that have not ended are in no pattern: {ongoing:,}")
        columns = entity, start, end, name, place
        entity, start, end, name, place = (column[end != ONGOING] for column in columns)

    def by_name() -> list[Ints]:
        # numpy sorts 16-bit keys by radix.
        order = np.argsort(name.astype(np.min_scalar_type(len(names))), kind="stable")
        return np.split(order, np.bincount(name, minlength=len(names)).cumsum()[:-1])

    def by_time() -> tuple[int, int, Ints, Ints, Ids, Ints]:
        begin, duration = start - search.timeline.earliest, end - start
        begins = _begins(miner, search, entity, begin, duration)
        sequence = begins.cumsum(dtype=np.int32) - 1
        offsets = np.append(np.flatnonzero(begins), len(start))
        horizon = _horizon(search, sequence, offsets, begin)
        if (grain := math.gcd(common_step(begin), common_step(duration)) or 1) > 1:
            begin, duration = begin // grain, duration // grain
        return grain, horizon // grain, begin, duration, sequence, offsets

    halves: list[Callable[[], Any]] = [by_name, by_time]
    of_name, timing = in_threads(lambda half: half(), halves, search.options.jobs)
    return Sequences(names, name, place, of_name, *timing)


def _merged(parts: Sequence[trdsl.Records], jobs: int) -> tuple[Ids, list[Ints]]:
    """Each record's entity, and its start, end, part and place there, by entity and start."""
    cuts = np.linspace(0, parts[0].entity_count, jobs + 1).astype(np.int32)
    bounds = np.array([np.searchsorted(part.entity, cuts) for part in parts]).T
    entity = np.empty(bounds[-1].sum(), np.int32)
    columns: list[Ints] = [np.empty(len(entity), np.int64) for _ in range(4)]

    def merge(job: int) -> None:
        lows, highs = bounds[job], bounds[job + 1]
        own = slice(lows.sum(), highs.sum())
        start, end, name, place = (column[own] for column in columns)
        for field, out in (("entity", entity[own]), ("start", start), ("ends", end)):
            pieces = zip(parts, lows, highs, strict=True)
            np.concatenate([getattr(part, field)[low:high] for part, low, high in pieces], out=out)
        name[:] = np.repeat(np.arange(len(parts)), highs - lows)
        place[:] = np.arange(len(place)) + (highs - (highs - lows).cumsum()).take(name)
        sort_together(entity[own], start, [end, name, place])

    in_threads(merge, range(jobs), jobs)
    return entity, columns


def _begins(miner: "Interval", search: Search, entity: Ids, start: Ints, duration: Ints) -> Flags:
    """Which intervals begin a sequence."""
    begins: Flags = np.diff(entity, prepend=-1) != 0
    gap = None if miner.gap is None else search.ticks("gap", miner.gap)
    window = None if miner.window is None else search.ticks("window", miner.window)
    if window == 0:
        raise trdsl.TrdslError(f"--window {miner.window} is shorter than the data's time step")
    entities = np.count_nonzero(begins)
    recording = entities < _FEW_SEQUENCES and len(start) > _FOLLOWERS * entities
    if window is None and (gap is not None or (recording and not miner.origin)):
        # Where the first k intervals end before the next starts, theirs are the k least ends.
        sort_together(entity.copy(), ends := start + duration)
        idle = np.where(begins, 0, start - np.roll(ends, 1))
        span = int(_spans(np.append(np.flatnonzero(begins), len(start)), start).sum())
        if gap is not None or (gap := _clear_gap(idle, span, search)) is not None:
            return begins | (idle > gap)
        window = _usual_window(span, len(start), search)
    if window is not None:
        begins |= np.diff((start + search.timeline.earliest) // window, prepend=0) != 0
    return begins


def _clear_gap(idle: Ints, span: int, search: Search) -> int | None:
    """A length that parts the pauses between bursts from those within them, if one clearly does."""
    pauses = np.sort(idle[idle > 0])
    above = np.arange(len(pauses) - 1, 0, -1)
    between = pauses[::-1].cumsum()[::-1][1:]
    fit = (above >= _FEW_SEQUENCES) & (2 * above <= len(idle)) & (2 * between > span)
    if not len(jumps := np.flatnonzero(fit & (pauses[1:] > 2 * pauses[:-1]))):
        return None
    shorter, longer = pauses[jumps[-1] : jumps[-1] + 2].tolist()
    gap = Lengths(search.timeline).between(shorter, longer - 1, (shorter + longer) // 2)
    search.chose(gap=search.timeline.amount(gap))
    return gap


def _usual_window(span: int, intervals: int, search: Search) -> int:
    typical = max(span * _FOLLOWERS // max(intervals, _FEW_SEQUENCES * _FOLLOWERS), 1)
    window = Lengths(search.timeline).between(typical, 2 * typical)
    seconds = search.timeline.tick_seconds
    if seconds and span * seconds >= _FEW_SEQUENCES * _DAY_SECONDS:
        window = max(window, int(_DAY_SECONDS / seconds))
    search.chose(window=search.timeline.amount(window))
    return window


def _horizon(search: Search, sequence: Ids, offsets: Ints, start: Ints) -> int:
    longest, lengths = int(_spans(offsets, start).max()), Lengths(search.timeline)
    if search.options.horizon is not None:
        return min(search.ticks("horizon", search.options.horizon), longest)
    horizon = lengths.between(longest, longest + longest // 8)
    has_followers = sequence[_FOLLOWERS:] == sequence[:-_FOLLOWERS]
    if 2 * np.count_nonzero(has_followers) > len(start):
        typical = max(int(np.median((start[_FOLLOWERS:] - start[:-_FOLLOWERS])[has_followers])), 1)
        horizon = min(horizon, lengths.between(typical, 2 * typical))
    search.chose(horizon=search.timeline.amount(horizon))
    return horizon


def _spans(offsets: Ints, start: Ints) -> Ints:
    """The time from each sequence's first start to its last."""
    spans: Ints = start[offsets[1:] - 1] - start[offsets[:-1]]
    return spans
