"""When alerts come, what is skipped, and what is remembered."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import trdsl
from trdsl.engine.monitor import tracker
from trdsl.host.installed import installed


def row(time, event, entity="x", **more):
    return {"entity": entity, "time": time, "event": event, **more}


def kinds(alerts):
    return [(alert.kind, alert.anchor, alert.time) for alert in alerts]


def test_a_hit_comes_with_its_row_and_a_miss_with_any_entitys():
    monitor = trdsl.Monitor("A[t] & !A[t-5,<t] -> B[t,t+5]")
    assert kinds(monitor.push(row(10, "A"))) == [("fired", 10, 10)]
    assert kinds(monitor.push(row(12, "B"))) == [("hit", 10, 12)]
    assert kinds(monitor.push(row(20, "A"))) == [("fired", 20, 20)]
    assert monitor.push(row(25, "C", "y")) == []
    assert kinds(monitor.push(row(26, "C", "y"))) == [("miss", 20, 25)]
    assert monitor.close() == []
    with pytest.raises(trdsl.TrdslError, match="closed"):
        monitor.push(row(30, "A"))


def test_one_batch_gives_the_times_at_which_its_alerts_were_certain():
    rows = [row(10, "A"), row(13, "B"), row(20, "A"), row(90, "C")]
    alerts = trdsl.Monitor("A[t] & !C[t,t+1] -> B[t,t+5]").push(pl.DataFrame(rows))
    expected = [("fired", 10, 11), ("hit", 10, 13), ("fired", 20, 21), ("miss", 20, 25)]
    assert kinds(alerts) == expected
    assert alerts.to_polars().rows() == [alert[:-1] for alert in alerts]


def test_a_state_fires_once_it_has_lasted_and_its_end_comes_later():
    rule = "state(Temp, min=30, lasting=5m)[t] -> t.duration<=7m"
    monitor, noon = trdsl.Monitor(rule), datetime(2024, 3, 1, 12)
    said = {}
    for minute, temp in enumerate([20, *[35] * 9, 20, 20]):
        for alert in monitor.push({"time": noon + timedelta(minutes=minute), "Temp": temp}):
            said[alert.kind] = minute
    assert said == {"fired": 6, "miss": 11}


def test_advance_takes_the_streams_kind_of_time():
    monitor = trdsl.Monitor("A[t] -> B[t,t+1h]")
    monitor.push(row("2024-03-01T12:00:00+02:00", "A"))
    assert monitor.advance("2024-03-01 13:00") == []
    [miss] = monitor.advance(datetime(2024, 3, 1, 11, 0, 0, 1, UTC))
    assert (miss.kind, miss.time) == ("miss", datetime(2024, 3, 1, 11, tzinfo=UTC))
    with pytest.raises(trdsl.TrdslError, match="give a date"):
        monitor.advance(5)


def test_late_and_bad_rows_are_reported_and_counted(caplog):
    monitor = trdsl.Monitor("A[t] -> B[t,t+5]", lateness=2)
    times = ["10", "8", "7", "soon", "9" * 18, "11"]
    alerts = monitor.push({"time": times, "event": [*"AAAAA", None]})
    assert [alert.anchor for alert in alerts] == [8, 10]
    assert (monitor.rows, monitor.late, monitor.bad) == (6, 1, 3)
    for said in (
        "row 3: 7 is before 10",
        "row 4, column 'time': 'soon'",
        "row 5: its",
        "row 6: it",
    ):
        assert said in caplog.text


def test_a_flood_of_late_rows_is_counted_but_not_all_listed(caplog):
    monitor = trdsl.Monitor("A[t] -> B[t,t+5]")
    monitor.push({"time": np.arange(1000, 0, -1), "event": ["C"] * 1000})
    assert (monitor.late, caplog.text.count("late row")) == (999, 103)


def test_a_time_with_an_odd_offset_spoils_only_its_row():
    monitor = trdsl.Monitor("A[t] -> B[t,t+5s]")
    monitor.push(row("2024-03-01 12:00:00", "A"))
    times = ["2024-03-01 12:00:01", "2024-03-01 12:00:02Z", "2024-03-01 12:00:03"]
    assert len(monitor.push({"entity": [*"xxx"], "time": times, "event": [*"AAA"]})) == 2
    assert monitor.bad == 1


def test_ticks_get_finer_without_changing_an_id():
    rules, rows = "A[t] -> B[t+0.1,t+0.2]", [row(1, "A"), row(1.125, "B"), row(2.0001, "A")]
    monitor = trdsl.Monitor(rules)
    singly = [alert for each in rows for alert in monitor.push(each)]
    assert kinds(singly) == [("fired", 1, 1), ("hit", 1, 1.125), ("fired", 2.0001, 2.0001)]
    assert singly == trdsl.Monitor(rules).push(rows)


def test_a_rule_that_needs_ends_waits_until_it_knows_whether_there_are_any(caplog):
    rule, rows = "A[t] -> active(I[t])", [row(1, "I", end=None), row(2, "A"), row(9, "C")]
    monitor = trdsl.Monitor(rule)
    assert [alert.kind for alert in monitor.push(rows)] == ["fired"]
    assert "--points" in caplog.text
    assert [alert.kind for alert in monitor.push(row(10, "I", "y", end=12))] == ["hit"]
    assert [alert.kind for alert in trdsl.Monitor(rule, points="I").push(rows)] == ["fired", "miss"]


@pytest.mark.parametrize(
    ("rule", "kept"),
    [
        ("A[t] & E[t]>1 -> B[t,t+5]", "the latest E of each entity"),
        ("A[t] -> count(B[t-inf,t])>3", "every record of B"),
        ("A[t] -> B[t,t+inf]", "+inf"),
        ("episode(A, B)[t] -> C[t]", "episode()"),
        ("E[t]>1 & episode(A, B, within=3)[t-9,t] -> mean(E[t,t+5])>1", None),
    ],
)
def test_unbounded_history_is_named_at_the_start(caplog, rule, kept):
    trdsl.Monitor(f"mine: {rule}")
    assert ("mine: needs unbounded history" in caplog.text) == bool(kept)
    assert (kept or "") in caplog.text


def test_a_series_that_never_has_a_value_is_reported_at_the_end(caplog):
    monitor = trdsl.Monitor("A[t]>1 -> B[t,t+5]")
    monitor.push([row(1, "A"), row(2, "B")])
    monitor.close()
    assert "values of 'A', and the stream never gave one" in caplog.text
    assert "'B'" not in caplog.text


def test_a_name_that_never_comes_is_reported_at_the_end(caplog):
    monitor = trdsl.Monitor("Dorr[t] -> B[t,t+5]")
    monitor.push([row(1, "Door"), row(2, "B")])
    monitor.close()
    assert "never had the name 'Dorr'; did you mean 'Door'?" in caplog.text


@pytest.mark.parametrize(
    "rule",
    [
        "A[t] & !B[t-20,t+20] -> C[t,t+100] as u & u.ticket==t.ticket",
        "episode(A, B, within=50)[t] -> mean(E[t-50,t.end])>0.5",
        "E[t]>0.5 -> active(I[t])",
        "any(A, ends(I))[t] -> t.value>1",
    ],
)
def test_the_state_does_not_grow_as_entities_pass(tmp_path, monkeypatch, rule):
    monkeypatch.setattr(tracker, "MOST_UNDECIDED", 10)
    monitor = trdsl.Monitor(rule, checkpoint=tmp_path / "state", points=["A"])
    random, sizes = np.random.default_rng(0), []
    for first in range(0, 50_000, 5000):
        time = pl.Series(np.arange(first, first + 5000))
        event = pl.Series(random.choice([*"ABCEI"], 5000))
        table = pl.select(
            entity=time // 100 * 10 + time % 10,
            time=time,
            event=event,
            end=pl.when(event == "I").then(time + 30),
            value=pl.when(event == "E").then(pl.Series(random.random(5000))),
            ticket="T" + (time // 40).cast(pl.String),
        )
        assert monitor.push(table)
        monitor.save()
        sizes.append((tmp_path / "state").stat().st_size)
    assert max(sizes) < 20_000


@pytest.mark.parametrize("prefix", [None, "e"])
def test_entities_that_leave_and_return_keep_their_labels_in_tables_of_any_size(prefix):
    random, rule, time = np.random.default_rng(0), "A[t] -> B[t,t+3000]", np.arange(80_000)
    entity = pl.Series(random.integers(0, 6000, len(time)) + time // 4000 % 9 * 2000)
    entity = prefix + entity.cast(pl.String) if prefix else entity
    event = random.choice([*"ABC"], len(time))
    table = pl.DataFrame({"entity": entity, "time": time, "event": event})
    monitor, alerts = trdsl.Monitor(rule), []
    for part in table.iter_slices(8000):
        late = part.head(1).with_columns(pl.col("time") - 9)
        for batch in (part[:2], pl.concat([part[2:9], late, part[9:7000]]), part[7000:]):
            alerts += monitor.push(batch)
    found = [(a.entity, a.anchor, a.kind) for a in alerts + monitor.close() if a.kind != "fired"]
    expected = trdsl.activations(rule, trdsl.load(table)).select("entity", "anchor", "verdict")
    assert (sorted(found), monitor.late) == (sorted(expected.rows()), 10)


def test_a_long_state_keeps_one_sample(tmp_path):
    monitor = trdsl.Monitor("state(E, min=1)[t] -> t.duration<5", checkpoint=tmp_path / "state")
    monitor.push({"time": np.arange(10_000), "E": np.full(10_000, 2)})
    monitor.save()
    assert (tmp_path / "state").stat().st_size < 3000
    assert kinds(monitor.push({"time": [10_000, 10_001], "E": [0, 0]})) == [("miss", 0, 10_000)]


def alone(data, source):
    """The records with no other in the next three ticks."""
    crowded = (np.diff(source.start) <= 3) & (np.diff(source.entity) == 0)
    return source.take(~np.append(crowded, False)[: len(source)])


def alone_so_far(data, known, source):
    return trdsl.Progress(alone(data, source), known - 3)


@pytest.mark.parametrize("frontier", [f"{__name__}:alone_so_far", None])
def test_a_plugins_source_declares_its_frontier_or_waits_for_the_end(frontier):
    source = trdsl.Source(summary="", build=f"{__name__}:alone", frontier=frontier, ends="ignored")
    hook = trdsl.hookimpl(lambda: {"alone": source})
    installed().register(SimpleNamespace(trdsl_sources=hook), "loners")
    try:
        monitor = trdsl.Monitor("alone(A)[t] -> A[t-3,<t]")
        early = [alert for time in (1, 3, 10, 20) for alert in monitor.push(row(time, "A"))]
        verdicts = [(a.kind, a.anchor) for a in early + monitor.close() if a.kind != "fired"]
    finally:
        installed().unregister("loners")
    assert verdicts == [("hit", 3), ("miss", 10), ("miss", 20)]
    assert len(early) == (4 if frontier else 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lateness": "-1"}, "--lateness takes"),
        ({"lateness": "5m"}, "--lateness: 5m needs a unit"),
        ({"until": 9}, "only 'entity'"),
        ({"since": 9}, "--from needs all"),
        ({"entity": "machine"}, "no column 'machine'"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(trdsl.TrdslError, match=message):
        trdsl.Monitor("A[t] -> B[t]", **options).push(row(1, "A"))


@pytest.mark.parametrize(
    ("window", "lateness", "time", "message"),
    [
        ("t+5", None, "2024-03-01 09:00", "5 has no unit, and the data is dated"),
        ("t+1h", None, 3, "1h needs a unit"),
        ("t+1h", 5, "2024-03-01 09:00", "--lateness: 5 has no unit"),
        ("t+5", "1h", 3, "--lateness: 1h needs a unit"),
    ],
)
def test_a_unit_is_never_guessed(window, lateness, time, message):
    monitor = trdsl.Monitor(f"A[t] -> B[t,{window}]", lateness=lateness)
    with pytest.raises(trdsl.TrdslError, match=message):
        monitor.push({"time": time, "event": "A"})
