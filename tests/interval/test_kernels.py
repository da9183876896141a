"""Each kernel beside a slow twin, or beside scikit-learn."""

import itertools

import numpy as np
import pytest
from sklearn.cluster import AffinityPropagation, KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from trdsl_interval import clustering, density
from trdsl_interval.density import DELAYS, DURATIONS, Density
from trdsl_interval.extents import Peaks
from trdsl_interval.patterns import Instances, Pattern
from trdsl_interval.projection import Grid
from trdsl_interval.sequences import Sequences
from trdsl_interval.shuffling import timed_rivals

each_seed = pytest.mark.parametrize("seed", range(3))


def random_sequences(seed, count=60):
    random = np.random.default_rng(seed)
    sequence, start = np.sort(np.arange(count, dtype=np.int32) % 3), random.integers(0, 300, count)
    start = start[np.lexsort((start, sequence))]
    name, duration = random.integers(0, 3, count), random.integers(0, 40, count)
    horizon = (20, 90, 300)[seed]
    named = name, np.arange(count), [np.flatnonzero(name == each) for each in range(3)]
    offsets = np.searchsorted(sequence, range(4))
    return Sequences([*"ABC"], *named, 1, horizon, start, duration, sequence, offsets)


@each_seed
def test_the_tally_counts_each_start_that_an_interval_could_have_had(seed):
    s = random_sequences(seed)
    grid, reach = Grid(s, [0, 1]), 2 * s.horizon
    seen, expected = np.zeros((2, 3 * DURATIONS, DELAYS))
    for first in s.of_name[0]:
        sequence, time = np.flatnonzero(s.sequence == s.sequence[first]), s.start[first]
        opens, closes = s.start[sequence].min(), (s.start + s.duration)[sequence].max()
        margin = (closes - opens) // (len(sequence) - 1) + 1
        for other in sequence[(sequence != first) & (abs(s.start[sequence] - time) <= reach)]:
            delay = s.start[other] - time
            if (s.name[other] == 0) <= delay <= s.horizon:
                seen[grid.row[other], grid.column(delay)] += 1
            could = np.arange(opens - margin, closes + margin - s.duration[other] + 1) - time
            could = could[abs(could) <= reach + 1]
            columns = grid.column(could[(could >= 0) & (could <= s.horizon)])
            np.add.at(expected[grid.row[other]], columns, 1 / max(len(could), 1))
    found = grid.tally(Instances((0,), s.of_name[0][:, None]))
    np.testing.assert_array_equal(found[0].ravel(), seen.ravel())
    np.testing.assert_allclose(found[1].ravel(), expected[:-DURATIONS].ravel(), atol=1e-12)


@each_seed
@pytest.mark.parametrize("name", [0, 1])
def test_a_prefix_is_extended_by_each_later_interval_of_a_name(seed, name):
    s, cells = random_sequences(seed), np.zeros((DURATIONS, DELAYS), bool)
    grid, cells[1:7, 10:] = Grid(s, [0, 1]), True
    expected = [
        ([first, other], cells[grid.row[other] % DURATIONS, grid.column(delay)])
        for first, other in itertools.product(s.of_name[0], s.of_name[name])
        if s.sequence[first] == s.sequence[other]
        and (name == 0) <= (delay := s.start[other] - s.start[first]) <= s.horizon
    ]
    longer, dense = grid.extended(Instances((0,), s.of_name[0][:, None]), name, cells)
    assert list(zip(longer.intervals.tolist(), dense, strict=True)) == expected
    assert dense.any()


def test_dense_cells_are_the_best_rectangles_in_turn():
    random = np.random.default_rng(0)
    expected = random.uniform(0.5, 2, (DURATIONS, DELAYS))
    seen = random.poisson(expected).astype(float)
    seen[2:4, 10:13] += 20
    seen[6, 40:46] += 9
    seen[0, 1] += 50

    def evidence(cells):
        count, chance = (np.where(dense, 0, each)[cells].sum() for each in (seen, expected))
        enough = count >= max(5, 2 * chance)
        return count * np.log(count / chance) - count + chance if enough else 0

    dense = np.zeros(seen.shape, bool)
    rectangles = [
        np.s_[top:bottom, left : left + width]
        for top, bottom in itertools.combinations(range(DURATIONS + 1), 2)
        for width in density._WIDTHS
        for left in range(4, DELAYS - width + 1)
    ]
    while evidence(best := max(rectangles, key=evidence)) > 15:
        dense[best] = True
    assert dense.sum() == 12
    np.testing.assert_array_equal(Density(5, 15).cells(seen[None], expected[None], 4)[0], dense)


@each_seed
def test_counting_intervals_by_timing(seed):
    s = random_sequences(seed)
    firsts = s.of_name[1]
    pattern = Pattern((1, 0), None, np.array([0, 0, -20, 5]), np.array([0, 40, 50, 30]), None)
    assert timed_rivals(pattern, 1, s, firsts).tolist() == [
        sum(
            s.sequence[i] == s.sequence[first] and -20 <= s.start[i] - s.start[first] <= 50
            for i in np.flatnonzero((s.duration >= 5) & (s.duration <= 30))
            if i != first
        )
        for first in firsts
    ]


def blobs(seed):
    random = np.random.default_rng(seed)
    truth = np.arange(120) % 3
    return np.array([[0, 0], [12, 0], [0, 14]])[truth] + random.normal(size=(120, 2)), truth


@each_seed
@pytest.mark.parametrize("name", clustering.CLUSTERINGS)
def test_the_number_of_clusters_comes_from_the_data(name, seed):
    points, truth = blobs(seed)
    labels = clustering.CLUSTERINGS[name](points, np.random.default_rng(seed))
    assert adjusted_rand_score(labels, truth) == 1


def test_the_clusterings_agree_with_scikit_learn():
    points = np.random.default_rng(1).normal(size=(100, 2)) * [3, 1]
    labels = np.zeros(100, np.int64)
    clustering.lloyd(points.ravel(), np.array([0.1, 0.5, 0.9]), labels)
    centres = np.array([points[labels == k].mean(axis=0) for k in range(3)])
    assert KMeans(3, init=centres, n_init=1).fit_predict(points).tolist() == labels.tolist()

    similarity = -np.square(points[:, None] - points).sum(axis=2)
    np.fill_diagonal(similarity, preference := np.median(similarity))
    clustering.propagate(similarity.ravel(), standing := np.empty(100))
    peer = AffinityPropagation(damping=clustering.DAMPING, preference=preference, random_state=0)
    assert (standing > 0).sum() == len(peer.fit(points).cluster_centers_indices_)

    points, truth = blobs(0)
    peer = GaussianMixture(3, covariance_type="diag", reg_covar=clustering.LEAST_VARIANCE)
    peer.set_params(random_state=0).fit(points)
    assert clustering.mixture(points.ravel(), 3, 20, truth) == pytest.approx(
        120 * peer.score(points)
    )


@each_seed
def test_any_part_of_a_peak_gives_its_bounds_and_not_its_neighbours(seed):
    random = np.random.default_rng(seed)
    peak = random.integers([0, 34, 114], [1, 47, 127], (500, 3))
    neighbour = random.integers([0, 34, 134], [1, 47, 147], (500, 3))
    decoys = random.integers([0, 0, 0], [1, 100, 300], (1000, 3))
    cubes = np.concatenate([peak, neighbour, decoys])
    for part in (peak, peak[peak[:, 2] < 118], peak[:6]):
        low, high, inside = Peaks(cubes.T).covering(part.T)
        assert inside.tolist() == ((cubes >= low) & (cubes <= high)).all(axis=1).tolist()
        assert inside[:500].all()
        assert not inside[500:1000].any()
        assert inside[1000:].sum() < 0.1 * 500
