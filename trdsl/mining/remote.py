"""Running the steps of a search on a cluster.

The miner runs on the client. Each worker sets up the same search on the same data, and is sent a
copy of each step's function and some of its items. It sends back the results and its tally.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import attrs

from trdsl.cluster import worker
from trdsl.cluster.datasets import pieces_of
from trdsl.cluster.effects import watched
from trdsl.cluster.parcels import Known, Parcel
from trdsl.cluster.tasks import Cluster
from trdsl.data.dataset import Dataset
from trdsl.errors import TrdslError, notices, printable
from trdsl.language.rules import Unit
from trdsl.mining.judge import Judge
from trdsl.mining.limit import Limit
from trdsl.mining.search import Search
from trdsl.mining.tally import Tally
from trdsl.parallel import cut

T = TypeVar("T")
R = TypeVar("R")

# Fewer leave threads idle at the end of a step, and more pay a task's overhead too often.
_TASKS_A_THREAD = 4

Prepare = Callable[[Dataset], tuple[Search, Judge]]


class _StaysHere(Exception):
    """A copy of the step would not do what the step does. The message says why."""


class Remote:
    """`prepare` makes of a worker's data what `judge` and the client's search are here."""

    def __init__(
        self, cluster: Cluster, data: worker.Shared[Dataset], prepare: Prepare, judge: Judge
    ) -> None:
        self.cluster, self._judge = cluster, judge
        self._prepared = cluster.share(lambda: prepare(data.get()))
        self._kept_here: set[str] = set()

    def map(
        self, search: Search, work: Callable[[T], R], items: Sequence[T], what: str
    ) -> list[R] | None:
        """`work` of each item, or None if the step must run on this machine."""
        if what not in self._kept_here:
            try:
                return self._map(search, work, items, what)
            except _StaysHere as reason:
                self._kept_here.add(what)
                notices.warning(f"the step {what!r} runs here and not on the cluster: {reason}")
        return None

    def _map(
        self, search: Search, work: Callable[[T], R], items: Sequence[T], what: str
    ) -> list[R]:
        parcel, known = _packed((work, search.since(Tally())), _in_common(search, self._judge))
        step, sent = _Step(self._prepared, search.unit, parcel), list[Known]()

        def tasks() -> Iterator[tuple[Parcel, float]]:
            for batch in cut(items, _TASKS_A_THREAD * self.cluster.threads):
                parcel, with_batch = _packed(batch, known)
                sent.append(with_batch)
                yield parcel, time.monotonic() - search.began

        results, counted, spent = list[R](), Tally(), Counter[Limit]()
        for turn, answer in enumerate(self.cluster.map(step, tasks(), search.interruption.is_set)):
            if isinstance(answer, _StaysHere):
                raise answer
            (found, tally, spending), _ = sent[turn].unpack(answer)
            results += found
            counted.add(tally)
            spent.update(spending)
            search.progress(len(results), len(items), what)
        search.add(counted)
        for limit, amount in spent.items():
            limit.spend(amount)
        return results


@attrs.frozen
class _Copy:
    """A step's function on a worker, with a search of its own to count in."""

    work: Callable[[Any], Any]
    search: Search
    known: Known


@attrs.frozen
class _Step:
    """What the tasks of one step do on a worker."""

    prepared: worker.Shared[tuple[Search, Judge]]
    unit: Unit | None
    parcel: Parcel
    # By thread, since a task must report what it counted and nothing else.
    copies: dict[int, _Copy] = attrs.field(factory=dict)

    def __call__(self, task: tuple[Parcel, float]) -> Parcel | _StaysHere:
        try:
            return self._run(*task)
        except TrdslError:
            raise
        except _StaysHere as reason:
            return reason
        # If the fault is the miner's own, it shows again on the client, with its traceback.
        except Exception as error:
            return _StaysHere(printable(f"on a worker it raised {error!r}"))

    def _run(self, parcel: Parcel, seconds_gone: float) -> Parcel:
        began, thread = time.monotonic() - seconds_gone, threading.get_ident()
        copy = self.copies[thread] = self.copies.get(thread) or self._copy()
        search, before = copy.search, copy.search.since(Tally())
        search.began = began
        with worker.imports_explained():
            items, known = copy.known.unpack(parcel)
        left = {limit: limit.left for limit in copy.known.objects if isinstance(limit, Limit)}
        changed = watched(copy.work, items, but=search)
        found = [copy.work(item) for item in items]
        if changed():
            raise _StaysHere("it changes its variables or items, and a worker has only copies")
        spending = {limit: amount - limit.left for limit, amount in left.items()}
        answer, _ = _packed((found, search.since(before), spending), known)
        return answer

    def _copy(self) -> _Copy:
        whole, judge = self.prepared.get()
        search = whole.for_one_thread(self.unit, worker.stop_signal())
        with worker.imports_explained():
            (work, tally), known = _in_common(search, judge).unpack(self.parcel)
        search.add(tally)
        return _Copy(work, search, known)


def _in_common(search: Search, judge: Judge) -> Known:
    """What the client and each worker have made for themselves."""
    own: list[object] = [search, search.timeline, search.judge, judge, judge.evaluator]
    datasets = judge.evaluator.data, search.timeline_for(None).data, search.timeline.data
    for data in dict.fromkeys(datasets):
        own += pieces_of(data)
    return Known(own)


def _packed(value: object, known: Known) -> tuple[Parcel, Known]:
    try:
        return known.pack(value)
    except TrdslError:
        raise
    except Exception as error:
        raise _StaysHere(printable(f"it cannot be sent ({error})")) from None
