"""The monitor on simulated streams: speed beside reelay, the delay of one row, and memory.

python -m tests.benchmarks.watching [speed | delay | memory [EVENTS]]
"""

import subprocess
import sys
import time
from collections import Counter

import numpy as np
import polars as pl

import trdsl
from tests.benchmarks.measuring import peak_megabytes

# reelay looks only backwards, so the rule that both can state is about the past.
RULE = "B[t] -> A[t-10,t-3]"
PATTERN = "{B} -> once[3:10]{A}"
WAITING_RULE = "order[t] & !cancelled[t,t+100] -> shipped[t,t+2000]"
EVENTS, BATCH, RUNS = 1_000_000, 50_000, 3


def speed():
    import reelay

    names = np.random.default_rng(1).choice(["A", "B", "C"], EVENTS, p=[0.25, 0.25, 0.5])
    table = pl.DataFrame({"time": np.arange(EVENTS), "event": names})
    steps = [{"A": name == "A", "B": name == "B"} for name in names.tolist()]

    def with_reelay():
        update = reelay.discrete_timed_monitor(pattern=PATTERN, condense=False).update
        return sum(not update(step)["value"] for step in steps)

    def with_trdsl(misses, size=BATCH):
        monitor = trdsl.Monitor(RULE)
        pushed = sum(misses(monitor.push(batch)) for batch in table.iter_slices(size))
        return pushed + misses(monitor.close())

    def from_table(alerts):
        return (alerts.to_polars()["kind"] == "miss").sum() if alerts else 0

    def from_objects(alerts):
        return sum(alert.kind == "miss" for alert in alerts)

    rivals = {
        "reelay": with_reelay,
        f"trdsl, {BATCH:,} a batch, alerts as a table": lambda: with_trdsl(from_table),
        "trdsl, 10,000 a batch, alerts as a table": lambda: with_trdsl(from_table, 10_000),
        "trdsl, 1,000 a batch, alerts as a table": lambda: with_trdsl(from_table, 1000),
        f"trdsl, {BATCH:,} a batch, alerts as objects": lambda: with_trdsl(from_objects),
    }
    misses = trdsl.evaluate(RULE, trdsl.load(table))[0].misses
    seconds = {name: [] for name in rivals}
    for _ in range(RUNS):
        for name, run in rivals.items():
            started = time.perf_counter()
            assert run() == misses, name
            seconds[name].append(time.perf_counter() - started)
    rates = {name: EVENTS / np.median(times) for name, times in seconds.items()}
    print(f"{EVENTS:,} events, {(names == 'B').sum() * 2:,} alerts")
    for name, rate in rates.items():
        print(f"{name:<46}{rate:12,.0f} events/s  {rate / rates['reelay']:.1f}x")


def orders(first, count):
    """Each entity has 50 rows among 1,000 in a row, and then never comes again."""
    random, place = np.random.default_rng(first), np.arange(first, first + count)
    names = pl.Series(["order", "shipped", "cancelled", "viewed"])
    return pl.DataFrame(
        {
            "entity": "e" + pl.Series(place // 1000 * 20 + place % 20).cast(pl.String),
            "time": place,
            "event": names.gather(random.choice(4, count, p=[0.1, 0.05, 0.02, 0.83])),
        }
    )


def delay():
    table = orders(0, 20_000)
    [expected] = trdsl.evaluate(WAITING_RULE, trdsl.load(table))
    forms = {"dict": table.rows(named=True), "Polars table": list(table.iter_slices(1))}
    for form, rows in forms.items():
        monitor, kinds, seconds = trdsl.Monitor(WAITING_RULE), Counter(), []
        for row in rows:
            started = time.perf_counter()
            alerts = list(monitor.push(row))
            if alerts:
                seconds.append(time.perf_counter() - started)
            kinds.update(alert.kind for alert in alerts)
        kinds.update(alert.kind for alert in monitor.close())
        assert (kinds["hit"], kinds["miss"]) == (expected.hits, expected.misses)
        median, high = np.percentile(seconds, [50, 99]) * 1000
        print(f"from one {form} to its alerts: median {median:.2f} ms, 99th centile {high:.2f} ms")


def memory(events=50_000_000):
    monitor, kinds, started = trdsl.Monitor(WAITING_RULE), Counter(), time.perf_counter()
    for first in range(0, events, BATCH):
        if alerts := monitor.push(orders(first, BATCH)):
            kinds.update(dict(alerts.to_polars()["kind"].value_counts().rows()))
        if (done := first + BATCH) % (events // 5) == 0 or done == events // 50:
            peak = peak_megabytes()
            print(f"{done:>11,} events, {done // 50:>9,} entities: peak {peak:.0f} MB")
    kinds.update(alert.kind for alert in monitor.close())
    assert kinds["fired"] == kinds["hit"] + kinds["miss"] + kinds["undecided"] > 0
    print(f"{events / (time.perf_counter() - started):,.0f} events/s, simulation included")


if __name__ == "__main__":
    parts = {"speed": speed, "delay": delay, "memory": memory}
    if sys.argv[1:]:
        parts[sys.argv[1]](*map(int, sys.argv[2:]))
    else:
        # Each has a process of its own, so that the peak memory is its own.
        for part in parts:
            subprocess.run([sys.executable, "-m", __spec__.name, part], check=True)
