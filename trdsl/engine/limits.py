"""Comparisons of times, read as limits on the start and the end of one variable's record."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from trdsl.arrays import Flags, Ints
from trdsl.engine.frames import Frame, either
from trdsl.engine.logic import Condition
from trdsl.engine.times import CompareTimes, Moment, WholeSum
from trdsl.engine.windows import Shifted
from trdsl.language import ast

# Which side each operator limits, True for the upper, and the tick that it gives up.
_SIDES = {
    "<": [(True, -1)],
    "<=": [(True, 0)],
    ">": [(False, 1)],
    ">=": [(False, 0)],
    "==": [(True, 0), (False, 0)],
}


class Limits(NamedTuple):
    """For each row, the first and the last ticks allowed. Where `unknown`, some are missing."""

    starts_from: list[Shifted]
    starts_by: list[Shifted]
    ends_from: list[Shifted]
    ends_by: list[Shifted]
    unknown: Flags | None


@attrs.frozen
class Limit:
    """`moment operator time`, with both counted from the data's first time."""

    moment: Moment
    operator: str
    time: WholeSum

    @classmethod
    def of(cls, test: Condition, variable: str) -> "Limit | None":
        """The limit that means just what the test does, if there is one."""
        if not isinstance(test, CompareTimes) or test.operator not in _SIDES:
            return None
        factors = test.difference.factors
        moments = [term for term in factors if isinstance(term, Moment)]
        mine = [moment for moment in moments if moment.variable == variable]
        if len(moments) < len(factors) or len(mine) != 1 or abs(sign := factors[mine[0]]) != 1:
            return None
        others = {term: -sign * factor for term, factor in factors.items() if term != mine[0]}
        time = WholeSum(others, -sign * test.difference.constant)
        return cls(mine[0], test.operator if sign > 0 else ast.MIRRORED[test.operator], time)

    def edge(self, frame: Frame) -> tuple[Shifted, Flags | None]:
        earliest, span = self.moment.earliest, self.moment.largest
        match [*self.time.factors.items()]:
            case [(Moment(variable, end), 1)] if abs(self.time.constant) < span:
                times, unknown = frame.times(variable, end, earliest)
                return Shifted(times, self.time.constant), unknown
        ticks, unknown = self.time.ticks(frame)
        return Shifted(ticks.clip(-span - 1, 2 * span) + earliest, 0), unknown


def limits_at(limits: Sequence[Limit], frame: Frame, points: bool) -> Limits:
    """`points` says that the records end as they start."""
    found: dict[tuple[bool, bool], list[Shifted]] = {
        (end, upper): [] for end in (False, True) for upper in (False, True)
    }
    unknown = None
    for limit in limits:
        (times, offset), doubt = limit.edge(frame)
        unknown = either(unknown, doubt)
        for upper, inward in _SIDES[limit.operator]:
            edge = Shifted(times, offset + inward)
            if doubt is not None:
                span = limit.moment.largest
                beyond: Ints = np.array(limit.moment.earliest + (2 * span if upper else -span))
                edge = Shifted(np.where(doubt, beyond, times + edge.offset), 0)
            found[limit.moment.end and not points, upper].append(edge)
    starts_from, starts_by, ends_from, ends_by = found.values()
    return Limits(starts_from, starts_by, ends_from, ends_by, unknown)
