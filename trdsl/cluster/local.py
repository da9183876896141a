"""A cluster on this machine: a scheduler on a thread, and workers in processes of their own.

Dask's `LocalCluster` always serves HTTP, and its workers run the user's script again and die of
the Ctrl-C that should only end a search.
"""

import asyncio
import math
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import attrs

from trdsl.cluster.connection import dask_silenced
from trdsl.errors import TrdslError
from trdsl.parallel import cores

_LOOPBACK = "127.0.0.1"
_START_SECONDS = 120
# Tasks already fill the cores, so BLAS's own threads would only wait for each other.
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


@attrs.frozen
class Local:
    address: str
    workers: list["subprocess.Popen[bytes]"]


class _WithoutHttp:
    def start_http_server(self, *_: object, **__: object) -> None:
        pass


@contextmanager
def local_cluster(workers: int | None = None, threads: int = 1) -> Iterator[Local]:
    """By default there is a thread for each core, in few processes: each may hold all the data."""
    if workers is None:
        workers = cores() if cores() <= 4 else math.isqrt(cores() - 1) + 1
        threads = math.ceil(cores() / workers)
    with ExitStack() as cleanup:
        scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="trdsl-"))
        # They import Dask while this process does.
        processes = [cleanup.enter_context(_worker(scratch, threads)) for _ in range(workers)]
        scheduler = cleanup.enter_context(_scheduler(scratch))
        for process in processes:
            cleanup.callback(process.kill)
            assert process.stdin
            with suppress(BrokenPipeError):
                process.stdin.write(f"{scheduler.address}\n".encode())
        deadline = time.monotonic() + _START_SECONDS
        while len(scheduler.running) < workers:
            if time.monotonic() > deadline or any(p.poll() is not None for p in processes):
                raise TrdslError("the workers of the local cluster did not start")
            time.sleep(0.01)
        yield Local(scheduler.address, processes)


@contextmanager
def _worker(scratch: str, threads: int) -> Iterator["subprocess.Popen[bytes]"]:
    modules = map(os.path.abspath, sys.path)
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, scratch, str(threads)],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        env={**_ONE_THREAD, **os.environ, "PYTHONPATH": os.pathsep.join(modules)},
        process_group=0,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def _scheduler(scratch: str) -> Iterator[Any]:
    import dask
    from distributed import Scheduler, SpecCluster

    kind = type("Scheduler", (_WithoutHttp, Scheduler), {})
    protocol = "tls" if dask.config.get("distributed.comm.require-encryption") else "tcp"
    options = {"protocol": protocol, "host": _LOOPBACK, "port": 0, "dashboard": False}
    settings = {"temporary-directory": scratch, "distributed.scheduler.http.routes": []}
    with dask_silenced():
        try:
            with dask.config.set(settings):
                cluster = SpecCluster(scheduler={"cls": kind, "options": options})
        except RuntimeError as error:
            raise TrdslError(f"check Dask's configuration: {error}") from error
        with cluster:
            yield cluster.scheduler


def _serve(scratch: str, threads: int) -> None:
    """Be a worker of the scheduler that standard input names, until standard input ends."""
    from distributed import Worker

    def leave_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)

    async def work(address: str) -> None:
        kind = type("Worker", (_WithoutHttp, Worker), {})
        options = {"nthreads": threads, "local_directory": scratch, "memory_limit": 0}
        await (await kind(address, host=_LOOPBACK, **options)).finished()

    address = sys.stdin.readline().strip()
    (waiting := threading.Thread(target=leave_with_parent, daemon=True)).start()
    if address:
        with dask_silenced():
            asyncio.run(work(address))
    waiting.join()


if __name__ == "__main__":
    _serve(sys.argv[1], int(sys.argv[2]))
