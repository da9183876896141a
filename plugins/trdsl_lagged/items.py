"""Turning series into up, down and none."""

from collections.abc import Sequence

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Flags, Floats
from trdsl.language import ast
from trdsl.mining.itemsets import Bits, packed
from trdsl.mining.samples import Samples, listed, small_change
from trdsl.parallel import in_threads
from trdsl_lagged.options import Lagged

# The mean square of a series' changes over its variance, when neighbours correlate by 0.95.
_WANDERS = 0.1
# Cuts come from about this many values of a long series.
_ENOUGH = 20_000


@attrs.frozen(eq=False)
class Item:
    """A series being up, or down. `known` holds the places where it is either, or none."""

    series: str
    of_changes: bool
    test: str
    places: Bits
    known: Bits

    def text(self, samples: Samples, lag: int) -> str:
        before = f"-{samples.at(self.series, lag - 1)}" if self.of_changes else ""
        return samples.at(self.series, lag) + before + self.test


def discretise(
    names: Sequence[str], samples: Samples, options: Lagged, search: trdsl.Search
) -> list[Item]:
    def items_of(name: str) -> list[Item]:
        values, of_changes = samples.values(name), options.follow == "changes"
        if options.follow == "auto" and options.threshold is None:
            of_changes = _wanders(values, samples)
        if of_changes:
            with np.errstate(invalid="ignore", over="ignore"):
                before = samples.values_later(values, -1)
                values = np.subtract(values, before, out=before)
        if options.threshold is not None:
            tests = _beyond(values, options.threshold)
        elif of_changes:
            tests = _beyond(values, small_change(_thinned(values)))
        else:
            tests = _outer_thirds(values)
        known = packed(values == values)
        found = [Item(name, of_changes, test, packed(up), known) for test, up in tests.items()]
        return [item for item in found if item.places.any()]

    items = [item for own in in_threads(items_of, names, search.options.jobs) for item in own]
    if options.follow == "auto" and items:
        _tell_choice(items, search)
    if silent := sorted({*names} - {item.series for item in items}):
        trdsl.notices.info(f"never up or down, so left out: {listed(silent)}")
    return items


def _tell_choice(items: Sequence[Item], search: trdsl.Search) -> None:
    changing = sorted({item.series for item in items if item.of_changes})
    if changing and not all(item.of_changes for item in items):
        trdsl.notices.info(f"following the changes of {listed(changing)}; levels otherwise")
    else:
        search.chose(follow="changes" if changing else "levels")


def _thinned(values: Floats) -> Floats:
    """The finite values, or some drawn at random: an even stride could fall in with a rhythm."""
    if len(values) > _ENOUGH:
        drawn = values[np.random.default_rng(0).integers(len(values), size=_ENOUGH)]
        # A series that is mostly empty, or mostly one value, needs all its values.
        if 2 * np.count_nonzero(np.abs(np.diff(drawn[np.isfinite(drawn)])) > 0) > _ENOUGH:
            values = drawn
    return values[np.isfinite(values)]


def _wanders(values: Floats, samples: Samples) -> bool:
    """Whether a series drifts as a price does, so that its level says little."""
    if not _roughness(values, samples.values_later(values, -1)) < _WANDERS:
        return False
    return any(len(np.unique(some[np.isfinite(some)])) > 3 for some in (values[:_ENOUGH], values))


@trdsl.kernel
def _roughness(values: Floats, before: Floats) -> float:
    """The mean square of the finite changes over the variance of the finite values, or NaN."""
    largest = first = 0.0
    for value in values:
        if abs(value) < np.inf:
            largest, first = max(largest, abs(value)), first or value
    count = total = squares = changes = moved = 0.0
    for i in range(len(values)):
        if abs(values[i]) < np.inf:
            # Scaled so that nothing overflows, and counted from one value to keep the digits.
            scaled = values[i] / largest
            level = scaled - first / largest
            count, total, squares = count + 1, total + level, squares + level * level
            if abs(before[i]) < np.inf:
                changes, moved = changes + 1, moved + (scaled - before[i] / largest) ** 2
    return moved / changes / abs(squares / count - (total / count) ** 2)


def _beyond(values: Floats, threshold: float) -> dict[str, Flags]:
    if not threshold:
        return {">0": values > 0, "<0": values < 0}
    size = ast.Number(threshold)
    return {f">={size}": values >= threshold, f"<=-{size}": values <= -threshold}


def _outer_thirds(values: Floats) -> dict[str, Flags]:
    some = _thinned(values)
    if not (cuts := trdsl.Bins.fitting(some, 3).cuts):
        return {}
    low, high = cuts[0], cuts[-1]
    tests = {}
    # In a series of flags or of spikes, zero is none.
    if some[some >= high].any():
        tests[f">={ast.Number(high)}"] = values >= high
    if some[some < low].any():
        tests[f"<{ast.Number(low)}"] = values < low
    return tests
