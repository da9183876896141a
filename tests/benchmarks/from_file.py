"""From a file to the printed result: `trdsl eval` beside two Polars scripts, as whole processes.

The logs are simulated. At 50 million rows they take 5 GB, so pass `--folder` to make them once.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from tests.benchmarks.measuring import TRDSL, run

RULE = "A[t] & !B[t-2000,t+2000] & E[t]<0.5 -> C[t+5000,t+10000]"
SCRIPTS = {"usual": "polars_as_usual.py", "tuned": "polars_from_file.py"}
# What any program on these libraries must do: start, and decode every cell once.
FLOOR = """
import os, sys, numba, polars as pl
path = sys.argv[1]
rows = pl.scan_csv(path) if path.endswith("csv") else pl.scan_parquet(path)
for batch in rows.collect_batches(): pass
os._exit(0)
"""
SECONDS_PER_RECORD = 5000
PIECE = 1_000_000


class Shape(NamedTuple):
    entities: int
    names: int
    dated: bool


SHAPES = {
    "plain": Shape(entities=1, names=4, dated=False),
    "names": Shape(entities=1, names=100, dated=False),
    "entities": Shape(entities=1000, names=4, dated=False),
    "dated": Shape(entities=100_000, names=20, dated=True),
}


def simulated_log(rows, shape):
    """Rows in order of time, as a log has them. A dated log has words for names and entities."""
    others = [f"{'other_' * shape.dated}{k}" for k in range(shape.names - 4)]
    names = pl.Series([*"ABCE", *others])
    span = SECONDS_PER_RECORD * PIECE * 4 // shape.names // shape.entities

    def piece(number):
        random, count = np.random.default_rng(number), min(PIECE, rows - number * PIECE)
        frame = pl.DataFrame(
            {
                "entity": random.integers(0, shape.entities, count),
                "time": np.sort(random.integers(0, span, count)) + number * span,
                "event": names.gather(random.integers(0, shape.names, count)),
                "value": random.random(count).round(4),
            }
        ).with_columns(pl.when(pl.col("event") == "E").then("value"))
        if shape.dated:
            frame = frame.with_columns(
                entity="m" + pl.col("entity").cast(pl.String),
                time=pl.from_epoch(pl.col("time") + 16 * 10**8),
            )
        return frame if shape.entities > 1 else frame.drop("entity")

    return pl.concat(map(piece, range(-(-rows // PIECE))))


def written(folder, rows, label, form):
    path = folder / f"{label}-{rows}.{form}"
    if not path.exists():
        log, unfinished = simulated_log(rows, SHAPES[label]), folder / "unfinished"
        if form == "csv":
            log.write_csv(unfinished, datetime_format="%Y-%m-%d %H:%M:%S")
        else:
            log.write_parquet(unfinished)
        unfinished.rename(path)
    return path


def race(path, repeats):
    # Whoever ran first would otherwise pay for the disk.
    with path.open("rb") as file:
        while file.read(1 << 24):
            pass
    ours = run(*TRDSL, "eval", RULE, path, "--unit", "1s", "--format", "json", repeats=repeats)
    [result] = json.loads(ours.output)
    counts = [str(result[measure]) for measure in ("activations", "hits", "covered")]
    theirs = {}
    for name, script in SCRIPTS.items():
        script = Path(__file__).parent / "peers" / script
        theirs[name] = run(sys.executable, script, path, repeats=repeats)
        assert theirs[name].output.split() == counts, (theirs[name].output, counts)
    return ours, theirs, run(sys.executable, "-c", FLOOR, path, repeats=repeats)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="?", default=50_000_000)
    parser.add_argument("--folder", type=Path, help="where the files are kept")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--forms", nargs="+", default=["csv", "parquet"])
    parser.add_argument("--repeats", type=int, default=1)
    args = parser.parse_args()
    print(f"{args.rows:,} rows; the target is over 1x")
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.folder or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        run(*TRDSL, "eval", RULE, written(Path(scratch), 1000, "entities", "csv"))
        for label in args.shapes:
            entities, names, dated = SHAPES[label]
            shape = f"entities {entities:,}, names {names}, {'dates' if dated else 'numbers'}"
            for form in args.forms:
                ours, theirs, floor = race(written(folder, args.rows, label, form), args.repeats)
                peers = (
                    f"{name} Polars {peer.seconds:5.2f} s, {peer.megabytes:4.0f} MB: "
                    f"{peer.seconds / ours.seconds:.2f}x"
                    for name, peer in theirs.items()
                )
                print(
                    f"{shape:<35} {form:<8} trdsl {ours.seconds:5.2f} s, {ours.megabytes:4.0f} MB",
                    *peers,
                    f"floor {floor.seconds:.2f} s",
                    sep="; ",
                )


if __name__ == "__main__":
    main()
