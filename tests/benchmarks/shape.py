"""The shape miner beside scikit-learn's k-means with a numpy count, on simulated series.

python -m tests.benchmarks.shape [POINTS]

The series has a million points by default. A ramp of 20 points is followed by a fall, 57 later.
"""

import sys

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.cluster import KMeans

import trdsl
from tests.benchmarks.measuring import peak_megabytes, timed
from tests.shape.simulated import dataset, ramp_then_fall
from trdsl_shape.clustering import RESTARTS, SAMPLE_STEPS

WINDOW, LAG, HORIZON, CLUSTERS = 20, 57, 100, 6


def normalised_windows(x):
    windows = sliding_window_view(x.astype(np.float32), WINDOW)
    windows = windows - windows.mean(1, keepdims=True)
    windows /= np.linalg.norm(windows, axis=1, keepdims=True)
    return windows


def with_k_means(x, fitted, restarts):
    """Gives every sliding window a symbol, and counts each pair of symbols at each lag."""
    windows = normalised_windows(x)
    model = KMeans(CLUSTERS, n_init=restarts, random_state=0, copy_x=False).fit(windows[:fitted])
    symbols = model.labels_ if fitted is None else model.predict(windows)
    firsts = symbols.astype(np.int64) * CLUSTERS
    return [np.bincount(firsts[:-lag] + symbols[lag:]) for lag in range(WINDOW, HORIZON + 1)]


def main(points):
    x, y, planted = ramp_then_fall(points, LAG, WINDOW)
    x = (x + y) / np.sqrt(2)
    data = dataset(x=x)
    options = {"window": WINDOW, "horizon": HORIZON, "clusters": CLUSTERS}
    trdsl.mine("shape", dataset(x=x[:20_000]), **options)
    rules, ours, cpu = timed(lambda: trdsl.mine("shape", data, **options), 3)
    peak = peak_megabytes() / 1024
    print(f"trdsl, {points:,} points: {ours:.2f} s ({cpu:.2f} s of CPU), peak {peak:.2f} GB")
    print(f"  {rules[0]}")
    [piece] = rules[0].head.window.pieces
    assert piece.low.offset.value - 2 <= LAG <= piece.high.offset.value + 2
    assert rules[0].plain_notes()["hits"] > 0.8 * len(planted)
    for title, fitted, restarts in (
        ("every window, one start", None, 1),
        (f"{SAMPLE_STEPS:,} windows, {RESTARTS} starts, as trdsl", SAMPLE_STEPS, RESTARTS),
    ):
        counts, theirs, used = timed(lambda: with_k_means(x, fitted, restarts), 1 + bool(fitted))  # noqa: B023
        assert counts[0].sum() == points - 2 * WINDOW + 1
        print(
            f"k-means fitted to {title}: {theirs:.2f} s ({used:.2f} s of CPU); "
            f"trdsl is {theirs / ours:.1f}x as fast ({used / cpu:.1f}x by CPU)"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
