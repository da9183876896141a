"""What a cluster costs: starting it, an empty task, and the tasks of eval, test and each miner.

A real scheduler and two one-thread workers run on loopback, and read simulated Parquet files. Each
output must equal the single machine's. The figure for 100 workers is a projection, not a
measurement: see `projected`. TITARL's tasks are its heads, each of which starts smaller ones.
"""

import argparse
import contextlib
import io
import math
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import trdsl
from tests.benchmarks.measuring import run, timed
from tests.benchmarks.survey import inputs, miners
from tests.benchmarks.survey.job import Given
from trdsl.cli.main import main as trdsl_main
from trdsl.cluster import tasks
from trdsl.cluster.connection import connected
from trdsl.cluster.local import local_cluster
from trdsl.mining.remote import Remote
from trdsl.parts.workers import WORTH_A_TASK

WORKERS = 100
EVALUATED_RECORDS = 10_000_000
EMPTY_TASKS = 100
# No worker loads all their data.
IN_PARTS = "eval", "test", "titarl"
_CONNECT = "from trdsl.cluster.connection import connected as c\nwith c({!r}): pass"


class Overhead(NamedTuple):
    round_trip: float
    # Of the client and the scheduler together, which here share a process.
    cpu: float


class Step(NamedTuple):
    seconds: float
    work: float
    # Those of a search, which are the most tasks that it can be cut into.
    items: int | None = None


class Recorded(tasks.Cluster):
    """A cluster that keeps the figures of each of its maps."""

    def __init__(self, client):
        super().__init__(client)
        self.steps, Recorded.latest = [], self

    def map(self, *arguments):
        began, work = time.perf_counter(), self.work
        yield from super().map(*arguments)
        self.steps.append(Step(time.perf_counter() - began, self.work - work))

    @property
    def work(self):
        return sum(self.costs.seconds.values())


def _counting_items(remote, search, work, items, what, usual=Remote.map):
    found = usual(remote, search, work, items, what)
    assert found is not None, f"{what} did not run on the cluster"
    remote.cluster.steps.append(remote.cluster.steps.pop()._replace(items=len(items)))
    return found


def projected(seconds, steps, records, loading, overhead):
    """The client's own time stays, and each step's work is shared evenly by those it can occupy.

    Every task pays its overhead, and every worker spends `loading` in the first step. The network
    is taken to be free, and the items to be equal.
    """
    first, *rest = steps
    for step in [first._replace(work=max(first.work - 2 * loading, 0)), *rest]:
        parts = min(max(records // WORTH_A_TASK, 1), 2 * WORKERS)
        count = min(step.items or parts, 4 * WORKERS)
        spread = step.work / min(count, WORKERS) + math.ceil(count / WORKERS) * overhead.round_trip
        seconds += max(spread, count * overhead.cpu) - step.seconds
    return seconds + loading


def printed(*words):
    out, errors = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(errors):
        status = trdsl_main([*map(str, words)])
    assert status in (0, 1), errors.getvalue()
    return out.getvalue()


def start_up(address):
    alone = run(sys.executable, "-c", _CONNECT.format(None), repeats=2).seconds
    for label, client in (("connecting to a scheduler", address), ("--scheduler local", "local")):
        seconds = run(sys.executable, "-c", _CONNECT.format(client), repeats=2).seconds
        print(f"{label}, importing Dask included: {seconds - alone:.2f} s")


def empty_tasks(address):
    with connected(address) as cluster:
        list(cluster.map(abs, [1, 2]))
        many = timed(lambda: list(cluster.map(abs, iter(range(EMPTY_TASKS)))))
        assert many.answer == list(range(EMPTY_TASKS))
        costs, step = cluster.costs, timed(lambda: list(cluster.map(abs, [1, 2])), repeats=10)
        overhead = Overhead(many.seconds * cluster.threads / EMPTY_TASKS, many.cpu / EMPTY_TASKS)
    print(
        f"an empty task: {overhead.round_trip * 1e3:.0f} ms there and back, "
        f"{overhead.cpu * 1e3:.1f} ms of the client's and scheduler's CPU, "
        f"{costs.sent // costs.tasks.total()} B out, {costs.received // costs.tasks.total()} B back"
    )
    print(f"an empty step: {step.seconds * 1e3:.0f} ms")
    return overhead


def cases(scale):
    """Each one's name, how to write its input, its records, and its words."""
    for command in ("eval", "test"):
        words = lambda given, command=command: [command, given.rules, given.data]  # noqa: E731
        yield command, inputs.events, EVALUATED_RECORDS * scale, words
    for job in miners.JOBS:
        yield job.name, job.write, job.large * scale, job.words


def compare(name, records, given, words, address, overhead):
    alone = timed(lambda: printed(*words))
    spread = timed(lambda: printed(*words, "--scheduler", address))
    loading = 0 if name in IN_PARTS else timed(lambda: trdsl.load(given.data)).seconds
    assert spread.answer == alone.answer != "", name
    cluster = Recorded.latest
    costs, count = cluster.costs, cluster.costs.tasks.total()
    assert len(costs.tasks) == 2, f"{name} did not use both workers"
    on_client = spread.seconds - sum(step.seconds for step in cluster.steps)
    print(
        f"{name:<12}{records:>11,}{alone.seconds:>7.2f}{spread.seconds:>9.2f}{on_client:>8.2f}"
        f"{count:>7}{cluster.work / count * 1e3:>8.0f}"
        f"{min(costs.seconds.values()) / cluster.work:>7.0%}{costs.shared / 1e3:>10,.0f}"
        f"{costs.sent / count / 1e3:>8.1f}{costs.received / count / 1e3:>9.1f}"
        f"{projected(spread.seconds, cluster.steps, records, loading, overhead):>11.2f}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="start-up, eval, test or miners; by default all")
    parser.add_argument("--scale", type=int, default=1, help="multiplies the records")
    args = parser.parse_args()
    with (
        local_cluster(workers=2) as local,
        tempfile.TemporaryDirectory() as scratch,
        mock.patch.object(tasks, "Cluster", Recorded),
        mock.patch.object(Remote, "map", _counting_items),
    ):
        if not args.names or "start-up" in args.names:
            start_up(local.address)
        overhead = empty_tasks(local.address)
        print(
            f"\n{'':<12}{'':>11}{'-------- seconds -------':>24}{'':>7}{'ms a':>8}{'lesser':>7}"
            f"{'kB to a':>10}{'kB a task':>17}{'projected':>11}\n"
            f"{'':<12}{'records':>11}{'alone':>7}{'cluster':>9}{'client':>8}{'tasks':>7}{'task':>8}"
            f"{'worker':>7}{'worker':>10}{'out':>8}{'back':>9}{f'{WORKERS}, s':>11}"
        )
        written = {}
        for name, write, records, words in cases(args.scale):
            if args.names and name not in args.names:
                continue
            for count in (records // args.scale // 10, records):
                if (write, count) not in written:
                    (folder := Path(scratch, f"{name}{count}")).mkdir()
                    written[write, count] = Given(folder, "plain", write(count, "plain", folder))
                if count < records:
                    # Every process imports its modules and loads its kernels.
                    printed(*words(written[write, count]))
                    printed(*words(written[write, count]), "--scheduler", local.address)
            given = written[write, records]
            compare(name, records, given, words(given), local.address, overhead)


if __name__ == "__main__":
    main()
