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
_OF_FEW_SERIES = tuple(shape for shape in _OF_SERIES if shape != "names")
_LENGTHS = "horizon", "window", "delay"
_PANELS = "plain", "single", "crowd", "names"
# In these the planted rule is lost or drowned, so only time and agreement are checked.
_UNPLANTED = "tied", "wide"


def _write_series(planted, records, shape, folder, each, most_names=5000):
    """`planted(rows, random)` gives the first few series, and noise makes up the number."""
    random, names = np.random.default_rng(SEED), min(most_names, records // 200)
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
        x, y, u, v = random.normal(size=(4, rows))
        return {"x": x, "y": 0.8 * np.roll(x, 2) + 0.6 * y, "u": u, "v": v - np.roll(u, 4)}

    return _write_series(planted, records, shape, folder, 20) | {"too_short": shape == "names"}


def prices(records, shape, folder):
    def planted(rows, random):
        noise = random.normal(0, 0.001, (4, rows + 1))
        walks = 100 * np.exp(np.cumsum(noise[:, 1:] + 0.8 * noise[:, :-1], axis=1))
        return dict(zip("xyuv", walks, strict=True))

    return _write_series(planted, records, shape, folder, 20) | {"too_short": shape == "names"}


def ramps(records, shape, folder):
    def planted(rows, random):
        x, y, _ = ramp_then_fall(rows, lag=30, length=10, seed=SEED)
        u, v, _ = ramp_then_fall(rows, lag=20, length=10, seed=SEED + 1)
        return {"x": x, "y": y, "u": u, "v": v}

    return _write_series(planted, records, shape, folder, 200)


def plateaus(records, shape, folder):
    def planted(rows, random):
        high = np.repeat(random.random(rows // 10 + 1) < 0.1, 10)[:rows]
        x, y = random.normal(size=(2, rows))
        return {"x": x + 8 * high, "y": y + 8 * np.roll(high, 6)}

    # The miner refuses over 2,000 abstractions, and a series may have six.
    facts = _write_series(planted, records, shape, folder, 200, most_names=300)
    # A few hundred samples hold two or three plateaus.
    return facts | {"too_short": shape == "names" and records < 300 * 1000}


def episodes(records, shape, folder):
    """Fifty names at random, among which an A and then a B are mostly followed by a C."""
    random = np.random.default_rng(SEED)
    noise = inputs.event_table(records * 19 // 20, shape).select("entity", "time")
    names = pl.Series([*"ABC", *(f"n{n}" for n in range(4997 if shape == "names" else 47))])
    parts = [noise.with_columns(event=names.gather(random.integers(0, len(names), len(noise))))]
    starts = noise.sample(records // 56, seed=SEED)
    for name, soonest, latest, share in (("A", 0, 0, 1), ("B", 5, 20, 1), ("C", 90, 110, 0.8)):
        delays = random.integers(soonest, latest + 1, len(starts)) * (shape != "tied")
        later = starts.with_columns(pl.col("time") + delays, event=pl.lit(name))
        parts.append(later.filter(random.random(len(later)) < share))
    pl.concat(parts).sort("time", maintain_order=True).write_parquet(folder / "data.parquet")
    return {}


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
    objects = entities(records // len(names), shape, 10)
    snapshots, random = records // len(names) // objects, np.random.default_rng(SEED)
    values, _ = panels.planted(objects, snapshots, names[:5], 10, 3, 2, snapshots / 20, SEED)
    values |= {name: random.uniform(0, 100, (objects, snapshots)) for name in names[5:]}
    panels.table(**values).write_parquet(folder / "data.parquet")
    return {}


def labelled(records, shape, folder):
    length = 1200 if shape == "single" else 12
    values, classes = bumps(max(records // length, 30), length, SEED)
    table = panels.table(x=values)
    labels = pl.Series(["early", "middle", "late"]).gather(classes.repeat(length))
    table.with_columns(label=labels).write_parquet(folder / "data.parquet")
    return {}


def _unwrapped(text):
    return re.sub(r"\n +", " ", text)


def _job(miner, write, large, planted, horizon=None, shapes=tuple(SHAPES), small=10_000, **fixed):
    """`planted` is a pattern that some printed rule must have."""

    def options(given):
        chosen, scale = fixed | ({"horizon": horizon} if horizon else {}), width(given.shape)
        return chosen | {key: chosen[key] * scale for key in _LENGTHS if key in chosen}

    def words(given):
        flags = (f"--{key.replace('_', '-')}={value}" for key, value in options(given).items())
        return ["mine", miner, given.data, *flags]

    def right(text, given):
        unplanted = given.shape in _UNPLANTED or given.facts.get("too_short", False)
        return unplanted or bool(re.search(planted, _unwrapped(text)))

    return Job(
        miner,
        write,
        large,
        words,
        lambda output, given: output.strip(),
        lambda data, given: str(trdsl.mine(miner, data, **options(given))).strip(),
        right,
        shapes,
        small=small,
        threaded=True,
    )


JOBS = [
    _job("titarl", inputs.events, 100_000, r"A\[t\].*\s-> C\[", 20),
    _job("episode", episodes, 200_000, r"episode\(A, B, .*\s-> C\[", 200),
    _job("interval", sequences, 300_000, r"e3\[t\]", shapes=("plain", "names", "tied", "wide")),
    _job("evolution", panel, 1_000_000, r"(?s)(->.*){3}", shapes=_PANELS, bins=10),
    _job("abstraction", plateaus, 500_000, r"x\.\w+\[t\]\s+-> y\.", 20, _OF_SERIES),
    _job("shape", ramps, 1_000_000, r"x\.\w+\[t\] -> y\.", 50, _OF_FEW_SERIES, 100_000, window=10),
    _job("fuzzy", labelled, 1_000_000, r"-> .*early", shapes=("plain", "single")),
    _job("lagged", followers, 1_000_000, r"x\[t\].*\s-> y\[t\+2\]", 5, _OF_SERIES),
    _job("movement", prices, 1_000_000, r"-> x\[t\+1\]", shapes=_OF_SERIES, delay=1),
]
