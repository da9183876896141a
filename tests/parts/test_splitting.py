import pickle
from random import Random

import pytest

from tests.strategies import load_rows, random_rows
from trdsl.parts.part import Margin
from trdsl.parts.splitting import split
from trdsl.parts.store import Needed, Store


def listed(data, name, low=-1e9, high=1e9):
    records = data[name]
    return [
        (data.entities[entity], start, end, data.first[entity], data.last[entity])
        for entity, start, end in zip(records.entity, records.start, records.ends, strict=True)
        if low <= start < high
    ]


@pytest.mark.parametrize("size", [3, 20, 90])
@pytest.mark.parametrize("seed", range(4))
def test_each_record_is_owned_once_and_seen_through_the_margins(seed, size):
    data = load_rows(random_rows(Random(seed), 200))
    margins = dict.fromkeys("AIE", Margin(2, 3))
    parts = pickle.loads(
        pickle.dumps(split(Store.of(data, Needed(frozenset(margins))), margins, size))
    )
    loaded = [(part.load(), *part.owned) for part in parts]
    assert len(parts) > 1 or size == 90
    for name in margins:
        owned = [row for part, low, high in loaded for row in listed(part, name, low, high)]
        assert owned == listed(data, name)
        for part, low, high in loaded:
            near = [row for row in listed(data, name, low - 2, high + 3) if row[0] in part.entities]
            assert listed(part, name, low - 2, high + 3) == near
