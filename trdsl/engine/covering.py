"""Which records of a head's source take part in a rule's hits."""

import functools
from collections.abc import Sequence

import numpy as np

from trdsl.arrays import Flags, Ints
from trdsl.engine.exists import Exists
from trdsl.engine.frames import Frame, chunks
from trdsl.engine.logic import TRUE, Condition
from trdsl.parallel import in_threads


class Cover:
    """Follows hits down the variables that lead to the target. Threads only ever set flags."""

    def __init__(self, verdict: Sequence[Condition], target: str) -> None:
        self._path = path = path_to(verdict, target)
        # Where the next variable depends on one alone, each of its records goes on just once.
        self._marks = {
            binder: np.zeros(len(binder.records), bool)
            for binder, below in zip(path, [*path[1:], None], strict=True)
            if below is None or below in binder.own
        }

    def add(self, frame: Frame, hits: Ints, level: int = 0) -> None:
        binder = self._path[level]
        if binder in self._marks:
            binder.mark(frame, hits, self._marks[binder])
        else:
            for pairs in binder.true_pairs(frame.take(hits)):
                self.add(pairs, np.arange(len(pairs)), level + 1)

    def flags(self, jobs: int | None) -> Flags:
        """For each of the target's records. Call it once every hit has been added."""
        for binder, marks in self._marks.items():
            if binder.own_truth is not None:
                marks &= binder.own_truth == TRUE
            if binder is not self._path[-1]:
                in_threads(functools.partial(self._pass_on, binder), chunks(len(marks)), jobs)
        return marks

    def _pass_on(self, binder: Exists, part: slice) -> None:
        used = Frame.of(binder.variable, binder.records, part).where(self._marks[binder][part])
        self.add(used, np.arange(len(used)), self._path.index(binder) + 1)


def path_to(conditions: Sequence[Condition], variable: str) -> list[Exists]:
    """The conditions, each inside the one before, down to the one that binds the variable."""
    for condition in conditions:
        if isinstance(condition, Exists):
            if condition.variable == variable:
                return [condition]
            if below := path_to([*condition.own, *condition.joint], variable):
                return [condition, *below]
    return []
