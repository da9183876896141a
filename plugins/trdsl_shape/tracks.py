"""A series as the mean of each step, and the windows of it that look like a curve."""

import functools
from collections.abc import Sequence

import attrs
import numpy as np
from numpy.typing import ArrayLike

import trdsl
from trdsl.arrays import Floats, Ids, Ints
from trdsl.parallel import cached_property
from trdsl_shape.kernels import DIGITS, FLAT, NO_SCORE, average_steps, correlate, find_peaks

_MOVES = 17
_FRAMES_AT_ONCE = 1024
_STEPS_AT_ONCE = 1 << 17


@attrs.frozen(eq=False, slots=False)
class Track:
    """A step's `slot` is its start over its length. One NaN stands for a gap or a new entity."""

    entity: Ids
    slot: Ints
    mean: Floats

    @classmethod
    def of(cls, series: trdsl.Records, step: int, born: Ints) -> "Track":
        """A step that begins before its entity was `born` is left out."""
        room = 2 * len(series)
        arrays = np.empty(room, np.int32), np.empty(room, np.int64), np.empty(room)
        values = np.full(len(series), np.nan) if series.value is None else series.value
        count = average_steps(series.entity, series.start, values, step, born, *arrays)
        return cls(*arrays).take(slice(count))

    def __len__(self) -> int:
        return len(self.mean)

    def take(self, index: Ints | slice) -> "Track":
        return Track(self.entity[index], self.slot[index], self.mean[index])

    @cached_property
    def breaks(self) -> Ints:
        return np.flatnonzero(np.isnan(self.mean))

    @cached_property
    def runs(self) -> Ints:
        """How many steps each stretch without a gap has."""
        return np.diff(self.breaks, prepend=-1, append=len(self)) - 1

    def windows(self, points: int) -> int:
        return int(np.maximum(self.runs - points + 1, 0).sum())


@attrs.frozen(slots=False)
class Layout:
    """Windows of so many steps: at every step, or with a `phase`, back to back from that slot.

    In such frames a curve may be stretched, by up to that share of the frame.
    """

    points: int
    phase: int | None = None
    stretch: float = 0

    @property
    def radius(self) -> int:
        """Windows that start this near overlap by over a quarter, and compete."""
        return (3 * self.points - 1) // 4 if self.phase is None else 0

    @property
    def stride(self) -> int:
        return 1 if self.phase is None else self.points

    @cached_property
    def warps(self) -> Floats:
        """For each way to stretch a curve, the place on it that each step shows."""
        steps, knots = np.arange(self.points), np.array([0, 0.25, 0.75, 1]) * (self.points - 1)
        moves = np.unique(np.linspace(-1, 1, _MOVES) * self.stretch * (self.points - 1))
        moved = (knots + np.array([0, a, b, 0]) for a in moves for b in moves)
        return np.array([np.interp(steps, at, knots) for at in moved if (np.diff(at) > 0).all()])

    def windows(self, track: Track) -> tuple[Ints, Floats, Floats]:
        """Each window's place, its normalised values in a column, and its variance.

        A window that is flat or has a gap is all zeros.
        """
        places = np.arange(max(len(track) - self.points + 1, 0))
        if self.phase is not None:
            places = places[track.slot[places] % self.points == self.phase % self.points]
        columns = track.mean[np.arange(self.points)[:, None] + places]
        level = columns[0].copy()
        with np.errstate(all="ignore"):
            columns -= level
            columns -= columns.mean(0)
            spread = np.sqrt(np.einsum("ij,ij->j", columns, columns))
            usable = (spread > FLAT * np.abs(level)) & (spread < np.inf)
            columns /= spread
        columns[:, ~usable] = 0
        return places, columns, np.where(usable, spread, 0) ** 2

    def scores(self, track: Track, curves: ArrayLike) -> Floats:
        """A row for each curve: its correlation with the window at each step."""
        rows = normalised(curves)
        scores = np.empty((len(rows), max(len(track) - self.points + 1, 0)))
        if self.phase is None:
            correlate(track.mean, rows.ravel(), self.points, scores.reshape(-1))
            return scores
        places, columns, variance = self.windows(track)
        scores[:] = NO_SCORE
        for row, forms in zip(scores, normalised(warped(rows, self.warps)), strict=True):
            blocks = np.array_split(columns, len(places) // _FRAMES_AT_ONCE + 1, axis=1)
            best = np.concatenate([(forms @ block).max(0) for block in blocks])
            row[places] = np.where(variance > 0, best.round(DIGITS), NO_SCORE)
        return scores

    def peaks(self, best: Floats, least: float) -> Ints:
        """The windows that reach that score and beat all that they compete with."""
        found = np.empty(len(best) // (self.radius + 1) + 1, np.int64)
        return found[: find_peaks(best, least, self.radius, found)]

    def matches(
        self, track: Track, curves: ArrayLike, contests: Sequence[Sequence[int]], least: float
    ) -> list[tuple[Ints, Floats]]:
        """For each contest of some curves, the peaks that its first wins, and their scores."""
        found: list[list[tuple[Ints, Floats]]] = [[] for _ in contests]
        for low in range(0, len(track) + 1, _STEPS_AT_ONCE):
            begin, high = max(low - self.radius, 0), low + _STEPS_AT_ONCE
            scores = self.scores(track.take(slice(begin, high + self.radius + self.points)), curves)
            leading = {}
            for rows in set(map(frozenset, contests)):
                best = functools.reduce(np.maximum, (scores[row] for row in rows))
                peaks = self.peaks(best, least)
                peaks = peaks[slice(*peaks.searchsorted([low - begin, high - begin]))]
                leading[rows] = peaks, best[peaks]
            for contest, parts in zip(contests, found, strict=True):
                peaks, best = leading[frozenset(contest)]
                won = scores[contest[0], peaks] == best
                parts.append((peaks[won] + begin, best[won]))
        by_contest = (zip(*parts, strict=True) for parts in found)
        return [(np.concatenate(places), np.concatenate(best)) for places, best in by_contest]


def warped(curves: Floats, warps: Floats) -> Floats:
    """Each curve in each of its stretched forms."""
    return np.array([np.interp(warps, np.arange(len(curve)), curve) for curve in curves])


def normalised(curves: ArrayLike) -> Floats:
    """Rows with a mean of 0 and a length of 1, so that products are correlations."""
    rows = np.array(curves, np.float64, order="C")
    rows /= np.abs(rows).max(-1, keepdims=True, initial=1e-300)
    rows -= rows.sum(-1, keepdims=True) / rows.shape[-1]
    rows /= np.sqrt(np.square(rows).sum(-1, keepdims=True) + 1e-300)
    return rows
