"""Holding values on a cluster's workers. Dask makes again whatever a dead worker had."""

import functools
import itertools
import threading
import uuid
import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import attrs
import cloudpickle
import distributed
from dask.sizeof import sizeof

from trdsl.cluster.holding import Held, Holder
from trdsl.cluster.link import Link, submitted
from trdsl.data.dataset import Dataset
from trdsl.data.records import Records

R = TypeVar("R")

_thread = threading.local()


@attrs.frozen(eq=False)
class _Key:
    """Dask keeps a value while the client that made it has its future. A copy only names it."""

    name: str
    future: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Key, (self.name,)


class RemoteHolder(Holder):
    """A copy of it in a task starts tasks of its own, on the values that the client holds."""

    is_local = False

    def __init__(self, threads: int, link: Link | None = None) -> None:
        self.threads, self._link = threads, link
        self._turns, self._futures = itertools.count(), weakref.WeakSet[Any]()

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteHolder, (self.threads,)

    def hold(self, work: Callable[..., R], items: Sequence[tuple[Any, ...]]) -> list[Held[R]]:
        assert self._link, "only the client holds values"
        addresses, futures = sorted(self._link.workers), []
        for item in items:
            # Work on one value goes to it. Other work is dealt out, to fill the workers evenly.
            if sum(isinstance(each, Held) for each in item) == 1:
                futures.append(self._submit(work, item))
            else:
                address = addresses[next(self._turns) % len(addresses)]
                futures.append(
                    self._submit(work, item, workers=[address], allow_other_workers=True)
                )
        self._futures.update(futures)
        return [Held(_Key(future.key, future)) for future in futures]

    def map(
        self, work: Callable[..., R], items: Sequence[tuple[Any, ...]], jobs: int | None = None
    ) -> list[R]:
        futures = [self._submit(work, item) for item in items]
        return list(self._link.gathered(futures) if self._link else _own_client().gather(futures))

    def close(self) -> None:
        for future in list(self._futures):
            future.release()

    def _submit(self, work: Callable[..., Any], item: tuple[Any, ...], **where: Any) -> Any:
        # A closure and bytes, so that the scheduler needs no trdsl.
        def call(task: bytes, *values: Any) -> Any:
            import pickle

            return pickle.loads(task)(values)

        client = self._link.client if self._link else _own_client()
        keys = [each.content for each in item if isinstance(each, Held)]
        futures = [key.future or distributed.Future(key.name, client) for key in keys]
        task = cloudpickle.dumps(functools.partial(_applied, work, item))
        return submitted(
            client, call, task, *futures, key=f"trdsl_part-{uuid.uuid4().hex}", **where
        )


def _applied(work: Callable[..., R], item: tuple[Any, ...], values: Sequence[Any]) -> R:
    held = iter(values)
    return work(*(next(held) if isinstance(each, Held) else each for each in item))


def _own_client() -> Any:
    """A task's client. The task leaves its worker's pool, so that those it waits for can run."""
    if not getattr(_thread, "has_left", False):
        distributed.secede()
        _thread.has_left = True
    return distributed.get_client()


@sizeof.register(Dataset)  # type: ignore[untyped-decorator]
def _size_of_dataset(data: Dataset) -> int:
    """Dask would take it to be small, and so cheap to copy to every worker."""
    return sum(map(sizeof, [data.first, *data.own.values(), *data.shared.values()]))


@sizeof.register(Records)  # type: ignore[untyped-decorator]
def _size_of_records(records: Records) -> int:
    return sum(map(sizeof, attrs.astuple(records, recurse=False)))
