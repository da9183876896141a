import numpy as np
import pytest

from tests.fuzzy import naive
from trdsl_fuzzy.fuzzifying import FuzzySeries

CORNERS = np.array([(-np.inf, -np.inf, -1, 0.5), (0, 0, 1, 2), (-1, 0, 0, 1), (1, 9, 9, 9)])
POINTS = np.array([0, 0, 1, 2])


@pytest.mark.parametrize("body", [[1], [0, 2], [1, 2, 3], [3]])
def test_sums_and_fits_equal_plain_products(body):
    random = np.random.default_rng(0)
    values = np.where(random.random((3, 1000)) < 0.1, np.nan, random.normal(size=(3, 1000)))
    series = FuzzySeries(None, [], values, np.zeros(1000, int), [], POINTS, CORNERS)
    degrees = np.prod([naive.member(values[POINTS[i]], *CORNERS[i]) for i in body], axis=0)
    some = random.random(1000) < 0.7
    sums = series.sums(np.array([[2, 3, -1], [*body, -1, -1][:3]]), np.flatnonzero(some))
    assert sums[1] == pytest.approx([np.nansum(degrees[some]), np.isfinite(degrees[some]).sum()])
    fitting = (degrees >= min(0.5, np.nanmax(degrees))) & some
    assert series.fitting(np.array(body), but=~some).tolist() == np.flatnonzero(fitting).tolist()
