"""Step 1: for one head, the anchors that it follows more often than chance, and roughly when."""

import functools
from functools import partial

import attrs
import numpy as np

from trdsl.arrays import Flags, Ids, Ints
from trdsl_titarl.kernels import best_windows, count_lags
from trdsl_titarl.space import Space, Stream
from trdsl_titarl.stretches import Stretch, crowding
from trdsl_titarl.windows import affordable, places_from, places_in, spans_in

# Between these numbers of pairs, the sample of heads is as large as is of use.
_PAIRS = 20_000_000, 200_000_000
# That is this many, and enough to hold so many hits of a rule with the least support.
_AMPLE_SAMPLE, _AMPLE_HITS = 20_000, 100
_BINS_TO_DOUBLE = 16
_WIDTHS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 1024, 2048)
_GUESS_BITS = 16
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

    def __init__(self, space: Space, head: Stream, least_hits: float) -> None:
        self._space, self._head = space, head
        self._borders, self._windows = _layout(space.horizon, space.miner.both_directions)
        reach = -space.horizon, space.horizon
        costs = np.concatenate(space.ask(partial(crowding, *reach), head.positions))
        pairs = int(costs.sum())
        ample = pairs * max(_AMPLE_SAMPLE / len(costs), _AMPLE_HITS / max(least_hits, 1))
        if _PAIRS[0] < pairs and ample < min(pairs, _PAIRS[1]):
            # All are as likely, or a rule that holds in crowds or in a rhythm could drop out.
            draws = np.random.default_rng(0).random(len(costs))
            self._sampled = draws * pairs < max(ample, _PAIRS[0])
        else:
            self._sampled = affordable(costs, _PAIRS[1])
        sampled = np.count_nonzero(self._sampled)
        if ample > _PAIRS[1] and sampled < min(_AMPLE_SAMPLE, len(costs)):
            space.search.cut_short(
                "so many records lie within the horizon that only a sample of them was used; "
                "try a shorter --horizon"
            )
        self._least = max(1.0, least_hits * sampled / len(costs))
        # The names that have a row in the histogram. Of thousands, a rare head meets few often.
        self._names = np.arange(len(space.streams))
        if pairs < len(space.streams) * len(self._borders):
            met = np.concatenate(space.ask(partial(_names_near, *reach), head.positions))
            self._names = np.flatnonzero(np.bincount(met) >= self._least)
        widest = 2 * space.horizon + 1 if sampled == len(costs) else _long_lull(head)
        self._widest = np.full(len(self._names), widest)
        self._scores, self._best = np.zeros(len(self._widest)), np.zeros_like(self._widest)
        self._running = self._histogram(self._sampled)
        self._score(slice(None))
        space.search.tried(len(space.streams) * len(self._windows))

    def set_aside(self, explained: Flags) -> None:
        gone, self._sampled = self._sampled & explained, self._sampled & ~explained
        if np.count_nonzero(gone) < np.count_nonzero(self._sampled):
            self._running -= self._histogram(gone)
        else:
            self._running = self._histogram(self._sampled)
        self._score(slice(None))

    def narrow(self, anchor: Stream, widest: int) -> None:
        """From now on, try only windows of so many steps at most for that anchor."""
        row = self._names.searchsorted(anchor.number)
        self._widest[row] = widest
        self._score(slice(row, row + 1))

    def best_first(self, most: int | None = None) -> list[UnitRule]:
        """Each anchor's best window, if it has one that holds enough pairs."""
        order = np.argsort(-self._scores, kind="stable")[: np.count_nonzero(self._scores)][:most]
        edges = self._borders[self._windows[self._best[order], 1:3]].tolist()
        return [
            UnitRule(self._space.streams[self._names[row]], low, end - 1, float(self._scores[row]))
            for row, (low, end) in zip(order.tolist(), edges, strict=True)
        ]

    def count(self, least_score: float = 0) -> int:
        """How many anchors have a window that scores more than that."""
        return int(np.count_nonzero(self._scores > least_score))

    def _score(self, rows: slice) -> None:
        tables = self._running[rows].ravel(), self._borders, self._windows.ravel()
        best_windows(*tables, self._widest[rows], self._least, self._scores[rows], self._best[rows])

    def _histogram(self, which: Flags) -> Ints:
        """For each name, the number of its pairs with those heads below each border."""
        space, borders, names = self._space, self._borders, self._names
        rows = np.full(len(space.streams), len(names), np.int32)
        rows[names] = np.arange(len(names))
        count = partial(lags_before, rows, len(names) + 1, borders)
        counts = functools.reduce(np.add, space.ask(count, self._head.positions[which]))
        # A record is not its own cause.
        counts[rows[self._head.number], borders.searchsorted(0)] = 0
        # Nor is it news that a series which has turned high turns low.
        counts[rows[space.levels.get(self._head.source.about, [])]] = 0
        running = np.zeros((len(names), len(borders)), np.int64)
        counts[:-1].cumsum(axis=1, out=running[:, 1:])
        return running


def _long_lull(head: Stream) -> int:
    """A wider window holds a head nearly wherever it lies, and so foretells nothing."""
    entity, space = head.records.entity, head.space
    ages = head.positions - space.axis.begins[entity]
    first = np.diff(entity, prepend=-1) != 0
    lasts = (space.spans[entity] - ages)[np.roll(first, -1)]
    lulls = np.append(np.where(first, ages, np.diff(ages, prepend=0)), lasts)
    return int(np.quantile(lulls, 0.97, weights=lulls, method="inverted_cdf"))


def _names_near(low: int, high: int, stretch: Stretch, at: Ints) -> Ids:
    return stretch.names[places_in(stretch.positions, at, low, high)[1]]


def lags_before(rows: Ids, count: int, borders: Ints, stretch: Stretch, heads: Ints) -> Ints:
    """For each of `count` rows and each bin, the records that lie at such a lag before a head."""
    counts = np.zeros((count, len(borders) - 1), np.int64)
    spans = spans_in(stretch.positions, heads, 1 - borders[-1], -borders[0])
    records, guesses = (stretch.positions, stretch.names), _guesses(borders.tobytes())
    count_lags(*records, heads, *spans, rows, borders, *guesses, counts.ravel())
    return counts


@functools.lru_cache(maxsize=4)
def _guesses(packed_borders: bytes) -> tuple[Ids, int]:
    borders = np.frombuffer(packed_borders, np.int64)
    shift = max(int(borders[-1] - borders[0]).bit_length() - _GUESS_BITS, 0)
    lags = np.arange(borders[0], borders[-1], 1 << shift)
    return (places_from(borders, lags, 1) - 1).astype(np.int32), shift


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
