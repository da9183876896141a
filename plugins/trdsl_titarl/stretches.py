"""The records of all names in order, cut into overlapping stretches over which counts add."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

import trdsl
from trdsl.arrays import Ids, Ints
from trdsl.cluster.holding import Held, Holder
from trdsl.mining.search import records_of
from trdsl_titarl.axis import Axis
from trdsl_titarl.sources import Source, Survey
from trdsl_titarl.windows import count_in

R = TypeVar("R")

# Below the first, a second thread gains nothing. Above the second, sorting slows down.
_FEWEST_RECORDS, _MOST_RECORDS = 100_000, 2_000_000
_SAMPLES_A_STRETCH = 64
_FAR = 2**62


class Track(NamedTuple):
    """The positions of the source with that number, and for intervals, `Axis.lasting`."""

    number: int
    positions: Ints
    lasting: Ints | None


class Stretch(NamedTuple):
    """It owns the positions from `low` up to `high`, and has all records within their horizon."""

    low: int
    high: int
    positions: Ints
    # The number of each record's source.
    names: Ids
    # For each source of intervals: their positions, and `Axis.lasting`.
    intervals: list[tuple[Ints, Ints]]


class Stretches:
    """They lie in this process or on a cluster's workers, and no count depends on the cuts."""

    def __init__(self, survey: Survey, axis: Axis, horizon: int) -> None:
        self.holder = holder = survey.holder
        tracks = holder.hold(_tracks, [(*each, axis) for each in survey.by_group()])
        records = sum(source.size for source in survey.sources)
        self._cuts = _cuts(holder, tracks, records, horizon)
        owned = list(itertools.pairwise([-_FAR, *self._cuts.tolist(), _FAR]))
        items = [
            (own, low - horizon - 1, high + horizon + 1) for low, high in owned for own in tracks
        ]
        pieces = iter(holder.hold(_between, items))
        rows = [(*edges, *itertools.islice(pieces, len(tracks))) for edges in owned]
        self.held = holder.hold(_merged, rows)

    def ask(self, work: Callable[..., R], at: Ints, *columns: Any, jobs: int) -> list[R]:
        """`work(stretch, at, *columns)` of each stretch's share of some positions in order."""
        edges = [0, *at.searchsorted(self._cuts).tolist(), len(at)]
        items = [
            (held, *(array[begin:end] for array in (at, *columns)))
            for held, (begin, end) in zip(self.held, itertools.pairwise(edges), strict=True)
            if begin < end
        ]
        return self.holder.map(work, items or [(self.held[0], at, *columns)], jobs)


def _tracks(group: trdsl.Dataset, sources: dict[int, Source], axis: Axis) -> list[Track]:
    tracks = []
    for number, source in sources.items():
        records = records_of(group, source.derived)
        lasting = axis.lasting(records) if source.lasts else None
        tracks.append(Track(number, axis.positions(records), lasting))
    return tracks


def _cuts(holder: Holder, tracks: Sequence[Held[list[Track]]], records: int, horizon: int) -> Ints:
    """Even shares of the records, but so long that their overlaps at most double them."""
    wanted = holder.threads * (records // (holder.threads * _MOST_RECORDS) + 1)
    wanted = min(wanted, records // _FEWEST_RECORDS + 1) if holder.is_local else 2 * wanted
    stride = records // (wanted * _SAMPLES_A_STRETCH) + 1
    sample = np.sort(np.concatenate(holder.map(_sample, [(own, stride) for own in tracks])))
    cuts = [int(sample[0])]
    for cut in sample[len(sample) * np.arange(1, wanted) // wanted].tolist():
        if cut - cuts[-1] > 2 * horizon:
            cuts.append(cut)
    return np.array(cuts[1:], np.int64)


def _sample(tracks: list[Track], stride: int) -> Ints:
    """Each stands for about `stride` records, however many sources they are of."""
    passed, samples = 0, []
    for track in tracks:
        samples.append(track.positions[-passed % stride :: stride])
        passed += len(track.positions)
    return np.concatenate(samples)


def _between(tracks: list[Track], low: int, high: int) -> list[Track]:
    """With the record before, which tells how long earlier intervals last."""
    pieces = []
    for number, positions, lasting in tracks:
        begin, end = positions.searchsorted(low), positions.searchsorted(high)
        run = slice(max(begin - (lasting is not None), 0), end)
        pieces.append(Track(number, positions[run], None if lasting is None else lasting[run]))
    return pieces


def _merged(low: int, high: int, *groups: list[Track]) -> Stretch:
    tracks = sorted(itertools.chain(*groups), key=lambda track: track.number)
    positions = np.concatenate([track.positions for track in tracks])
    names = np.repeat(np.arange(len(tracks), dtype=np.int32), [len(t.positions) for t in tracks])
    intervals = [
        (starts.copy(), lasting.copy()) for _, starts, lasting in tracks if lasting is not None
    ]
    return Stretch(low, high, *_in_order(positions, names, len(tracks)), intervals)


def _in_order(positions: Ints, names: Ids, count: int) -> tuple[Ints, Ids]:
    """Sorting one number for both is several times as fast, where it has the bits."""
    bits = count.bit_length()
    if positions.max(initial=0) >= _FAR >> bits:
        order = np.argsort(positions, kind="stable")
        return positions[order], names[order]
    positions <<= bits
    positions |= names
    positions.sort()
    np.bitwise_and(positions, (1 << bits) - 1, out=names, casting="unsafe")
    positions >>= bits
    return positions, names


def crowding(low: int, high: int, stretch: Stretch, at: Ints) -> Ints:
    """How many records of any name lie at those offsets from each position."""
    return count_in(stretch.positions, at, low, high)
