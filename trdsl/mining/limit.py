"""Ending a search whose thresholds let through more than anyone could wait for."""

import threading

from trdsl.errors import TrdslError


class Limit:
    """Counts up to `most` from any thread. What the workers of a cluster spend is added up."""

    def __init__(self, most: int, refusal: str) -> None:
        self._most, self._refusal = most, refusal
        self._by_thread: dict[int, int] = {}

    @property
    def left(self) -> int:
        return self._most - sum([*self._by_thread.values()])

    def spend(self, amount: int = 1) -> None:
        """Raises the refusal once the total is past the limit."""
        thread = threading.get_ident()
        self._by_thread[thread] = self._by_thread.get(thread, 0) + amount
        if self.left < 0:
            raise TrdslError(self._refusal)
