import numpy as np
import pytest

from trdsl_episode.packing import ENTITY_BITS, packed, unpacked, without_oldest


@pytest.mark.parametrize("entities", [1, 3, 1 << ENTITY_BITS])
@pytest.mark.parametrize("steps", [300, 1 << 38])
def test_occurrences_come_back_as_they_were_less_the_oldest(entities, steps):
    random = np.random.default_rng(0)
    keys = np.unique(
        random.integers(0, steps, 99) << ENTITY_BITS | random.integers(0, entities, 99)
    )
    pieces = tuple(map(packed, np.array_split(keys, 9)))
    for dropped in (0, 1, 30, len(keys) - 1):
        kept = np.concatenate([*map(unpacked, without_oldest(pieces, dropped))])
        assert kept.tolist() == keys[dropped:].tolist()
    assert unpacked(packed(keys[-1:])) == keys[-1]


def test_a_frequent_episode_of_one_entity_takes_a_byte_an_occurrence():
    assert len(packed(np.arange(0, 5000, 50) << ENTITY_BITS)) == 100
