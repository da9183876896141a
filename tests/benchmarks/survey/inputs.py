"""The seeded inputs of the commands. All are simulated."""

from random import Random

import numpy as np
import polars as pl

from tests.benchmarks.checking import PLANTED, alike, mined
from tests.benchmarks.survey.job import entities, width

SEED = 11
CONFIDENCE = 0.8
# The planted C comes this long after its A.
SOONEST, LATEST = 5, 10
_GAP = 20
_RULES = """\
A[t] -> C[t+{soonest},t+{latest}] 70%
A[t] & !B[t-{past},t] & E[t]<0.5 -> C[t+{soonest},t+{latest}] 70%
B[t] & D[t-{past},t] -> C[>t,t+{latest}] 90%
"""


def event_table(records, shape, seed=SEED):
    """Events A, B, C and D, and a series E, at random. Most of the Cs follow an A."""
    random, owners = np.random.default_rng(seed), entities(records, shape, 10)
    count = round(records / (1 + CONFIDENCE / 5))
    gaps = random.exponential(_GAP * (1000 if shape == "sparse" else 1), count)
    if shape == "bursty":
        gaps *= np.where(random.random(count) < 0.02, 40, 0.2)
    entity, time = np.arange(count) * owners // count, gaps.cumsum().astype(np.int64)
    time -= time[np.searchsorted(entity, np.arange(owners))][entity]
    names = [*"ABCDE", *(f"n{number}" for number in range(4995 * (shape == "names")))]
    code = random.choice(5, count, p=[0.2, 0.25, 0.05, 0.25, 0.25])
    if shape == "names":
        others = (code != 0) & (random.random(count) < 0.8)
        code[others] = random.integers(5, len(names), others.sum())
    causes = np.flatnonzero((code == 0) & (random.random(count) < CONFIDENCE))
    effects = time[causes] + random.integers(SOONEST, LATEST + 1, len(causes))
    code = np.append(code, np.full(len(causes), 2))
    columns = {
        "entity": np.append(entity, entity[causes]),
        "time": np.append(time, effects) * (shape != "tied"),
        "event": pl.Series(names).gather(code),
        "value": np.where(code == 4, random.random(len(code)).round(3), np.nan),
        "site": pl.Series(["north", "south", "west"]).gather(random.integers(0, 3, len(code))),
    }
    return pl.DataFrame(columns, nan_to_null=True).sort("time", maintain_order=True)


def events(records, shape, folder):
    """The facts are the table's size and the first rule's hits, as Polars counts them."""
    table, latest = event_table(records, shape), LATEST * width(shape)
    table.write_parquet(folder / "data.parquet")
    text = _RULES.format(soonest=SOONEST, latest=latest, past=_GAP * width(shape))
    (folder / "rules.trl").write_text(text)
    a, c = (table.filter(event=name).select("entity", "time") for name in "AC")
    followed = a.with_columns(pl.col("time") + SOONEST).join_asof(
        c.with_columns(hit=True),
        on="time",
        by="entity",
        strategy="forward",
        tolerance=latest - SOONEST,
        check_sortedness=False,
    )
    facts = {"records": len(table), "entities": table["entity"].n_unique(), "anchors": len(a)}
    return facts | {"hits": followed["hit"].count(), "horizon": latest}


def events_as_csv(records, shape, folder):
    facts = events(records, shape, folder)
    pl.scan_parquet(folder / "data.parquet").sink_csv(folder / "data.csv")
    return facts


def two_logs(records, shape, folder):
    """In the second log, half of the Cs are missing."""
    other = event_table(records // 2, shape, SEED + 1)
    kept = (pl.col("event") != "C") | (pl.int_range(pl.len()) % 2 == 0)
    other.filter(kept).write_parquet(folder / "other.parquet")
    return events(records // 2, shape, folder)


def classes(records, shape, folder):
    """Series of x, in which every second entity's are raised."""
    owners, random = max(2, entities(records, shape, 10)), np.random.default_rng(SEED)
    time, entity = np.divmod(np.arange(records), owners)
    x = random.random(records) + entity % 2
    pl.DataFrame({"entity": entity, "time": time, "x": x}).write_parquet(folder / "data.parquet")
    (folder / "rules.trl").write_text(
        "".join(
            f'first(x)[t] & member(x[t+{at}],{corners})>=0.5 -> t.class=="{label}" {{weight=1}}\n'
            for at in range(8)
            for label, corners in (("low", "[-inf,-inf,0.9,1.1]"), ("high", "[0.9,1.1,inf,inf]"))
        )
    )
    return {"high": owners // 2, "low": owners - owners // 2}


def rule_file(count, shape, folder):
    """Rules as a miner writes them, and then a few with known faults."""
    random, write = Random(SEED), alike if shape == "tied" else mined
    lines = [write(random, index) for index in range(count)]
    if shape == "names":
        lines = [line.replace("e", f"e{random.randrange(25)}_", 3) for line in lines]
    (folder / "rules.trl").write_text("\n".join(lines + PLANTED) + "\n")
    return {"rules": count + len(PLANTED), "sound": count}


def causes(count, shape, folder):
    """A goal that needs `prime` and then `fire`, among rules that cause one another at random."""
    random, scale = Random(SEED), width(shape)
    lines = [
        f"prime[t] -> ready[t+{10 * scale},t+{20 * scale}] 90%",
        f"fire[t] & ready[t-{15 * scale},t] -> goal[t+1,t+{5 * scale}] 90%",
        "idle[t] -> n0[t+1,t+5] 50%",
        "n1[t] -> goal[t+1,t+9] 1%",
    ]
    for _ in range(count):
        a, b = random.sample(range(5000 if shape == "names" else count + 2), 2)
        lines.append(f"n{a}[t] -> n{b}[t+1,t+{random.randint(2, 9) * scale}] 30%")
    (folder / "rules.trl").write_text("\n".join(lines) + "\n")
    return {"deadline": 60 * scale}


def nothing(count, shape, folder):
    return {}
