"""Step 2: telling apart rules that share an anchor and a head, by which delays occur together.

One rule gives one head for each activation, so two of its delays exclude each other. Delays of
two rules do not.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from trdsl.arrays import Floats, Ints
from trdsl.mining.rounding import roundest_time
from trdsl_titarl.entropy import best_cut
from trdsl_titarl.head_window import MOST_PAIRS
from trdsl_titarl.space import Space
from trdsl_titarl.windows import Pieces, affordable, count_in, joined, pairs_in

_MOST_BINS = 20
_MOST_RULES = 4
_PAIRS_IN_A_CELL = 6
_BLUR_BINS = 0.7
_THRESHOLDS = (0.5, 0.65, 0.8, 0.35)
_LEAST_SHARE = 0.1
_EVIDENCE_OF_RISES = (4, 6)
_LEAST_RISE = 0.25


def divided(space: Space, anchors: Ints, heads: Ints, pieces: Pieces) -> list[Pieces]:
    """The window of each rule that the pieces hold."""
    low, high = pieces[0][0], pieces[-1][1]
    if space.miner.division == "none" or low == high:
        return [pieces]
    anchors = anchors[affordable(count_in(heads, anchors, low, high) + 4, MOST_PAIRS)]
    background = _background(heads, anchors, low, high)
    owner, lags = pairs_in(heads, anchors, low, high)
    excess = max(0.0, len(lags) - background * len(anchors) * (high - low + 1))
    bins = _bins(pieces, int(excess / np.sqrt(_PAIRS_IN_A_CELL * max(len(anchors), 1))))
    if len(bins) < 2:
        return [pieces]
    slot = np.searchsorted(bins[:, 1], lags)
    inside = lags >= bins[slot, 0]
    owner, lags, slot = owner[inside], lags[inside], slot[inside]
    counts = np.bincount(owner * len(bins) + slot, minlength=len(anchors) * len(bins))
    counts = counts.reshape(len(anchors), len(bins)).astype(np.float64)
    signal = np.maximum(counts.mean(axis=0) - background * (bins[:, 1] - bins[:, 0] + 1), 1e-9)
    if not _is_a_mixture(counts.sum(axis=1), float(signal.sum())):
        return [pieces]

    together, apart = co_occurrence(counts, signal), np.outer(signal, signal)
    blur = _gaussian_blur(bins)
    smoothed = (blur @ together @ blur.T) / (blur @ apart @ blur.T)
    part = colourings if space.miner.division == "colouring" else clusterings
    scored = [(_contrast(g, together, signal, len(pieces)), g) for g in part(smoothed.clip(0, 1))]
    contrast, groups = max(scored, key=lambda pair: pair[0])
    return _windows(space, bins, groups, owner, lags) if contrast > 0 else [pieces]


def co_occurrence(counts: Any, signal: Floats) -> Any:
    """How often an activation has heads in both of two bins, less what chance heads add.

    Divided by the product of the bins' own rates it is the co-probability: 0 within a rule, and 1
    between two.
    """
    means = counts.mean(axis=0)
    # A matrix product would start threads of its own, which cost more than they save here.
    pairs = np.einsum("ai,aj->ij", counts, counts) / len(counts) - np.diag(means)
    return pairs - np.outer(means, means) + np.outer(signal, signal)


def colourings(co_probability: Any) -> Iterator[Ints]:
    """DSATUR's colours, where bins that occur together are joined, at several thresholds."""
    import networkx

    for threshold in _THRESHOLDS:
        graph = networkx.from_numpy_array(np.triu(co_probability > threshold, 1))
        colours = networkx.greedy_color(graph, "DSATUR")
        found = np.array([colours[node] for node in range(len(graph))])
        # A bin with a rare colour joins the common colour that it least occurs with.
        common = np.flatnonzero(np.bincount(found) > _LEAST_SHARE * len(found))
        for kept in (common, np.argsort(-np.bincount(found), kind="stable")[:2]):
            means = [co_probability[:, found == colour].mean(axis=1) for colour in kept]
            yield np.argmin(means, axis=0) if means else found


def clusterings(co_probability: Any) -> Iterator[Ints]:
    """Hierarchical clusters of the matrix's columns, at several heights."""
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import pdist

    tree = hierarchy.linkage(pdist(co_probability), "ward")
    for count in range(2, _MOST_RULES + 1):
        yield hierarchy.fcluster(tree, count, "maxclust")


def _background(heads: Ints, anchors: Ints, low: int, high: int) -> float:
    """Heads for each anchor and step, on the quieter side of the window."""
    width = high - low + 1
    sides = (count_in(heads, anchors, low + k * width, high + k * width) for k in (-1, 1))
    return min(int(side.sum()) for side in sides) / max(len(anchors), 1) / width


def _bins(pieces: Pieces, wanted: int) -> Any:
    """The first and last lag of each bin."""
    total = sum(high - low + 1 for low, high in pieces)
    bins: list[tuple[int, int]] = []
    for low, high in pieces:
        width = high - low + 1
        count = np.clip(min(wanted, _MOST_BINS) * width // total, 1, width)
        borders = low + np.arange(count + 1) * width // count
        bins += zip(borders[:-1], borders[1:] - 1, strict=True)
    return np.array(bins)


def _is_a_mixture(totals: Floats, signal: float) -> bool:
    """Whether heads come in twos more often than one rule allows, yet less often than at random."""
    spread = np.square(totals - totals.mean()) - totals
    overall = 1 + spread.mean() / signal**2
    error = spread.std() / np.sqrt(len(totals)) / signal**2
    return bool(max(0.15, 3 * error) < overall < 1 - max(0.15, 3 * error))


def _gaussian_blur(bins: Any) -> Any:
    """As a matrix. It does not reach across a gap between pieces, or into a lone lag's bin."""
    place = np.arange(len(bins)) + 10 * np.cumsum(np.append(0, bins[1:, 0] > bins[:-1, 1] + 1))
    spread = _BLUR_BINS if len(bins) >= 8 else _BLUR_BINS / 3
    return np.exp(-0.5 * np.square((place[:, None] - place) / spread))


def _contrast(groups: Ints, together: Any, signal: Floats, pieces: int) -> float:
    """How much more bins occur together between groups than within them; 0 if it is no division."""
    shares = np.bincount(np.unique(groups, return_inverse=True)[1], signal) / signal.sum()
    runs = 1 + np.count_nonzero(np.diff(groups))
    if not 2 <= len(shares) <= _MOST_RULES or shares.min() < _LEAST_SHARE:
        return 0.0
    same, apart = groups[:, None] == groups, np.outer(signal, signal)
    within, between = (together[cells].sum() / apart[cells].sum() for cells in (same, ~same))
    divides = runs <= max(len(shares), pieces) and between > 0.55 and within < 0.65 * between
    # Where two rules overlap, the shared bins look like a third that half excludes both.
    members = groups == np.unique(groups)[:, None]
    pairs = (members @ together @ members.T) / (members @ apart @ members.T)
    divides &= len(shares) == 2 or pairs[np.triu_indices(len(shares), 1)].min() > 0.75
    return float(between - within) if divides else 0.0


def _windows(space: Space, bins: Any, groups: Ints, owner: Ints, lags: Ints) -> list[Pieces]:
    runs: list[list[int]] = []
    for (low, high), group in zip(bins.tolist(), groups.tolist(), strict=True):
        if runs and runs[-1][2] == group and runs[-1][1] + 1 == low:
            runs[-1][1] = high
        else:
            runs.append([low, high, group])
    refined = [list(run) for run in runs]
    for place, (early, late) in enumerate(itertools.pairwise(runs)):
        if early[1] + 1 == late[0]:
            refined[place + 1][0] = _begins(space, owner, lags, early[0], early[1], late[1])
            refined[place][1] = -_begins(space, owner, -lags, -late[1], -late[0], -early[0])
    return [
        joined([(low, high) for low, high, group in refined if group == wanted and low <= high])
        for wanted in dict.fromkeys(groups.tolist())
    ]


def _begins(space: Space, owner: Ints, lags: Ints, low: int, border: int, high: int) -> int:
    """Where the later of two rules begins: from there on, heads come with an early one."""
    core = low + (border - low) // 3
    has_early = np.zeros(int(owner.max()) + 1, bool)
    has_early[owner[(lags >= low) & (lags <= core)]] = True
    later = (lags > core) & (lags <= (border + 1 + 2 * high) // 3)
    begins, highest = border + 1, 0.0
    # The share rises twice: where the later rule begins, and where the earlier one ends.
    for needed in _EVIDENCE_OF_RISES:
        paired = has_early[owner[later]]
        cut = best_cut(lags[later].astype(float), paired, False, (len(paired), int(paired.sum())))
        if cut is None or cut.gain < needed:
            break
        best = int(cut.best) + 1
        before, after = (paired[side].mean() for side in (lags[later] < best, lags[later] >= best))
        highest = max(highest, after)
        if after - before < _LEAST_RISE * (highest - before):
            break
        begins = roundest_time(int(cut.low) + 1, int(cut.high), best, space.round_steps)
        later &= lags < best
    return begins
