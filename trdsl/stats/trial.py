"""Testing a rule's activations against chance."""

import functools
import math
from collections.abc import Callable

import attrs
import numpy as np

from trdsl.arrays import Flags, Floats, Ids, Ints, MutableFlags
from trdsl.data.records import Records
from trdsl.engine.logic import FALSE, TRUE
from trdsl.engine.timeline import Timeline
from trdsl.engine.verdicts import Verdicts
from trdsl.jit import kernel
from trdsl.language import ast
from trdsl.parallel import cached_property
from trdsl.stats import nulls
from trdsl.stats.heads import Shape, head_sources, shape_of
from trdsl.stats.rates import Rate, clumping, evidence
from trdsl.stats.rhythm import beat

_MOST_ACTIVATIONS = 20_000
# The moves under one null, in all and for each activation: at first, and if the case is close.
_MOVES = (8_000, 200_000)
_MOVES_EACH = (2, 100)
# A stricter null counts once there is this much evidence that it differs from the plain one.
_DIFFERS = 1.5
_AMPLE = 6
# Longer bursts than this many windows raise the hits under the null of the neighbouring lags.
_APART = 16


class Chance:
    """What the tests of all the rules on one dataset share.

    `sizes()` gives each entity's number of records.
    """

    def __init__(self, seed: int, sizes: Callable[[], Ints]) -> None:
        self.seed, self.sizes = seed, functools.cache(sizes)
        self._rhythms: dict[object, tuple[list[int], int | None]] = {}

    def rhythm(self, verdicts: Verdicts, source: ast.Source) -> tuple[list[int], int | None]:
        """A source's periods and beat, in the ticks of those verdicts."""
        streams = verdicts.planner.streams
        if (key := (source, streams.timeline.unit, verdicts.fineness)) not in self._rhythms:
            times = streams.to_search(source).records.start
            self._rhythms[key] = nulls.periods(streams.timeline, times), beat(times)
        return self._rhythms[key]


@functools.lru_cache(maxsize=2)
def _draws(seed: int) -> Floats:
    return np.random.default_rng(seed).random(_MOVES[1])


@attrs.frozen
class Expected:
    """The share of hits under a null, and the clumping of what that null leaves unexplained."""

    rate: Rate
    clumping: float


@attrs.frozen(eq=False, slots=False)
class Trial:
    """The activations of a rule that can be judged fairly, among the anchors marked `eligible`.

    Their windows are finished, and of those whose windows mostly overlap, only the first counts.
    """

    verdicts: Verdicts
    chance: Chance
    eligible: Flags | None = None
    # What is known so far, by the null and the number of moves for each activation.
    under_nulls: dict[tuple[nulls.Null, int], Expected] = attrs.field(factory=dict)

    @cached_property
    def shape(self) -> Shape:
        return shape_of(self.verdicts)

    @cached_property
    def _spaced(self) -> Ints:
        """Places among the activations."""
        verdicts, shape, timeline = self.verdicts, self.shape, self._timeline
        index, anchors = verdicts.index, verdicts.anchors
        fair = (verdicts.verdict == TRUE) | (verdicts.verdict == FALSE)
        if self.eligible is not None:
            fair &= self.eligible[index]
        slots = timeline.data.until, shape.reach, timeline.earliest, shape.width
        _keep_spaced(anchors.entity, anchors.start, index, *slots, fair)
        return np.flatnonzero(fair)

    @cached_property
    def _places(self) -> Ints:
        return self._spaced[:: len(self._spaced) // _MOST_ACTIVATIONS + 1]

    @cached_property
    def _index(self) -> Ints:
        """The places among the anchors of the activations that are tested."""
        return self.verdicts.index[self._places]

    @cached_property
    def _anchors(self) -> Records:
        return self.verdicts.anchors.take(self._index)

    @cached_property
    def hits(self) -> Flags:
        hits: Flags = self.verdicts.verdict[self._places] == TRUE
        return hits

    @property
    def rate(self) -> Rate:
        """The share of hits, as if the activations were independent."""
        return Rate(float(self.hits.mean()) if len(self.hits) else 0.0, len(self.hits))

    @cached_property
    def clumping(self) -> float:
        return clumping(self.hits)

    @property
    def worth(self) -> float:
        """How many independent trials all the activations are worth."""
        return len(self._spaced) / self.clumping

    @property
    def expected(self) -> float:
        """The share of hits that chance gives under the strictest null."""
        return max(self._under(null, _MOVES[0]).rate.share for null in self._nulls)

    def evidence(self, needed: float = 0) -> float:
        """Against the null that is hardest to beat. It is roughest when far from `needed`."""
        least = self._against(nulls.Null(self.shape.grain), needed)
        for null in self._nulls[1:] if least >= needed else ():
            if (least := min(least, self._against(null, needed))) < needed:
                break
        return least

    def _against(self, null: nulls.Null, needed: float) -> float:
        rough = self._under(null, _MOVES[0])
        found = evidence(self.rate, rough.rate) / rough.clumping
        exact = Rate(rough.rate.share, 1e12)
        if found >= needed + _AMPLE or evidence(self.rate, exact) / rough.clumping < 0.7 * needed:
            return found
        fine = self._under(null, _MOVES[1])
        return evidence(self.rate, fine.rate) / fine.clumping

    @cached_property
    def _nulls(self) -> list[nulls.Null]:
        """A move to anywhere in the entity's life, and the stricter nulls that prove to matter."""
        grain = self.shape.grain
        rhythms = [self.chance.rhythm(self.verdicts, each) for each in head_sources(self.verdicts)]
        periods = [math.lcm(period, grain) for own, _ in rhythms for period in own]
        within = [period for period in periods if period < self._timeline.reach]
        beats = [grain * round(each / grain) for _, each in rhythms if each and each > grain]
        plain = nulls.Null(grain)
        usual = self._under(plain, _MOVES[0]).rate
        stricter = nulls.stricter_nulls(self.shape.width, within, beats)
        return [
            plain,
            *(n for n in stricter if evidence(self._under(n, _MOVES[0]).rate, usual) > _DIFFERS),
        ]

    @property
    def _timeline(self) -> Timeline:
        return self.verdicts.planner.streams.timeline

    @cached_property
    def _fresh(self) -> Flags:
        """Which activations come too long after the one before to share a burst with it."""
        gaps, same = np.diff(self._anchors.start), np.diff(self._anchors.entity) == 0
        usual = np.median(gaps[same]) if same.any() else 0
        return np.append(True, ~same | (gaps > max(_APART * self.shape.width, 1.5 * usual)))

    @cached_property
    def _room(self) -> tuple[Ints, Ints]:
        data, entity, start = self._timeline.data, self._anchors.entity, self._anchors.start
        born, died = nulls.lifetimes(data, entity, self.chance.sizes()[entity])
        return start - born, np.minimum(died, data.until[entity] - self.shape.reach) - start

    def _under(self, null: nulls.Null, moves: int) -> Expected:
        each = int(np.clip(moves // max(len(self._places), 1), *_MOVES_EACH))
        if (null, each) not in self.under_nulls:
            self.under_nulls[null, each] = self._moved(null, each)
        return self.under_nulls[null, each]

    def _moved(self, null: nulls.Null, each: int) -> Expected:
        count, parts, shape = len(self._places), self.verdicts.parts, self.shape
        owner, shift = null.moves(*self._room, each, _draws(self.chance.seed))
        if parts.target and parts.target.window.source == parts.source:
            # A moved window must not find the anchor itself.
            clear = (-shift < shape.earliest) | (-shift >= shape.earliest + shape.width)
            owner, shift = owner[clear], shift[clear]
        if not len(owner):
            return Expected(Rate(0.0, 0), 1.0)
        truths = 3 * owner + self.verdicts.head_at(self._index[owner], shift)
        counts = np.bincount(truths, minlength=3 * count)
        hits, decided = counts[TRUE::3], counts[TRUE::3] + counts[FALSE::3]
        moved = decided > 0
        if 2 * moved.sum() < count:
            return Expected(Rate(0.0, 0), 1.0)
        # Each activation weighs the same, however many moves it has room for.
        shares = hits[moved] / decided[moved]
        size = float(moved.sum() ** 2 / (1 / decided[moved]).sum())
        return Expected(
            Rate(float(shares.mean()), size),
            clumping(self.hits[moved] - shares, self._fresh[moved]),
        )


@kernel
def _keep_spaced(
    entity: Ids,
    start: Ints,
    index: Ints,
    until: Ints,
    reach: int,
    origin: int,
    width: int,
    fair: MutableFlags,
) -> None:
    """Leave `fair` only the first activation in each slot of that width, if it can finish."""
    owner, next_slot = -1, 0
    for place in range(len(index)):
        own, time = entity[index[place]], start[index[place]]
        fair[place] &= time <= until[own] - reach and (own != owner or time >= next_slot)
        if fair[place]:
            owner, next_slot = own, time - (time - origin) % width + width
