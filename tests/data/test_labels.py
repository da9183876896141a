import numpy as np
import polars as pl
import pytest

from trdsl.data.labels import Entities, Labels


@pytest.mark.parametrize("kind", [Labels, Entities])
@pytest.mark.parametrize("distinct", [3, 100_000])
def test_each_cell_gets_its_text_back(kind, distinct):
    random, labels = np.random.default_rng(0), kind()
    ids = random.integers(0, distinct, (4, 20_000))
    batches = [
        pl.Series(ids[0]),
        pl.Series([f" {number}" if number else " " for number in ids[1]]),
        pl.Series([str(number) if number else None for number in ids[2]]),
        pl.Series(ids[3], dtype=pl.Float64),
    ]
    codes = np.array([labels.encode(batch) for batch in batches])
    texts, places = labels.ordered()
    ids[1:3][ids[1:3] == 0] = -1
    assert texts == tuple(map(str, np.unique(ids[ids >= 0])))
    np.testing.assert_equal(np.array([*map(int, texts), -1])[places[codes]], ids)
    assert kind is Entities or len(labels) == len(texts)


def test_an_empty_cell_is_not_zero():
    labels = Labels()
    assert [labels.encode(pl.Series([cell]))[0] for cell in (0, "", "0")] == [0, -1, 0]


def test_codes_go_by_first_appearance():
    assert Labels().encode(pl.Series(["z", "a", None, "z ", "m"])).tolist() == [0, 1, -1, 0, 2]
