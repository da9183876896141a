"""K-means on a series' motifs.

Only a window that matches a centre better than all those around it joins a cluster. So members
barely overlap and line up with each other, and centres do not turn into sine waves.
"""

import attrs
import numpy as np
from numpy.typing import NDArray

from trdsl.arrays import Flags, Floats, Ints
from trdsl_shape.tracks import Layout, Track, normalised, warped

POOR_MATCH = 0.6
RESTARTS = 3
SAMPLE_STEPS = 16_000
_STRETCHES = 16
_SEEDS = 128
_ROUNDS = 15
_SETTLED = 0.001
_FEWEST_MEMBERS = 3
# A centre goes if another explains its members this nearly as well as it does,
_NEEDLESS = 0.96
# or if a larger and about as tight a cluster matches them this nearly as well as its own.
_SHIFTED = 0.88


@attrs.frozen(eq=False)
class Windows:
    """A column for each normalised window. It weighs its variance, or 0 if it cannot match."""

    track: Track
    layout: Layout
    columns: NDArray[np.float32]
    weight: Floats

    @classmethod
    def of(cls, track: Track, layout: Layout) -> "Windows":
        _, columns, variance = layout.windows(track)
        # A few wild values must not get the clusters to themselves.
        most = np.quantile(variance[variance > 0], 0.97) if variance.any() else 1
        weight = np.minimum(variance, most) / most
        return cls(track, layout, columns.astype(np.float32), weight)

    def forms(self, centres: Floats) -> NDArray[np.float32]:
        forms = warped(centres, self.layout.warps) if self.layout.stretch else centres[:, None]
        return normalised(forms).astype(np.float32)

    def scores(self, centres: Floats) -> NDArray[np.float32]:
        scores = self.forms(centres).reshape(-1, self.layout.points) @ self.columns
        return (
            scores.reshape(len(centres), len(self.layout.warps), -1).max(1)
            if self.layout.stretch
            else scores
        )

    def assigned(self, centres: Floats) -> tuple[Ints, Ints, Floats]:
        """The motifs, the nearest centre of each, and how well it matches."""
        scores = self.scores(centres)
        best = scores.max(0).astype(np.float64)
        motifs = self.layout.peaks(best, POOR_MATCH)
        return motifs, scores.take(motifs, 1).argmax(0), best[motifs]

    def sums(self, centres: Floats, motifs: Ints, members: Flags, weight: Floats) -> Floats:
        """Each centre's weighted members, once they are stretched back onto it."""
        if not self.layout.stretch:
            return (members * weight) @ self.columns.take(motifs, 1).T
        pairs = zip(centres, members, strict=True)
        return np.array(
            [weight[own] @ self._straightened(each, motifs[own]) for each, own in pairs]
        )

    def _straightened(self, centre: Floats, members: Ints) -> Floats:
        columns = self.columns[:, members]
        warps = self.layout.warps[(self.forms(centre[None])[0] @ columns).argmax(0)]
        [forms] = warped(centre[None], warps)
        size = forms.std(1, keepdims=True) * np.sqrt(len(centre))
        levelled = columns.T * size + forms.mean(1, keepdims=True)
        steps = np.arange(len(centre))
        return np.array([np.interp(steps, *each) for each in zip(warps, levelled, strict=True)])


def sample(track: Track, points: int) -> Track:
    """Stretches from all over a long track, which are enough to learn its shapes from."""
    length = max(SAMPLE_STEPS // _STRETCHES, 4 * points)
    if len(track) <= length * _STRETCHES:
        return track
    starts = np.linspace(0, len(track) - length, _STRETCHES).astype(np.int64)
    part = track.take((starts[:, None] + np.arange(length)).ravel())
    part.mean[length::length] = np.nan
    return part


def cluster(windows: Windows, count: int, dct: bool, seed: int) -> Floats:
    """Up to `count` normalised centres, the largest cluster's first."""
    points, random = windows.layout.points, np.random.default_rng(seed)
    if not windows.weight.any():
        return np.empty((0, points))
    apart = np.count_nonzero(windows.weight) * windows.layout.stride // points
    count = min(count, max(int(apart) // (2 * _FEWEST_MEMBERS), 1))
    smoothing = _low_pass(points) if dct else np.eye(points)
    chances = windows.weight / windows.weight.sum()
    drawn = random.choice(len(chances), max(_SEEDS, 2 * count), p=chances)
    seeds = windows.columns[:, drawn].T @ smoothing
    seeds = normalised(seeds[np.ptp(seeds, axis=1) > 0])
    gains = _gains(windows, seeds)
    tries = []
    # Frames are few, and stretching gives their clusters more ways to settle badly.
    for _ in range(RESTARTS * (1 if windows.layout.phase is None else 4)):
        some = random.permutation(len(seeds))[: max(len(seeds) // 4, 2 * count)]
        tries.append(_k_means(windows, seeds[some[_spread(gains[some], count)]], smoothing))
    centres = max(tries, key=lambda each: each[0])[1]
    while len(centres):
        if windows.layout.phase is None:
            centres = _recentred(windows, centres)
        if (kept := _without_copies(windows, centres)) is centres:
            return _k_means(windows, centres, smoothing, rounds=1)[1]
        centres = _k_means(windows, kept, smoothing)[1]
    return centres


def _low_pass(points: int) -> Floats:
    """Takes a window to the lowest two thirds of its cosine transform and back."""
    frequencies = np.arange(1, 2 * points // 3 + 1)
    basis = normalised(np.cos(np.outer(frequencies, np.arange(points) + 0.5) * np.pi / points))
    return basis.T @ basis


def _gains(windows: Windows, seeds: Floats) -> NDArray[np.float32]:
    """How much variance each seed explains in each stretch of one window's length."""
    points = windows.layout.points
    if windows.layout.phase is not None:
        scores = np.concatenate([windows.scores(seed[None]) for seed in seeds])
        return np.asarray(np.square(scores.clip(0)) * windows.weight, np.float32)
    scaled = windows.columns * np.sqrt(windows.weight, dtype=np.float32)
    stretches = np.pad(scaled, ((0, 0), (0, -len(windows.weight) % points))).reshape(
        points, -1, points
    )
    best = np.zeros((len(seeds), stretches.shape[1]), np.float32)
    for shift in np.ascontiguousarray(stretches.transpose(2, 0, 1)):
        np.maximum(best, seeds.astype(np.float32) @ shift, out=best)
    return np.square(best)


def _spread(gains: NDArray[np.float32], count: int) -> list[int]:
    """Seeds that each add the most to what those before them explain."""
    chosen, explained = [], np.zeros(gains.shape[1], np.float32)
    for _ in range(count):
        chosen.append(int(np.maximum(gains, explained).sum(1).argmax()))
        explained = np.maximum(explained, gains[chosen[-1]])
    return list(dict.fromkeys(chosen))


def _k_means(
    windows: Windows, centres: Floats, smoothing: Floats, rounds: int = _ROUNDS
) -> tuple[float, Floats]:
    """The variance that the settled centres explain, and those centres."""
    explained = 0.0
    for _ in range(rounds):
        motifs, nearest, match = windows.assigned(centres)
        weight = windows.weight[motifs] * match
        largest = np.argsort(-np.bincount(nearest, weight), kind="stable")
        largest = largest[np.bincount(nearest)[largest] >= _FEWEST_MEMBERS]
        if not len(largest):
            return 0.0, centres[:0]
        sums = windows.sums(centres[largest], motifs, nearest == largest[:, None], weight)
        centres = normalised(sums @ smoothing)
        before, explained = explained, float(weight @ match)
        if abs(explained - before) <= _SETTLED * explained:
            break
    return explained, centres


def _recentred(windows: Windows, centres: Floats) -> Floats:
    """Each centre, slid to where it takes in most of the movement around its members."""
    points, (motifs, nearest, _) = windows.layout.points, windows.assigned(centres)
    around = windows.track.mean.take(motifs[:, None] + np.arange(-points, 2 * points), mode="clip")
    around -= around[:, points, None]
    around /= np.abs(around[:, points : 2 * points]).max(1, keepdims=True)
    known = np.isfinite(around).all(1)
    slid = centres.copy()
    for index in np.unique(nearest[known]):
        members = known & (nearest == index)
        profile = windows.weight[motifs[members]] ** 2 @ around[members]
        # Changes over a few steps, in which noise cancels and a slope adds up.
        over = max(points // 8, 1)
        changes = np.abs(profile[over:] - profile[:-over])
        movement = np.convolve(changes, np.ones(points - over), "valid")
        good = np.flatnonzero(movement >= 0.95 * movement.max())
        slid[index] = profile[good[len(good) // 2] :][:points]
    return normalised(slid)


def _without_copies(windows: Windows, centres: Floats) -> Floats:
    """Copies would share out one shape's occurrences, and weaken each rule about it."""
    around = np.arange(-windows.layout.radius, windows.layout.radius + 1)
    while len(centres) > 1:
        motifs, nearest, match = windows.assigned(centres)
        nearby = windows.scores(centres).take(motifs[:, None] + around, 1, mode="clip").max(2)
        members = (nearest == np.arange(len(centres))[:, None]) * (
            windows.weight[motifs] * match**2
        ) ** 3
        # How much of each row's members each column's centre explains.
        fits = members @ np.square(nearby.clip(0)).T / members.sum(1, keepdims=True).clip(1e-300)
        own = fits.diagonal().clip(1e-300)
        needless = fits >= _NEEDLESS * own[:, None]
        larger = np.tri(len(centres), dtype=bool) & (own >= _SHIFTED * own[:, None])
        shifted = larger & (fits >= _SHIFTED * own) & (len(around) > 1)
        copies = (needless | shifted) & ~np.eye(len(centres), dtype=bool)
        if not copies.any():
            break
        last = np.flatnonzero(copies.any(1))[-1]
        centres = np.delete(centres, last, 0)
    return centres
