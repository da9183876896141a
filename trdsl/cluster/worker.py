"""What happens on a worker: running a task, and keeping what the tasks of one job share."""

import pickle
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.metadata import version
from typing import Any, Generic, TypeVar

import attrs
import cloudpickle

from trdsl.cluster.needs import Needs
from trdsl.errors import TrdslError
from trdsl.relay import Heard, notices_held

T = TypeVar("T")

VERSION = version("trdsl")

# A client that was killed never says that its job is over.
_ABANDONED_SECONDS, _LOOK_SECONDS = 600.0, 1.0


class Unfit(TrdslError):
    """This worker cannot do the job. The message goes on from "the worker at ADDRESS"."""


@attrs.frozen
class Shared(Generic[T]):
    """A value that each worker makes once. This handle is small, and travels in its place."""

    key: str

    def get(self) -> T:
        """The value, inside a task."""
        job, recipes = _task.get()
        with job.locks.setdefault(self.key, threading.Lock()):
            if self.key not in job.values:
                with imports_explained():
                    make = pickle.loads(recipes[self.key])
                job.values[self.key] = make()
        value: T = job.values[self.key]
        return value


@attrs.frozen
class Reply:
    """What a task gave or raised, what it told the user, and how long it took."""

    value: Any
    error: TrdslError | None
    notices: Heard
    seconds: float


@attrs.define
class _Job:
    values: dict[str, Any] = attrs.field(factory=dict)
    locks: dict[str, threading.Lock] = attrs.field(factory=dict)
    met: Needs = attrs.field(factory=Needs)
    stopped: threading.Event = attrs.field(factory=threading.Event)
    is_over: bool = False
    running: int = 0
    last_used: float = attrs.field(factory=time.monotonic)

    def keep_only(self, keys: Sequence[str]) -> None:
        """Drop the other values, unless a task may be using them."""
        if not self.running:
            self.values = {key: self.values[key] for key in keys if key in self.values}


_jobs: dict[str, _Job] = {}
_jobs_lock = threading.Lock()
_task: ContextVar[tuple[_Job, Mapping[str, bytes]]] = ContextVar("task")


def perform(name: str, shared: str, task: bytes, *recipes: bytes) -> bytes:
    """Run one task of the named job. `shared` lists a key for each of the `recipes`."""
    began, keys, value, error = time.perf_counter(), shared.split(), None, None
    with _joined(name, keys) as job, notices_held() as heard:
        token = _task.set((job, dict(zip(keys, recipes, strict=True))))
        try:
            with imports_explained():
                needs, work, item = pickle.loads(task)
            if job.met != (needed := needs.get()):
                for lack in needed.unmet():
                    raise Unfit(lack)
                job.met = needed
            value = work.get()(item)
        except TrdslError as raised:
            error = raised
        finally:
            _task.reset(token)
    return bytes(cloudpickle.dumps(Reply(value, error, heard, time.perf_counter() - began)))


@contextmanager
def imports_explained() -> Iterator[None]:
    """Around unpickling, which imports the modules of the client's classes and functions."""
    try:
        yield
    except ImportError as error:
        fix = "every worker needs the client's modules"
        raise Unfit(f"cannot import what the job uses ({error}); {fix}") from None


def stop_signal() -> threading.Event:
    """Inside a task: what is set once its client has asked the job to stop, or has left."""
    return _task.get()[0].stopped


def lacks(needs: bytes) -> str:
    """The first of the needs that this worker does not meet."""
    return next(pickle.loads(needs).unmet(), "")


def stop(name: str) -> None:
    with _jobs_lock:
        _jobs.setdefault(name, _Job()).stopped.set()


def forget(name: str) -> None:
    """The job itself is kept for a while, since a task of it may still be on its way."""
    with _jobs_lock:
        job = _jobs.setdefault(name, _Job())
        job.is_over = True
        job.stopped.set()
        job.keep_only(())


@contextmanager
def _joined(name: str, keys: Sequence[str]) -> Iterator[_Job]:
    """The job, without the values that its client no longer shares."""
    with _jobs_lock:
        _drop_abandoned()
        if name not in _jobs:
            threading.Thread(target=_watch, args=[name], daemon=True).start()
        job = _jobs.setdefault(name, _Job())
        job.keep_only(keys)
        job.running += 1
    try:
        yield job
    finally:
        with _jobs_lock:
            job.running, job.last_used = job.running - 1, time.monotonic()
            if job.is_over:
                job.keep_only(())


def _watch(name: str) -> None:
    """Until the job is over or abandoned, since no other job may come to clear it away."""
    while True:
        with _jobs_lock:
            _drop_abandoned()
            if name not in _jobs or _jobs[name].is_over:
                return
        time.sleep(_LOOK_SECONDS)


def _drop_abandoned() -> None:
    for name, job in list(_jobs.items()):
        if not job.running and time.monotonic() - job.last_used > _ABANDONED_SECONDS:
            del _jobs[name]
