"""The fuzzy contingency tables of bodies and classes, and the paper's measures of them."""

import itertools
from collections.abc import Iterator
from functools import cached_property

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Flags, Floats, Ints
from trdsl_fuzzy.fuzzifying import FuzzySeries, blocks

_PARTS, _LEAST_IN_A_PART = 16, 2000


@attrs.frozen(eq=False, slots=False)
class Tables:
    """A row for each body and a column for each class.

    `observed` sums the degrees of a class's series. `column` counts those with a known degree.
    """

    bodies: Ints
    observed: Floats
    column: Floats

    def __len__(self) -> int:
        return len(self.bodies)

    def take(self, index: Ints | Flags) -> "Tables":
        return Tables(self.bodies[index], self.observed[index], self.column[index])

    @cached_property
    def row(self) -> Floats:
        return self.observed @ np.ones((self.observed.shape[1], 1))

    @cached_property
    def total(self) -> Floats:
        return self.column @ np.ones((self.column.shape[1], 1))

    @cached_property
    def residual(self) -> Floats:
        """The adjusted residual, or 0 where a body or a class has all the series or none."""
        total = np.maximum(self.total, 1)
        expected = self.row * self.column / total
        variance = expected * (1 - self.row / total) * (1 - self.column / total)
        return (self.observed - expected) / np.sqrt(np.where(variance > 1e-9, variance, np.inf))

    @cached_property
    def weight(self) -> Floats:
        """The weight of evidence. Half a series is added to each cell, which keeps it finite."""
        inside = (self.observed + 0.5) / (self.column + 1)
        outside = (self.row - self.observed + 0.5) / (self.total - self.column + 1)
        return np.asarray(np.log(inside / outside))


def count(
    series: FuzzySeries,
    parents: Ints,
    items: Ints,
    wanted: Flags,
    classes: int,
    search: trdsl.Search,
) -> Tables:
    """The tables of each parent with each item that `wanted[parent, item]` marks."""
    cells, shape = np.flatnonzero(wanted), wanted.shape
    same = np.array_equal(parents, items[:, None])

    def of_part(part: FuzzySeries) -> tuple[Floats, Floats]:
        gaps = np.isnan(part.values).any()
        sums, known = np.zeros(shape), np.zeros(shape if gaps else ())
        for block in map(part.take, blocks(len(part.classes), max(shape))):
            right = block.degrees(items[:, None])
            left = right if same else block.degrees(parents)
            if gaps:
                known += np.isfinite(left).astype(float) @ np.isfinite(right).T
                left, right = np.nan_to_num(left), np.nan_to_num(right)
            else:
                known += right.shape[1]
            sums += left @ right.T
        return sums.take(cells), known.take(cells) if gaps else known

    observed, column = np.zeros((2, classes, len(cells)))
    parts = [*_parts(series)]
    for part, (sums, known) in zip(parts, search.map(of_part, parts, "counting"), strict=True):
        observed[part.classes[0]] += sums
        column[part.classes[0]] += known
    parent, item = np.divmod(cells, len(items))
    return Tables(np.column_stack([parents[parent], items[item]]), observed.T, column.T)


def _parts(series: FuzzySeries) -> Iterator[FuzzySeries]:
    """Series of one class each. The data alone cuts them, so sums are the same on any threads."""
    size = max(len(series.classes) // _PARTS, _LEAST_IN_A_PART)
    edges = np.flatnonzero(np.diff(series.classes, prepend=-1, append=-1)).tolist()
    for low, high in itertools.pairwise(edges):
        cuts = np.linspace(low, high, -(-(high - low) // size) + 1).astype(int).tolist()
        yield from (series.take(slice(*part)) for part in itertools.pairwise(cuts))
