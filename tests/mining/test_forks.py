import multiprocessing
import os
import signal
import sys
import time

import polars as pl
import pytest

from trdsl.errors import notices
from trdsl.host.miner import Traits
from trdsl.host.mining_options import SharedOptions
from trdsl.mining.forks import in_forks
from trdsl.mining.search import Search
from trdsl.testing import simulate

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

ITEMS = range(24)


@pytest.fixture
def search():
    return Search(simulate("A[t] -> B[t+1]", anchors=10), SharedOptions(jobs=2), Traits(), None)


def test_results_keep_their_order_and_counts_add_up(search):
    def work(item):
        time.sleep(0.02)
        search.tried(item)
        return item, os.getpid()

    items, processes = zip(*in_forks(search, work, ITEMS, "items"), strict=True)
    assert list(items) == list(ITEMS)
    assert len(set(processes)) == 2
    assert search.candidates == sum(ITEMS)


@pytest.mark.parametrize("passing", [[], [7], [299], [150, 165, 166], [170, 177, 250]])
def test_the_first_to_pass_is_found_whoever_tries_it(search, passing, monkeypatch):
    # The test runner may have threads of its own, and a busy machine may start a copy late.
    monkeypatch.setattr("trdsl.mining.forks.may_fork", lambda items, jobs: True)
    monkeypatch.setattr("trdsl.mining.forks._ALONE_SECONDS", -1)
    here, copy_began = os.getpid(), multiprocessing.get_context("fork").Event()

    def passes(place):
        if os.getpid() != here:
            copy_began.set()
        elif place > 16:
            copy_began.wait(10)
        search.tried(os.getpid() != here)
        return place in passing

    assert search.first(passes, range(5, 300), "places") == min(passing, default=300)
    assert bool(search.candidates) == (passing != [7])


def test_what_a_dead_copy_did_is_done_again_and_counted_once(search):
    here, done_there = os.getpid(), []

    def work(item):
        time.sleep(0.01)
        search.tried(1)
        if os.getpid() != here:
            done_there.append(item)
        return os._exit(1) if len(done_there) == 2 else item

    assert in_forks(search, work, ITEMS, "items") == list(ITEMS)
    assert search.candidates == len(ITEMS)


@pytest.mark.parametrize("bad", [20, 21])
def test_an_error_is_raised_here(search, bad):
    with pytest.raises(ZeroDivisionError):
        in_forks(search, lambda item: time.sleep(0.005) or 1 / (item - bad), ITEMS, "items")


def test_a_copy_hears_of_an_interruption(search):
    here, deadline = os.getpid(), time.monotonic() + 30

    def work(item):
        time.sleep(0.02)
        if os.getpid() == here and item == ITEMS[-1]:
            search.interruption.set()
        while os.getpid() != here and not search.stopped and time.monotonic() < deadline:
            time.sleep(0.01)
        return os.getpid() != here and search.stopped

    assert any(in_forks(search, work, ITEMS, "items"))


def test_a_copy_that_waits_for_the_threads_of_polars_is_given_up(search):
    def work(item):
        time.sleep(0.01)
        return len(pl.select(pl.int_range(100_000) % (item + 1)).group_by("literal").len())

    assert in_forks(search, work, ITEMS, "items") == [item + 1 for item in ITEMS]


def test_the_program_may_ignore_its_children(search):
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        assert in_forks(search, lambda item: time.sleep(0.01) or item, ITEMS, "items") == [*ITEMS]
    finally:
        signal.signal(signal.SIGCHLD, before)


def test_what_a_copy_prints_or_warns_of_appears_once(search, tmp_path, monkeypatch, caplog):
    def work(item):
        time.sleep(0.01)
        print(item)
        notices.warning(f"{item}")

    with (tmp_path / "out").open("w") as out, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", out)
        in_forks(search, work, ITEMS, "items")
    assert sorted(map(int, (tmp_path / "out").read_text().split())) == [*ITEMS]
    assert sorted(map(int, caplog.messages)) == [*ITEMS]
