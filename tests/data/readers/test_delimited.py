import bz2
import gzip
import io
import random
import sys

import pytest

import trdsl

CLEAN = """\
entity,time,event,value
m1,2024-03-01 08:00:00,pump start,
m2,2024-03-13 09:30:00,température,1234.5
m1,2024-03-14 10:00:00,température,-2.25
"""
EXPECTED = {
    "pump start": [("m1", "2024-03-01 08:00:00")],
    "température": [("m1", "2024-03-14 10:00:00", -2.25), ("m2", "2024-03-13 09:30:00", 1234.5)],
}
ROWS = [line.split(",") for line in CLEAN.splitlines()]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def joined(separator, cell="{}"):
    return "".join(separator.join(map(cell.format, row)) + "\n" for row in ROWS)


VARIANTS = {
    "semicolons": joined(";"),
    "tabs": joined("\t"),
    "bars": joined("|"),
    "quoted": joined(",", '"{}"'),
    "padded": joined(",", " {} "),
    "padded quotes": joined(",", ' "{}" '),
    "spaces": joined(" ", '"{}"'),
    "aligned": joined("", "{:24}").replace("start   ", "start   NA", 1),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands spaces": CLEAN.replace("1234", "1\u202f234"),
    "minus sign": CLEAN.replace("-2.25", "\u22122.25"),
    "brackets": CLEAN.replace("-2.25", "(2.25)"),
    "byte-order mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no last newline": CLEAN.rstrip(),
    "headers retyped": CLEAN.replace(
        "entity,time,event,value", " Case ID ,TIMESTAMP,Activity,Value"
    ),
    "title": "Plant report\nExported: 2024-04-01\n\n" + CLEAN,
    "title over quotes": "Exported: today\n" + joined(",", '"{}"'),
    "padded title": "Plant report,,,\nDate,2024-04-01,,\n,,,\n" + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "commented header": "# " + CLEAN,
    "empty rows": CLEAN.replace("\nm2", "\n\n,,,\n  \nm2") + "\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_read_alike(read, variant):
    assert read(VARIANTS[variant]) == EXPECTED


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_read_alike_in_small_blocks(read, small_batches, variant):
    assert read(VARIANTS[variant]) == EXPECTED


def test_standard_input(monkeypatch, listing):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(VARIANTS["gzip"])))
    assert listing(trdsl.load("-")) == EXPECTED


def test_runs_of_spaces(read):
    assert read("time   x\n   1 2.5\n  10\t 3\n") == {"x": [("", "1", 2.5), ("", "10", 3)]}


def test_utf8_is_never_taken_for_windows_1252(read):
    assert read("time,x\n1,\u22122.6\n2,\u22121\n") == {"x": [("", "1", -2.6), ("", "2", -1)]}


def test_windows_1252_first_shows_late(write):
    text = "time,event\n" + "1,a long name for an event\n" * 100_000 + "2,café\n"
    assert len(trdsl.load(write(text.encode("cp1252")))["café"]) == 1


def test_a_given_encoding(read):
    assert list(read("time,event\n1,пуск\n".encode("cp1251"), encoding="cp1251")) == ["пуск"]


@pytest.mark.parametrize("header", ['"time","x"', '"","time","x"', "rownames,time,x"])
def test_row_numbers_of_r(write, listing, header):
    data = trdsl.load(write(header + '\n"1",10,0.5\n"2",20,0.7\n'))
    assert listing(data)["x"] == [("", "10", 0.5), ("", "20", 0.7)]
    assert data.counters == set(data.series) - {"x"} != set()


def test_unquoted_decimal_commas_are_not_row_numbers(refusal):
    assert "log.csv:2: the row has 3 cells, not 2" in refusal("time,x\n1,2,5\n2,3,5\n")


def test_no_header(read, refusal):
    assert "--columns" in refusal("1,start\n2,stop\n")
    assert read("1,start\n2,stop\n", columns="time,event") == {
        "start": [("", "1")],
        "stop": [("", "2")],
    }
    assert "3 names, and the rows have 2" in refusal("1,a\n", columns="time,event,end")


def test_a_header_may_have_numbers(read):
    assert list(read("time,101,102\n1,5,6\n2,7,8\n")) == ["101", "102"]


def test_one_column_of_times_is_named_after_its_file(read):
    found = read("time\n2024-03-01 08:00\n2024-03-02 09:00\n", "quakes.csv")
    assert found == {"quakes": [("", "2024-03-01 08:00:00"), ("", "2024-03-02 09:00:00")]}


@pytest.mark.parametrize("batches", ["one", "many"])
def test_ragged_rows_are_placed_and_counted(request, read, refusal, said, batches):
    if batches == "many":
        request.getfixturevalue("small_batches")
    text = 'time,event,note\n1,a,"two\nlines, and a long way further"\n'
    text += '2,a\n3,a,5" pipe\n4,a,x,y\n5,a,\n'
    assert refusal(text).startswith("log.csv:4: the row has 2 cells, not 3\n1 more row is bad")
    assert read(text, skip_bad_rows=True) == {"a": [("", "1"), ("", "3"), ("", "5")]}
    assert "skipped 2 bad rows" in said()


def test_a_short_row_is_not_hidden_by_a_quoted_separator(refusal):
    assert "log.csv:3: the row has 2" in refusal('time,event,note\n1,a,"x,y"\n2,a\n3,a,z\n')


def test_an_open_quote_swallows_no_rows(refusal):
    assert "log.csv:3: a quoted cell" in refusal('time,event\n1,a\n2,"b\n3,c\n4,d\n')


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (b"time,event\n", "no rows"),
        (random.Random(0).randbytes(5000), "not text"),
        (bytes(5000), "not text"),
        (gzip.compress(CLEAN.encode())[:-20], "truncated"),
        (CLEAN.encode("utf-16")[:-1], "truncated"),
        (gzip.compress(b"a" * 2**21), "longer than 1 MB"),
        (gzip.compress(b"time,event\n1,a\n" + b"a" * 2**26, 1), "longer than 32 MB"),
        (b"PAR1" + bytes(50), "damaged"),
        (b"ARROW1" + bytes(50), "damaged"),
        (b"PK\x03\x04" + bytes(50), "damaged"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_unusable_files(refusal, content, cause):
    message = refusal(content)
    assert message.startswith("log.csv")
    assert cause in message


def test_a_missing_file_suggests_a_near_one(write):
    write(CLEAN)
    with pytest.raises(trdsl.TrdslError, match=r"logs.csv: there is no such file; did you mean"):
        trdsl.load("logs.csv")


def test_columns_never_cost_a_row_of_data(read, said):
    assert len(read("a,1\n2,3\n4,5\n", columns="event,time")) == 3
    assert read("what,when\na,1\n", columns="event,time") == {"a": [("", "1")]}
    assert "replaces the header 'what', 'when'" in said()


@pytest.mark.parametrize(
    ("late", "number"), [("2.5", 2.5), ('"1,000.5"', 1000.5), ("NA", None), (" 7 ", 7)]
)
@pytest.mark.parametrize("usual", ["3", "0.25"])
def test_a_late_cell_of_another_form(read, small_batches, usual, late, number):
    rows = "".join(f"{time},{late if time == 60 else usual}\n" for time in range(99))
    values = [number if time == 60 else float(usual) for time in range(99)]
    assert [value for _, _, value in read("time,x\n" + rows)["x"]] == values


@pytest.mark.parametrize("usual", ["3", "0.25"])
def test_a_late_long_id_makes_its_column_text(write, small_batches, usual):
    rows = "".join(f"{time},a,{2**60 + 1 if time == 60 else usual}\n" for time in range(99))
    assert str(2**60 + 1) in trdsl.load(write("time,event,x\n" + rows)).columns["x"].labels
