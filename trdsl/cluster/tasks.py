"""A job on a cluster: checking the workers, sharing values with them, and mapping tasks."""

import itertools
import pickle
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import Any, TypeVar

import attrs
import cloudpickle

from trdsl.cluster.link import Link, unfit
from trdsl.cluster.needs import Needs
from trdsl.cluster.remote_holding import RemoteHolder
from trdsl.cluster.worker import Reply, Shared, Unfit
from trdsl.errors import TrdslError
from trdsl.relay import each_notice_once, pass_on

T = TypeVar("T")
R = TypeVar("R")

_TICK_SECONDS = 0.25


@attrs.define
class Costs:
    """What a job has done so far, by worker. The bytes are without Dask's own messages."""

    tasks: Counter[str] = attrs.field(factory=Counter)
    seconds: defaultdict[str, float] = attrs.field(factory=lambda: defaultdict(float))
    shared: int = 0
    sent: int = 0
    received: int = 0


class Cluster:
    """One job's use of a `distributed.Client`. Functions may be closures or lambdas."""

    def __init__(self, client: Any) -> None:
        self.costs = Costs()
        self._link, self._name, self._numbers = Link(client), uuid.uuid4().hex, itertools.count()
        self._recipes: dict[str, object] = {}
        self._needs = Needs()
        self._link.on_all("lacks", pickle.dumps(self._needs))
        self._shared_needs, self._cleanup = self.share(Needs), ExitStack()
        self._cleanup.enter_context(each_notice_once())

    @property
    def threads(self) -> int:
        """How many tasks run at once."""
        return sum(self._link.workers.values())

    @cached_property
    def holder(self) -> RemoteHolder:
        """For values that stay on the workers, each on one, until the job ends."""
        return RemoteHolder(self.threads, self._link)

    def require(self, needs: Needs) -> None:
        """Raise unless every worker meets the needs. One that joins later is checked then."""
        if (together := self._needs | needs) == self._needs:
            return
        for address, lack in self._link.on_all("lacks", pickle.dumps(needs)).items():
            if lack:
                raise unfit(address, lack)
        self._needs, self._shared_needs = together, self.share(lambda: together)

    def share(self, make: Callable[[], T]) -> Shared[T]:
        """A handle whose `get()`, inside a task, gives `make()`. Each worker calls that once."""
        key, recipe = self._key("shared"), cloudpickle.dumps(make)
        self.costs.shared += len(recipe)
        self._recipes[key] = self._link.stored(key, recipe)
        return Shared(key)

    def map(
        self,
        work: Callable[[T], R],
        items: Iterable[T],
        interrupted: Callable[[], bool] = lambda: False,
    ) -> Iterator[R]:
        """`work` of each item, in the items' order. What a dead worker had is done again.

        `work` goes to each worker once. An item is taken only when a worker has room for it.
        Once `interrupted()` holds, `worker.stop_signal()` is set in the tasks.
        """
        shared, waiting = self.share(lambda: work), enumerate(items)
        count = len(items) if isinstance(items, Sized) else 0
        running: dict[Future[Any], str] = {}
        calls: dict[int, Future[Any]] = {}
        turn, told = 0, False
        try:
            while True:
                running = {call: address for call, address in running.items() if not call.done()}
                # A task in reserve hides the way there and back, but near the end it may be stuck.
                depth = 2 if count - turn - len(calls) > 2 * self.threads else 1
                for address, (index, item) in zip(
                    self._free(running, depth), waiting, strict=False
                ):
                    calls[index] = call = self._start(shared, item, address)
                    running[call] = address
                if not told and (told := interrupted()):
                    self._link.on_all("stop", self._name)
                if not calls:
                    return
                if calls[turn].done():
                    yield self._result(calls.pop(turn))
                    turn += 1
                else:
                    wait(running, _TICK_SECONDS, FIRST_COMPLETED)
                    self._link.find_workers()
        finally:
            # The workers then drop it too.
            self._recipes.pop(shared.key, None)
            for call in calls.values():
                call.cancel()

    def close(self) -> None:
        """Stop the job's tasks, and free what it holds on the cluster."""
        self._cleanup.close()
        self._recipes.clear()
        self.holder.close()
        with suppress(TrdslError):
            self._link.on_all("forget", self._name)

    def _free(self, running: dict[Future[Any], str], depth: int) -> list[str]:
        """A worker's address for each task that it has room for, dealt in turns.

        Left to itself, Dask would keep the tasks on the one worker that has the recipes.
        """
        free = Counter({address: depth * count for address, count in self._link.workers.items()})
        free -= Counter(running.values())
        turns = sorted((turn, address) for address in free for turn in range(free[address]))
        return [address for _, address in turns]

    def _start(self, work: Shared[Any], item: object, address: str) -> Future[Any]:
        task, recipes = cloudpickle.dumps((self._shared_needs, work, item)), dict(self._recipes)
        self.costs.sent += len(task)
        arguments = self._name, " ".join(recipes), task, *recipes.values()
        return self._link.start(self._key("task"), address, "perform", *arguments)

    def _result(self, call: Future[Any]) -> Any:
        address, answer = self._link.answer(call)
        reply: Reply = pickle.loads(answer)
        self.costs.tasks[address] += 1
        self.costs.seconds[address] += reply.seconds
        self.costs.received += len(answer)
        pass_on(reply.notices)
        if reply.error:
            raise unfit(address, reply.error) if isinstance(reply.error, Unfit) else reply.error
        return reply.value

    def _key(self, kind: str) -> str:
        return f"trdsl_{kind}-{self._name}-{next(self._numbers)}"
