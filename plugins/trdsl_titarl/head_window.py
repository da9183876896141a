"""Step 3 for heads: from a rough window to edges at the data's own resolution."""

import math

import attrs
import numpy as np

from trdsl.arrays import Floats, Ints
from trdsl.mining.rounding import roundest_time
from trdsl_titarl.sharpening import sharpened
from trdsl_titarl.space import Space
from trdsl_titarl.unit_rules import FLANK
from trdsl_titarl.windows import Pieces, affordable, any_in, count_in, joined, mirrored, pairs_in

MOST_PAIRS = 600_000
_BLUR = np.array([0.25, 0.5, 0.25])
# A tail belongs to the window while it is this dense beside the window's core.
_FAINTEST_TAIL = 1 / 25
_TAIL_EVIDENCE = 6
_HOLE_EVIDENCE = 15
_NARROWEST_HOLE = 0.2
_SHARP_ROUNDING = 20


@attrs.frozen
class Delays:
    """The lags, in order, from some anchors to heads, and how many chance puts on each step."""

    lags: Ints
    background: float

    def count(self, low: int, high: int) -> int:
        return int(np.searchsorted(self.lags, high, "right") - np.searchsorted(self.lags, low))

    def between(self, low: int, high: int) -> Ints:
        return self.lags[
            np.searchsorted(self.lags, low) : np.searchsorted(self.lags, high, "right")
        ]

    def weights(self, low: int, high: int) -> tuple[float, float]:
        """For a window as dense as that one: the log-likelihood of a pair, and a step's cost."""
        density = max(self.count(low, high) / (high - low + 1), 1.001 * self.background)
        background = max(self.background, density * _FAINTEST_TAIL)
        return math.log(density / background), density - background


def refined_head(space: Space, anchors: Ints, heads: Ints, low: int, high: int) -> Pieces:
    """The pieces near a rough window in which heads are denser than chance has them."""
    earliest = -space.horizon if space.miner.both_directions else 1
    width = high - low + 1
    zone = (
        max(low - FLANK * width, -2 * space.horizon),
        min(high + FLANK * width, 2 * space.horizon),
    )
    everyone, anchors = anchors, anchors[affordable(count_in(heads, anchors, *zone), MOST_PAIRS)]
    delays = _delays(space, anchors, heads, zone, low, high)
    bounds = max(low - width, earliest), min(high + width, space.horizon)
    pieces = _around_holes(delays, *_fitted(delays, low, high, bounds))
    chance = delays.background / max(len(anchors), 1)
    sharp = sharpened(everyone, heads, *pieces[0], chance) if len(pieces) == 1 else None
    pieces = [sharp] if sharp else pieces

    # Tails are sought among the heads left over, since a burst of anchors blurs a sharp edge.
    left_over = heads[~any_in(anchors, heads, mirrored(tuple(pieces)))]
    rest = _delays(space, anchors, left_over, zone, low, high)
    refined = []
    for a, b in pieces:
        density = delays.weights(a, b)[1]
        before = _tail(rest, a, -1, b - a + 1, a - max(zone[0], earliest), density)
        after = _tail(rest, b, 1, b - a + 1, min(zone[1], space.horizon) - b, density)
        first = _rounded(space, delays, a - before, b + after, -1, soft=bool(before or after))
        last = _rounded(space, delays, b + after, a - before, 1, soft=bool(after))
        if sharp:
            # The blurred histogram would pull the edges out again.
            slack = (b + after - a + before) // _SHARP_ROUNDING
            first, last = (
                roundest_time(edge - slack, edge + slack, edge, space.round_steps)
                for edge in (a - before, b + after)
            )
        if first <= 1 and earliest == 1:
            first = 0 if _goes_on_at_zero(delays, last) else 1
        refined.append((max(first, min(earliest, 0)), max(first, min(last, space.horizon))))
    return joined(refined)


def _delays(
    space: Space, anchors: Ints, heads: Ints, zone: tuple[int, int], low: int, high: int
) -> Delays:
    found = Delays(np.sort(pairs_in(heads, anchors, *zone)[1]), 0)
    width, reach = high - low + 1, 2 * space.horizon
    flanks = [
        found.count(low + k * width, high + k * width) / width
        for k in range(-FLANK, FLANK + 1)
        if k and zone[0] <= low + k * width and high + k * width <= zone[1]
    ]
    near = count_in(heads, anchors, -reach, reach).sum()
    overall = (near - found.count(low, high) + 1) / (2 * reach + 2 - width)
    return Delays(found.lags, max(float(np.median(flanks or [0])), overall))


def _fitted(delays: Delays, low: int, high: int, bounds: tuple[int, int]) -> tuple[int, int]:
    """The likeliest window of even density within the bounds."""
    lags = delays.between(*bounds)
    for _ in range(8 if len(lags) else 0):
        pair, step = delays.weights(low, high)
        first, last = _greatest_rise(pair * np.arange(len(lags)) - step * (lags - lags[0]))
        fitted = int(lags[first]), int(lags[last])
        if fitted == (low, high):
            break
        low, high = fitted
    return low, high


def _greatest_rise(values: Floats) -> tuple[int, int]:
    last = int((values - np.minimum.accumulate(values)).argmax())
    return int(values[: last + 1].argmin()), last


def _around_holes(delays: Delays, low: int, high: int, cuts: int = 2) -> list[tuple[int, int]]:
    """The window, or its pieces if it has a wide stretch in which nothing more happens."""
    lags = delays.between(low, high)
    if not cuts or len(lags) < 2:
        return [(low, high)]
    pair, step = delays.weights(low, high)
    running = step * (lags - low) - pair * np.arange(len(lags))
    first, last = _greatest_rise(running)
    before, after = int(lags[first]), int(lags[last])
    hole = after - before - 1
    excess = last - first - 1 - hole * delays.background
    if (
        hole < _NARROWEST_HOLE * (high - low + 1)
        or running[last] - running[first] - step < _HOLE_EVIDENCE
        or excess > hole * step / 10
        or min(first + 1, len(lags) - last) < len(lags) / 10
    ):
        return [(low, high)]
    sides = ((low, before), (after, high))
    return [
        piece
        for side in sides
        for piece in _around_holes(delays, *_fitted(delays, *side, side), cuts - 1)
    ]


def _tail(rest: Delays, edge: int, outward: int, width: int, room: int, density: float) -> int:
    """How far past an edge the blurred histogram stays above a threshold."""
    beyond = (rest.lags - edge)[::outward] * outward
    beyond = beyond[(beyond > 0) & (beyond <= room)]
    size = max(1, width // 4)
    threshold = rest.background + max(density * _FAINTEST_TAIL, rest.background / 2)
    counts = np.bincount((beyond - 1) // size, minlength=1)
    blurred = np.convolve(np.concatenate([counts[:1], counts, [0, 0]]), _BLUR, "valid")
    beyond = beyond[beyond <= size * int(np.argmin(np.append(blurred >= threshold * size, False)))]
    if not len(beyond):
        return 0
    count = int((np.arange(len(beyond)) - threshold * beyond).argmax()) + 1
    expected = rest.background * beyond[count - 1]
    evidence = count * math.log(count / expected) - count + expected
    matters = count - expected > density * width / 100
    return int(beyond[count - 1]) if matters and evidence > _TAIL_EVIDENCE else 0


def _rounded(space: Space, delays: Delays, edge: int, other: int, outward: int, soft: bool) -> int:
    """The roundest edge that is about as likely. A soft edge has no one right place."""
    low, high = sorted((edge, other))
    pair, step = delays.weights(low, high)
    total = pair * delays.count(low, high) - step * (high - low + 1)
    slack = 4 + total * (0.03 if soft else 0.002)
    steps = np.array(space.round_steps)
    choices = (np.stack([edge // steps, -(-edge // steps)], axis=1) * steps[:, None])[:, ::-outward]
    choices = choices[np.abs(choices - edge) <= (high - low) * np.where(choices, 1 / 3, 1)]
    counts = np.searchsorted(
        delays.lags, np.append(choices, edge), "right" if outward > 0 else "left"
    )
    gained = outward * (counts[:-1] - counts[-1])
    good = pair * gained - step * outward * (choices - edge) >= -slack
    good &= gained >= -max(1.0, delays.count(low, high) * (0.03 if soft else 0.01))
    return int(choices[good.argmax()])


def _goes_on_at_zero(delays: Delays, high: int) -> bool:
    """Whether heads at the anchor's own time are just the first of the delays."""
    near = min(high, 3)
    ties, after = delays.count(0, 0), delays.count(1, near) / max(near, 1)
    return ties >= 3 and after / 3 <= ties <= 3 * after and ties > 2 * delays.background
