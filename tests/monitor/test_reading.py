"""A stream's rows are read as the loader reads them, by the converter or by the quick path."""

from collections import Counter
from datetime import datetime, timedelta
from random import Random
from zoneinfo import ZoneInfo

import polars as pl
import pytest

import trdsl
from trdsl.engine.monitor import monitor as monitor_module

START = datetime(2024, 3, 30, 20)
ROME = ZoneInfo("Europe/Rome")
DATED = "unit 1h\nA[t] & hour(t)!=4 -> B[t,t+1] as u & u.tag==t.tag\nE[t]>1 -> t.ok==1"
PLAIN = "A[t] -> B[t,t+60] as u & u.tag==t.tag\nE[t]>1 -> t.ok==1"


def date(minute):
    return START + timedelta(minutes=minute)


def instant(minute):
    return date(minute).replace(tzinfo=ZoneInfo("UTC")).astimezone(ROME)


TIMES = {
    "integers": (int, PLAIN, {}),
    "floats": (lambda minute: minute / 0.8, PLAIN, {}),
    "decimals as text": (lambda minute: f"{minute}.50", PLAIN, {}),
    "decimal commas": (lambda minute: f"{minute},5", PLAIN, {}),
    "datetimes": (date, DATED, {}),
    "zoned datetimes": (instant, DATED, {}),
    "ISO": (lambda minute: date(minute + 0.001).isoformat(), DATED, {}),
    "offsets": (lambda minute: instant(minute).isoformat(), DATED, {}),
    "day first": (lambda minute: f"{date(minute):%d/%m/%Y %H:%M}", DATED, {}),
    "a zone": (lambda minute: f"{instant(minute):%F %T}", DATED, {"timezone": "Europe/Rome"}),
    "epoch": (lambda minute: 1_700_000_000 + 60 * minute, DATED, {"time_format": "epoch"}),
}


def verdicts(alerts):
    return Counter((a.rule, a.entity, a.anchor, a.kind) for a in alerts if a.kind != "fired")


def assert_equals_eval(rules, rows, **options):
    table = pl.DataFrame(rows, infer_schema_length=None)
    expected = trdsl.activations(rules, trdsl.load(table, **options))
    expected = Counter(expected.select("rule", "entity", "anchor", "verdict").rows())
    assert len({verdict for *_, verdict in expected}) > 1
    monitor = trdsl.Monitor(rules, **options)
    assert verdicts([a for row in rows for a in monitor.push(row)] + monitor.close()) == expected
    monitor = trdsl.Monitor(rules, **options)
    assert verdicts(monitor.push(table.to_pandas()) + monitor.close()) == expected


@pytest.mark.parametrize("form", TIMES)
def test_each_form_of_time(form):
    (write, rules, options), random = TIMES[form], Random(1)
    rows = [
        {
            "case": random.choice(["7", "007", " 7 "]),
            "timestamp": write(minute),
            "activity": random.choice("AB"),
            "tag": random.choice(["p", "q", None]),
            "E": random.choice(["0.5", "2", "NA", None]),
            "ok": random.choice(["1", "0"]),
        }
        for minute in range(0, 600, 15)
    ]
    assert_equals_eval(rules, rows, **options)


def test_a_table_of_series_and_labels():
    random = Random(2)
    rows = [
        {
            "time": time,
            "E": random.choice([1.0, 3.0, None]),
            "fault": random.choice(["x", "y", None]),
        }
        for time in range(40)
    ]
    assert_equals_eval("E[t]>2 -> fault.x[t,t+2]\nany()[t] -> count(E[t-1,t+1])>2", rows)


def test_a_column_named_like_an_event_and_keys_that_come_late():
    rows = [
        {"time": 1, "event": "A"},
        {"time": 2, "event": "CRP", "CRP": 9},
        {"time": 3, "event": "A", "CRP": 1},
        {"time": 4, "Temp": 2},
        {"time": 5, "event": "A"},
        {"time": 6, "event": "I", "end": 9},
    ]
    assert_equals_eval("A[t] -> CRP[t]>5 & Temp[t+1]>1\nI[t] -> t.duration<3", rows)


def typed_table(write, cases):
    random = Random(3)
    rows = [
        {
            "case": random.choice(cases[: 2 + minute // 300]),
            "time": write(minute),
            "end": random.choice([None, write(minute + 2)]),
            "event": random.choice("ABC"[: 2 + minute // 400]),
            "E": random.choice([0.5, 2.0, None]),
        }
        for minute in range(1000)
    ]
    return pl.DataFrame(rows)


@pytest.mark.parametrize("write", [int, date, lambda minute: date(minute + 0.0001)])
@pytest.mark.parametrize("cases", [[7, -3, 10**12, 0], ["7", "007", "x", " x "]])
def test_typed_tables_are_read_as_the_loader_reads_them(write, cases, monkeypatch):
    table = typed_table(write, cases)
    rules = "unit 1m\nA[t] & E[t]>1 -> B[t,t+9] as u & u.duration>1\nC[t] -> A[t-5,t]"
    expected = trdsl.activations(rules, trdsl.load(table))
    monitor, (first, *plain, padded) = trdsl.Monitor(rules), table.iter_slices(200)
    alerts = list(monitor.push(first))
    with monkeypatch.context() as patch:
        patch.delattr(monitor_module.Monitor, "push_lined")
        alerts += [alert for batch in plain[:-1] for alert in monitor.push(batch)]
    alerts += monitor.push(plain[-1]) + monitor.push(padded) + monitor.close()
    assert verdicts(alerts) == Counter(expected["rule", "entity", "anchor", "verdict"].rows())


@pytest.mark.parametrize(
    ("column", "cell"), [("time", None), ("time", 2**60), ("end", -1), ("case", None)]
)
def test_a_bad_row_in_a_typed_table_is_counted(column, cell):
    first, second, *_ = typed_table(int, [1, 2]).iter_slices(200)
    second[50, column] = cell
    monitor = trdsl.Monitor("A[t] -> B[t,t+9]")
    list(map(monitor.push, (first, second)))
    assert (monitor.bad, monitor.late) == (1, 0)


def test_plain_rows_take_the_quick_path(monkeypatch):
    monitor = trdsl.Monitor(DATED)
    first = {"time": "2024-03-01T12:00:00Z", "event": "A", "tag": "p", "E": "1.5", "ok": 1}
    monitor.push(first)
    monkeypatch.delattr(monitor_module.Monitor, "push_lined")
    [hit] = monitor.push(pl.DataFrame([first | {"event": "B"}]))
    assert hit.kind == "hit"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"time": "01/02/2024", "E": 1}], "--date-order"),
        ([{"time": 1, "E": 1, "machine": "m"}], "--entity machine"),
        ([{"time": 1, "E": 1, "ticker": name} for name in "ab"], "times repeat"),
        ([{"when": 1, "E": 1}], "no time column"),
    ],
)
def test_what_the_first_rows_cannot_settle_is_asked(rows, message):
    monitor = trdsl.Monitor("E[t]>0 -> E[t]>1")
    with pytest.raises(trdsl.TrdslError, match=message):
        list(map(monitor.push, rows))


def test_a_bad_first_row_fixes_nothing():
    monitor = trdsl.Monitor("A[t] -> B[t,t+1]")
    assert monitor.push({"time": "starting up", "event": "A"}) == []
    assert [alert.anchor for alert in monitor.push({"time": "5", "event": "A"})] == [5]
    assert monitor.bad == 1
