"""Kleene's three-valued logic over the rows of a frame."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import attrs
import numpy as np

from trdsl.arrays import Bytes, Flags
from trdsl.engine.choosing import Chosen
from trdsl.engine.frames import Frame

FALSE, UNKNOWN, TRUE = 0, 1, 2

COMPARE: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}

# Dropping the rows that are already false pays only when there are enough of them.
_WORTH_DROPPING = 0.25


class Condition(Protocol):
    @property
    def scans(self) -> bool:
        """Whether one row may cost much more than a search."""

    def truth(self, frame: Frame) -> Bytes: ...


def truth_of(holds: Flags, unknown: Flags | None = None) -> Bytes:
    if unknown is None:
        return np.asarray(holds.view(np.int8) + holds.view(np.int8))
    sure = (holds > unknown).view(np.int8)
    return np.asarray(sure + sure + unknown.view(np.int8))


def survivors(
    conditions: Sequence[Condition], frame: Frame, truth: Bytes | None = None
) -> tuple[Frame, Bytes]:
    """The conjunction of `truth` and the conditions. Rows where it is false may be left out."""
    for condition in conditions:
        if truth is not None:
            dead = len(truth) - np.count_nonzero(truth)
            if dead == len(truth):
                break
            if dead > (0 if condition.scans else _WORTH_DROPPING * len(truth)):
                rows = Chosen(truth == TRUE)
                if rows.count + dead == len(truth):
                    frame, truth = frame.take(rows), None
                else:
                    rows = Chosen(truth != FALSE)
                    frame, truth = frame.take(rows), rows.of(truth)
        own = condition.truth(frame)
        truth = own if truth is None else np.minimum(truth, own)
    return frame, np.full(len(frame), TRUE, np.int8) if truth is None else truth


def all_of(conditions: Sequence[Condition], frame: Frame, truth: Bytes | None = None) -> Bytes:
    """The conjunction of `truth` and the conditions, for every row."""
    left, truth = survivors(conditions, frame.renumbered(), truth)
    if len(left) == len(frame):
        return truth
    whole = np.zeros(len(frame), np.int8)
    whole[left.origin.read()] = truth
    return whole


@attrs.frozen(eq=False)
class NotAll:
    """The negation of a conjunction. With it, `a | b` is `!(!a & !b)`."""

    conditions: tuple[Condition, ...]

    @property
    def scans(self) -> bool:
        return any(condition.scans for condition in self.conditions)

    def truth(self, frame: Frame) -> Bytes:
        return TRUE - all_of(self.conditions, frame)
