"""Where parts run, on this machine's threads or on a cluster, and how large they may be there."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from trdsl.parallel import cores, in_turn
from trdsl.parts.memory import TooLarge, available_memory

if TYPE_CHECKING:
    from trdsl.cluster.tasks import Cluster

T = TypeVar("T")
R = TypeVar("R")

# What Python, Polars and numba take before any data is read.
_OVERHEAD = 300 * 2**20
# The most that a record costs while it is read, sorted and evaluated, in bytes.
_RECORD = 100
# Larger parts are no faster.
_LARGEST, _SMALLEST = 4_000_000, 50_000
_FEW_PIECES = 4
# A smaller part takes less time than a cluster needs to hand it out and gather its answer.
WORTH_A_TASK = 500_000


class Workers:
    """`memory` is in bytes, for this machine or for each of a cluster's. `size` is a part's."""

    def __init__(
        self,
        cluster: "Cluster | None",
        jobs: int | None,
        memory: int | None = None,
        size: int | None = None,
    ) -> None:
        self.cluster, self._memory, self._size = cluster, memory, size
        self.wants_parts = bool(cluster or size)
        self.threads = cluster.threads if cluster else jobs or cores()

    @cached_property
    def capacity(self) -> int:
        """How many records fit in a machine's memory."""
        memory = self._memory
        if not memory and self.cluster:
            memory = min(self.cluster.map(lambda _: available_memory(), range(self.threads)))
        return max(((memory or available_memory()) - _OVERHEAD) // _RECORD, _SMALLEST)

    @cached_property
    def _at_once(self) -> int:
        """How many parts share a machine."""
        if self.cluster:
            return min(self.threads, max(self.cluster.map(lambda _: cores(), range(self.threads))))
        return min(self.threads, max(self.capacity // (10 * _SMALLEST), 1))

    def part_size(self, records: int) -> int:
        """With room for margins, and enough parts for every thread."""
        share = max(-(-records // (2 * self.threads)), WORTH_A_TASK)
        return self._size or min(share, self._largest)

    def piece_size(self, rows: int) -> int:
        """How many rows to read at once. Every part may have to open every piece's shard."""
        return min(max(self.part_size(rows), rows // _FEW_PIECES), self._largest)

    @property
    def _largest(self) -> int:
        return min(self.capacity // (2 * self._at_once), _LARGEST)

    def map(self, work: Callable[[T, int], R], items: Sequence[T]) -> Iterator[R]:
        """`work` of each item and of the most records that it may load, in the items' order.

        Once one finds its share of the memory too small, the rest take turns with all of it.
        """
        capacity, at_once, done = self.capacity, self._at_once, 0
        with suppress(TooLarge):
            for result in self._map(work, items, capacity // at_once, at_once):
                yield result
                done += 1
        for item in items[done:]:
            yield from self._map(work, [item], capacity, 1)

    def _map(
        self, work: Callable[[T, int], R], items: Sequence[T], limit: int, jobs: int
    ) -> Iterator[R]:
        def task(item: T) -> R:
            try:
                return work(item, limit)
            except MemoryError:
                raise TooLarge(
                    "a part ran out of memory; a lower --memory makes them smaller"
                ) from None

        return self.cluster.map(task, items) if self.cluster else in_turn(task, items, jobs)
