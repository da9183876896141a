import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

DATA = Path(__file__).parents[1] / "cases" / "tutorial.csv"
PASSES, FAILS, UNTESTED = "A[t] -> B[t+5,t+10]", "A[t] -> B[t+5]", "A[t] & E[t]>9 -> B[t]"


@pytest.mark.parametrize(
    ("rules", "options", "status"),
    [
        ([PASSES], [], 0),
        ([PASSES, FAILS], [], 1),
        ([PASSES, UNTESTED], [], 0),
        ([PASSES, UNTESTED], ["--strict"], 1),
        ([UNTESTED], [], 1),
    ],
)
def test_exit_status(cli, rules, options, status):
    assert cli("test", "\n".join(rules), DATA, *options).status == status


def test_nothing_to_test_never_passes(cli, tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "none.trl").write_text("# to do\n")
    (tmp_path / "empty.csv").write_text("time,event\n")
    for rules in ("missing.trl", "folder", "none.trl"):
        assert cli("test", tmp_path / rules, DATA).status == 2
    assert cli("test", f"event A, B\n{PASSES}", tmp_path / "empty.csv").status != 0
    assert cli("test", PASSES).status == 2


def test_a_folder_may_hold_files_with_different_units(cli, tmp_path):
    (tmp_path / "a.trl").write_text("unit 1m\nA[t] -> B[t+5m,t+10m]")
    (tmp_path / "b.trl").write_text("unit 1h\n\nA[t] -> B[t+5h]")
    found = json.loads(cli("test", tmp_path, DATA, "--format", "json").out)
    assert [(Path(o["path"]).name, o["line"], o["status"]) for o in found] == [
        ("a.trl", 2, "passed"),
        ("b.trl", 3, "failed"),
    ]
    assert [miss["anchor"] for miss in found[1]["first_misses"]] == ["20", "40"]


@pytest.mark.parametrize(("options", "untested"), [([], "skipped"), (["--strict"], "error")])
def test_junit_tells_the_three_apart(cli, options, untested):
    done = cli("test", f"{PASSES}\n{FAILS}\n{UNTESTED}", DATA, "--format", "junit", *options)
    suite = ElementTree.fromstring(done.out).find("testsuite")
    assert [[child.tag for child in case] for case in suite] == [[], ["failure"], [untested]]
    assert (suite.get("tests"), suite.get("failures")) == ("3", "1")
    assert "miss at 20 in m" in suite[1][0].text


@pytest.mark.parametrize("form", ["text", "junit", "json"])
def test_an_entity_cannot_forge_a_ci_command(cli, tmp_path, form):
    (tmp_path / "log.csv").write_text('entity,time,event\n"x\n::error::y \x1b##[error]",0,A\n')
    done = cli("test", "A[t] -> !A[t]", tmp_path / "log.csv", "--format", form)
    assert "::error::y" in done.out
    assert not any(line.lstrip().startswith("::") for line in done.out.splitlines())
    assert not any(text in done.out for text in ("##[", "\x1b"))
