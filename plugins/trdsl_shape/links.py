"""One shape following another, and how often it does."""

import attrs
import numpy as np

from trdsl.arrays import Flags, Floats, Ints
from trdsl.stats.rates import divergence
from trdsl_shape.alphabet import Shape


@attrs.frozen
class Lags:
    """The lags to look at, in strides, and the forms that a window of them may take."""

    least: int
    most: int
    timing: str
    in_frames: bool

    @property
    def count(self) -> int:
        return self.most - self.least + 1

    @property
    def widths(self) -> Ints:
        """For each first lag, counted from `least`, how many widths of window a search tries."""
        widths = np.arange(self.count, 0, -1)
        if self.timing == "within":
            widths[1:] = 0
        return widths.clip(max=1) if self.timing == "exactly" else widths

    def of_the_papers(self) -> list[tuple[int, int]]:
        """Das's window up to the horizon, and Dafas's exact lags."""
        within = [(self.least, self.most)] * (self.timing != "exactly")
        exact = [(lag, lag) for lag in range(self.least, self.most + 1)] * (self.timing != "within")
        return list(dict.fromkeys(within + exact))


@attrs.frozen(eq=False)
class Link:
    """`body`, then `head` from `low` to `high` strides after its start."""

    body: Shape
    head: Shape
    low: int
    high: int

    @property
    def shapes(self) -> tuple[Shape, Shape]:
        return self.body, self.head

    @property
    def base_rate(self) -> float:
        return float(base_rates(self.head, self.high - self.low + 1)[-1])

    def hits(self, shift: int = 0) -> Flags:
        body = self.body.found.key + shift
        return between(self.head.found.key, body + self.low, body + self.high)

    def covered(self) -> Flags:
        head = self.head.found.key
        return between(self.body.found.key, head - self.high, head - self.low)

    def j(self, confidence: float) -> float:
        share = len(self.body.found) / self.body.places
        return share * divergence(confidence, min(max(self.base_rate, 1e-12), 1 - 1e-12))


def between(keys: Ints, low: Ints, high: Ints) -> Flags:
    return np.append(keys, np.iinfo(np.int64).max).take(keys.searchsorted(low)) <= high


def base_rates(head: Shape, most: int) -> Floats:
    """p(B): the share of places from which a window would hold the shape, for widths from 1."""
    keys = head.found.key
    gaps = np.bincount(np.minimum(keys[1:] - keys[:-1], most), minlength=most + 1)
    gaps[most] += len(keys) > 0
    reached: Ints = gaps[:0:-1].cumsum()[::-1].cumsum()
    return np.minimum(reached / head.places, 1)
