import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trdsl
from trdsl.data import frames
from trdsl.data.wanted import read_by

SCHEMA = {"entity": str, "time": float, "event": str, "end": int, "value": int, "n": int, "s": str}
TABLES = st.lists(
    st.tuples(
        st.sampled_from(["2", " 2", "10", "x"]),
        st.sampled_from([-5, -0.25, 0, 1.5, 4]),
        st.sampled_from(["a", "b", " b", "c"]),
        st.none() | st.integers(5, 9),
        st.none() | st.integers(0, 3),
        st.none() | st.integers(0, 3),
        st.sampled_from([None, "p", "q"]),
    ),
    min_size=1,
    max_size=12,
).map(lambda rows: pl.DataFrame(rows, SCHEMA, orient="row"))


def cells(data, column, records):
    found = data.columns[column].take(records.row)
    return found.numbers if found.codes is None else np.array([*found.labels, ""])[found.codes]


@settings(max_examples=30)
@given(TABLES, st.none() | TABLES, st.sets(st.sampled_from("abcns")), st.integers(1, 9))
def test_what_is_wanted_is_as_in_the_whole_data(table, common, only, batch):
    tables = [table] if common is None else [table, common.drop("entity")]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(frames, "BATCH_ROWS", batch)
        whole, some = trdsl.load(tables), trdsl.load(tables, only=only)
    for field in ("entities", "events", "series", "first", "last", "until"):
        np.testing.assert_equal(getattr(some, field), getattr(whole, field))
    assert (some.clock.tick, list(some.columns)) == (whole.clock.tick, list(whole.columns))
    for name in filter(whole.__contains__, only):
        for field in ("entity", "start", "end", "value"):
            np.testing.assert_equal(getattr(some[name], field), getattr(whole[name], field))
        for column in only & {"n", "s"}:
            np.testing.assert_equal(*(cells(data, column, data[name]) for data in (some, whole)))


def test_other_names_take_no_room_but_are_suggested(write):
    data = trdsl.load(write("time,event,load\n1,start,5\n9,stop,6\n"), only=["start"])
    assert [len(data[name]) for name in ("start", "stop", "load")] == [1, 0, 0]
    with pytest.raises(trdsl.RuleError, match="did you mean 'stop'"):
        trdsl.evaluate("start[t] -> stpo[t,t+9]", data)


def test_a_bad_row_of_another_name_is_still_an_error(refusal):
    log = "time,event,load\n1,a,5\n2,a,6\n3,b,heavy\n"
    assert refusal(log, only=["a"]) == refusal(log)


@pytest.mark.parametrize("only", [["a"], ["a", "x"]])
@pytest.mark.parametrize("last_row", ["9,,lab,,4,", "9,,,,,4", "9,20,,,,4"])
def test_a_row_counts_for_the_span_through_an_unread_column(only, last_row, write):
    path = write(f"time,end,event,x,lab,y\n1,2,a,5,,\n{last_row}\n")
    assert trdsl.load(path, only=only).extent == trdsl.load(path).extent == (1, 9)


def test_a_period_gives_the_same_span(write):
    path = write("time,event\n1,b\n3,a\n5,b\n9,b\n")
    assert trdsl.load(path, only=["a"], since=2, until=6).last.tolist() == [5]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("let hot = state(T, min=3)\nhot[t] & t.site==1 -> B[t,t+1]", {"T", "site", "B"}),
        ("any()[t] -> B[t,t+1]", None),
        ("unit step\nA[t] -> B[t+1]", None),
    ],
)
def test_what_rules_read(text, words):
    assert read_by(trdsl.parse(text)) == words


def test_a_table_of_series_keeps_its_span_and_its_events(write):
    path = write("time,row,x,y,door\n4,1,0.5,1.5,open\n1,2,0.25,2.5,\n9,3,,3.5,shut\n")
    whole, some = trdsl.load(path), trdsl.load(path, only=["x"])
    np.testing.assert_equal(some["x"].value, [0.25, 0.5, np.nan])
    for field in ("extent", "events", "series", "counters"):
        assert getattr(some, field) == getattr(whole, field)
    assert some["y"].value.strides == (0,)
