import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import trdsl
from trdsl.mining.judge import Judge

times = st.lists(st.tuples(st.integers(0, 1), st.integers(0, 40)), min_size=2, max_size=12)


def records(rows):
    entity, start = np.array(sorted(rows)).T
    return trdsl.Records(2, entity.astype(np.int32), start.copy())


@given(times, times)
def test_of_activations_whose_windows_overlap_only_the_first_counts(anchors, heads):
    # Three steps in a row make the grid's step 1, and so the window 4 wide.
    heads = [*heads, (0, 0), (0, 1), (0, 2)]
    data = trdsl.Dataset.from_records({"A": records(anchors), "B": records(heads)}, ["a", "b"])
    firsts = {}
    for entity, time in sorted(anchors):
        if time + 5 <= data.extent[1]:
            hit = any(own == entity and 2 <= head - time <= 5 for own, head in heads)
            firsts.setdefault((entity, time // 4), hit)
    trial = Judge(data, 0).trial(trdsl.parse("A[t] -> B[t+2,t+5]")[0])
    assert trial.hits.tolist() == list(firsts.values())


def test_chance_is_the_share_of_all_moments_with_a_head():
    rng = np.random.default_rng(0)
    own = {name: records([(0, t) for t in rng.integers(0, 10**5, 5_000)]) for name in "AB"}
    data = trdsl.Dataset.from_records(own, ["a", "b"])
    share = len(np.unique(own["B"].start[:, None] - np.arange(2, 6))) / 10**5
    trial = Judge(data, 0).trial(trdsl.parse("A[t] -> B[t+2,t+5]")[0])
    assert abs(trial.expected - share) < 0.015
