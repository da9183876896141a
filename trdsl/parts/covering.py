"""Counting each covered record once, though anchors in several stretches may cover it."""

import math

import attrs
import numpy as np
import polars as pl

from trdsl.arrays import Ints
from trdsl.engine.results import Result
from trdsl.engine.verdicts import Verdicts
from trdsl.language.rules import Rule
from trdsl.parts.job import Loaded
from trdsl.parts.reach import Target

_NONE = pl.DataFrame(schema={"start": pl.Int64, "tie": pl.Int64})


@attrs.frozen(eq=False)
class Cover:
    """What one stretch covers. `owned` counts the records that could be covered and start in it."""

    covered: int
    owned: int
    # Those covered that another stretch may cover too, by their start and their place among ties.
    contested: pl.DataFrame = _NONE
    # No later stretch covers a record that starts before this.
    settled: float = -math.inf
    # Whether it also covers all the records of the stretches before it, and after it.
    all_before: bool = False
    all_after: bool = False

    @classmethod
    def of(cls, loaded: Loaded, result: Result, target: Target) -> "Cover":
        assert result.covered is not None
        (low, high), fineness = loaded.owned, loaded.job.fineness
        before, after = (side * fineness for side in target.margin)
        edges = _near_edges(loaded, result.rule, math.inf if target.nearest else before + after)
        assert edges[0].parts.target
        start = edges[0].planner.streams.to_bind(edges[0].parts.target.window.source).records.start
        begin, end = _place(start, low), _place(start, high)
        if target.all_before or target.all_after:
            earlier, later = (
                side and result.hits > 0 for side in (target.all_before, target.all_after)
            )
            outside = begin * earlier + (len(start) - end) * later
            return cls(result.covered - outside, end - begin, all_before=earlier, all_after=later)
        # Other stretches reach as far as their margins, and the nearest records beyond those.
        inner, outer = _place(start, low + after), _place(start, high - before)
        inner = _place(start, start[inner] + 1) if inner < len(start) else inner
        settled = int(start[outer - 1]) if outer else -math.inf
        flags = np.logical_or.reduce([edge.covered for edge in edges if edge.covered is not None])
        flags[inner if low > -math.inf else 0 : _place(start, settled)] = False
        places = np.flatnonzero(flags)
        contested = {"start": start[places], "tie": places - start.searchsorted(start[places])}
        return cls(result.covered, end - begin, pl.DataFrame(contested), settled)


def _near_edges(loaded: Loaded, rule: Rule, width: float) -> list[Verdicts]:
    """An anchor further from both edges covers only records that no other stretch reaches."""
    low, high = loaded.owned
    if 2 * width >= high - low:
        return [loaded.verdicts(rule)]
    return [loaded.verdicts(rule, high=low + width), loaded.verdicts(rule, low=high - width)]


class Coverage:
    """The covers of one entity's stretches, added in order."""

    def __init__(self) -> None:
        self.targets = 0
        self._sum, self._contested = 0, _NONE
        # Where each hit covers all on one side, the stretch that covers most covers the union.
        self._one_sided: list[tuple[int, bool]] = []

    def add(self, cover: Cover) -> None:
        if cover.all_before or cover.all_after:
            covered = cover.covered + self.targets * cover.all_before
            self._one_sided.append(
                (covered - (self.targets + cover.owned) * cover.all_after, cover.all_after)
            )
        self.targets += cover.owned
        both = pl.concat([self._contested, cover.contested])
        distinct = both.unique()
        self._sum += cover.covered - (len(both) - len(distinct))
        self._contested = distinct.filter(pl.col("start") >= max(cover.settled, -(2**63)))

    @property
    def covered(self) -> int:
        sides = (covered + self.targets * all_after for covered, all_after in self._one_sided)
        return max(sides, default=self._sum)


def _place(start: Ints, time: float) -> int:
    return len(start) * (time > 0) if math.isinf(time) else int(start.searchsorted(time))
