"""Running a step in copies of this process, for work that is mostly Python and so holds the GIL."""

import logging
import mmap
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from multiprocessing.connection import wait
from typing import TYPE_CHECKING, Any, BinaryIO, NoReturn, TypeVar

import numpy as np

from trdsl.mining.tally import Tally

if TYPE_CHECKING:
    from trdsl.mining.search import Search

T = TypeVar("T")
R = TypeVar("R")

# On little data, a step that ends this soon is not worth a fork.
_FEW_RECORDS, _ALONE_SECONDS = 20_000, 0.05
# Two bytes for each must fit in a pipe that nobody reads yet.
_MOST_BATCHES = 2048
_TICK_SECONDS = 0.1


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
        pipes = [
            _fork(lambda: _share_of_copy(search, work, items, queue, stop), cleanup)
            for _ in range(min(search.threads, len(left)) - 1)
        ]
        for place in queue:
            do(place)
        for pipe in pipes:
            while not wait([pipe.fileno()], _TICK_SECONDS):
                stop.set_to(search.interrupted)
            try:
                theirs, tally = pickle.load(pipe)
            except (EOFError, pickle.UnpicklingError):
                continue
            found |= theirs
            search.add(tally)
    for place in sorted({*left} - found.keys()):
        do(place)
    search.progress(len(items), len(items), what)
    return [found[place] for place in range(len(items))]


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
        return bool(self._memory[0]) or os.getppid() != self._owner


def _share_of_copy(
    search: "Search", work: Callable[[T], R], items: Sequence[T], queue: _Queue, stop: _Flag
) -> tuple[dict[int, R], Tally]:
    search.interruption, before = stop, search.since(Tally())
    return {place: work(items[place]) for place in queue}, search.since(before)


def _fork(work: Callable[[], Any], cleanup: ExitStack) -> BinaryIO:
    """A pipe that will have the pickled result, or nothing if the copy fails."""
    way_out, way_in = os.pipe()
    pipe = cleanup.enter_context(os.fdopen(way_out, "rb"))
    try:
        # Python warns of the threads of Polars, which are idle, and which no step uses.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            copy = os.fork()
        if not copy:
            _serve(work, way_out, way_in)
        cleanup.callback(os.waitpid, copy, 0)
        cleanup.callback(os.kill, copy, signal.SIGKILL)
    except OSError:
        # With no room for another process, this one does its share.
        pass
    os.close(way_in)
    return pipe


def _serve(work: Callable[[], Any], way_out: int, way_in: int) -> NoReturn:
    try:
        os.close(way_out)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        logging.disable()
        answer = pickle.dumps(work())
        with os.fdopen(way_in, "wb") as pipe:
            pipe.write(answer)
    finally:
        os._exit(0)
