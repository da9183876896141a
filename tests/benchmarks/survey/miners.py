"""A job for each miner, on simulated data with a planted rule."""

import re

import numpy as np
import polars as pl

import trdsl
from tests.benchmarks.survey import inputs
from tests.benchmarks.survey.inputs import SEED
from tests.benchmarks.survey.job import SHAPES, Job, entities, width
from tests.evolution import panels
from tests.fuzzy.simulated import bumps
from tests.shape.simulated import ramp_then_fall

_OF_SERIES = tuple(shape for shape in SHAPES if shape != "tied")
# In these the planted rule is lost or drowned, so only time and agreement are checked.
_UNPLANTED = "tied", "wide"


def _write_series(planted, records, shape, folder, each):
    """`planted(rows, random)` gives the first few series, and noise makes up the number."""
    random, names = np.random.default_rng(SEED), min(5000, records // 200)
    names = names if shape == "names" else 5
    rows = records // names
    columns = planted(rows, random)
    columns |= {f"n{number}": random.normal(size=rows) for number in range(len(columns), names)}
    if shape == "sparse":
        # Sensors are silent for long stretches.
        silent = np.arange(rows) // 500 % 5 > 0
        columns = {name: np.where(silent, np.nan, values) for name, values in columns.items()}
    entity, time = np.divmod(np.arange(rows), -(-rows // entities(rows, shape, each)))
    if shape == "bursty":
        time += time // 500 * 10_000
    table = pl.DataFrame({"entity": entity, "time": time, **columns}, nan_to_null=True)
    table.write_parquet(folder / "data.parquet")
    return {}


def followers(records, shape, folder):
    def planted(rows, random):
        x, y = random.normal(size=(2, rows))
        return {"x": x, "y": 0.8 * np.roll(x, 2) + 0.6 * y}

    return _write_series(planted, records, shape, folder, 20)


def prices(records, shape, folder):
    def planted(rows, random):
        noise = random.normal(0, 0.001, rows + 1)
        return {"x": 100 * np.exp(np.cumsum(noise[1:] + 0.8 * noise[:-1]))}

    return _write_series(planted, records, shape, folder, 20)


def ramps(records, shape, folder):
    def planted(rows, random):
        x, y, _ = ramp_then_fall(rows, lag=30, length=10, seed=SEED)
        return {"x": x, "y": y}

    return _write_series(planted, records, shape, folder, 200)


def plateaus(records, shape, folder):
    def planted(rows, random):
        high = np.repeat(random.random(rows // 10 + 1) < 0.1, 10)[:rows]
        x, y = random.normal(size=(2, rows))
        return {"x": x + 8 * high, "y": y + 8 * np.roll(high, 6)}

    return _write_series(planted, records, shape, folder, 200)


def sequences(records, shape, folder):
    # Its peer's imports would slow the start of every case.
    from tests.benchmarks import interval

    table = interval.simulate(records // interval.INTERVALS)
    random, unplanted = np.random.default_rng(SEED), pl.col("event").str.slice(1).cast(int) > 9
    others = pl.Series(random.integers(10, 5000, len(table)))
    changes = {
        "names": {"event": pl.when(unplanted).then(pl.format("e{}", others)).otherwise("event")},
        "tied": {"start": 0, "end": 10},
        "wide": {edge: pl.col(edge) * 1000 for edge in ("start", "end")},
    }
    table.with_columns(**changes.get(shape, {})).write_parquet(folder / "data.parquet")
    return {}


def panel(records, shape, folder):
    names = [f"a{number}" for number in range(50 if shape == "names" else 5)]
    objects = records // len(names) // 10
    values, _ = panels.planted(objects, 10, names[:5], 10, 3, 2, 0.5, SEED)
    random = np.random.default_rng(SEED)
    values |= {name: random.uniform(0, 100, (objects, 10)) for name in names[5:]}
    panels.table(**values).write_parquet(folder / "data.parquet")
    return {}


def labelled(records, shape, folder):
    length = 1200 if shape == "single" else 12
    values, classes = bumps(max(records // length, 30), length, SEED)
    table = panels.table(x=values)
    labels = pl.Series(["early", "middle", "late"]).gather(classes.repeat(length))
    table.with_columns(label=labels).write_parquet(folder / "data.parquet")
    return {}


def _job(miner, write, large, planted, horizon=None, shapes=tuple(SHAPES), **fixed):
    """`planted` is a pattern that some printed rule must have."""

    def options(given):
        return fixed | ({"horizon": horizon * width(given.shape)} if horizon else {})

    def words(given):
        flags = (f"--{key.replace('_', '-')}={value}" for key, value in options(given).items())
        return ["mine", miner, given.data, *flags]

    return Job(
        miner,
        write,
        large,
        words,
        lambda output, given: output.strip(),
        lambda data, given: str(trdsl.mine(miner, data, **options(given))).strip(),
        lambda text, given: given.shape in _UNPLANTED or bool(re.search(planted, text)),
        shapes,
        small=10_000,
        threaded=True,
    )


JOBS = [
    _job("titarl", inputs.events, 100_000, r"A\[t\].*\s-> C\[", 20),
    _job("episode", inputs.events, 100_000, r"A\)?\[t\]\s+-> (episode\()?C", 20),
    _job("interval", sequences, 100_000, r"e3\[t\]", shapes=("plain", "names", "tied", "wide")),
    _job("evolution", panel, 200_000, r"a\d\[t", shapes=("plain", "names"), bins=10),
    _job("abstraction", plateaus, 200_000, r"x\.\w+\[t\]\s+-> y\.", 20, _OF_SERIES),
    _job("shape", ramps, 200_000, r"(?s)x.*-> .*y", 50, _OF_SERIES, window=10),
    _job("fuzzy", labelled, 100_000, r"-> .*early", shapes=("plain", "single")),
    _job("lagged", followers, 200_000, r"x\[t\].*\s-> y\[t\+2\]", 5, _OF_SERIES),
    _job("movement", prices, 200_000, r"-> x\[t\+1\]", 1, _OF_SERIES),
]
