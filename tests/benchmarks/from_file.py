"""From a file to the printed result: `trdsl eval` beside a Polars script, as whole processes.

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
POLARS = [sys.executable, Path(__file__).parent / "peers" / "polars_from_file.py"]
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
    theirs = run(*POLARS, path, repeats=repeats)
    counts = [str(result[measure]) for measure in ("activations", "hits", "covered")]
    assert theirs.output.split() == counts, (theirs.output, counts)
    return ours, theirs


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
                ours, theirs = race(written(folder, args.rows, label, form), args.repeats)
                print(
                    f"{shape:<35} {form:<8} trdsl {ours.seconds:5.2f} s, {ours.megabytes:5.0f} MB; "
                    f"Polars {theirs.seconds:5.2f} s, {theirs.megabytes:5.0f} MB: "
                    f"{theirs.seconds / ours.seconds:.2f}x"
                )


if __name__ == "__main__":
    main()
