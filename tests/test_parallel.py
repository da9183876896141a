import threading

import pytest

from trdsl.parallel import in_threads


def test_results_keep_the_order_of_the_items():
    together = threading.Barrier(3, timeout=10)

    def square(number):
        together.wait()
        return number * number

    assert in_threads(square, range(9), jobs=3) == [number * number for number in range(9)]


def test_the_earliest_item_s_error_is_raised_and_no_thread_is_left():
    before, later_failed = set(threading.enumerate()), threading.Event()

    def fail(number):
        if number:
            later_failed.set()
        later_failed.wait(10)
        raise IndexError(number)

    with pytest.raises(IndexError, match=r"^0$"):
        in_threads(fail, range(5), jobs=2)
    assert set(threading.enumerate()) <= before
