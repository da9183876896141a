"""The entities that a monitor has in mind, each in a numbered slot."""

from collections.abc import Sequence
from itertools import count, repeat

import numpy as np
import polars as pl

from trdsl.arrays import Ints
from trdsl.data.labels import Entities
from trdsl.engine.monitor.arrivals import Labels
from trdsl.engine.monitor.shelf import extended

_NO_SLOT = -1


class Roster:
    def __init__(self) -> None:
        self.slots: dict[str, int] = {}
        # Each slot's label, and spare room.
        self.labels = np.empty(0, object)
        # For crowds: the labels' codes as the loader gives them, and each code's slot.
        self._coder, self._slot_of_code = Entities(), np.empty(0, np.int64)

    def admit(self, labels: Labels) -> Ints:
        """The slot of each label. New ones take the next slots."""
        if not isinstance(labels, pl.Series):
            return self._by_text(labels)
        codes = self._coder.encode(labels)
        if len(self._coder) > len(self._slot_of_code):
            self._slot_of_code = extended(self._slot_of_code, 2 * len(self._coder), _NO_SLOT)
        if len(rows := np.flatnonzero(self._slot_of_code.take(codes) == _NO_SLOT)):
            new, firsts = np.unique(codes.take(rows), return_index=True)
            self._slot_of_code[new] = self._by_text(labels[rows[firsts]].cast(pl.String).to_list())
        return self._slot_of_code.take(codes)

    def keep(self, slots: Ints) -> None:
        """Keep only those entities, as the first ones."""
        if len(self._coder) > 4 * len(slots):
            self._coder, self._slot_of_code = Entities(), self._slot_of_code[:0]
        moved = np.full(len(self.slots) + 1, _NO_SLOT)
        moved[slots] = np.arange(len(slots))
        self._slot_of_code, self.labels = moved[self._slot_of_code], self.labels[slots]
        self.slots = dict(zip(self.labels.tolist(), count()))

    def _by_text(self, texts: Sequence[str]) -> Ints:
        slots, before = self.slots, len(self.slots)
        found = np.fromiter(map(slots.get, texts, repeat(_NO_SLOT)), np.int64, len(texts))
        if len(rows := (found == _NO_SLOT).nonzero()[0]):
            new = list(map(texts.__getitem__, rows.tolist()))
            slots.update(zip(new, count(before)))
            found[rows] = np.arange(before, len(slots))
            if len(slots) > len(self.labels):
                self.labels = extended(self.labels, 2 * len(slots))
            self.labels[before : len(slots)] = new
        return found
