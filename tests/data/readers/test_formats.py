import gzip
import json
import os
import zipfile
from datetime import date, datetime

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import trdsl
from trdsl.host.installed import installed
from trdsl.host.reader import Reader, Table

FRAME = pl.DataFrame(
    {
        "entity": ["007", "NA", "007"],
        "time": [
            datetime(2024, 3, 1, 8),
            datetime(2024, 3, 2),
            datetime(2024, 3, 3, 0, 0, 0, 500000),
        ],
        "event": ["a", "a", "E"],
        "value": [None, None, 0.1],
    }
)
EXPECTED = {
    "a": [("007", "2024-03-01 08:00:00"), ("NA", "2024-03-02 00:00:00")],
    "E": [("007", "2024-03-03 00:00:00.5", 0.1)],
}
WRITERS = ["csv", "parquet", "ipc", "ipc_stream", "json", "ndjson", "excel"]


@pytest.mark.parametrize("writer", WRITERS)
def test_files_are_known_by_content(tmp_path, listing, writer):
    path = tmp_path / "data [1].xlsx"
    getattr(FRAME, f"write_{writer}")(path)
    assert listing(trdsl.load(path.rename(tmp_path / "data [1].csv"))) == EXPECTED


@pytest.mark.parametrize(
    "table",
    [
        FRAME,
        FRAME.lazy(),
        FRAME.to_arrow(),
        FRAME.to_pandas(),
        FRAME.to_pandas().set_index(["entity", "time"]),
        FRAME.to_pandas().astype({"event": "category", "entity": object}),
        FRAME.cast({"value": pl.Float32, "event": pl.Categorical, "time": pl.Datetime("ns")}),
        FRAME.to_dict(as_series=False),
    ],
    ids=lambda table: type(table).__module__,
)
def test_tables_in_memory(listing, table):
    assert listing(trdsl.load(table)) == EXPECTED


def test_a_pandas_series_on_dates(listing):
    series = pd.Series([1.5, None], pd.date_range("2024-01-01", periods=2), name="x")
    expected = [("", "2024-01-01 00:00:00", 1.5), ("", "2024-01-02 00:00:00", None)]
    assert listing(trdsl.load(series)) == {"x": expected}


def test_pandas_times_with_a_fixed_offset(listing):
    frame = pd.DataFrame({"time": pd.to_datetime(["2024-01-01T10:00+05:30"]), "event": "a"})
    assert listing(trdsl.load(frame)) == {"a": [("", "2024-01-01 10:00:00+05:30")]}


def test_an_empty_table_is_an_empty_dataset():
    assert trdsl.load(FRAME.clear()).events == ()


def test_a_parquet_folder(tmp_path, listing):
    FRAME.write_parquet(tmp_path / "parts", partition_by="entity")
    (tmp_path / "parts/_SUCCESS").touch()
    assert listing(trdsl.load(tmp_path / "parts")) == EXPECTED
    (tmp_path / "empty").mkdir()
    with pytest.raises(trdsl.TrdslError, match="no Parquet files"):
        trdsl.load(tmp_path / "empty")


def test_a_long_parquet_file_streams(tmp_path, listing, monkeypatch):
    monkeypatch.setattr("trdsl.data.readers.parquet._LONG", 1)
    FRAME.write_parquet(tmp_path / "log.parquet", row_group_size=1)
    assert listing(trdsl.load(tmp_path / "log.parquet")) == EXPECTED


@pytest.mark.parametrize("orient", ["records", "columns", "split", "table"])
def test_json_as_pandas_writes_it(read, orient):
    assert (
        read(
            FRAME.to_pandas().to_json(orient=orient, date_format="iso"),
            ignore="index" if orient == "table" else None,
        )
        == EXPECTED
    )


def test_json_times_keep_every_digit_and_objects_nest(read):
    found = read('{"time": 1700000000.123456789, "event": "a", "by": {"id": 7}}', entity="by.id")
    assert found == {"a": [("7", "1700000000.123456789")]}


def test_json_faults(read, refusal):
    lines = '{"time": 1, "event": "a"}\n\n{"time": 2, "ev\n{"time": 3, "event": "a", "end": 4}\n'
    assert refusal(lines).startswith("log.csv:3: this JSON is no row")
    assert read(lines, skip_bad_rows=True) == {"a": [("", "1", "ongoing"), ("", "3", "4")]}
    assert "truncated" in refusal('[{"time": 1, "event": "a"},')
    assert "nested too deeply" in refusal("[" * 100_000)
    assert "few in common" in refusal(json.dumps([{str(key): 1} for key in range(9000)]))


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, cells in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in cells.items():
                sheet.write_row(place, row)
    return path


def test_a_workbook_with_a_title_and_notes(tmp_path, listing):
    log = {"A1": ["Report"], "B3": ["Date", "Event"], "B4": [date(2024, 3, 1), 12], "B6": ["x", 5]}
    path = workbook(tmp_path / "a.xlsx", Notes={"A1": ["Read"], "A2": ["me"]}, Log=log)
    with pytest.raises(trdsl.TrdslError, match="row 6, column 'Date': 'x' is not a time"):
        trdsl.load(path)
    assert listing(trdsl.load(path, skip_bad_rows=True)) == {"12": [("", "2024-03-01 00:00:00")]}


def test_two_sheets_of_data_need_a_choice(tmp_path):
    sheets = {name: {"A1": ["time", "event"], "A2": [1, name]} for name in ("one", "two")}
    path = workbook(tmp_path / "a.xlsx", **sheets)
    with pytest.raises(trdsl.TrdslError, match="--sheet"):
        trdsl.load(path)
    assert trdsl.load(path, sheet="two").events == ("two",)


def test_a_stray_far_cell_is_refused(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Log={"A1": ["time"], "A2": [1], "XFD1048576": ["x"]})
    with pytest.raises(trdsl.TrdslError, match="XFD1048576"):
        trdsl.load(path)


def event(name, minute, step="complete"):
    return (
        f'<event><string key="concept:name" value="{name}"/>'
        f'<string key="lifecycle:transition" value="{step}"/>'
        f'<date key="time:timestamp" value="2024-03-01T08:{minute:02}:00+01:00"/></event>\n'
    )


def xes(*traces, root="<log>"):
    body = "".join(f"<trace>{trace}</trace>" for trace in traces)
    return f'<?xml version="1.0"?>\n{root}<global scope="event">{CASE}</global>{body}</log>'


CASE = '<string key="concept:name" value="c"><string key="concept:name" value="meta"/></string>'


@pytest.mark.parametrize("root", ["<log>", '<log xmlns="http://www.xes-standard.org/">'])
def test_xes(write, listing, root):
    text = xes(event("a", 1) + CASE + '<int key="age" value="30"/>', root=root)
    data = trdsl.load(write(gzip.compress(text.encode())))
    at = ("c", "2024-03-01 08:01:00+01:00")
    assert listing(data) == {"a": [at], "age": [(*at, 30)]}
    assert data.facts["age"].numbers.tolist() == [30]


def test_xes_traces_never_merge(write):
    data = trdsl.load(write(xes(CASE + event("a", 1), CASE + event("a", 2), event("a", 3), "")))
    assert len(data.entities) == 4


def test_xes_lifecycle(read, said):
    steps = ["complete", "schedule", "start", "start", "complete", "complete", "start"]
    text = xes(CASE + "".join(event("a", minute, step) for minute, step in enumerate(steps)))
    assert len(read(text)["a"]) == 7
    assert "--lifecycle pairs them" in said()
    found = read(text, lifecycle=True)
    minutes = [(start[14:16], end[14:16]) for _, start, end in found["a"]]
    assert minutes == [("00", "00"), ("02", "04"), ("03", "05"), ("06", "")]
    assert len(found["a.schedule"]) == 1


def test_xes_faults(refusal):
    assert "declares entities" in refusal(
        '<?xml version="1.0"?><!DOCTYPE l [<!ENTITY a "b">]><log/>'
    )
    assert "truncated" in refusal(xes(event("a", 1))[:-20])
    assert "not an XES log" in refusal('<?xml version="1.0"?><html/>')
    assert "log.csv:3, column 'time:timestamp'" in refusal(xes(event("a", 1) + event("a", 61)))


def test_karmalego(read, refusal):
    text = "\nstartToncepts\nnumberOfEntities,2\n7,0;\n1,3,5;2,4,6;\n9,1;\n2,8,5,1;\n"
    assert read(text) == {"5": [("7", "1", "3"), ("9", "2", "8")], "6": [("7", "2", "4")]}
    assert "truncated" in refusal(text.replace("Entities,2", "Entities,3"))
    assert "log.csv:7: '2,8' is not start,end,symbol" in refusal(text.replace(",5,1;", ";1,2,3;"))


def test_spmf(read):
    assert read("@ITEM=1=a\n1|1\n1 2|3") == {"a": [("", "1"), ("", "3")], "2": [("", "3")]}
    assert read("@ITEM=1=a\n8,12,1;\n2,6,1;") == {"a": [("1", "8", "12"), ("2", "2", "6")]}


def test_series_in_rows(write, listing, refusal):
    files = [write("1\t0.5\t0.7\n2\t0.1\tNaN\n", f"x_{part}.tsv") for part in ("TRAIN", "TEST")]
    data = trdsl.load(files)
    assert data.entities == ("x_TEST/1", "x_TEST/2", "x_TRAIN/1", "x_TRAIN/2")
    assert listing(data)["value"][1:3] == [("x_TEST/1", "1", 0.7), ("x_TEST/2", "0", 0.1)]
    assert data.facts["class"].numbers.tolist() == [1, 2, 1, 2]
    assert "class" not in data
    assert ":2: the row has 3 cells" in refusal("1,5,6,7\n2,5,6\n", reader="ucr")


def test_a_wide_table_that_lost_its_header_is_not_series_in_rows(refusal):
    assert "--columns" in refusal("".join(f"{t}" + ",0.5" * 20 + "\n" for t in range(9)))
    panel = "".join(f"{e},{t}" + ",0.5" * 20 + "\n" for e in range(3) for t in range(3))
    assert "--reader ucr" in refusal(panel)


def test_long_rows_with_few_classes_are_series(read):
    assert len(read("".join(f"{n % 2}" + f",{-n}.5" * 20 + "\n" for n in range(6)))["value"]) == 120


@pytest.mark.parametrize("separator", ["\t", ";", "  "])
def test_series_in_rows_with_decimal_commas(read, separator):
    found = read(separator.join(["1", "0,5", "-2,25"]), "x_TRAIN.tsv")
    assert found == {"value": [("1", "0", 0.5), ("1", "1", -2.25)]}


def test_a_plugin_adds_a_format(read):
    class Plugin:
        @trdsl.hookimpl
        def trdsl_readers(self):
            def tables(source):
                yield Table([pl.DataFrame({"time": [len(source.head)], "event": ["size"]})])

            return {"size": Reader("Sizes.", lambda source: source.head[:1] == b"!", tables)}

    installed().register(Plugin(), "sizes")
    try:
        assert read("!!!") == {"size": [("", "3")]}
    finally:
        installed().unregister("sizes")


@pytest.mark.parametrize("save", [pd.DataFrame.to_parquet, pd.DataFrame.to_feather])
def test_a_zone_that_is_half_an_hour_off(save, tmp_path, listing, monkeypatch):
    monkeypatch.delenv("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", raising=False)
    save(pd.DataFrame({"time": pd.to_datetime(["2024-03-01 10:00+02:00"])}), tmp_path / "whole")
    trdsl.load(tmp_path / "whole")
    assert "POLARS_IGNORE_TIMEZONE_PARSE_ERROR" not in os.environ
    time = pd.to_datetime(["2024-03-01 10:00:00.25+05:30"])
    save(pd.DataFrame({"time": time, "event": ["a"]}), tmp_path / "log")
    assert listing(trdsl.load(tmp_path / "log")) == {"a": [("", "2024-03-01 10:00:00.25+05:30")]}


@pytest.mark.parametrize("indent", [None, 1])
def test_json_rows_deep_in_a_reply(read, indent):
    reply = {"status": "ok", "data": {"total": 1, "items": [{"time": 1, "event": "a"}]}}
    assert read(json.dumps(reply, indent=indent)) == {"a": [("", "1")]}


def test_a_zip_archive_is_named(refusal, tmp_path):
    with zipfile.ZipFile(tmp_path / "made.zip", "w") as archive:
        archive.writestr("log.csv", "time,event\n1,a\n")
    assert "unpack it" in refusal((tmp_path / "made.zip").read_bytes(), "log.zip")
