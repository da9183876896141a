"""Running a step in copies of this process, for work that is mostly Python and so holds the GIL."""

import itertools
import mmap
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import wait
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import numpy as np

from trdsl.mining.tally import Tally
from trdsl.relay import Heard, each_notice_once, notices_held, pass_on

if TYPE_CHECKING:
    from trdsl.mining.search import Search

T = TypeVar("T")
R = TypeVar("R")

# On little data, a step that ends this soon is not worth a fork.
_FEW_RECORDS, _ALONE_SECONDS = 20_000, 0.05
# Two bytes for each must fit in a pipe that nobody reads yet.
_MOST_BATCHES = 2048
# The places that a process tries at a go.
_RUN = 16
_TICK_SECONDS, _STUCK_SECONDS = 0.1, 1.0


def may_fork(items: int, jobs: int) -> bool:
    """A few items are mostly long ones, in kernels. Another thread may hold a lock for ever."""
    return 1 < jobs < items / 2 and sys.platform == "linux" and threading.active_count() == 1


def in_forks(search: "Search", work: Callable[[T], R], items: Sequence[T], what: str) -> list[R]:
    """`work` of each item. This process takes its share, and does again what a copy fails at."""
    found: dict[int, R] = {}

    def do(place: int) -> None:
        found[place] = work(items[place])
        search.progress(place, len(items), what)

    began, is_small = time.monotonic(), sum(search.sizes.values()) < _FEW_RECORDS
    while is_small and len(found) < len(items) and time.monotonic() - began < _ALONE_SECONDS:
        do(len(found))
    with ExitStack() as cleanup:
        left = range(len(found), len(items))
        queue, stop = _Queue(left, cleanup), _Flag()
        cleanup.enter_context(each_notice_once())
        copies = [
            _Copy(lambda: _share_of_copy(search, work, items, queue, stop), cleanup)
            for _ in range(min(search.threads, len(left)) - 1)
        ]
        for place in queue:
            do(place)
        for copy in copies:
            if answer := copy.answer(lambda: stop.set_to(search.interrupted)):
                theirs, tally, heard = answer
                found |= theirs
                search.add(tally)
                pass_on(heard)
    for place in sorted({*left} - found.keys()):
        do(place)
    search.progress(len(items), len(items), what)
    return [found[place] for place in range(len(items))]


def first_passing(search: "Search", passes: Callable[[int], bool], places: range, what: str) -> int:
    """The first place that passes, or else their end. Copies help once a few have failed."""
    began = time.monotonic()
    for place in places:
        if passes(place):
            return place
        if not place % _RUN and time.monotonic() - began > _ALONE_SECONDS:
            search.progress(place, places.stop, what)
            if may_fork(len(starts := range(place + 1, places.stop, _RUN)), search.threads):
                break
    else:
        return places.stop
    # All the processes see it. It only ever holds a place that passed, so a race loses nothing.
    known = np.frombuffer(mmap.mmap(-1, 8), np.int64)
    known[0] = places.stop

    def first_from(start: int) -> int:
        for place in range(start, min(start + _RUN, known[0] + 1, places.stop)):
            if passes(place):
                known[0] = min(known[0], place)
                return place
        return places.stop

    return min(in_forks(search, first_from, starts, what))


class _Queue:
    """Places that several processes take in turn."""

    def __init__(self, places: range, cleanup: ExitStack) -> None:
        self._places, self._size = places, len(places) // _MOST_BATCHES + 1
        self._pipe, entry = os.pipe()
        cleanup.callback(os.close, self._pipe)
        os.write(entry, np.arange(-(-len(places) // self._size), dtype=">u2").tobytes())
        os.close(entry)

    def __iter__(self) -> Iterator[int]:
        while batch := os.read(self._pipe, 2):
            yield from self._places[int.from_bytes(batch) * self._size :][: self._size]


class _Flag(threading.Event):
    """The copies see it too. It also counts as set once the process that made it has died."""

    def __init__(self) -> None:
        self._memory, self._owner = mmap.mmap(-1, 1), os.getpid()

    def set_to(self, value: bool) -> None:
        self._memory[0] = value

    def is_set(self) -> bool:
        return bool(self._memory[0]) or not self.has_owner()

    def has_owner(self) -> bool:
        return os.getppid() == self._owner


def _share_of_copy(
    search: "Search", work: Callable[[T], R], items: Sequence[T], queue: _Queue, stop: _Flag
) -> tuple[dict[int, R], Tally, Heard]:
    search.interruption, before = stop, search.since(Tally())
    with notices_held() as heard:
        places = itertools.takewhile(lambda _: stop.has_owner(), queue)
        return {place: work(items[place]) for place in places}, search.since(before), heard


class _Copy:
    """A copy of this process that does `work`. It ends with `cleanup` at the latest."""

    def __init__(self, work: Callable[[], Any], cleanup: ExitStack) -> None:
        way_out, way_in = os.pipe()
        self._pipe, self._pid = cleanup.enter_context(os.fdopen(way_out, "rb")), 0
        # With no room for another process, this one does its share.
        with suppress(OSError):
            _flush()
            # Python warns of the threads of Polars. `answer` copes with a step that needs them.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                self._pid = os.fork()
            if not self._pid:
                _serve(work, way_out, way_in)
            cleanup.callback(self._end)
        os.close(way_in)

    def answer(self, meanwhile: Callable[[], None]) -> Any:
        """What `work` gave, or None if the copy failed or is stuck.

        A copy lacks the threads of Polars or OpenMP, and would wait for them for ever.
        """
        used, since = self._cpu_used(), time.monotonic()
        while not wait([self._pipe.fileno()], _TICK_SECONDS):
            meanwhile()
            if (now := self._cpu_used()) != used:
                used, since = now, time.monotonic()
            elif time.monotonic() - since > _STUCK_SECONDS:
                return None
        with suppress(EOFError, pickle.UnpicklingError):
            return pickle.load(self._pipe)
        return None

    def _cpu_used(self) -> list[bytes]:
        """The fields `utime` and `stime`."""
        with suppress(OSError):
            return Path(f"/proc/{self._pid}/stat").read_bytes().rpartition(b")")[2].split()[11:13]
        return []

    def _end(self) -> None:
        # The program may ignore SIGCHLD, or collect its children itself.
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)


def _flush() -> None:
    """Output that waits in a buffer would be written by both processes, or by neither."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(ValueError):
            stream.flush()


def _serve(work: Callable[[], Any], way_out: int, way_in: int) -> NoReturn:
    try:
        os.close(way_out)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        answer = pickle.dumps(work())
        _flush()
        with os.fdopen(way_in, "wb") as pipe:
            pipe.write(answer)
    finally:
        os._exit(0)
