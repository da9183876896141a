"""TITARL beside windowed counts in Polars and gradient boosting, on simulated events of 50 names.

python -m tests.benchmarks.titarl_speed
"""

import subprocess
import sys

import numpy as np
import polars as pl

import trdsl
from tests.benchmarks.measuring import peak_megabytes, timed
from trdsl.testing import as_table, simulate

PLANTED = "A[t] & B[t-30,t-10] & !C[t-8,t] -> H[t+5,t+20] 80% {support=70%}"
WINDOWS = (10, 30, 100)


def events(count):
    """About so many events, in which each of the 50 names is about as common."""
    return simulate(PLANTED, anchors=count // 50, noise=23.5, unrelated=46, spacing=4)


def mined(data, **options):
    rules = trdsl.mine("titarl", data, **options)
    first = next(rule for rule in rules if str(rule.head).startswith("H["))
    planted, found = trdsl.evaluate([trdsl.parse(PLANTED)[0], first], data)
    assert found.confidence > 0.97 * planted.confidence, first
    assert found.support > 0.97 * planted.support, first
    return rules


def boosted(table):
    """At every event: how many of each name came lately, and whether H comes within 20."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    at = pl.col("time")
    names = table["event"].unique().sort()
    running = table.select(
        (pl.col("event") == name).cast(pl.Int32).cum_sum().alias(name) for name in names
    )
    times = table["time"]
    blocks = []
    for window in WINDOWS:
        before = running.shift(1, fill_value=0)[times.search_sorted(times - window)]
        blocks.append((running - before).to_numpy().astype(np.float32))
    ahead = table.select(at.search_sorted(at + 20, "right") - 1).to_series()
    label = (running["H"].gather(ahead) > running["H"]).to_numpy()
    return HistGradientBoostingClassifier(random_state=0).fit(np.hstack(blocks), label)


def all_targets(count):
    """In a process of its own, so that the peak memory is its own."""
    data = events(count)
    mined(events(50_000), target="H")
    rules, seconds, _ = timed(lambda: mined(data))
    megabytes = peak_megabytes()
    print(
        f"all targets: {len(rules)} rules in {seconds:.1f} s and {megabytes:.0f} MB (target 1,000)"
    )


def main():
    subprocess.run([sys.executable, "-m", __spec__.name, "1000000"], check=True)
    mined(events(50_000), target="H")
    seconds = {}
    for count in (100_000, 1_000_000, 10_000_000):
        data = events(count)
        rules, seconds[count], _ = timed(lambda data=data: mined(data, target="H"))
        print(f"{data}: one target in {seconds[count]:.2f} s\n    {rules[0]}")
    for count in (100_000, 1_000_000):
        print(f"ten times {count:,}: {seconds[10 * count] / seconds[count]:.1f}x (target 12)")
    table = as_table(events(1_000_000))
    peer = timed(lambda: boosted(table)).seconds
    print(
        f"Polars and scikit-learn: {peer:.1f} s, {peer / seconds[1_000_000]:.1f}x ours (target 2)"
    )


if __name__ == "__main__":
    all_targets(int(sys.argv[1])) if sys.argv[1:] else main()
