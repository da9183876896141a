"""Step 1: for one head, the anchors that it follows more often than chance, and roughly when."""

import functools
from functools import partial

import attrs
import numpy as np

from trdsl.arrays import Flags, Ints
from trdsl_titarl.kernels import best_windows, count_lags
from trdsl_titarl.space import Space, Stream
from trdsl_titarl.stretches import Stretch, crowding
from trdsl_titarl.windows import affordable, places_from

_MOST_PAIRS = 200_000_000
_AMPLE_SAMPLE = 20_000
_BINS_TO_DOUBLE = 16
_WIDTHS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 1024, 2048)
FLANK = 3


@attrs.frozen
class UnitRule:
    """`score` is a log-likelihood ratio that takes pairs of records to be independent."""

    anchor: Stream
    low: int
    high: int
    score: float


class UnitRules:
    """The histogram of lags from every name to the head's records that no rule explains yet."""

    def __init__(self, space: Space, head: Stream) -> None:
        self._space, self._head = space, head
        self._borders, self._windows = _layout(space.horizon, space.miner.both_directions)
        costs = space.ask(partial(crowding, -space.horizon, space.horizon), head.positions)
        self._sampled = affordable(np.concatenate(costs), _MOST_PAIRS)
        if self._sampled.sum() < min(_AMPLE_SAMPLE, len(self._sampled)):
            space.search.cut_short(
                "so many records lie within the horizon that only a sample of them was used; "
                "try a shorter --horizon"
            )
        self._widest = np.full(len(space.streams), 2 * space.horizon + 1)
        self._twins = space.levels.get(head.source.about, [])
        self._counts = self._histogram(self._sampled)
        space.search.tried(len(space.streams) * len(self._windows))

    def set_aside(self, explained: Flags) -> None:
        self._counts -= self._histogram(explained & self._sampled)

    def narrow(self, anchor: Stream, widest: int) -> None:
        """From now on, try only windows of so many steps at most for that anchor."""
        self._widest[anchor.number] = widest

    def best_first(self, least_hits: float, most: int | None = None) -> list[UnitRule]:
        """Each anchor's best window, if it has one that holds so many pairs."""
        streams, borders, windows = self._space.streams, self._borders, self._windows
        running = np.zeros((len(streams), len(borders)), np.int64)
        np.cumsum(self._counts, axis=1, out=running[:, 1:])
        scores, best = np.zeros(len(streams)), np.zeros(len(streams), np.int64)
        least = max(1.0, least_hits * float(self._sampled.mean()))
        best_windows(running.ravel(), borders, windows.ravel(), self._widest, least, scores, best)
        lows, ends = borders[windows[best, 1:3]].T.tolist()
        order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)][:most].tolist()
        return [UnitRule(streams[n], lows[n], ends[n] - 1, float(scores[n])) for n in order]

    def _histogram(self, which: Flags) -> Ints:
        space, borders = self._space, self._borders
        count = partial(_lags_before, len(space.streams), borders)
        counts = functools.reduce(np.add, space.ask(count, self._head.positions[which]))
        # A record is not its own cause.
        counts[self._head.number, np.searchsorted(borders, 0)] = 0
        # Nor is it news that a series which has turned high turns low.
        counts[self._twins] = 0
        return counts


def _lags_before(names: int, borders: Ints, stretch: Stretch, heads: Ints) -> Ints:
    counts = np.zeros((names, len(borders) - 1), np.int64)
    ends = places_from(stretch.positions, heads, 1 - borders[0])
    count_lags(stretch.positions, stretch.names, heads, ends, borders, counts.ravel())
    return counts


@functools.lru_cache(maxsize=4)
def _layout(horizon: int, both_directions: bool) -> tuple[Ints, Ints]:
    """Bins that widen with the lag on both sides of 0, and the windows of them to try."""
    ahead = [1]
    while ahead[-1] <= horizon:
        ahead.append(min(ahead[-1] + max(1, ahead[-1] // _BINS_TO_DOUBLE), horizon + 1))
    borders = np.array([*(1 - lag for lag in reversed(ahead)), *ahead])
    first, last = 0 if both_directions else len(ahead), len(borders) - 1
    spans = {
        (low, min(low + width, last))
        for width in _WIDTHS
        for low in range(first, last, width // 4 + 1)
    }
    low, high = np.array(sorted(spans)).T
    reach = FLANK * (borders[high] - borders[low])
    left = np.searchsorted(borders, borders[low] - reach)
    right = np.searchsorted(borders, borders[high] + reach, "right") - 1
    return borders, np.stack([left, low, high, right], axis=1)
