import functools
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from trdsl.cluster.effects import watched


def steps():
    found, counts, cells, total = [], Counter(a=1), np.zeros(3), 0
    state = SimpleNamespace(best=None, by_name={}, _cache={}, _lazy=None)

    def add(item):
        nonlocal total
        total += 1

    return {
        "list": lambda item: found.append(item),
        "counter": lambda item: counts.update("a"),
        "array": lambda item: cells.fill(1),
        "nonlocal": add,
        "inner function": lambda item: add(item),
        "field": lambda item: setattr(state, "best", 1),
        "dict field": lambda item: state.by_name.update(a=1),
        "item": lambda item: setattr(item, "score", 1),
        "partial": functools.partial(list.append, found),
        "reading": lambda item: (len(found), counts["b"], cells.sum(), state.best, item.score),
        "caching": lambda item: (state._cache.setdefault(1, 2), setattr(state, "_lazy", 3)),
    }


@pytest.mark.parametrize("name", steps())
def test_changes_are_told_from_reading_and_caching(name):
    work, item = steps()[name], SimpleNamespace(score=0)
    changed = watched(work, [item], but=None)
    work(item)
    assert changed() == (name not in ("reading", "caching"))
