"""TITARL on data in parts: on threads, and on a real scheduler with two worker processes."""

import json

import numpy as np
import polars as pl
import pytest
from distributed import Client

import trdsl
from trdsl.cluster.local import local_cluster
from trdsl.testing import as_table, simulate
from trdsl_titarl import stretches
from trdsl_titarl.causes import Causes

PLANTED = "A[t] & !B[t-4,t] & E[t]<0.5 -> H[t+5,t+10] 80%\nC[t] & D[t-9,t-3] -> G[t+2,t+6] 70%"
TARGETS = ["G", "H"]


@pytest.fixture(scope="module")
def data():
    """Simulated, with so many other names that no few of them are most of the records."""
    table, rng = as_table(simulate(PLANTED, anchors=500, entities=3)), np.random.default_rng(0)
    columns = {name: rng.permutation(table[name]) for name in ("entity", "time")}
    others = pl.concat([pl.DataFrame(columns)] * 4).with_columns(
        pl.col("time") + rng.integers(0, 10**4, 4 * len(table)),
        event=pl.format("other{}", pl.Series(rng.integers(0, 40, 4 * len(table)))),
    )
    return trdsl.load(pl.concat([table, others], how="diagonal_relaxed"))


@pytest.fixture(scope="module")
def alone(data):
    rules = trdsl.mine("titarl", data, target=TARGETS, jobs=1)
    assert {str(rule.head)[0] for rule in rules} >= {"G", "H"}
    return str(rules)


def network():
    """Simulated alarms: X sets off Y, Z and W on the next device, and W on its own."""
    rng = np.random.default_rng(0)
    device, time = rng.integers(0, 6, 900), rng.integers(0, 10**6, 900)
    effects = [("X", 0, 0), ("W", 0, 300), ("W", 1, 300), ("Y", 1, 10), ("Z", 1, 30)]
    tables = []
    for name, hop, delay in effects:
        start = time + delay + rng.integers(0, 8, 900)
        columns = {"entity": (device + hop) % 6, "event": name, "time": start}
        ends = start + rng.integers(1, 3_000, 900)
        kept = rng.random(900) < (1 if name == "X" else 0.7)
        tables.append(pl.DataFrame(columns | {"end": ends}).filter(kept))
    return pl.concat(tables).sort("time")


def test_the_cuts_change_nothing(data, monkeypatch):
    def noted(*arguments):
        evidence.append(found := real(*arguments))
        return found

    def mined():
        evidence.clear()
        echoes = trdsl.mine("titarl", trdsl.load(network()), jobs=1)
        rules = trdsl.mine("titarl", data, target="H", both_directions=True)
        return str(echoes), str(rules), list(evidence)

    evidence, real = [], Causes.evidence
    monkeypatch.setattr(Causes, "evidence", noted)
    whole = mined()
    monkeypatch.setattr(stretches, "_MOST_RECORDS", 1_000)
    monkeypatch.setattr(stretches, "_FEWEST_RECORDS", 1)
    assert mined() == whole
    assert all(whole)


def test_workers_read_parquet_and_the_client_does_not(cli, scheduler, tmp_path, monkeypatch):
    table = network().with_row_index("row").with_columns(load=pl.col("time") % 7)
    table.write_parquet(path := tmp_path / "alarms.parquet")
    command = "mine", "titarl", path, "--format", "json", "--target", "W", "--max-conditions", "1"
    expected = cli(*command).out
    assert json.loads(expected)
    monkeypatch.delattr("trdsl.data.loading._Loading")
    assert cli(*command, "--scheduler", scheduler).out == expected


def test_parquet_in_many_ranges(data, client, tmp_path):
    as_table(data).write_parquet(path := tmp_path / "log.parquet")
    rules = trdsl.mine("titarl", trdsl.scan(path, part_size=9_000), target="G", client=client)
    assert str(rules) == str(trdsl.mine("titarl", trdsl.load(path), target="G")) != ""


def watch(fatal_count):
    """In a worker: note the most records that a task holds, and die at that count of cells."""
    import os

    from trdsl.cluster import remote_holding, spread
    from trdsl_titarl import event_conditions

    def size(value):
        if isinstance(value, trdsl.Dataset):
            return sum(map(len, value.own.values()))
        return len(value.positions) if hasattr(value, "positions") else sum(map(size, value))

    def applied(work, item, values):
        peaks.append(size(values))
        return real_applied(work, item, values)

    def fetched(self, name):
        records = real_fetch(self, name)
        peaks.append(sum(map(len, list(self._in_use.values()))))
        return records

    def tally(*arguments):
        if len(tallies) == fatal_count:
            os._exit(1)
        tallies.append(real_tally(*arguments))

    peaks, tallies = [], []
    real_applied, real_fetch = remote_holding._applied, spread._Fetched.__getitem__
    real_tally, event_conditions.tally_cells = event_conditions.tally_cells, tally
    applied.__module__, applied.__qualname__ = real_applied.__module__, "_applied"
    remote_holding._applied, spread._Fetched.__getitem__, spread.peaks = applied, fetched, peaks


def test_no_task_holds_all_and_a_dead_worker_changes_nothing(data, alone):
    def peak():
        from trdsl.cluster import spread

        return max(spread.peaks)

    with local_cluster(workers=2) as local, Client(local.address, set_as_default=False) as client:
        for address, fatal_count in zip(client.nthreads(), (4, None), strict=True):
            client.run(watch, fatal_count, workers=[address])
        assert str(trdsl.mine("titarl", data, target=TARGETS, client=client)) == alone
        [most] = client.run(peak).values()
    assert 0 < most < 0.5 * sum(map(len, data.own.values()))
