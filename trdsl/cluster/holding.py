"""Values that stay where they were made, and work that goes to them."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import attrs

from trdsl.parallel import cores, in_threads

T = TypeVar("T")
R = TypeVar("R")


@attrs.frozen(eq=False)
class Held(Generic[T]):
    """Stands for a value among the arguments of a `Holder`'s work."""

    content: Any


class Holder:
    """Holds values in this process. A cluster's holder leaves each on a worker.

    Each item is a tuple of arguments for `work`, which gets the value in place of a `Held`.
    """

    is_local = True

    def __init__(self, jobs: int | None) -> None:
        self.threads = jobs or cores()

    def hold(self, work: Callable[..., R], items: Sequence[tuple[Any, ...]]) -> list[Held[R]]:
        """`work` of each item, to be used by later work."""
        return [Held(value) for value in self.map(work, items)]

    def map(
        self, work: Callable[..., R], items: Sequence[tuple[Any, ...]], jobs: int | None = None
    ) -> list[R]:
        """`work` of each item, brought here. `jobs` limits this process's threads."""

        def done(item: tuple[Any, ...]) -> R:
            return work(*(each.content if isinstance(each, Held) else each for each in item))

        return in_threads(done, items, jobs or self.threads)
