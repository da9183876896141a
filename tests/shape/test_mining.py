import itertools

import numpy as np
import polars as pl
import pytest

import trdsl
from tests.shape import naive
from tests.shape.simulated import (
    BELL,
    CYLINDER,
    FUNNEL,
    bell_cylinder_funnel,
    cbf,
    dataset,
    ramp_then_fall,
)
from trdsl.stats.rates import divergence
from trdsl.testing import check_miner
from trdsl_shape.j_measure import FIGURES, best_windows


def starts(rule, side, data):
    source = rule.preamble.expanded(side.window.source)
    name = source.arguments[0]
    return trdsl.Evaluator(data).verdicts(f"{source}[t] -> {name}[t]").anchors.start


def lags(rule):
    [piece] = rule.head.window.pieces
    return int(piece.low.offset.value), int(piece.high.offset.value)


@pytest.mark.parametrize(
    ("offset", "options"),
    [
        (0, {"window": 100, "clusters": 3}),
        (37, {"window": 100, "clusters": 3}),
        (0, {"window": 100, "clusters": 3, "domain": "dct"}),
        (0, {}),
    ],
)
def test_it_recovers_the_rules_of_cylinders_bells_and_funnels(offset, options):
    kinds = np.array(bell_cylinder_funnel(300))
    data = dataset(x=cbf(kinds)[offset:])
    found = set()
    for rule in trdsl.mine("shape", data, **options):
        frames = (
            (starts(rule, side, data) + offset + 50) // 100 for side in (rule.body, rule.head)
        )
        found.add((*(np.bincount(kinds[each]).argmax() for each in frames), lags(rule)))
    planted = [(BELL, CYLINDER), (CYLINDER, FUNNEL), (FUNNEL, BELL)]
    assert found == {(*pair, (100, 100)) for pair in planted}


@pytest.mark.parametrize(("lag", "walk"), [(57, False), (23, False), (71, True)])
def test_a_ramp_is_followed_by_a_fall_at_any_offset_and_in_new_data(lag, walk):
    x, y, _ = ramp_then_fall(15_000, lag, walk=walk)
    rules = trdsl.mine("shape", dataset(x=x, y=y), window=20)
    assert len(rules) <= 3
    best, (low, high) = rules[0], lags(rules[0])
    assert low <= lag <= high <= low + 20
    x, y, planted = ramp_then_fall(15_000, lag, seed=1, walk=walk)
    new = dataset(x=3 * x + 50, y=y - 7)
    [result] = trdsl.evaluate(str(rules[:1]), new)
    assert result.confidence > 0.7
    for side, at in ((best.body, planted), (best.head, planted + lag)):
        assert (np.abs(starts(best, side, new)[:, None] - at).min(0) < 10).mean() > 0.85


@pytest.mark.parametrize(("size", "window"), [(3_000, None), (100_000, 8), (30_000, 20)])
@pytest.mark.parametrize("walk", [True, False])
def test_noise_gives_no_rules(size, window, walk):
    x, other = np.random.default_rng(size).normal(size=(2, size))
    x, y = (each.cumsum() if walk else each for each in (x, x + other / 2))
    assert not trdsl.mine("shape", dataset(x=x, y=y), window=window)


@pytest.mark.parametrize("align", ["free", "frames"])
def test_all_equals_a_brute_force_count(align):
    x, y, _ = ramp_then_fall(600, 13, length=2)
    data, stride = dataset(x=x, y=y), 8 if align == "frames" else 1
    options = {
        "window": 8,
        "clusters": 3,
        "match": 0.6,
        "horizon": 24,
        "align": align,
        "stretch": 0,
    }
    rules = trdsl.mine("shape", data, all=True, **options)
    found = {}
    for let in rules.preamble.lets:
        keywords = trdsl.Rule(None, None, notes=let.source.keywords).plain_notes()
        samples = enumerate(data[let.source.arguments[0].text].value)
        found[let.name.text] = [start for start, _, _ in naive.matches(samples, **keywords)]
    windows = [(8, 24), *((lag, lag) for lag in range(8, 25, stride))]
    places = 75 if align == "frames" else 593
    counted = {
        (a, b, window): naive.measures(found[a], found[b], *window, 599, stride, places)
        for a, b, window in itertools.product(found, found, windows)
    }
    mined = {}
    for result in trdsl.evaluate(rules, dataset(x=x, y=y)):
        rule = result.rule
        assert result.hits == rule.plain_notes()["hits"]
        key = (rule.body.window.source.text, rule.head.window.source.text, lags(rule))
        mined[key] = (result.hits, result.misses, rule.plain_notes()["j"])
    assert len(mined) > 40
    assert mined == {
        key: pytest.approx(each, rel=0.006) for key, each in counted.items() if each[0]
    }
    ranks = [j for _, _, j in mined.values()]
    assert ranks == sorted(ranks, reverse=True)


@pytest.mark.parametrize("in_frames", [False, True])
def test_each_best_window_equals_its_twin(in_frames):
    random, usual = np.random.default_rng(0), np.arange(1, 13) / 40
    body, *heads = (np.unique(random.integers(300, size=60)) for _ in range(9))
    best, ends = np.zeros((8, FIGURES)), np.cumsum([*map(len, heads)])
    given = np.concatenate(heads), ends, np.tile(usual, 8), 5, np.arange(12, 0, -1), in_frames
    best_windows(body, 0.5, *given, 0.3, np.zeros(15 * 12, np.int64), best.ravel())
    for head, (score, _, first, more) in zip(heads, best, strict=True):
        scores = {}
        for low, high in itertools.combinations_with_replacement(range(5, 17), 2):
            confidence = naive.measures(body, head, low, high, 0, 1, 300)[0] / len(body)
            if confidence >= 0.3 and confidence > usual[high - low]:
                j = 0.5 * divergence(confidence, usual[high - low])
                scores[low, high] = j / high**0.5 if in_frames else j
        assert score == pytest.approx(max(scores.values()))
        assert score == pytest.approx(scores[5 + first, 5 + first + more])


@pytest.fixture(scope="module")
def ramps():
    return ramp_then_fall(8_000)[:2]


def test_it_keeps_the_contract(ramps):
    check_miner("shape", dataset(x=ramps[0], y=ramps[1]), window=20)


@pytest.mark.parametrize(("timing", "window"), [("exactly", (57, 57)), ("within", (20, 57))])
def test_timing(ramps, timing, window):
    data = dataset(x=ramps[0], y=ramps[1])
    [rule] = trdsl.mine("shape", data, window=20, timing=timing, target="y")
    assert lags(rule) == pytest.approx(window, abs=2)


def test_dated_uneven_samples_with_gaps_through_the_command_line(cli, tmp_path):
    x, y, _ = ramp_then_fall(20_000, lag=120, length=40)
    random = np.random.default_rng(0)
    seconds = 60 * np.arange(len(x)) + random.integers(-20, 20, len(x))
    table = pl.DataFrame({"time": (1000 * seconds).astype("M8[ms]"), "x": x, "y": y})
    kept = (random.random(len(x)) > 0.03) & (np.arange(len(x)) // 1000 != 7)
    table.filter(kept).write_csv(log := tmp_path / "log.csv")
    done = cli("mine", "shape", log, "--window", "1h", "-o", rules := tmp_path / "shapes.trl")
    assert "chose" in done.err
    assert cli("check", "--strict", rules).status == cli("test", rules, log).status == 0
    best = trdsl.parse(rules)[0]
    assert best.confidence.percent > 80
    assert abs(best.head.window.pieces[0].low.offset.seconds - 7200) <= 600
    assert cli("report", rules, log, "-o", page := tmp_path / "page.html").status == 0
    assert "any window of its shape" in page.read_text()


def test_a_flat_series_is_named_and_the_others_are_mined(ramps, caplog):
    assert trdsl.mine("shape", dataset(x=ramps[0], y=ramps[1], z=np.full(8_000, 0.1)), window=20)
    assert "'z' has no shapes: it is flat" in caplog.text


@pytest.mark.parametrize(
    ("time", "options", "message"),
    [
        (range(50), {"window": 100}, "shorter than the window of 100"),
        ([t for t in range(900) if t % 90 < 30], {"window": 60}, "every window of 60 has a gap"),
        (range(500), {"window": 2}, "must hold 3 to 1000 steps"),
        (range(500), {"window": 20, "horizon": 10}, "would overlap its body"),
        (range(5000), {"window": 20, "horizon": 4000}, "over 1,000 steps"),
        (range(500), {"series": "X"}, "did you mean 'x'"),
        (range(1), {}, "none has two samples"),
    ],
)
def test_bad_input(time, options, message):
    with pytest.raises(trdsl.TrdslError, match=message):
        trdsl.mine("shape", dataset(time, x=np.sin(time)), **options)
