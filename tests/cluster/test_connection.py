"""What is wrong with a cluster is one line and status 2."""

import contextlib
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import attrs
import pytest

import trdsl
from trdsl.cluster import connection, link, needs
from trdsl.cluster.local import local_cluster
from trdsl.host.installed import installed

BATCHES = Path(__file__).parents[2] / "docs" / "examples" / "batches.csv"


@pytest.fixture
def refusal(cli):
    def run(address, miner="interval", data=BATCHES, *options):
        ran = cli("mine", miner, data, "--scheduler", address, *options)
        assert (ran.status, ran.out) == (2, "")
        assert "Traceback" not in ran.err
        return ran.err.splitlines()[-1]

    return run


@contextlib.contextmanager
def on_one_worker(client, patch):
    """`patch` is given a `pytest.MonkeyPatch` there."""

    def apply(dask_worker):
        patch(vars(dask_worker).setdefault("patches", pytest.MonkeyPatch()))

    address = max(client.nthreads())
    client.run(apply, workers=[address])
    try:
        yield address
    finally:
        client.run(lambda dask_worker: dask_worker.patches.undo(), workers=[address])


@contextlib.contextmanager
def only_here(kind, name, item):
    hook = trdsl.hookimpl(lambda: {name: item})
    installed().register(type("Plugin", (), {f"trdsl_{kind}": staticmethod(hook)}), "only_here")
    try:
        yield
    finally:
        installed().unregister("only_here")


def test_nothing_imports_dask_unless_a_cluster_is_asked_for():
    script = "import sys, trdsl.mining.run, trdsl.cli.commands.mine; print('dask' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_the_missing_extra(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert refusal("local") == "a cluster needs Dask; install it with: pip install distributed"


@pytest.mark.parametrize("address", ["", "lokal", "tcp://127.0.0.1", "127.0.0.1:port"])
def test_what_is_no_address(refusal, address):
    assert refusal(address).startswith("--scheduler takes an address such as")


def test_what_is_no_client():
    with pytest.raises(trdsl.TrdslError, match=r"takes a distributed\.Client"):
        trdsl.mine("interval", trdsl.load(BATCHES), client=4)


def test_an_unreachable_scheduler(refusal, monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
    assert refusal(address).startswith(f"cannot reach a Dask scheduler at {address}; check")


def test_a_scheduler_without_workers(refusal, monkeypatch):
    monkeypatch.setattr(link, "FIRST_WORKER_SECONDS", 0)
    with local_cluster(workers=0) as local:
        assert refusal(local.address).startswith(f"the scheduler at {local.address} has no workers")


def test_a_worker_without_trdsl(refusal, scheduler, client):
    def uninstall(patch):
        for name in [name for name in sys.modules if name.startswith("trdsl.")]:
            patch.delitem(sys.modules, name)
        patch.setitem(sys.modules, "trdsl", None)

    with on_one_worker(client, uninstall) as address:
        assert refusal(scheduler).startswith(f"the worker at {address} ")
        assert "install trdsl " in refusal(scheduler)


def test_a_worker_with_another_version(refusal, scheduler, client):
    with on_one_worker(client, lambda p: p.setattr("trdsl.cluster.worker.VERSION", "9")) as address:
        assert refusal(scheduler).startswith(f"the worker at {address} has trdsl 9; install")


def test_a_worker_with_another_version_of_a_plugin(refusal, scheduler, client):
    def upgrade(patch):
        patch.setitem(needs._versions(), "trdsl_interval", "9")

    with on_one_worker(client, upgrade):
        assert "has version 9 of the miner 'interval'" in refusal(scheduler)


@attrs.frozen
class Echoes:
    """One rule, with a source that another plugin has."""

    def mine(self, data):
        yield from trdsl.parse("echo(a)[t] -> a[t]")


def test_a_worker_without_the_miner(refusal, scheduler):
    with only_here("miners", "echoes", Echoes):
        assert "lacks the miner 'echoes'; install its plugin" in refusal(scheduler, "echoes")


def test_a_worker_without_a_source(scheduler):
    with (
        only_here("sources", "echo", installed().provided("sources")["first"].item),
        pytest.raises(trdsl.TrdslError, match="lacks the source 'echo'; install its plugin"),
    ):
        trdsl.mine(Echoes, trdsl.load(BATCHES), client=scheduler)


def test_a_worker_without_the_reader(refusal, scheduler):
    with only_here("readers", "batches", SimpleNamespace(priority=99, recognises=bool)):
        assert "lacks the reader 'batches'; install its plugin" in refusal(scheduler)


def test_a_worker_that_cannot_see_the_files(refusal, scheduler, client):
    def move_root(patch):
        patch.setattr(needs, "Path", lambda path: Path(f"{path}.elsewhere"))

    with on_one_worker(client, move_root) as address:
        assert refusal(scheduler).startswith(f"the worker at {address} cannot see {BATCHES}; put")


def test_a_worker_that_reads_other_data(refusal, scheduler, client, tmp_path):
    other = tmp_path / "other.csv"
    other.write_text("".join(BATCHES.read_text().splitlines(keepends=True)[:-1]))

    def swap(patch):
        patch.setattr("trdsl.cluster.datasets.load_with", lambda *_, **__: trdsl.load(other))

    with on_one_worker(client, swap) as address:
        assert refusal(scheduler).startswith(f"the worker at {address} reads other data from")


def test_a_worker_that_cannot_import_a_module(client, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("def work(item): ...")
    monkeypatch.syspath_prepend(tmp_path)
    import only_here

    with (
        connection.connected(client) as cluster,
        pytest.raises(trdsl.TrdslError, match=r"cannot import .*No module named 'only_here'"),
    ):
        list(cluster.map(only_here.work, [1]))
