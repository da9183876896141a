"""Finding the attributes, and pairs of them, that could only give trivial rules."""

import itertools
from collections import defaultdict

import numpy as np

import trdsl
from trdsl.arrays import Flags, Floats, Ints
from trdsl.host.mining_options import SharedOptions
from trdsl.parallel import in_threads
from trdsl_evolution.panel import Attribute, Panel

_FIRST_ROWS = 2000
_FEWEST_TO_COMPARE = 20


def informative(panel: Panel, shared: SharedOptions) -> list[Attribute]:
    """The attributes to mine. A notice names the others."""

    def fault(attribute: Attribute) -> str:
        values = panel.values(attribute)
        if not np.fmin.reduce(values) < np.fmax.reduce(values):
            return "constant"
        by_clock = not shared.all and panel.objects > 1 and _follows_the_clock(values, panel)
        return "set by the snapshot alone" * by_clock

    # Of two attributes that restate each other the first is kept, so targets come first.
    ordered = sorted(panel.attributes, key=lambda a: (a.name not in shared.target, len(a.name)))
    kept: list[Attribute] = []
    openings = np.empty((_FEWEST_TO_COMPARE, len(ordered)))
    left_out: dict[str, list[str]] = defaultdict(list)
    for attribute, reason in zip(ordered, in_threads(fault, ordered, shared.jobs), strict=True):
        if not reason and not shared.all:
            openings[:, len(kept)] = _opening(attribute)
            alike = (kept[index] for index in _alike(openings[:, : len(kept) + 1]))
            twins = (other for other in alike if _restates(attribute, other))
            reason = next((f"a function of {trdsl.quote(twin.name)}" for twin in twins), "")
        if reason:
            left_out[reason].append(trdsl.quote(attribute.name))
        else:
            kept.append(attribute)
    for reason, names in left_out.items():
        trdsl.notices.info(f"left out {', '.join(sorted(names))}: {reason}")
    if len(kept) < 2 and not shared.all:
        trdsl.notices.warning("a rule relates two attributes or more, and the data has fewer")
    return sorted(kept, key=lambda attribute: attribute.name)


def _opening(attribute: Attribute) -> Floats:
    """Its first values, or NaN for those that can rule out no twin."""
    values = attribute.records.value
    if values is None or attribute.events or len(values) < _FEWEST_TO_COMPARE:
        return np.full(_FEWEST_TO_COMPARE, np.nan)
    return np.where(np.isfinite(first := values[:_FEWEST_TO_COMPARE]), first, np.nan)


def _alike(openings: Floats) -> Ints:
    """The earlier columns that only rise, or only fall, as the last one rises."""
    with np.errstate(over="ignore"):
        steps = np.diff(openings[np.argsort(openings[:, -1])], axis=0)
    steps = steps[steps[:, -1] > 0, :-1]
    return np.flatnonzero(~(steps <= 0).any(0) | ~(steps >= 0).any(0))


def exclusive(flags: dict[Attribute, Flags]) -> set[frozenset[Attribute]]:
    """The pairs of two-valued attributes that are never both set, as one category's dummies."""
    pairs = itertools.combinations(flags, 2)
    return {frozenset((a, b)) for a, b in pairs if not (flags[a] & flags[b]).any()}


def _follows_the_clock(values: Floats, panel: Panel) -> bool:
    """Whether all objects have the same value in each snapshot."""
    for rows in (np.flatnonzero(panel.snapshot == panel.snapshots // 2), slice(None)):
        known = ~np.isnan(values[rows])
        snapshot, seen = panel.snapshot[rows][known], values[rows][known]
        usual = np.empty(panel.snapshots)
        usual[snapshot] = seen
        if (usual[snapshot] != seen).any():
            return False
    return bool(np.bincount(snapshot).max() > 1)


def _restates(one: Attribute, other: Attribute) -> bool:
    """Whether each fixes the other and keeps its order, as a square or a logarithm does."""
    x, y = one.records.value, other.records.value
    if x is None or y is None or not len(x) == len(y) >= _FEWEST_TO_COMPARE:
        return False
    for rows in (slice(_FEWEST_TO_COMPARE), slice(_FIRST_ROWS), slice(None)):
        known = np.isfinite(x[rows]) & np.isfinite(y[rows])
        order = np.argsort(x[rows][known])
        dx, dy = (np.sign(np.diff(values[rows][known][order])) for values in (x, y))
        if one.events or other.events:
            dy = np.abs(dy)
        if not ((dx == dy).all() or (dx == -dy).all()):
            return False
    return bool(dx.any()) and len(np.unique(y[known])) == dx.sum() + 1
