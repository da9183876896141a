import numpy as np
import pytest

from trdsl.data import grouping, ordering
from trdsl.data.ordering import sort_together


@pytest.mark.parametrize("length", [1, 100, 150_000])
@pytest.mark.parametrize("span", [3, 2**40, 2**61])
@pytest.mark.parametrize("entities", [1, 2**20])
@pytest.mark.parametrize("rising", [False, True])
def test_against_lexsort(length, span, entities, rising):
    random = np.random.default_rng(0)
    entity = random.integers(0, entities, length, np.int32)
    start = random.integers(-span, span, length)
    if rising:
        start.sort()
    order = np.lexsort((start, entity))
    for others in ([], [np.arange(length)]):
        found = [entity.copy(), start.copy(), *others]
        sort_together(found[0], found[1], others)
        assert all(map(np.array_equal, found, [entity[order], start[order], order]))


@pytest.mark.parametrize("entities", [2, 700])
def test_a_long_log_is_grouped_by_counting(entities, monkeypatch):
    random, calls, group = np.random.default_rng(0), [], grouping.group_by_entity
    monkeypatch.setattr(ordering, "_LONG", 0)
    monkeypatch.setattr(grouping, "group_by_entity", lambda *given: calls.append(group(*given)))
    entity, start = random.integers(0, entities, 5000, np.int32), random.integers(-99, 99, 5000)
    start.sort()
    arrays = [entity, start, random.random(5000), np.arange(5000, dtype=np.int16)]
    expected = [array[np.lexsort((start, entity))] for array in arrays]
    sort_together(entity, start, arrays[2:])
    assert calls
    assert all(map(np.array_equal, arrays, expected))
