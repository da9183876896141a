"""`trdsl eval` on more Parquet than its memory may hold, with the answer known by construction.

The data is simulated: trials of five records, whose outcomes come from a hash of their number.
The cap is the kernel's limit on a process's data (`ulimit -d`), which trdsl finds by itself.
500 million records take up to 3 GB of Parquet for each shape, and 4 GB of scratch files.
"""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from tests.benchmarks.measuring import TRDSL, run

RULE = "A[t] & !B[t-2,t+2] & E[t]<0.5 -> C[t+5,t+10]"
# The number of entities, and the order of the rows.
SHAPES = {
    "giant": (1, "time"),
    "million": (1_000_000, "time"),
    "by-entity": (1_000_000, "entity"),
    "shuffled": (1_000_000, "none"),
    "giant-shuffled": (1, "none"),
}
FILE_ROWS = 5_000_000
NAMES = pl.Series([*"EABCCD"])
DELAYS = np.array([0, 10, 11, 17, 20])


def dice(trial):
    """Whether each trial has a low E, a B, an early C and a late C; and how late it starts."""
    mixed = trial.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed = ((mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)) >> np.uint64(40)
    mixed = mixed.astype(np.int32)
    return mixed & 3 > 0, mixed & 12 == 0, mixed & 16 > 0, mixed & 96 == 0, (mixed >> 8) % 50


def simulated(rows, records, entities, order):
    """Those rows of the log. Trials go to the entities in turn, 100 apart."""
    if order == "none":
        rows = rows * 2_654_435_761 % records
    trial, step = np.divmod(rows, 5)
    if order == "entity":
        entity, turn = np.divmod(trial, records // 5 // entities)
        trial = turn * entities + entity
    low, *present, lateness = dice(trial)
    present = np.choose(step, [True, True, *present])
    table = pl.DataFrame(
        {
            "entity": trial % entities,
            "time": trial // entities * 100 + lateness + DELAYS[step],
            "event": NAMES.gather(np.where(present, step, 5)),
            "value": pl.Series(np.where(step == 0, np.where(low, 0.2, 0.8), np.nan)).fill_nan(None),
        }
    )
    return table if entities > 1 else table.drop("entity")


def expected(records, entities):
    counts, with_hits = Counter(), np.zeros(entities, bool)
    for begin in range(0, records // 5, FILE_ROWS):
        trial = np.arange(begin, min(begin + FILE_ROWS, records // 5))
        low, b, early, late, _ = dice(trial)
        active, hit = low & ~b, low & ~b & (early | late)
        counts.update(activations=int(active.sum()), hits=int(hit.sum()))
        counts.update(covered=int((active & early).sum() + (active & late).sum()))
        with_hits[trial[hit] % entities] = True
    return {**counts, "undecided": 0, "skipped": 0, "entities": int(with_hits.sum())}


def write(folder, records, entities, order):
    """Files that are there already are kept."""
    folder.mkdir(parents=True, exist_ok=True)
    for begin in range(0, records, FILE_ROWS):
        if not (file := folder / f"{begin // FILE_ROWS:05}.parquet").exists():
            rows = np.arange(begin, min(begin + FILE_ROWS, records))
            simulated(rows, records, entities, order).write_parquet(folder / "_unfinished")
            (folder / "_unfinished").rename(file)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=float, default=5e7, help="a multiple of 5 million")
    parser.add_argument("--cap", type=int, default=2000, help="in megabytes")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=["giant", "shuffled"])
    parser.add_argument("--folder", type=Path, help="keep the files here, for later runs")
    args, more = parser.parse_known_args()
    records, capped = int(args.records), f'ulimit -d {args.cap * 1024} && exec "$@"'
    with tempfile.TemporaryDirectory() as scratch:
        for shape in args.shapes:
            entities, order = SHAPES[shape]
            folder = (args.folder or Path(scratch)) / f"{shape}-{records}"
            write(folder, records, entities, order)
            command = [*TRDSL, "eval", RULE, folder, "--format", "json", *more]
            done = run("sh", "-c", capped, "sh", *command, patience=3600)
            [found], answer = json.loads(done.output), expected(records, entities)
            assert {name: found[name] for name in answer} == answer, (found, answer)
            print(
                f"{shape:<15}{records:>12,} records: {done.seconds:6.1f} s, {done.cpu:6.1f} s of "
                f"CPU, {done.megabytes:,.0f} MB at most, under a cap of {args.cap:,} MB"
            )


if __name__ == "__main__":
    main()
