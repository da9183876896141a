import math
from collections import Counter

import numpy as np
import polars as pl
import pytest

import trdsl
from tests.shape import naive
from tests.shape.simulated import dataset
from trdsl_shape import tracks
from trdsl_shape.drawing import curves
from trdsl_shape.source import shape

RAMP = "shape(x, curve=[0,1,2,3], step=1, match=1)"


def random_case(seed, size=150):
    """Uneven and repeated times, gaps, empty samples, flat stretches and ties."""
    random = np.random.default_rng(seed)
    tables = []
    for entity in "abc":
        time = random.choice([0, 1, 2, 9], size, p=[0.1, 0.84, 0.05, 0.01]).cumsum() - 20
        x = random.integers(-1, 2, size).cumsum().astype(float)
        x[random.random(size) < 0.02] = np.nan
        tables.append(pl.DataFrame({"entity": entity, "time": time, "x": x}).fill_nan(None))
    points, step = int(random.integers(3, 9)), int(random.integers(1, 4))
    curve, *rivals = (tuple(random.permutation(points).tolist()) for _ in range(1 + seed % 3))
    keywords = {"curve": curve, "step": step, "match": 0.4, "rivals": tuple(rivals)}
    if seed % 4 == 3:
        keywords |= {"frames": 2 * step, "stretch": 0.3 * (seed % 8 == 3)}
    return pl.concat(tables).sort("time", maintain_order=True), keywords


@pytest.mark.parametrize("seed", range(24))
def test_it_equals_its_twin(seed):
    table, keywords = random_case(seed)
    data = trdsl.load(table)
    x, found = data["x"], shape(data, data["x"], **keywords)
    assert len(found)
    for entity in range(3):
        own, mine = x.take(x.entity == entity), found.take(found.entity == entity)
        expected = naive.matches(zip(own.start.tolist(), own.value, strict=True), **keywords)
        assert np.column_stack([mine.start, mine.end, mine.value]) == pytest.approx(
            np.reshape(expected, (-1, 3)), abs=2e-6
        )


@pytest.mark.parametrize("seed", range(8))
def test_the_monitor_agrees_and_does_not_wait_for_the_end(seed):
    table, keywords = random_case(seed)
    written = ", ".join(f"{key}={np.array(v).tolist()}" for key, v in keywords.items())
    rules = trdsl.parse(f"let s = shape(x, {written})\ns[t] -> s[>t,t+12]")
    monitor, size = trdsl.Monitor(rules), 5 + 3 * seed
    early = [a for at in range(0, len(table), size) for a in monitor.push(table.slice(at, size))]
    alerts = [*early, *monitor.close()]
    rows = trdsl.activations(rules, trdsl.load(table))
    expected = Counter(zip(rows["entity"], map(int, rows["anchor"]), rows["verdict"], strict=True))
    assert (
        Counter((a.entity, int(a.anchor), a.kind) for a in alerts if a.kind != "fired") == expected
    )
    assert len(early) > len(alerts) / 2


def starts(source, x):
    verdicts = trdsl.Evaluator(dataset(x=x)).verdicts(f"{source}[t] -> x[t]")
    return verdicts.anchors.start.tolist()


def test_level_and_size_do_not_matter_and_a_flat_window_is_no_match():
    quiet = np.array([0, 0, 0, 0, 0, 1, 2, 3, 0, 0, 0, 0, 0])
    for x in (quiet, 1e9 + quiet / 1024, quiet * 1e-30 - 1e-29):
        assert starts(RAMP, x) == [4]
    assert starts(RAMP.replace("match=1", "match=0"), [0.1] * 20) == []


def test_a_wild_value_spoils_only_its_own_windows():
    assert starts(RAMP, [1e300, math.inf, 5, 5, 0, 1, 2, 3, 0]) == [4]


def test_a_series_with_no_whole_window_is_reported(caplog):
    assert starts(RAMP, [0, 1, 2]) == starts(RAMP, [0, 1, math.nan, 2, 3]) == []
    assert caplog.text.count("shorter than the curve, or step= is shorter than its gaps") == 2


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ("curve=[1,1,1], step=1", "flat curve"),
        ("curve=[1,2], step=1", "3 to 1000 points"),
        ("curve=[1,2,inf], step=1", "finite"),
        ("curve=[1,2,3], step=0", "longer than 0"),
        ("curve=[1,2,3]", "needs step="),
        ("curve=[1,2,3], step=1, match=80", "from 0 to 1"),
        ("curve=[1,2,3], step=1, rivals=[[1,2]]", "needs 3 points"),
        ("curve=[1,2,3], step=1, rivals=[1,2,3]", "list of lists"),
        ("curve=[1,2,3], step=2, frames=1", "whole number of steps"),
        ("curve=[1,2,3], step=1, stretch=0.2", "needs frames="),
    ],
)
def test_bad_arguments(keywords, message):
    with pytest.raises(trdsl.TrdslError, match=message):
        starts(f"shape(x, {keywords})", range(9))


def test_curves_are_drawn_at_their_times():
    [rule] = trdsl.parse(f"{RAMP}[t] -> shape(y, curve=[5,1,0], step=2)[t+10,t+12]")
    figure = curves(rule)
    [body], [head] = (lane.marks for lane in figure.lanes)
    assert [lane.name for lane in figure.lanes] == ["x", "y"]
    assert (body.y, body.role) == ([0, 1, 2, 3], "body")
    assert (head.x, head.y, head.role) == ([11, 13, 15], [5, 1, 0], "head")
    assert curves(trdsl.parse("A[t] -> B[t+1]")[0]) is None


@pytest.mark.parametrize("frames", [None, 3])
def test_matches_are_the_same_in_blocks_of_any_size(frames, monkeypatch):
    data = dataset(x=np.random.default_rng(0).integers(4, size=2000))
    curves = {"curve": (0, 1, 2, 3, 4, 5), "rivals": ((0, 1, 3, 3, 1, 0),)}
    given = curves | {"step": 1, "match": 0.5, "frames": frames}
    whole = shape(data, data["x"], **given)
    monkeypatch.setattr(tracks, "_STEPS_AT_ONCE", 37)
    assert shape(data, data["x"], **given).start.tolist() == whole.start.tolist() != []
