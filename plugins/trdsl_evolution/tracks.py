"""Base intervals: an attribute's levels, or its changes, cut into bins."""

import functools
import math
from collections.abc import Sequence
from typing import Annotated, Literal, TypeVar

import attrs
import numpy as np
from numpy.typing import NDArray

import trdsl
from trdsl.arrays import Floats, Ids, Ints, MutableIds, MutableInts
from trdsl.parallel import cached_property
from trdsl_evolution.options import MOST_LENGTH
from trdsl_evolution.panel import Attribute, Panel

Codes = Annotated[NDArray[np.int16], "int16"]
Number = TypeVar("Number", np.int32, np.float64)
GAP = -1

# A level, a difference or a ratio, with the value that each has when nothing changes.
Kind = Literal["", "-", "/"]
NO_CHANGE = {"-": 0.0, "/": 1.0}

_DIGITS = 10
# Larger values, like infinite ones, fall in the outer bins and do not place the edges.
_HUGE = 1e150
_MOST_TO_SORT = 1_000_000
_BLOCK = 1 << 16
# An attribute changes by factors if its top twentieth is this many times its bottom twentieth.
_MANY_SCALES = 20
# An attribute is skewed if the middle half of its values takes up less of its range than this.
_NARROW_MIDDLE = 0.25


@attrs.frozen(eq=False, slots=False)
class Track:
    """What an evolution follows. `codes` has each row's bin, and then enough gaps for any window.

    A change stands in the row that it starts from.
    """

    attribute: Attribute
    kind: Kind
    bins: trdsl.Bins
    codes: Codes
    # A bit for each code. Tracks that are known in the same rows share it, and so compare at once.
    gaps: bytes
    # The value of each bin, if there is a bin for each value.
    only_values: tuple[float, ...] = ()

    @property
    def ordered(self) -> bool:
        """Whether neighbouring bins may merge into a range."""
        return not self.attribute.events

    @cached_property
    def no_change(self) -> int | None:
        """The bin that holds no change, and nothing else."""
        if self.kind and math.nextafter(still := NO_CHANGE[self.kind], 2) in self.bins.cuts:
            return sum(cut <= still for cut in self.bins.cuts)
        return None

    @cached_property
    def rows_by_bin(self) -> Ids:
        rows = np.empty(len(self.codes), np.int32)
        _sort_rows(self.codes, np.append(0, self.starts), rows)
        return rows

    @cached_property
    def starts(self) -> Ints:
        """Where each bin starts in `rows_by_bin`, and last where they end."""
        return np.cumsum(self._moves.sum(1))

    @cached_property
    def moves(self) -> Ints:
        """`moves[i, j]` counts the moves from a bin below `i` to a bin below `j`."""
        return np.pad(self._moves[1:, 1:].cumsum(0).cumsum(1), (1, 0))

    @cached_property
    def _moves(self) -> Ints:
        """From each bin to each, with gaps first."""
        moves = np.zeros((len(self.bins) + 1,) * 2, np.int64)
        _count_moves(self.codes, len(moves), moves.ravel())
        return moves

    @cached_property
    def inertia(self) -> float:
        """The share of moves that end in the bin where they began."""
        return float(np.diff(np.diff(self.moves), axis=0).trace() / max(self.moves[-1, -1], 1))


@trdsl.kernel
def _count_moves(codes: Codes, size: int, moves: MutableInts) -> None:
    after = GAP
    for row in range(len(codes) - 1, -1, -1):
        moves[(codes[row] + 1) * size + after + 1] += 1
        after = codes[row]


@trdsl.kernel
def _sort_rows(codes: Codes, places: MutableInts, rows: MutableIds) -> None:
    for row in range(len(codes)):
        rows[places[codes[row] + 1]] = row
        places[codes[row] + 1] += 1


@attrs.frozen
class Cutter:
    """`slack` is the share of a bin by which an edge may move to become round."""

    binning: str
    slack: float

    def cut(self, sample: Floats, count: int) -> trdsl.Bins:
        by_count = self.binning == "quantile"
        if self.binning == "auto" and len(sample):
            least, low, high, greatest = np.quantile(sample, [0, 0.25, 0.75, 1])
            by_count = high - low < _NARROW_MIDDLE * (greatest - least)
        make = trdsl.Bins.quantiles if by_count else trdsl.Bins.equal_width
        bins, whole = make(sample, count, self.slack), (sample == sample.round()).all()
        return trdsl.Bins(map(math.ceil, bins.cuts)) if whole else bins


def tracks_of(
    attribute: Attribute, of_changes: bool, panel: Panel, counts: Sequence[int], cutter: Cutter
) -> list[Track]:
    """For each number of bins, a track of its levels or its changes. None if those are constant."""
    values = panel.values(attribute)
    kind, values = _changes(values) if of_changes else ("", values)
    # In order, so that each number of bins finds its quantiles cheaply.
    sample = np.sort(_sample(values))
    if kind and (largest := np.abs(sample).max(initial=0)) > 1 / _HUGE:
        # Equal changes of decimal values differ in their last digits.
        sample = sample.round(_DIGITS - math.ceil(math.log10(largest)))
    distinct, tracks = sample[np.diff(sample, prepend=-np.inf) > 0], list[Track]()
    for count in counts if len(distinct) > 1 else ():
        few = bool(attribute.events) or (len(distinct) <= count and not kind)
        if attribute.events:
            bins = trdsl.Bins(range(1, len(attribute.events)))
        else:
            bins = trdsl.Bins.each_value(distinct) if few else cutter.cut(sample, count)
        if kind:
            bins = _cut_at_no_change(bins, sample, distinct, count, NO_CHANGE[kind])
        if tracks and tracks[-1].bins == bins:
            tracks.append(tracks[-1])
            continue
        codes = np.full(len(values) + MOST_LENGTH, GAP, np.int16)
        for start in range(0, len(values), _BLOCK):
            part = values[start : start + _BLOCK]
            codes[start : start + len(part)] = bins.of(part)
        gaps = (~np.packbits(codes != GAP)).tobytes()
        exact = few and np.isin(values[~np.isnan(values)], distinct).all()
        only_values = tuple(distinct) if exact else ()
        tracks.append(
            Track(attribute, kind, bins, codes, panel.gaps.setdefault(gaps, gaps), only_values)
        )
    return tracks


def _changes(levels: Floats) -> tuple[Kind, Floats]:
    kind: Kind = "-"
    changes = np.full(len(levels), np.nan)
    with np.errstate(all="ignore"):
        if np.fmin.reduce(levels) > 0 and len(sample := _sample(levels)):
            low, high = np.quantile(np.sort(sample), [0.05, 0.95])
            if high > _MANY_SCALES * low and _scale_with_level(levels[:_MOST_TO_SORT]):
                kind = "/"
        (np.divide if kind == "/" else np.subtract)(levels[1:], levels[:-1], out=changes[:-1])
    return kind, changes


def _scale_with_level(levels: Floats) -> bool:
    """Whether the greater half of the levels changes by far more than the lesser half."""
    sizes = np.abs(np.diff(levels))
    known = np.isfinite(sizes)
    sizes, before = sizes[known], levels[:-1][known]
    order = np.argsort(before)
    lesser, greater = np.array_split(sizes[order], 2)
    return len(greater) > 0 and bool(np.median(greater) > 3 * np.median(lesser))


def _sample(values: Floats) -> Floats:
    """The finite values, or of very many a fixed sample that holds the least and the greatest."""
    finite = values[(values > -_HUGE) & (values < _HUGE)]
    if len(finite) <= _MOST_TO_SORT:
        return finite
    return np.append(spread(finite, _MOST_TO_SORT), [finite.min(), finite.max()])


def spread(values: NDArray[Number], most: int) -> NDArray[Number]:
    """A fixed sample, in order. Even strides could always land on the same snapshot."""
    return values if len(values) <= most else values.take(_shares(most) * len(values) >> 32)


@functools.cache
def _shares(count: int) -> Ints:
    return np.sort(np.random.default_rng(0).integers(1 << 32, size=count))


def _cut_at_no_change(
    bins: trdsl.Bins, sample: Floats, distinct: Floats, count: int, still: float
) -> trdsl.Bins:
    """Rises and falls never share a bin, and no change has its own if that is common."""
    rising = math.nextafter(still, 2)
    stays = np.count_nonzero(sample == still) * 20 > len(sample)
    if stays:
        bins = trdsl.Bins.fitting(sample[sample != still], max(count - 1, 2))
    cuts = [*bins.cuts]
    if not stays and cuts and distinct[0] < still < distinct[-1]:
        cuts.remove(min(cuts, key=lambda cut: abs(cut - still)))
    # Of several cuts between the same two values, the first named is kept.
    places: dict[int, float] = {}
    for cut in [still, *([rising] if stays else []), *cuts]:
        places.setdefault(int(np.searchsorted(distinct, cut)), cut)
    return trdsl.Bins(cut for place, cut in places.items() if 0 < place < len(distinct))
