"""One rule's verdict for each of its activations."""

import math
from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from trdsl.arrays import Bytes, Flags, Ints
from trdsl.bits import Bits, packed, set_before, unpacked
from trdsl.engine.exists import bind_all
from trdsl.engine.frames import Frame, chunks
from trdsl.engine.logic import TRUE, Condition, all_of, truth_of
from trdsl.engine.planner import Parts, Planner
from trdsl.engine.tallies import cover_of
from trdsl.language import ast
from trdsl.language.joins import free_variables
from trdsl.parallel import cached_property, in_threads

# Chunks of activations get no smaller for more ties than this, since one burst may be all of them.
_MOST_WAYS = 1024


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
        return np.flatnonzero(unpacked(self._activated, len(self.anchors)))

    @property
    def per_entity(self) -> Ints:
        """How many activations each entity has."""
        bits, offsets = self._activated, self.anchors.offsets

        def counted(part: slice) -> Ints:
            return np.diff(set_before(bits, offsets[part.start : part.stop + 1]))

        return np.concatenate(in_threads(counted, chunks(len(offsets) - 1), self._jobs))

    @cached_property
    def _activated(self) -> Bits:
        """A bit for each anchor."""
        parts, left, known = self.parts, self._plan.body, list[Bits]()
        for written in () if parts.body_binds else parts.body:
            planned = self.planner.conjunction([written])
            key = parts.source, parts.variable, self.planner.owned, written
            if not any(condition.scans for condition in planned):
                bits = self.planner.streams.recall.bits(key, partial(self._true_for, planned))
                if bits is not None:
                    left, known = tuple(c for c in left if c not in planned), [*known, bits]
        if known and not left:
            return reduce(np.bitwise_and, known)
        among = unpacked(reduce(np.bitwise_and, known), len(self.anchors)) if known else None
        return packed(self._true_for(left, among))

    def _true_for(self, conditions: Sequence[Condition], among: Flags | None = None) -> Flags:
        def judged(part: slice) -> Flags:
            frame = Frame.of(self.parts.variable, self.anchors, part)
            so_far = None if among is None else truth_of(among[part])
            return np.asarray(all_of(conditions, frame, so_far) == TRUE)

        return np.concatenate(in_threads(judged, chunks(len(self.anchors)), self._jobs))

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

        work = len(index) * min(self._ways, _MOST_WAYS)
        return np.concatenate(in_threads(judged, chunks(len(index), work), self._jobs))

    def matched(self, index: Ints) -> Frame:
        """Some activations, with a row for each choice of the body's records that the head uses."""
        frame = self.frame(index)
        return bind_all(self._plan.body, frame, self._ways > 1) if self._ways else frame

    @cached_property
    def _ways(self) -> int:
        """The most such choices for one activation, or 0 if the head uses only the anchor."""
        body, head, anchor = self.parts.body, self.parts.head, {self.parts.variable}
        if free_variables(ast.conjunction(*head)) <= anchor:
            return 0
        binders = [c for c in body if isinstance(c, ast.Match) and c.variable]
        # A test on one record and the anchor finds all the records that pass it alike.
        links = [c for c in body if len(free_variables(c) - anchor) > 1]
        if not _tells_ties_apart([*binders, *links, *head]):
            return 1
        return math.prod(self.planner.streams.to_bind(c.window.source).most_tied for c in binders)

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
