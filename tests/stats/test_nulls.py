import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trdsl.stats.nulls import Null
from trdsl.stats.rhythm import beat, period

rooms = st.lists(st.tuples(st.integers(-5, 60), st.integers(-5, 60)), min_size=1)


@given(rooms, st.integers(1, 9), st.none() | st.integers(1, 4), st.integers(1, 30))
def test_moves_stay_in_their_room(rooms, step, farthest, each):
    back, ahead = np.array(rooms).T
    draws = np.random.default_rng(0).random(len(rooms) * each)
    owner, shift = Null(step, farthest).moves(back.copy(), ahead.copy(), each, draws)
    for number, (before, after) in enumerate(rooms):
        allowed = {k * step for k in range(-60, 61) if 0 < abs(k) <= (farthest or 60)}
        allowed = {move for move in allowed if -max(before, 0) <= move <= max(after, 0)}
        made = shift[owner == number].tolist()
        assert len(made) == min(each, len(allowed))
        assert set(made) == allowed if len(allowed) <= each else set(made) <= allowed


@pytest.mark.parametrize("length", [86_400, 7_321])
def test_a_rhythm_is_found(length):
    rng = np.random.default_rng(0)
    times = rng.integers(0, 40, 3_000) * length + rng.normal(0, length / 30, 3_000).astype(int)
    cycles = period(times, [86_400]) / length
    assert cycles == pytest.approx(round(cycles), abs=0 if length == 86_400 else 0.02)


def test_random_times_have_no_rhythm():
    assert period(np.random.default_rng(0).integers(0, 10**7, 3_000), [86_400]) is None


@pytest.mark.parametrize(("length", "jitter"), [(60, 5), (1_000, 30), (10**9, 10**8)])
def test_a_beat_far_shorter_than_the_gaps_is_found(length, jitter):
    rng = np.random.default_rng(0)
    times = rng.integers(0, 200_000, 2_000) * length + rng.integers(0, jitter, 2_000)
    assert beat(np.sort(times)) == pytest.approx(length, rel=0.002)


def test_random_times_have_no_beat():
    assert beat(np.sort(np.random.default_rng(0).integers(0, 10**7, 3_000))) is None
