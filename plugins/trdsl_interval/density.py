"""Where what follows a prefix is denser than chance: rectangles of duration and delay."""

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Flags, Floats, MutableFlags

DELAYS, DURATIONS = 64, 8
# The widths of the rectangles that are tried, in bins of delay.
_WIDTHS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
RECTANGLES = sum(DELAYS - width + 1 for width in _WIDTHS) * DURATIONS * (DURATIONS + 1) // 2
# A dense rectangle holds this many times what chance gives.
LEAST_LIFT = 2.0


@attrs.frozen
class Density:
    """What a rectangle of cells must hold, and its least log-likelihood ratio against chance."""

    count: float
    evidence: float

    def cells(self, seen: Floats, expected: Floats, first_column: int) -> Flags:
        """The cells of each name that lie in a dense rectangle."""
        dense = np.zeros(seen.shape, bool)
        flat = seen.ravel(), expected.ravel()
        _dense(*flat, first_column, self.count, self.evidence, dense.reshape(-1))
        return dense


@trdsl.kernel
def _dense(
    seen: Floats,
    expected: Floats,
    first_column: int,
    least_count: float,
    least_evidence: float,
    dense: MutableFlags,
) -> None:
    """Takes each name's best rectangle, and then the best of what is left, while any is dense."""
    counts, chances = np.zeros(DELAYS + 1), np.zeros(DELAYS + 1)
    for base in range(0, len(seen), DURATIONS * DELAYS):
        while True:
            best, found = least_evidence, (0, 0, 0, 0)
            for top in range(DURATIONS):
                for column in range(DELAYS + 1):
                    counts[column] = chances[column] = 0
                for bottom in range(top, DURATIONS):
                    count = chance = 0.0
                    for column in range(first_column, DELAYS):
                        cell = base + bottom * DELAYS + column
                        if not dense[cell]:
                            count += seen[cell]
                            chance += expected[cell]
                        counts[column + 1] += count
                        chances[column + 1] += chance
                    if counts[DELAYS] < least_count:
                        continue
                    for width in _WIDTHS:
                        for left in range(first_column, DELAYS - width + 1):
                            count = counts[left + width] - counts[left]
                            chance = max(chances[left + width] - chances[left], 1e-9)
                            if count >= max(least_count, LEAST_LIFT * chance):
                                evidence = count * np.log(count / chance) - count + chance
                                if evidence > best:
                                    best, found = evidence, (top, bottom + 1, left, left + width)
            if found[1] == 0:
                break
            for line in range(found[0], found[1]):
                for column in range(found[2], found[3]):
                    dense[base + line * DELAYS + column] = True
