from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from trdsl.mining.rounding import (
    common_step,
    round_steps,
    roundest_number,
    roundest_time,
    usual_gap,
)

numbers = st.floats(-1e9, 1e9).filter(lambda number: not 0 < abs(number) < 1e-9)


def test_times_are_round_on_the_clock():
    steps = round_steps(Fraction(1), in_seconds=True)
    assert roundest_time(3_400, 3_900, 3_500, steps) == 3_600
    assert roundest_time(3_400, 3_900, 3_600, round_steps(Fraction(1), in_seconds=False)) == 3_500
    assert roundest_time(7, 7, 7, steps) == 7


def test_numbers_have_few_digits():
    assert roundest_number(0.4987, 0.5012, 0.499) == 0.5
    assert roundest_number(361.2, 368.0, 362.0) == 365
    assert roundest_number(-0.1, 3, 2) == 0


@given(numbers, numbers)
def test_a_round_number_keeps_within_its_bounds(first, second):
    low, high = sorted((first, second))
    assert low == high or low < roundest_number(low, high, low) <= high


def test_the_grid_and_the_usual_gap_of_times():
    time, entity = np.array([5, 5, 11, 23, 2, 5, 95]), np.int32([0, 0, 0, 0, 1, 1, 1])
    assert (common_step(time), common_step(time, 5), common_step(time[:2], 5)) == (1, 3, 0)
    assert common_step(np.append(np.arange(0, 20_000, 10), 5)) == 5
    assert usual_gap(entity, time) == np.median([6, 12, 3, 90])
    assert usual_gap(entity[:2], time[:2]) == 0
