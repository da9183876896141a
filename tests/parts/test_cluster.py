"""Parts as tasks of a real scheduler with two worker processes."""

import pytest

import trdsl
from tests.parts.test_equality import findings, random_case, timed_table, written
from trdsl.cluster.connection import connected
from trdsl.cluster.local import local_cluster
from trdsl.parts.measuring import Total

RULES = "A[t] & !C[t-2,t] -> B[t,t+6]\nepisode(A, B, within=9)[t] -> C[t.end,t.end+5]"


def test_workers_read_their_own_parts(client, tmp_path):
    rules, files, size, options = random_case(3, tmp_path)
    with connected(client) as cluster:
        found = findings(rules, trdsl.scan(files, part_size=size, **options), client=cluster)
        assert len(cluster.costs.tasks) == 2
    assert found == findings(rules, trdsl.load(files, **options))


def test_loaded_data_travels_in_parts(client):
    data = trdsl.load(timed_table(160_000, entities=1))
    assert findings(RULES, data, client=client) == findings(RULES, data)


@pytest.mark.parametrize("command", [["eval"], ["eval", "--activations"], ["test"]])
def test_the_commands_print_the_same(command, scheduler, cli, tmp_path):
    timed_table().write_csv(file := tmp_path / "log.csv")
    alone = cli(*command, RULES, file)
    together = cli(*command, RULES, file, "--scheduler", scheduler, "--part-size", "70")
    assert (together.status, together.out, together.err) == (alone.status, alone.out, alone.err)


def test_killing_a_worker_changes_nothing(tmp_path, monkeypatch):
    files, add = written(tmp_path, timed_table()), Total.add
    with local_cluster(workers=2) as local:

        def add_and_kill(total, *arguments, **keywords):
            local.workers[0].kill()
            add(total, *arguments, **keywords)

        monkeypatch.setattr(Total, "add", add_and_kill)
        found = findings(RULES, trdsl.scan(files, part_size=30), client=local.address)
        assert local.workers[0].poll() is not None
    assert found == findings(RULES, trdsl.load(files))
