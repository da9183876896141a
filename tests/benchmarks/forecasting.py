"""Forecasts from at most 20 mined rules, beside gradient boosting on windowed counts.

python -m tests.benchmarks.forecasting [planted] [azure] [alarms]

Both learn from the first 70% of the time, the mining included, and are scored at the same later
moments. The peer counts every name in nested and in adjacent windows. It also gets the hour and the
weekday, as rules may read them. Its settings are chosen on the last quarter of the earlier part.
"No rules" is trdsl's average precision from the target's own past alone.
"""

import itertools
import logging
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score

import trdsl
from trdsl.testing import as_table, simulate

PUBLIC = Path(__file__).parents[3] / "shared" / "data"
RULES = 20
PLANTED = """
A[t] -> T[t+200,t+500] 50%
B[t] & C[t-800,t] -> T[t+100,t+300] 90%
D[t] & !E[t-800,t] -> T[t+400,t+600] 60%
"""
# The peer's windows, in horizons.
WINDOWS = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1, 1.5, 2, 2.5, 3, 4, 8, 32, 128, 1024)
MOST_NEGATIVES = 50_000


def planted():
    """Each case is a table with whole times, its targets, the horizon, and the seconds in 1."""
    table = as_table(simulate(PLANTED, anchors=3000, entities=10, seed=7))
    return table.with_columns(pl.col("entity").rank("dense").cast(pl.Int64)), ["T"], 200, None


def azure():
    """Time counts hours. It starts with 2015, since only maintenance is logged before."""
    tables = []
    for kind in ("errors", "failures", "maint"):
        table = pl.read_csv(PUBLIC / f"azure-pdm/PdM_{kind}.csv", try_parse_dates=True)
        hours = (pl.col("datetime") - pl.datetime(2015, 1, 1)).dt.total_hours()
        tables.append(table.select(entity="machineID", event=f"{kind}." + pl.nth(2), time=hours))
    targets = [f"failures.comp{number}" for number in range(1, 5)]
    return pl.concat(tables).filter(pl.col("time") >= 0), targets, 24, 3600


def alarms():
    """The targets are those of the three rules that the data's description names."""
    table = pl.read_csv(PUBLIC / "alarms-microwave/24V_439N_Microwave/Alarm.csv")
    name = "alarm" + pl.col("alarm_id").cast(pl.String)
    table = table.select(entity="device_id", event=name, time="start_timestamp")
    return table, ["alarm6", "alarm3", "alarm0"], 60, 1


class Counts:
    """Each entity's times lie on one line, far enough apart that no window spans two."""

    def __init__(self, table, horizon, seconds):
        self.horizon, self.seconds = horizon, seconds
        self.stride = int(table["time"].max() + 2 * WINDOWS[-1] * horizon)
        placed = table.with_columns(key=pl.col("entity") * self.stride + pl.col("time")).sort("key")
        self.keys = {name: part["key"].to_numpy() for (name,), part in placed.group_by("event")}
        self.firsts = dict(table.group_by("entity").agg(pl.col("time").min()).sort("entity").rows())

    def moments(self, last, step):
        return np.concatenate(
            [
                e * self.stride + np.arange(last, first - 1, -step)[::-1]
                for e, first in self.firsts.items()
            ]
        )

    def _up_to(self, name, moments):
        return np.searchsorted(self.keys[name], moments, "right")

    def outcomes(self, target, moments):
        return self._up_to(target, moments + self.horizon) > self._up_to(target, moments)

    def features(self, moments):
        columns = []
        for name in sorted(self.keys):
            backs = sorted({0, *(max(int(w * self.horizon), 1) for w in WINDOWS)})
            seen = np.array([self._up_to(name, moments - back) for back in backs], np.float32)
            columns += [seen[0] - seen[1:], seen[1:-1] - seen[2:]]
        if self.seconds:
            hours = moments % self.stride * self.seconds // 3600
            columns.append(np.array([hours % 24, hours // 24 % 7], np.float32))
        return np.concatenate(columns).T


def boosted(counts, target, split, later):
    """The peer's chances at the later moments."""
    horizon, random = counts.horizon, np.random.default_rng(0)
    moments = counts.moments(split - horizon, max(horizon // 4, 1))
    outcomes = counts.outcomes(target, moments)
    kept_share = min(MOST_NEGATIVES / (~outcomes).sum(), 1)
    kept = outcomes | (random.random(len(moments)) < kept_share)
    moments, outcomes = moments[kept], outcomes[kept]
    features, weights = counts.features(moments), np.where(outcomes, 1, 1 / kept_share)
    early = moments % counts.stride < np.quantile(moments % counts.stride, 0.75)
    trials = []
    for leaves, smoothing in ((6, 10), (31, 10)):
        settings = {"max_leaf_nodes": leaves, "l2_regularization": smoothing, "max_features": 0.5}
        settings |= {"early_stopping": False, "random_state": 0}
        model = HistGradientBoostingClassifier(max_iter=120, **settings)
        stages = model.fit(features[early], outcomes[early]).staged_decision_function(
            features[~early]
        )
        for rounds, odds in itertools.islice(enumerate(stages, 1), 19, None, 20):
            score = average_precision_score(outcomes[~early], odds, sample_weight=weights[~early])
            trials.append((score, settings | {"max_iter": rounds}))
    best = max(trials, key=lambda trial: trial[0])[1]
    model = HistGradientBoostingClassifier(**best).fit(features, outcomes)
    parts = np.array_split(later, len(later) // 100_000 + 1)
    return np.concatenate([model.decision_function(counts.features(part)) for part in parts])


def run(name, table, targets, horizon, seconds):
    split = int(table["time"].min() + 0.7 * (table["time"].max() - table["time"].min()))
    data, earlier, counts = (
        trdsl.load(table),
        trdsl.load(table, until=split),
        Counts(table, horizon, seconds),
    )
    limits = {"horizon": 4 * horizon, "top": RULES, "unit": seconds and f"{seconds}s"}
    for target in targets:
        began = time.perf_counter()
        rules = trdsl.mine("titarl", earlier, target=target, **limits)
        scores = trdsl.backtest(rules, data, target, horizon, split=split)
        own_time, began, made = time.perf_counter() - began, time.perf_counter(), scores.forecasts
        later = (made["entity"].cast(pl.Int64) * counts.stride + made["time"]).to_numpy()
        outcomes = counts.outcomes(target, later)
        assert (outcomes == made["outcome"].to_numpy()).all()
        assert np.isclose(
            scores.average_precision, average_precision_score(outcomes, made["chance"])
        )
        peer = average_precision_score(outcomes, boosted(counts, target, split, later))
        peer_time, silent = time.perf_counter() - began, f"event none\nnone[t] -> {target}[t+1]"
        bare = trdsl.backtest(silent, data, target, horizon, split=split).average_precision
        print(
            f"{name:8}{target:16}{scores.rules:6}{scores.positives:10,}{scores.base_rate:11.4f}"
            f"{scores.average_precision:8.3f}{peer:10.3f}{bare:10.3f}"
            f"{own_time:9.1f}{peer_time:12.1f}",
            flush=True,
        )
        if peer > scores.average_precision:
            read = {target, *(name for name in counts.keys if f"{name}[" in str(rules))}
            fewer = Counts(table, horizon, seconds)
            fewer.keys = {name: fewer.keys[name] for name in read}
            peer = average_precision_score(outcomes, boosted(fewer, target, split, later))
            print(f"    boosting on just the {len(read)} names that the rules read: {peer:.3f}")


def main():
    logging.getLogger("trdsl").setLevel(logging.ERROR)
    print(
        "data    target           rules positives  base rate  AP own  AP boost  no rules"
        "    own s     boost s"
    )
    for case in (planted, azure, alarms):
        if case.__name__ not in (sys.argv[1:] or [case.__name__]):
            continue
        if case is planted or PUBLIC.is_dir():
            run(case.__name__, *case())
        else:
            print(f"{case.__name__}: skipped, since the public data is not in ../shared/data")


if __name__ == "__main__":
    main()
