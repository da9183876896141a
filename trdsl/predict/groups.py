"""A rule's results in each of several groups of activations, each tested against the others."""

from collections.abc import Callable, Sequence

import attrs
import numpy as np

from trdsl.arrays import Bytes, Flags, Floats, Ints
from trdsl.engine.logic import FALSE, TRUE
from trdsl.engine.verdicts import Verdicts
from trdsl.stats.contrasts import Observed, distribution_contrasts, share_contrasts
from trdsl.stats.delays import Ruler, delays
from trdsl.stats.heads import shape_of
from trdsl.stats.intervals import around_median, wilson
from trdsl.stats.rates import FALSE_ALARMS, Rate


@attrs.frozen(eq=False)
class Outcomes:
    """Parallel arrays over activations. Only those that are `finished` enter a test.

    Near the end of the data a hit is known sooner than a miss, and a short delay than a long one.
    """

    verdict: Bytes
    finished: Flags
    burst: Ints
    # NaN but for the hits of a head that is a window.
    delay: Floats
    timed: bool

    @classmethod
    def of(cls, verdicts: Verdicts) -> "Outcomes":
        timeline, shape = verdicts.planner.streams.timeline, shape_of(verdicts)
        entity, start = (
            a[verdicts.index] for a in (verdicts.anchors.entity, verdicts.anchors.start)
        )
        slot = (start - timeline.earliest) // shape.width
        burst = np.cumsum((np.diff(entity, prepend=-1) != 0) | (np.diff(slot, prepend=-1) != 0))
        delay, hits = np.full(len(start), np.nan), np.flatnonzero(verdicts.verdict == TRUE)
        if (ticks := delays(verdicts, hits)) is not None:
            tick = timeline.tick_seconds or timeline.data.clock.tick
            delay[hits] = ticks * float(tick.numerator) / tick.denominator
        finished = start <= timeline.data.until[entity] - shape.reach
        return cls(verdicts.verdict, finished, burst, delay, Ruler.of(timeline).timed)

    def take(self, index: Ints) -> "Outcomes":
        arrays = self.verdict[index], self.finished[index], self.burst[index], self.delay[index]
        return Outcomes(*arrays, self.timed)

    def shares(self) -> Observed:
        kept = self.finished & ((self.verdict == TRUE) | (self.verdict == FALSE))
        return Observed((self.verdict[kept] == TRUE).astype(float), self.burst[kept])

    def delays(self) -> Observed:
        kept = self.finished & ~np.isnan(self.delay)
        return Observed(self.delay[kept], self.burst[kept])


@attrs.frozen
class Side:
    """A rule's results in one group. Intervals are 95%.

    `delay` is the median, in seconds if time has a unit and otherwise in the data's own numbers.
    """

    activations: int
    hits: int
    misses: int
    undecided: int
    confidence: float | None
    confidence_interval: tuple[float, float] | None
    delay: float | None
    delay_interval: tuple[float, float] | None


@attrs.frozen
class Contrast:
    """One group against the rest. The p-values are corrected for the number of tests."""

    side: Side
    rate: Rate | None
    p_confidence: float
    p_delay: float

    @property
    def differs(self) -> list[str]:
        tests = {"confidence": self.p_confidence, "delay": self.p_delay}
        return [measure for measure, p in tests.items() if p < FALSE_ALARMS]


def contrasts(groups: Sequence[Outcomes], rules: int) -> list[Contrast]:
    # Of two groups, each against the other is the same test.
    tests = 2 * rules * (len(groups) if len(groups) > 2 else 1)
    shares = _tested([group.shares() for group in groups], share_contrasts)
    lengths = _tested([group.delays() for group in groups], distribution_contrasts)
    found = []
    for group, (size, p_share), (delay_size, p_delay) in zip(groups, shares, lengths, strict=True):
        misses, undecided, hits = np.bincount(group.verdict, minlength=3).tolist()
        confidence = hits / (hits + misses) if hits + misses else None
        rate = None if confidence is None else Rate(confidence, max(size, 1))
        delay = group.delay[~np.isnan(group.delay)]
        median = float(np.quantile(delay, 0.5, method="lower")) if len(delay) else None
        interval = around_median(delay, max(delay_size, 1)) if len(delay) else None
        counts = len(group.verdict), hits, misses, undecided
        side = Side(*counts, confidence, wilson(rate) if rate else None, median, interval)
        found.append(Contrast(side, rate, min(p_share * tests, 1.0), min(p_delay * tests, 1.0)))
    return found


def _tested(
    groups: list[Observed], test: Callable[[list[Observed]], list[tuple[float, float]]]
) -> list[tuple[float, float]]:
    """An empty group is worth nothing, and differs from none."""
    filled = [group for group in groups if len(group.values)]
    results = iter(test(filled) if filled else ())
    return [next(results) if len(group.values) else (0, 1) for group in groups]
