"""Spreading work over threads. Kernels and numpy release the GIL, so threads use every core."""

import contextlib
import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_jobs = ContextVar[int | None]("jobs", default=None)


class cached_property(functools.cached_property[R]):
    """Python 3.11's own has one lock for all instances, so threads would compute theirs in turn."""

    def __init__(self, func: Callable[[Any], R]) -> None:
        super().__init__(func)
        self.lock = contextlib.nullcontext()


def cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextlib.contextmanager
def limited_to(jobs: int | None) -> Iterator[None]:
    """Set the number of threads for code that is not told one, such as a derived source."""
    before = _jobs.set(jobs)
    try:
        yield
    finally:
        _jobs.reset(before)


def in_threads(work: Callable[[T], R], items: Sequence[T], jobs: int | None = None) -> list[R]:
    """`work` of each item, in the items' order."""
    threads = min(jobs or _jobs.get() or cores(), len(items))
    if threads <= 1:
        return [work(item) for item in items]
    left, results = deque(enumerate(items)), dict[int, R]()
    errors: dict[int, BaseException] = {}

    def take_turns() -> None:
        with contextlib.suppress(IndexError):
            while not errors:
                place, item = left.popleft()
                try:
                    results[place] = work(item)
                except BaseException as error:
                    errors[place] = error

    # Threads for each call survive a fork, and cannot deadlock when calls nest. The caller is one
    # of them, since a thread takes a while to start and to wake.
    others = [threading.Thread(target=take_turns) for _ in range(threads - 1)]
    try:
        for thread in others:
            thread.start()
        take_turns()
    finally:
        left.clear()
        for thread in filter(threading.Thread.is_alive, others):
            thread.join()
    if errors:
        raise errors[min(errors)]
    return [results[place] for place in range(len(items))]


def in_turn(
    work: Callable[[T], R], items: Iterable[T], jobs: int, wait: bool = True
) -> Iterator[R]:
    """`in_threads` for results too large to hold together: the threads stay just ahead.

    Results that may be abandoned must not `wait`: the garbage collector ends them, on any thread.
    """
    pool, coming = ThreadPoolExecutor(jobs), deque[Future[R]]()
    try:
        for item in items:
            coming.append(pool.submit(work, item))
            if len(coming) > jobs:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
    finally:
        pool.shutdown(wait, cancel_futures=True)


def ahead(items: Iterator[T]) -> Iterator[T]:
    """The same items, each made on another thread while the one before it is in use."""
    pool = ThreadPoolExecutor(1)
    try:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
    finally:
        # After an error the garbage collector runs this, on any thread. To wait could deadlock.
        pool.shutdown(wait=False)


def cut(items: Sequence[T], pieces: int) -> list[Sequence[T]]:
    """At most so many runs of the items, of even lengths."""
    pieces = min(pieces, len(items))
    return [items[len(items) * n // pieces : len(items) * (n + 1) // pieces] for n in range(pieces)]
