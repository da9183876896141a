"""One rule's verdict for each of its activations."""

from collections.abc import Sequence

import numpy as np

from trdsl.arrays import Bytes, Flags, Ints
from trdsl.engine.counting import cover_of
from trdsl.engine.exists import bind_all
from trdsl.engine.frames import Frame, chunks
from trdsl.engine.logic import TRUE, all_of
from trdsl.engine.planner import Parts, Planner
from trdsl.language import ast
from trdsl.language.joins import free_variables
from trdsl.parallel import cached_property, in_threads


class Verdicts:
    """`index` picks the activations from `anchors`. A verdict is 0, 1 or 2: miss, undecided, hit.

    The rule may need finer ticks than the data has: `anchors` counts `fineness` of them to one.
    """

    def __init__(self, parts: Parts, planner: Planner, fineness: int, jobs: int | None) -> None:
        self.parts, self.planner, self.fineness, self._jobs = parts, planner, fineness, jobs
        self._plan = planner.plan(parts)
        self.anchors = self._plan.anchors
        self._all = Frame.of(parts.variable, self.anchors, slice(0, len(self.anchors)))

    @cached_property
    def index(self) -> Ints:
        def activated(part: slice) -> Ints:
            truth = all_of(self._plan.body, Frame.of(self.parts.variable, self.anchors, part))
            return np.flatnonzero(truth == TRUE) + int(part.start)

        return np.concatenate(in_threads(activated, chunks(len(self.anchors)), self._jobs))

    @cached_property
    def verdict(self) -> Bytes:
        frames = [self.frame(self.index[part]) for part in chunks(len(self.index))]
        return np.concatenate(
            in_threads(lambda f: all_of(self._plan.verdict, f), frames, self._jobs)
        )

    @cached_property
    def covered(self) -> Flags | None:
        """Which records of the head's source are covered, if the head starts with a window."""
        if (cover := cover_of(self._plan)) is None:
            return None
        hits = self.index.compress(self.verdict == TRUE)
        frames = [self.frame(hits[part]) for part in chunks(len(hits))]
        in_threads(lambda frame: cover.add(frame, np.arange(len(frame))), frames, self._jobs)
        return cover.flags(self._jobs)

    def moved(self, shift: Ints) -> Bytes:
        """The head's truth if each activation had come that many of the data's ticks later."""
        return self.head_at(self.index, shift * self.fineness)

    def head_at(self, index: Ints, shift: Ints) -> Bytes:
        """The head's truth for some activations, each moved with the records that it matched."""
        head = self.planner.conjunction(self.parts.head)

        def judged(part: slice) -> Bytes:
            frame, truth = self.matched(index[part]), np.zeros(len(index[part]), np.int8)
            rows = frame.origin.read()
            np.maximum.at(truth, rows, all_of(head, frame.moved(shift[part][rows])))
            return truth

        return np.concatenate(in_threads(judged, chunks(len(index)), self._jobs))

    def matched(self, index: Ints) -> Frame:
        """Some activations, with a row for each choice of the body's records that the head uses."""
        frame, parts = self.frame(index), self.parts
        if free_variables(ast.conjunction(*parts.head)) <= {parts.variable}:
            return frame
        return bind_all(self._plan.body, frame, _tells_ties_apart([*parts.body, *parts.head]))

    def frame(self, index: Ints) -> Frame:
        return self._all.take(index).renumbered()


def _tells_ties_apart(conditions: Sequence[ast.Condition]) -> bool:
    """Whether it can matter which of several records with one start a variable stands for."""
    return any(
        isinstance(part, ast.Cell | ast.Relation)
        or (isinstance(part, ast.Edge) and part.end)
        or (isinstance(part, ast.Part) and part.part != "start")
        for condition in conditions
        for part in condition.walk()
    )
