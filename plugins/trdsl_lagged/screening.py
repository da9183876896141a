"""Ruling out most lags of a long horizon at once, from the cross-correlations of the items."""

import itertools
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

import trdsl
from trdsl.arrays import Floats, MutableFloats
from trdsl.mining.itemsets import Bits
from trdsl.parallel import cut, in_threads
from trdsl_lagged.items import Item
from trdsl_lagged.space import Space, together

Singles = Annotated[NDArray[np.float32], "float32"]

# The transforms cost about as much for each place as counting so many lags does.
_LAGS_WORTH = 50
_FEWEST_PLACES = 4096
# The rows of each side, and the blocks of each row, that are transformed together.
_ROWS, _BLOCKS = 16, 8
_CACHED = 256
# Far above the error of a correlation in single precision, as a share of its rows' norms.
_ERROR = 1e-5


def possible_lags(space: Space) -> Sequence[int]:
    """Every lag that has a rule, and perhaps some more."""
    samples, horizon, search = space.samples, space.horizon, space.search
    pays = horizon * samples.size > _LAGS_WORTH * samples.size_apart(horizon)
    if not pays or samples.size < _FEWEST_PLACES or space.max_items > 2:
        return range(horizon + 1)
    bodies = [b for n in range(space.max_items) for b in itertools.combinations(space.items, n + 1)]
    # A head of several items passes only if each of them does.
    sides = (cut(side, -(-len(side) // _ROWS)) for side in (bodies, [*zip(space.heads)]))
    tiles = [*itertools.product(*sides)]

    def lags_of(tile: Sequence[Sequence[Sequence[Item]]]) -> list[int]:
        rows = (np.stack([samples.sampled, *map(together, side)]) for side in tile)
        left, right = (samples.apart(side, horizon) for side in rows)
        low, high = counts_by_lag(left, right, horizon, max(search.threads // len(tiles), 1))
        hits, bodies, heads, total = high[1:, 1:], low[1:, :1], low[:1, 1:], high[0, 0]
        may_pass = space.wanted(int(low[0, 0].min())).may_pass(hits, bodies, heads, total)
        return np.flatnonzero(may_pass.any((0, 1))).tolist()

    return sorted({*search.each(lags_of, tiles, "lags")})


def counts_by_lag(left: Bits, right: Bits, horizon: int, jobs: int) -> tuple[Floats, Floats]:
    """Bounds on how often a bit of `left[i]` has one of `right[j]` a lag later, at `[i, j, lag]`.

    Each block of `left` is correlated with the same block of `right` and the horizon after it.
    """
    words = min(odd << (max(horizon // 16, 16) // odd).bit_length() for odd in (1, 3, 5))
    hop = words - horizon // 64 - 1
    padded = (np.pad(side, ((0, 0), (0, words - 1))) for side in (left, right))
    earlier, later = (sliding_window_view(side, words, 1)[:, ::hop] for side in padded)

    def spectra(blocks: Bits) -> Singles:
        values = np.unpackbits(blocks.view(np.uint8), 2, 64 * words, "little").astype(np.float32)
        # Without a `norm`, numpy would work in double precision.
        return np.fft.rfft(values, norm="ortho").view(np.float32).ravel()

    def correlations(blocks: Sequence[int]) -> Floats:
        total = np.zeros((len(left), len(right), 32 * words + 1), np.complex128)
        for some in cut(blocks, -(-len(blocks) // _BLOCKS)):
            own = slice(some[0], some[-1] + 1)
            sides = spectra(earlier[:, own, :hop]), spectra(later[:, own])
            _add_products(*sides, len(some), 32 * words + 1, total.view(np.float64).ravel())
        return np.fft.irfft(total.astype(np.complex64), norm="ortho")[..., : horizon + 1]

    parts = in_threads(correlations, cut(range(earlier.shape[1]), jobs), jobs)
    counts = np.sum(parts, 0, np.float64) * np.sqrt(64 * words)
    error = _ERROR * np.sqrt(np.outer(*(np.bitwise_count(side).sum(1) for side in (left, right))))
    return np.ceil(counts - error[..., None]).clip(0), np.floor(counts + error[..., None])


@trdsl.kernel
def _add_products(
    one: Singles, other: Singles, blocks: int, size: int, total: MutableFloats
) -> None:
    """Add each row's conjugate times each row of `other`. Complex numbers are pairs of reals."""
    rows, others = len(one) // (2 * blocks * size), len(other) // (2 * blocks * size)
    parts = np.empty(((rows + others) * blocks, 2, _CACHED), np.float32)
    real, imaginary = np.empty(_CACHED, np.float32), np.empty(_CACHED, np.float32)
    for low in range(0, size, _CACHED):
        count = min(_CACHED, size - low)
        # With the real and imaginary parts apart, the products go several at a time.
        for row in range(len(parts)):
            side, place = (one, row) if row < rows * blocks else (other, row - rows * blocks)
            pairs = side[2 * (place * size + low) :]
            for i in range(count):
                parts[row, 0, i], parts[row, 1, i] = pairs[2 * i], pairs[2 * i + 1]
        for pair in range(rows * others):
            for i in range(count):
                real[i] = imaginary[i] = 0
            for block in range(blocks):
                a = parts[pair // others * blocks + block]
                b = parts[(rows + pair % others) * blocks + block]
                for i in range(count):
                    real[i] += a[0, i] * b[0, i] + a[1, i] * b[1, i]
                    imaginary[i] += a[0, i] * b[1, i] - a[1, i] * b[0, i]
            sums = total[2 * (pair * size + low) :]
            for i in range(count):
                sums[2 * i] += real[i]
                sums[2 * i + 1] += imaginary[i]
