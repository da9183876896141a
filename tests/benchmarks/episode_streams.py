"""The precision and memory of LossyDL and TLT, on two simulated streams with a planted rule.

    python -m tests.benchmarks.episode_streams [STEPS]

Recall and precision are against the exact miner, on the first twentieth of the steps.
"""

import multiprocessing
import string
import sys
import time

import numpy as np
import polars as pl

import trdsl
from tests.benchmarks.measuring import peak_megabytes

BATCH = 100_000
OPTIONS = {"within": 2, "horizon": 10, "min_support": "1%", "min_confidence": "50%", "all": True}
# With few symbols every pair of items is frequent, so TLT can rule out less.
SYMBOLS = 20, 10


def batch(index, symbols):
    """Each stream has one symbol a step. (a A)(b B) is mostly followed by (g G)."""
    random = np.random.default_rng(index)
    codes = random.integers(0, symbols, (2, BATCH))
    starts = np.flatnonzero(random.random(BATCH - 5) < 0.02)
    codes[:, starts], codes[:, starts + 1] = 0, 1
    codes[:, starts[random.random(len(starts)) < 0.8] + 4] = 6
    x = pl.Series(list(string.ascii_lowercase)).gather(codes[0])
    y = pl.Series(list(string.ascii_uppercase)).gather(codes[1])
    return pl.DataFrame({"time": np.arange(BATCH) + index * BATCH, "x": x, "y": y})


def sides(rules):
    return {(str(rule.body), str(rule.head)) for rule in rules}


def compare(batches, symbols):
    stream = [batch(index, symbols) for index in range(batches)]
    exact = sides(trdsl.mine("episode", trdsl.load(pl.concat(stream)), **OPTIONS))
    assert ("episode([x.a,y.A], [x.b,y.B], within=2)[t]", "episode([x.g,y.G])[t+4]") in exact
    print(f"{batches * BATCH:,} steps, {symbols} symbols a stream: {len(exact):,} exact rules")
    for algorithm in ("lossydl", "tlt"):
        miner = trdsl.StreamMiner("episode", algorithm=algorithm, **OPTIONS)
        for rows in stream:
            miner.update(rows)
        found = sides(miner.rules())
        assert exact <= found
        print(
            f"  {algorithm}: {len(found):,}, none missed, precision {len(exact) / len(found):.0%}"
        )


def follow(algorithm, batches):
    """The peak MB at each fifth of the stream, and the seconds."""
    miner, peaks, seconds = trdsl.StreamMiner("episode", algorithm=algorithm, **OPTIONS), {}, 0
    for index in range(1, batches + 1):
        rows, began = batch(index, SYMBOLS[0]), time.perf_counter()
        miner.update(rows)
        seconds += time.perf_counter() - began
        if index % max(batches // 5, 1) == 0:
            peaks[index * BATCH] = round(peak_megabytes())
    assert miner.rules()
    return peaks, seconds


def main(steps=10_000_000):
    batches = max(steps // BATCH, 1)
    # First, since a new process starts with the peak of the one that made it.
    for algorithm in ("lossydl", "tlt"):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            peaks, seconds = pool.apply(follow, (algorithm, batches))
        print(f"{algorithm}: {batches * BATCH / seconds:,.0f} steps a second")
        print("  peak memory: " + ", ".join(f"{mb} MB at {at:,}" for at, mb in peaks.items()))
    for symbols in SYMBOLS:
        compare(max(batches // 20, 1), symbols)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
