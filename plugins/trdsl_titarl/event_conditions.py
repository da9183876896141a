"""Finding the windows and counts of events that best part hits from misses, on the grid."""

import itertools
from collections.abc import Iterator
from functools import partial, reduce
from typing import Any

import numpy as np

from trdsl.arrays import Flags, Ids, Ints
from trdsl_titarl.conditions import Count, Occurs
from trdsl_titarl.entropy import best_cells, gain
from trdsl_titarl.kernels import tally_cells
from trdsl_titarl.space import Space, Stream
from trdsl_titarl.stretches import Stretch, crowding
from trdsl_titarl.windows import Pieces, affordable, any_in, joined, places_from

_SAMPLE_OF_EACH = 2_500
_MOST_PAIRS = 5_000_000
_HIGHEST_COUNT = 24
_BEST_NAMES = 2
_MOST_NAMES = 100
_MOST_PIECES = 3
_PRICE_OF_A_PIECE = 1.2


def balanced(hits: Flags) -> Ints:
    """An even sample with enough of both hits and misses."""
    kinds = (np.flatnonzero(hits), np.flatnonzero(~hits))
    return np.sort(np.concatenate([k[:: len(k) // _SAMPLE_OF_EACH + 1] for k in kinds]))


class Cells:
    """Which cells of the grid hold which names, around some positions.

    `strict` are the streams whose record at the position itself says nothing.
    """

    def __init__(
        self, space: Space, at: Ints, hits: Flags, strict: tuple[Stream, ...], reach: int
    ) -> None:
        grid = [lag for lag in space.grid if 0 < lag <= reach]
        self._space, self._strict = space, strict
        back = [0, 1, *(lag + 1 for lag in grid)]
        ahead = [-lag for lag in reversed(grid)] if space.miner.both_directions else []
        # Cell `c` holds the lags from `borders[c]` up to `borders[c + 1]`.
        self._borders = borders = np.array(ahead + back)
        self._now = len(ahead)
        sample = balanced(hits)
        costs = space.ask(partial(crowding, 1 - borders[-1], -borders[0]), at[sample])
        sample = sample[affordable(np.concatenate(costs), _MOST_PAIRS)]
        self._at, self._hits = at[sample], hits[sample]
        self._totals = len(self._at), int(self._hits.sum())
        self._names = self._telling_names()
        gaps, ranks = self._tally(self._names, _HIGHEST_COUNT, with_gaps=True)
        self._present = [present_in_cells(kind) for kind in gaps]
        self._reached = ranks[:, :, 1:].cumsum(axis=3)
        self.candidates = len(space.streams) * len(borders) ** 2

    def windows(self) -> Iterator[tuple[float, Occurs]]:
        """The best conditions that a name occurs in a window or does not, with their gains."""
        first, last = np.triu_indices(len(self._borders) - 1)
        in_hits, in_misses = (present[:, first, last] for present in self._present)
        gains = gain(in_hits + in_misses, in_hits, *self._totals)
        streams = [self._space.streams[name] for name in self._names]
        for row, stream in enumerate(streams):
            if stream in self._strict:
                gains[row, (first < self._now) & (last >= self._now) | (last == self._now)] = 0
        method, best = self._space.miner.windows, np.abs(gains).argmax(axis=1)
        for row in np.argsort(-np.abs(gains).max(axis=1), kind="stable")[:_BEST_NAMES]:
            found, cells = gains[row, best[row]], range(first[best[row]], last[best[row]] + 1)
            stream, negated = streams[row], bool(found < 0)
            if method != "subset":
                yield abs(found), Occurs(stream, self._pieces(stream, cells), negated)
            if method != "interval" and abs(found) > 5:
                better, chosen = self._descent(stream, negated)
                pieces = self._pieces(stream, chosen)
                pays = better > (abs(found) + 5) * _PRICE_OF_A_PIECE ** max(len(pieces) - 1, 1)
                if 0 < len(pieces) <= _MOST_PIECES and (method == "subset" or pays):
                    yield better, Occurs(stream, pieces, negated)

    def counts(self) -> Iterator[tuple[float, Count]]:
        """The best condition on how many records of a name came lately."""
        in_hits, in_misses = self._reached
        gains = gain(in_hits + in_misses, in_hits, *self._totals)
        row, rank, cell = np.unravel_index(np.abs(gains).argmax(), gains.shape)
        stream, found = self._space.streams[self._names[row]], gains[row, rank, cell]
        if (reach := int(self._borders[cell + 1]) - 1) >= 0:
            yield abs(found), Count(stream, reach, int(rank) + 2, bool(found < 0))

    def _tally(self, names: Ints, most: int, with_gaps: bool) -> tuple[Any, Any]:
        """The tables of `tally_cells` for those names: first for the hits, then the misses."""
        rows = np.full(len(self._space.streams), -1, np.int32)
        rows[names] = np.arange(len(names))
        strict = np.isin(names, [stream.number for stream in self._strict])
        tally = partial(_tallied, self._borders, rows, strict, most, with_gaps)
        gaps, ranks = zip(*self._space.ask(tally, self._at, self._hits), strict=True)
        return reduce(np.add, gaps), reduce(np.add, ranks)

    def _telling_names(self) -> Ints:
        """Of very many names, those whose latest record tells most."""
        every = np.arange(len(self._space.streams))
        if len(every) <= _MOST_NAMES:
            return every
        hits, misses = self._tally(every, 1, with_gaps=False)[1][:, :, 0].cumsum(axis=2)
        gains = np.abs(gain(hits + misses, hits, *self._totals)).max(axis=1)
        return np.sort(np.argsort(-gains, kind="stable")[:_MOST_NAMES])

    def _descent(self, stream: Stream, negated: bool) -> tuple[float, Ints]:
        """Flip one cell at a time while that gains, from no cells, or for a negation from all."""
        cells = itertools.pairwise(self._borders.tolist())
        occupied = np.array([any_in(stream.positions, self._at, ((1 - b, -a),)) for a, b in cells])
        if stream in self._strict:
            occupied[self._now] = False
        chosen = np.zeros(len(occupied), bool)
        starts: list[Any] = [chosen, occupied.any(axis=1)] if negated else [chosen]
        found = (best_cells(occupied, self._hits, start, negated) for start in starts)
        return max(found, key=lambda pair: pair[0])

    def _pieces(self, stream: Stream, cells: range | Ints) -> Pieces:
        kept = [cell for cell in cells if cell != self._now or stream not in self._strict]
        return joined([(1 - int(self._borders[c + 1]), -int(self._borders[c])) for c in kept])


def _tallied(
    borders: Ints,
    rows: Ids,
    strict: Flags,
    most: int,
    with_gaps: bool,
    stretch: Stretch,
    at: Ints,
    hits: Flags,
) -> tuple[Any, Any]:
    side, names = len(borders), len(strict)
    gaps = np.zeros((2, names * with_gaps, side, side), np.int32)
    ranks = np.zeros((2, names, most, side - 1), np.int32)
    for kind, anchors in enumerate((at[hits], at[~hits])):
        ends = places_from(stretch.positions, anchors, 1 - borders[0])
        tables = gaps[kind].ravel(), ranks[kind].ravel()
        tally_cells(stretch.positions, stretch.names, anchors, ends, borders, rows, strict, *tables)
    return gaps, ranks


def present_in_cells(gaps: Any) -> Any:
    """For each name, how many positions have it in the cells from `i` to `j`."""
    empty = gaps.cumsum(axis=1)[:, :, ::-1].cumsum(axis=2)[:, :, ::-1][:, :-1, 1:]
    return gaps[:, 0].sum(axis=1)[:, None, None] - empty
