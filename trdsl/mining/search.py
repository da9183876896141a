"""What the framework offers a miner while it searches."""

import contextlib
import copy
import functools
import itertools
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import attrs
import numpy as np

from trdsl.arrays import Flags, Floats
from trdsl.cluster.holding import Held, Holder
from trdsl.cluster.spread import Spread, held_in_groups, name_sizes
from trdsl.data.dataset import Dataset
from trdsl.data.records import Records
from trdsl.engine.frames import Frame
from trdsl.engine.logic import TRUE, all_of
from trdsl.engine.planner import Planner
from trdsl.engine.streams import Streams
from trdsl.engine.timeline import Timeline
from trdsl.errors import TrdslError, notices
from trdsl.host.miner import Traits
from trdsl.host.mining_options import SharedOptions, flag
from trdsl.language import ast
from trdsl.language.parser import unit_option
from trdsl.language.rules import Rule, Unit
from trdsl.mining.forks import first_passing, in_forks, may_fork
from trdsl.mining.judge import Judge
from trdsl.mining.tally import Tally
from trdsl.parallel import cores, in_threads
from trdsl.stats.rates import evidence_needed

if TYPE_CHECKING:
    from trdsl.mining.remote import Remote

T = TypeVar("T")
R = TypeVar("R")

Progress = Callable[[int, int, str], None]

BY_CHANCE = "the test against chance"
REDUNDANT = "the test for redundancy"


class Search(Tally):
    """One run of a miner. Its methods may be called from several threads."""

    def __init__(
        self, data: Dataset, options: SharedOptions, traits: Traits, progress: Progress | None
    ) -> None:
        super().__init__()
        self.options, self.traits = options, traits
        self.unit = unit_option(options.unit).unit if options.unit else None
        self.timeline_for: Callable[[Unit | None], Timeline] = functools.cache(
            lambda unit: Timeline(data, unit)
        )
        self.timeline = self.timeline_for(self.unit)
        self.began, self.interruption = time.monotonic(), threading.Event()
        # Where steps run, if not on this machine's threads.
        self.remote: Remote | None = None
        self._progress, self.judge = progress, Judge(self.timeline.data, options.seed)

    def adopt(self, unit: Unit | None) -> None:
        """Count time as a rule file that the user gave does. Call it before anything else."""
        if unit and self.unit not in (None, unit):
            raise TrdslError(f"--unit conflicts with '{unit}' in the file; keep one of them")
        self.unit = unit or self.unit
        self.timeline = self.timeline_for(self.unit)

    def ticks(self, option: str, amount: ast.Amount) -> int:
        """An option's length of time, in whole ticks of `timeline`."""
        try:
            return min(math.floor(self.timeline.ticks(amount)), self.timeline.reach)
        except TrdslError:
            if self.timeline.in_steps:
                hint = "under --unit step, give a number of steps"
            elif isinstance(amount, ast.Number):
                hint = f"the data is dated, so write {amount}s, {amount}m, {amount}h or {amount}d"
            else:
                hint = "the data's times are plain numbers, so give a number, or add --unit 1s"
            raise TrdslError(f"{flag(option)} cannot be {amount}; {hint}") from None

    def records(self, source: ast.Source) -> Records:
        """The records of a name or of a derived source."""
        return self._streams.to_bind(source).records

    def values(self, value: ast.Value, at: Records) -> Floats:
        """A value such as `E[t]` or `hour(t)` with `t` as each of those records. NaN is unknown."""
        found = Planner(self._streams, None, 1).values.value(value).values(_frame(at))
        return np.broadcast_to(np.asarray(found, np.float64), len(at))

    def holds(self, condition: ast.Condition, at: Records) -> Flags:
        """Whether a condition is true with `t` as each of those records."""
        planned = Planner(self._streams, None, 1).conjunction([condition])
        holds: Flags = all_of(planned, _frame(at)) == TRUE
        return holds

    def evidence(self, rule: Rule, needed: float = 0) -> float:
        """How far a rule beats chance: minus the log of its p-value, before any correction.

        A figure below `needed` may be too high, which saves time.
        """
        return self.judge.trial(rule).evidence(needed)

    def admits(self, rule: Rule) -> bool:
        """Whether a rule, taken whole, beats chance and has the least confidence and count.

        Ask once `tried` has counted every candidate.
        """
        from trdsl.mining.selection import within_thresholds

        needed = evidence_needed(self.charge(rule, self.candidates))
        if self.evidence(rule, needed) < needed:
            self.removed(BY_CHANCE)
            return False
        counted = self.options.min_confidence or self.options.min_count > 1
        return not counted or bool(within_thresholds([rule], self, self.judge))

    def chose(self, **values: object) -> None:
        """Tell the user which values were picked for options that were not given."""
        if values:
            notices.info("chose " + " ".join(f"{flag(key)} {v}" for key, v in values.items()))

    @property
    def interrupted(self) -> bool:
        return self.interruption.is_set()

    @property
    def stopped(self) -> bool:
        """Whether the time is up or the user pressed Ctrl-C. Yield what you have, and return."""
        limit = self.options.time_limit
        if self.interrupted:
            self.cut_short("it was interrupted")
        elif limit is not None and time.monotonic() - self.began > limit:
            self.cut_short("it reached --time-limit")
        else:
            return False
        return True

    def progress(self, done: int, total: int, what: str) -> None:
        if self._progress:
            self._progress(done, total, what)

    def each(
        self, work: Callable[[T], Sequence[R]], items: Sequence[T], what: str, forks: bool = False
    ) -> list[R]:
        """All that `work` finds for the items, in their order, until the search is stopped."""
        found = self.map(lambda item: () if self.stopped else work(item), items, what, forks)
        return list(itertools.chain.from_iterable(found))

    def map(
        self, work: Callable[[T], R], items: Sequence[T], what: str, forks: bool = False
    ) -> list[R]:
        """`work` of every item, in their order, on `--jobs` threads or on the cluster.

        With `forks`, copies of this process may stand in for the threads. `work` must then change
        nothing but this search's counts, and give values that can be pickled.
        """
        done = itertools.count(1)

        def tracked(item: T) -> R:
            found = work(item)
            with self._lock:
                self.progress(next(done), len(items), what)
            return found

        self.progress(0, len(items), what)
        if self.remote and len(items) > 1:
            found = self.remote.map(self, work, items, what)
            if found is not None:
                return found
        elif forks and may_fork(len(items), self.threads):
            return in_forks(self, work, items, what)
        return in_threads(tracked, items, self.options.jobs)

    def first(self, passes: Callable[[int], bool], places: range, what: str) -> int:
        """The first place that passes, or else their end. Copies may try some, as in `map`."""
        return first_passing(self, passes, places, what)

    @cached_property
    def holder(self) -> Holder:
        """Keeps what is made from `groups` where they lie, and takes work there."""
        data = self.timeline.data
        return data.holder if isinstance(data, Spread) else Holder(self.options.jobs)

    @cached_property
    def groups(self) -> Sequence[Held[Dataset]]:
        """`timeline.data` as datasets of a few names each."""
        data = self.timeline.data
        return data.groups if isinstance(data, Spread) else held_in_groups(self.holder, data)

    @cached_property
    def sizes(self) -> Mapping[str, int]:
        """How many records each name has."""
        return name_sizes(self.timeline.data)

    @property
    def threads(self) -> int:
        """How many items `each` works on at once."""
        return self.remote.cluster.threads if self.remote else self.options.jobs or cores()

    def for_one_thread(self, unit: Unit | None, interruption: threading.Event) -> "Search":
        """A search that shares this one's data and indexes, and has counted nothing."""
        twin = copy.copy(self)
        Tally.__init__(twin)
        twin.options, twin.interruption = attrs.evolve(self.options, jobs=1), interruption
        twin.adopt(unit)
        return twin

    @property
    def _streams(self) -> Streams:
        return self.judge.evaluator.streams(self.unit)


def records_of(data: Dataset, source: ast.Source) -> Records:
    """Those of a name, or of a derived source that takes no length of time."""
    if isinstance(source, ast.Name):
        return data[source.text]
    return Streams(Timeline(data)).to_bind(source).records


def _frame(records: Records) -> Frame:
    return Frame.of("t", records, slice(0, len(records)))


@contextlib.contextmanager
def ctrl_c_stops(search: Search) -> Iterator[None]:
    """The first Ctrl-C asks the search to stop. A second one acts as usual."""

    def stop(*_: object) -> None:
        search.interruption.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not usual or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
