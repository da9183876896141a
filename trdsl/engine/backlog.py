"""Gathering the few anchors that each chunk leaves of a rule, to judge them together."""

import threading

import numpy as np

from trdsl.arrays import Bytes, Ints

# Enough rows to hide what Python costs for each condition.
ENOUGH = 1 << 15


class Backlog:
    """Places of anchors, with their truth so far. Threads may add to it together."""

    def __init__(self) -> None:
        self._pieces: dict[int, tuple[Ints, Bytes]] = {}
        self._size, self._lock = 0, threading.Lock()

    def add(self, places: Ints, truth: Bytes) -> None:
        if len(places):
            with self._lock:
                self._pieces[int(places[0])] = places, truth
                self._size += len(places)

    def take(self, least: int) -> tuple[Ints, Bytes] | None:
        """All that has been added, in order, if there is at least that much."""
        with self._lock:
            if self._size < least:
                return None
            pieces, self._pieces, self._size = self._pieces, {}, 0
        places, truths = zip(*(pieces[first] for first in sorted(pieces)), strict=True)
        return np.concatenate(places), np.concatenate(truths)
