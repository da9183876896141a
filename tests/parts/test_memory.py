import signal

import polars as pl
import pytest

import trdsl
from trdsl.parts import memory
from trdsl.parts.choice import evaluator_for
from trdsl.parts.part import Part

SMALL = "300MB"


@pytest.fixture(scope="module")
def long_log(tmp_path_factory):
    """One entity with several times the records that `SMALL` has room for."""
    time = pl.int_range(240_000)
    table = pl.select(time=time, event=pl.lit(pl.Series([*"ABAAB"])).gather(time % 5))
    table.write_parquet(path := tmp_path_factory.mktemp("log") / "log.parquet")
    return path


@pytest.fixture
def loads(monkeypatch):
    """The size of each part that is loaded."""
    sizes, load = [], Part.load

    def counted(part, limit):
        data = load(part, limit)
        sizes.append(sum(map(len, data.own.values())))
        return data

    monkeypatch.setattr(Part, "load", counted)
    return sizes


def test_data_is_cut_only_when_it_does_not_fit(long_log, loads, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", None)
    [whole] = trdsl.evaluate("A[t] -> B[t+1]", trdsl.scan(long_log))
    assert not loads
    monkeypatch.setattr("trdsl.parts.workers.available_memory", lambda: memory.in_bytes(SMALL))
    [parts] = trdsl.evaluate("A[t] -> B[t+1]", trdsl.scan(long_log))
    assert 0 < max(loads) < 50_000
    assert not list(tmp_path.iterdir())
    assert parts.hits == 96_000
    assert parts.to_dict() == whole.to_dict()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_scratch_files_go_when_the_process_is_told_to_end(ending, long_log, tmp_path, monkeypatch):
    if signal.getsignal(ending) == signal.SIG_IGN:
        pytest.skip("the signal is ignored, as under nohup")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", None)
    data, rules = trdsl.scan(long_log, memory=SMALL), trdsl.parse("A[t] -> B[t+1]")
    with evaluator_for(rules, data, None, None, None):
        assert list(tmp_path.iterdir())
        with pytest.raises(SystemExit):
            signal.raise_signal(ending)
    assert signal.getsignal(ending) == signal.SIG_DFL
    assert not list(tmp_path.iterdir())


def test_a_rule_that_needs_more_than_fits_is_refused(long_log, cli):
    done = cli("eval", "A[t] -> count(B[t-inf,t])>5", long_log, "--memory", SMALL)
    assert done.status == 2
    assert "the rules may look at any record of 'B'" in done.err


def test_parts_take_turns_when_they_do_not_fit_side_by_side(long_log):
    table = pl.concat([pl.read_parquet(long_log)] * 3)
    data = trdsl.scan(table, memory="400MB", part_size=200_000)
    [result] = trdsl.evaluate("A[t] -> count(A[t-inf,t+inf])>count(B[t-inf,t+inf])", data, jobs=2)
    assert result.hits == 432_000


@pytest.mark.parametrize(
    ("group", "file"),
    [("0::/jobs/one", "jobs/memory.max"), ("4:memory:/docker/1", "memory/memory.limit_in_bytes")],
)
def test_a_control_groups_cap_is_found(group, file, tmp_path, monkeypatch):
    (tmp_path / "cgroup").write_text(f"1:cpu:/\n{group}\n")
    (tmp_path / file).parent.mkdir()
    (tmp_path / file).write_text("123456\n")
    (tmp_path / "memory.max").write_text("max\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    assert memory.available_memory() == 123456


def test_sizes():
    assert list(map(memory.in_bytes, ["2GB", "1.5 MiB", "3k", 70])) == [2**31, 3 << 19, 3072, 70]
    with pytest.raises(trdsl.TrdslError, match="such as 2GB"):
        memory.in_bytes("lots")
