"""Mining on a real scheduler with two worker processes gives the single machine's file."""

import os
import signal
import sqlite3
import sys
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace
from typing import ClassVar

import attrs
import cloudpickle
import polars as pl
import pytest

import trdsl
from tests.evolution import panels
from tests.fuzzy.simulated import bumps
from tests.shape.simulated import ramp_then_fall
from trdsl.cluster import link
from trdsl.cluster.connection import connected
from trdsl.cluster.local import local_cluster
from trdsl.mining.limit import Limit
from trdsl.testing import as_table, simulate

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
PLANTED = "A[t] -> B[t+1,t+4] 80%\nC[t] -> D[t+1,t+2] 70%"


@pytest.fixture(autouse=True)
def _this_module_travels():
    """Its miners go whole, as those of a script or a notebook do."""
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    yield
    cloudpickle.unregister_pickle_by_value(sys.modules[__name__])


def ramps():
    x, y, _ = ramp_then_fall(3000, lag=30, length=10, seed=1)
    return {"time": range(len(x)), "x": x, "y": y}


def panel():
    values, _ = panels.planted(400, 10, ["a", "b", "c", "d"], 10, 3, 2, 0.5, 1)
    return panels.table(**values)


def runs():
    values, classes = bumps(300, 12, 1)
    table = {"entity": [n // 12 for n in range(values.size)], "time": [*range(12)] * 300}
    labels = pl.Series(["early", "middle", "late"]).gather(classes.repeat(12))
    return table | {"x": values.ravel(), "label": labels}


CASES = {
    "abstraction": ("tank.csv", []),
    "episode": ("episode-roads.csv", ["--within", 2, "--horizon", 5]),
    "evolution": (panel, ["--bins", 10]),
    "fuzzy": (runs, []),
    "interval": ("batches.csv", []),
    "lagged": ("plant.csv", []),
    "movement": ("prices.csv", ["--increase", "1%"]),
    "shape": (ramps, ["--window", 10, "--horizon", 50]),
    "titarl": ("pumps.csv", []),
}


@pytest.mark.parametrize("miner", CASES)
def test_each_miner_prints_the_same_file_and_notices(miner, cli, scheduler, tmp_path, monkeypatch):
    data, options = CASES[miner]
    if callable(data):
        pl.DataFrame(data()).write_parquet(tmp_path / "data.parquet")
    # The workers have another working directory.
    monkeypatch.chdir(tmp_path if callable(data) else EXAMPLES)
    words = "mine", miner, "data.parquet" if callable(data) else data, *options
    alone, spread = cli(*words), cli(*words, "--scheduler", scheduler)
    assert "->" in alone.out
    assert (spread.status, spread.out) == (0, alone.out)
    assert _said(spread) == _said(alone)


def _said(ran):
    return [line for line in ran.err.splitlines() if not line.startswith("compiling")]


def test_standard_input_is_sent(cli, scheduler, monkeypatch):
    log = EXAMPLES / "batches.csv"
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=BytesIO(log.read_bytes())))
    spread = cli("mine", "interval", "-", "--scheduler", scheduler)
    assert spread.out == cli("mine", "interval", log).out != ""


@attrs.frozen
class Doubling:
    """A miner of someone else's. `before` runs ahead of each head."""

    traits: ClassVar = trdsl.Traits(counts_candidates=True)

    before: object = None

    def mine(self, data, search):
        before = self.before or (lambda head, search: None)

        def rules_for(head):
            before(head, search)
            search.tried(10 ** (ord(head[0]) % 5))
            lines = [f"{a}[t] -> {head}[>t,t+{2**n}]" for a in data.events for n in range(3)]
            search.favoured((rules := trdsl.parse("\n".join(lines)))[2], 2)
            return rules

        yield from search.each(rules_for, data.events, "heads")


@attrs.frozen
class HeldOut(Doubling):
    traits: ClassVar = trdsl.Traits()


@pytest.fixture(scope="module")
def data():
    return simulate(PLANTED, anchors=60, entities=3)


@pytest.mark.parametrize(("miner", "everything"), [(Doubling, 0), (Doubling, 1), (HeldOut, 0)])
def test_what_the_workers_count_reaches_the_p_values(miner, everything, data, client, caplog):
    with connected(client) as cluster:
        spread = trdsl.mine(miner, data, client=cluster, all=everything)
    assert len(spread) > 1
    assert str(spread) == str(trdsl.mine(miner, data, all=everything))
    assert len(cluster.costs.tasks) == 2
    assert "runs here" not in caplog.text


def test_workers_read_scanned_files_themselves(client, tmp_path):
    table = as_table(simulate(PLANTED, anchors=3000))
    table.write_parquet(path := tmp_path / "log.parquet")
    rules, shared = set(), {}
    for read in (trdsl.load, trdsl.scan):
        with connected(client) as cluster:
            rules.add(str(trdsl.mine(Doubling, read(path), client=cluster, min_confidence=0.6)))
        shared[read] = cluster.costs.shared
    assert len(rules) == 1
    assert shared[trdsl.scan] < 8 * len(table) < shared[trdsl.load]


def test_why_nothing_was_found_is_counted_over_the_workers(data, client, caplog):
    def shorten(head, search):
        search.cut_short("it is a test")
        search.removed("--whim", 1000)

    assert not trdsl.mine(Doubling, data, client=client, before=shorten, min_count=10**6)
    assert caplog.messages[-2:] == [
        "the search was cut short: it is a test",
        f"no rules found; --whim removed the most candidates ({len(data.events)},000)",
    ]


def test_the_time_limit_holds_on_the_workers(data, client, caplog):
    def dawdle(head, search):
        while not search.stopped:
            search.interruption.wait(0.01)

    trdsl.mine(Doubling, data, client=client, before=dawdle, time_limit=0.2)
    assert "the search was cut short: it reached --time-limit" in caplog.messages


def test_a_step_that_changes_its_variables_runs_here(data, client, caplog):
    seen = []
    rules = trdsl.mine(Doubling, data, client=client, before=lambda head, _: seen.append(head))
    assert sorted(seen) == list(data.events)
    assert str(rules) == str(trdsl.mine(Doubling, data))
    assert "the step 'heads' runs here and not on the cluster: it changes" in caplog.text


def test_a_step_that_cannot_be_sent_runs_here(data, client, caplog):
    notes = sqlite3.connect(":memory:")
    rules = trdsl.mine(Doubling, data, client=client, before=lambda *_: notes)
    notes.close()
    assert str(rules) == str(trdsl.mine(Doubling, data))
    assert "the step 'heads' runs here and not on the cluster: it cannot be sent" in caplog.text


def test_a_miners_error_reads_as_it_does_here(data, client):
    def refuse(head, search):
        raise trdsl.TrdslError(f"not {head}")

    with pytest.raises(trdsl.TrdslError, match=r"^not A$"):
        trdsl.mine(Doubling, data, client=client, before=refuse)


def test_a_limit_counts_what_all_the_workers_spend(data, client):
    def spending(limit):
        return {"client": client, "before": lambda *_: limit.spend()}

    assert trdsl.mine(Doubling, data, **spending(Limit(len(data.events), "too many")))
    with pytest.raises(trdsl.TrdslError, match=r"^too many$"):
        trdsl.mine(Doubling, data, **spending(Limit(len(data.events) - 1, "too many")))


def test_a_stream_is_mined_here(cli, scheduler):
    words = "mine", "episode", EXAMPLES / "episode-roads.csv", "--algorithm", "lossydl"
    words += "--within", 2, "--horizon", 5
    spread = cli(*words, "--scheduler", scheduler)
    assert "->" in spread.out
    assert spread.out == cli(*words).out
    assert "the cluster is not used" in spread.err


def test_a_worker_killed_in_mid_run_changes_nothing_until_none_is_left(data, monkeypatch):
    monkeypatch.setattr(link, "LAST_WORKER_SECONDS", 0)
    with local_cluster(workers=2) as local:

        def killing(victim):
            pid = victim.pid

            def kill(head, search):
                # By now it has counted candidates that nobody will hear of.
                search.tried(1000)
                if os.getpid() == pid:
                    os.kill(pid, signal.SIGKILL)

            return kill

        first, second = map(killing, local.workers)
        spread = trdsl.mine(Doubling, data, client=local.address, before=first)
        assert local.workers[0].wait(10) == -signal.SIGKILL
        assert str(spread) == str(trdsl.mine(Doubling, data, before=first))
        with pytest.raises(trdsl.TrdslError, match="has lost all its workers"):
            trdsl.mine(Doubling, data, client=local.address, before=second)
