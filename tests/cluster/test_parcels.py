import functools
import threading

import numpy as np

from trdsl.cluster.parcels import Known


class Node:
    def __init__(self, *parts):
        self.parts, self.lock = parts, threading.Lock()
        self.size = functools.cache(self._size)

    def _size(self):
        return len(self.parts)


def test_what_both_sides_have_is_not_sent():
    here, there = np.zeros(100_000), np.ones(100_000)
    parcel, _ = Known([here]).pack(lambda: here.sum())
    work, _ = Known([there]).unpack(parcel)
    assert work() == 100_000
    assert len(parcel.pickled) < 2000
    assert not parcel.arrays


def test_what_a_result_mentions_comes_home_as_the_original():
    leaf = Node()
    parcel, here = Known([]).pack(Node(leaf, np.arange(100_000)))
    copy, there = Known([]).unpack(parcel)
    assert copy.parts[0] is not leaf
    assert (copy.size(), copy.parts[1][-1], copy.lock.locked()) == (2, 99_999, False)

    answer, _ = there.pack(Node(copy.parts[0]))
    result, _ = here.unpack(answer)
    assert result.parts[0] is leaf
