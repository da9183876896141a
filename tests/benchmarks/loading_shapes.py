"""How loading grows with the rows, at odd shapes of simulated data.

Each load is a fresh process that has imported its libraries. Memory is its peak beyond that.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from tests.benchmarks.measuring import run

LOAD = """
import json, sys, trdsl
from tests.benchmarks.measuring import peak_megabytes, timed
trdsl.load
before = peak_megabytes()
data, seconds, _ = timed(lambda: trdsl.load(sys.argv[1]))
counts = [sum(map(len, data.own.values())), len(data.entities), len(data.own)]
print(json.dumps([seconds, peak_megabytes() - before, counts]))
"""
COLUMNS = 5000


def log(rows, entities=1000, names=4, span=10**9, named=False):
    """In order of time. One name in four has values."""
    random = np.random.default_rng(0)
    name = random.integers(0, names, rows)
    frame = pl.DataFrame(
        {
            "entity": random.integers(0, entities, rows),
            "time": np.sort(random.integers(0, span, rows)),
            "event": pl.Series([f"name{k}" for k in range(names)]).gather(name),
            "value": pl.Series(random.random(rows).round(4)).set(pl.Series(name % 4 > 0), None),
        }
    )
    counts = [rows, frame["entity"].n_unique(), frame["event"].n_unique()]
    return frame.with_columns(entity=pl.format("m{}", "entity")) if named else frame, counts


def wide(cells):
    numbers = np.random.default_rng(0).random((cells // COLUMNS, COLUMNS)).round(4)
    return pl.DataFrame(numbers).with_row_index("time"), [numbers.size, 1, COLUMNS]


SHAPES = {
    "1,000 entities": log,
    "one entity": lambda rows: log(rows, entities=1),
    "a million entities": lambda rows: log(rows, entities=10**6),
    "1,000 named entities": lambda rows: log(rows, named=True),
    "a million named entities": lambda rows: log(rows, entities=10**6, named=True),
    "5,000 names": lambda rows: log(rows, names=5000),
    "5,000 names, a million entities": lambda rows: log(rows, entities=10**6, names=5000),
    "all tied": lambda rows: log(rows, span=1),
    "5,000 columns, as many cells": wide,
}


def measured(simulate, rows, path):
    frame, expected = simulate(rows)
    (frame.write_csv if path.suffix == ".csv" else frame.write_parquet)(path)
    seconds, megabytes, counts = json.loads(run(sys.executable, "-c", LOAD, path).output)
    assert counts == expected, (counts, expected)
    return seconds, megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="?", default=10**7)
    parser.add_argument("--form", choices=["parquet", "csv"], default="parquet")
    args = parser.parse_args()
    print(f"{args.rows:,} rows; targets: 12 times a tenth, and twice for 1,000 times the entities")
    times = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"log.{args.form}"
        for label, simulate in SHAPES.items():
            tenth, whole = (measured(simulate, rows, path) for rows in (args.rows // 10, args.rows))
            times.append(whole[0])
            print(
                f"{label:<32}{whole[0]:5.2f} s, {whole[1]:4.0f} MB; {whole[0] / tenth[0]:4.1f} and "
                f"{whole[1] / tenth[1]:4.1f} times a tenth; {whole[0] / times[0]:.2f} of the first"
            )


if __name__ == "__main__":
    main()
