"""Calling on a client's workers, with what goes wrong on the way turned into clear errors."""

import asyncio
import platform
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import dask
from distributed import KilledWorker

from trdsl.errors import TrdslError

FIRST_WORKER_SECONDS = 3.0
# Long enough for a nanny to start a worker again.
LAST_WORKER_SECONDS = 20.0
_FRESH_SECONDS = 1.0

# Dask has one configuration for all threads.
_configuring = threading.Lock()


class Link:
    """Each call names a function of `trdsl.cluster.worker`."""

    def __init__(self, client: Any) -> None:
        if client.asynchronous or client.status != "running":
            raise TrdslError("the client must be open, and not asynchronous")
        self.client, self._call = client, _caller(version("trdsl"))
        self._scheduler = f"the scheduler at {client.scheduler.address}"
        # The number of threads, by the worker's address.
        self.workers: dict[str, int] = {}
        self._fresh_until = 0.0
        self.find_workers()
        self._check_pythons()

    def find_workers(self) -> None:
        """Bring `workers` up to date, waiting a little if there are none."""
        if time.monotonic() < self._fresh_until:
            return
        patience = LAST_WORKER_SECONDS if self.workers else FIRST_WORKER_SECONDS
        deadline = time.monotonic() + patience
        with self._losses_explained():
            while not (workers := self.client.nthreads()):
                if time.monotonic() > deadline:
                    has = "has lost all its" if self.workers else "has no"
                    raise TrdslError(f"{self._scheduler} {has} workers; 'dask worker' starts one")
                time.sleep(0.1)
        self.workers, self._fresh_until = workers, time.monotonic() + _FRESH_SECONDS

    def on_all(self, function: str, *arguments: object) -> dict[str, Any]:
        """Each worker's answer. One that has just died gives none."""
        with self._losses_explained():
            answers = self.client.run(self._call, function, *arguments, on_error="return")
        alive = (answer for _, answer in sorted(answers.items()) if not isinstance(answer, OSError))
        return dict(map(_answered, alive))

    def stored(self, key: str, content: bytes) -> object:
        """An argument that stands for the bytes. Unlike scattered data, it outlives any worker."""
        with self._losses_explained():
            return submitted(self.client, bytes, content, key=key)

    def start(self, key: str, address: str, function: str, *arguments: object) -> Future[Any]:
        """A call on that worker, or on another if it is busy or dies."""

        async def fetched() -> Any:
            return await task

        with self._losses_explained():
            task = self.client.submit(
                self._call,
                *(function, *arguments),
                key=key,
                workers=[address],
                allow_other_workers=True,
            )
        return asyncio.run_coroutine_threadsafe(fetched(), self.client.loop.asyncio_loop)

    def answer(self, call: Future[Any]) -> tuple[str, Any]:
        """Which worker finished the call, and what it gave."""
        return _answered(self._result(call))

    def _result(self, call: Future[Any]) -> Any:
        if isinstance(error := None if call.cancelled() else call.exception(), KilledWorker):
            raise TrdslError(
                "one task killed each worker that tried it, the last at "
                f"{error.last_worker.address}; they may need more memory"
            )
        with self._losses_explained():
            return call.result()

    def gathered(self, futures: Sequence[Any]) -> list[Any]:
        """The values of the client's own futures."""
        call = asyncio.run_coroutine_threadsafe(_values(futures), self.client.loop.asyncio_loop)
        while not wait([call], _FRESH_SECONDS).done:
            self.find_workers()
        return list(self._result(call))

    def _check_pythons(self) -> None:
        """Functions travel as bytecode, which another Python would crash on."""
        with self._losses_explained():
            workers = self.client.get_versions()["workers"]
        here = platform.python_version_tuple()[:2]
        for address, versions in sorted(workers.items()):
            if (there := tuple(versions["host"]["python"].split(".")[:2])) != here:
                raise unfit(address, f"runs Python {'.'.join(there)}, not {'.'.join(here)}")

    @contextmanager
    def _losses_explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, CancelledError | OSError):
                raise
            raise TrdslError(f"lost the connection to {self._scheduler}") from error


async def _values(futures: Sequence[Any]) -> list[Any]:
    return list(await futures[0].client.gather(futures, asynchronous=True)) if futures else []


def submitted(client: Any, *call: object, **options: object) -> Any:
    """`client.submit`, without the warning that its arguments are large."""
    quiet = {"distributed.admin.large-graph-warning-threshold": sys.maxsize}
    with _configuring, dask.config.set(quiet):
        return client.submit(*call, **options)


def unfit(address: str, fault: object) -> TrdslError:
    return TrdslError(f"the worker at {address} {fault}")


def _answered(answer: Any) -> tuple[str, Any]:
    if isinstance(answer, BaseException):
        raise answer
    address, fault, value = answer
    if fault:
        raise unfit(address, fault)
    return address, value


def _caller(wanted: str) -> Callable[..., tuple[str, str, Any]]:
    """A closure travels whole, so it also runs where trdsl is missing, as a scheduler may be."""

    def call(function: str, *arguments: object, dask_worker: Any = None) -> tuple[str, str, Any]:
        from importlib import import_module

        from distributed import get_worker

        address, fix = (dask_worker or get_worker()).address, f"install trdsl {wanted} there"
        try:
            worker = import_module("trdsl.cluster.worker")
        except ImportError as error:
            lacks = "has another version of trdsl" if error.name == "trdsl.cluster" else None
            return address, f"{lacks or f'lacks {error.name}'}; {fix}", None
        if wanted != worker.VERSION:
            return address, f"has trdsl {worker.VERSION}; {fix}", None
        return address, "", getattr(worker, function)(*arguments)

    return call
