import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

import trdsl
from tests.lagged.series import dataset
from trdsl.host.mining_options import SharedOptions
from trdsl.mining import itemsets
from trdsl.mining.bitsets import cells, shifted
from trdsl.mining.itemsets import ItemsetSearch, count, packed, unpacked


@pytest.fixture(scope="module")
def search():
    return trdsl.Search(dataset({"a": [1, 2]}), SharedOptions(), trdsl.Traits(), None)


def subsets(size, most):
    return [s for n in range(1, most + 1) for s in itertools.combinations(range(size), n)]


def evidence(body, head):
    table = np.array([[(b & h).sum() for h in (head, ~head)] for b in (body, ~body)])
    if not (table.sum(0).all() and table.sum(1).all()):
        return 0
    statistic = chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    return math.copysign(statistic / 2, table[0, 0] * table[1, 1] - table[0, 1] * table[1, 0])


def naive(wanted, left, right, kinds):
    for body, head in itertools.product(
        subsets(len(left), wanted.body_items), subsets(len(right), wanted.head_items)
    ):
        used = [kinds[i] for i in body] + [kinds[len(left) + i] for i in head]
        if len({*used}) < len(used) or (
            wanted.chained and used[: len(body)] != [*range(len(body))]
        ):
            continue
        one, other = left[[*body]].all(0), right[[*head]].all(0)
        hits = (one & other).sum()
        enough = hits >= wanted.least_hits and one.sum() >= wanted.least_bodies
        if not enough or hits < wanted.confidence * one.sum():
            continue
        if wanted.least_evidence:
            score = evidence(one, other)
            shorter = [*itertools.combinations(body, len(body) - 1)][: 1 if wanted.chained else 9]
            wider = [left[[*items]].all(0) for items in shorter if items]
            rivals = [w for w in wider if (w & other).sum() >= wanted.confidence * w.sum()]
            if score < wanted.least_evidence or any(evidence(w, other) >= score for w in rivals):
                continue
        yield body, head, hits, one.sum(), other.sum()


@settings(max_examples=40)
@given(
    st.integers(0, 10**6),
    st.sampled_from([1, 40, 64, 150]),
    st.builds(
        ItemsetSearch,
        body_items=st.integers(1, 3),
        head_items=st.integers(1, 2),
        least_bodies=st.integers(1, 12),
        least_hits=st.integers(1, 6),
        confidence=st.sampled_from([0, 0.25, 0.5]),
        chained=st.booleans(),
        least_evidence=st.sampled_from([0, 0.2]),
        for_each_head=st.just(0),
    ),
)
def test_the_search_equals_trying_every_pair_of_itemsets(search, seed, rows, wanted):
    rng = np.random.default_rng(seed)
    left, right, among = rng.random((6, rows)) < 0.6, rng.random((3, rows)) < 0.6, rng.random(rows)
    among, kinds = among < 0.9, [0, 0, 1, 1, 2, 3, 3, 4, 5]
    bits = [np.stack([*map(packed, side)]) for side in (left, right)]
    found = wanted.run(*bits, kinds, packed(among), search)
    left, right = left[:, among], right[:, among]
    assert sorted(rule[:5] for rule in found) == sorted(naive(wanted, left, right, kinds))
    for rule in itertools.islice(found, 5):
        expected = evidence(left[[*rule.body]].all(0), right[[*rule.head]].all(0))
        assert rule.evidence == pytest.approx(expected, abs=1e-9)


def test_only_the_best_rules_for_each_head_are_kept(search):
    bits = np.stack([*map(packed, np.random.default_rng(0).random((400, 300)) < 0.5)])
    given = bits[:-2], bits[-2:], range(400), packed(np.ones(300, bool)), search
    every = sorted(ItemsetSearch(body_items=1).run(*given), key=lambda rule: -rule.evidence)
    best = [[rule for rule in every if rule.head == (head,)][:3] for head in (0, 1)]
    assert [*ItemsetSearch(body_items=1, for_each_head=3).run(*given)] == best[0] + best[1]


def test_too_many_rules_are_refused(search, monkeypatch):
    monkeypatch.setattr(itemsets, "MOST_FOUND", 10)
    bits = np.stack([packed(np.ones(5, bool))] * 6)
    with pytest.raises(trdsl.TrdslError, match="more than 10 rules"):
        ItemsetSearch(body_items=2).run(bits[:4], bits[4:], range(6), bits[0], search)


def test_bits_round_trip():
    flags = np.random.default_rng(0).random(131) < 0.5
    assert (unpacked(packed(flags))[:131] == flags).all()
    assert count(packed(flags)) == flags.sum()


def test_bodies_anywhere_count_towards_their_least_alone(search):
    body, head, among = (packed(np.arange(100) < end)[None] for end in (40, 5, 10))
    given = body, head, [0, 1], among[0], search
    assert not ItemsetSearch(body_items=1, least_bodies=40).run(*given)
    [rule] = ItemsetSearch(body_items=1, least_bodies=40, bodies_anywhere=True).run(*given)
    assert (rule.hits, rule.bodies) == (5, 10)


@pytest.mark.parametrize("steps", [-130, -64, -1, 0, 1, 63, 64, 199])
def test_shifted_bits_equal_their_twin(steps):
    rows, later = np.random.default_rng(0).random((3, 200)) < 0.5, np.arange(200) + steps
    within = (later >= 0) & (later < 200)
    found = shifted(np.stack([*map(packed, rows)]), steps, packed(within))
    assert (unpacked(found.ravel()).reshape(3, -1)[:, :200] == rows[:, later % 200] & within).all()


def test_cells_equal_their_twin():
    body, head, among = flags = np.random.default_rng(0).random((3, 333)) < 0.5
    expected = [(each & among).sum() for each in (body & head, body, head, among)]
    assert [*cells(*map(packed, flags))] == expected
