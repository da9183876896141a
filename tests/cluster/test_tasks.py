import logging
import os
import time
from pathlib import Path

import pytest

import trdsl
from trdsl.cluster import worker
from trdsl.cluster.connection import connected


@pytest.fixture
def cluster(client):
    with connected(client) as cluster:
        yield cluster


def test_results_keep_the_order_of_the_items_and_both_workers_work(cluster):
    def square(number):
        time.sleep(0.1 * (number == 0))
        return number**2, os.getpid()

    squares, processes = zip(*cluster.map(square, range(12)), strict=True)
    assert squares == tuple(number**2 for number in range(12))
    assert len({*processes} - {os.getpid()}) == 2
    assert list(cluster.map(square, [])) == []


def test_each_worker_makes_a_shared_value_once(cluster):
    shared = cluster.share(lambda: (os.getpid(), time.monotonic_ns()))
    values = [value for _ in range(2) for value in cluster.map(lambda _: shared.get(), range(4))]
    assert len({*values}) == len({process for process, _ in values}) == 2


def test_a_rule_error_reads_as_it_does_here(cluster):
    with pytest.raises(trdsl.RuleError) as here:
        trdsl.parse("A[t] -> B[t+")
    with pytest.raises(trdsl.RuleError) as there:
        list(cluster.map(trdsl.parse, ["A[t] -> B[t]", "A[t] -> B[t+", "->"]))
    assert str(there.value) == str(here.value)


def test_a_notice_comes_once(cluster, caplog):
    def say(number):
        trdsl.notices.warning(f"odd is {number % 2}")

    say(0)
    list(cluster.map(say, range(6)))
    say(1)
    assert caplog.record_tuples == [("trdsl", logging.WARNING, f"odd is {n}") for n in (0, 1)]


def test_tasks_hear_of_an_interruption(cluster):
    heard = cluster.map(lambda _: worker.stop_signal().wait(60), range(3), lambda: True)
    assert list(heard) == [True] * 3


def test_a_job_leaves_no_values_on_the_workers(client):
    def holders(shared):
        return client.run(lambda: any(shared.key in job.values for job in worker._jobs.values()))

    with connected(client) as cluster:
        shared = cluster.share(Path.cwd)
        list(cluster.map(lambda _: shared.get(), range(4)))
        assert all(holders(shared).values())
    assert not any(holders(shared).values())


def test_the_values_of_a_silent_client_are_dropped_without_another_job(client, cluster):
    def holders():
        return client.run(lambda: any(shared.key in job.values for job in worker._jobs.values()))

    def age():
        for job in worker._jobs.values():
            job.last_used -= 3600

    shared, deadline = cluster.share(Path.cwd), time.monotonic() + 30
    list(cluster.map(lambda _: shared.get(), range(4)))
    assert any(holders().values())
    client.run(age)
    while any(holders().values()) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not any(holders().values())
    assert len(list(cluster.map(lambda _: shared.get(), range(4)))) == 4
