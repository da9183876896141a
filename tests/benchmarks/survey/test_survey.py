from tests.benchmarks.__main__ import main
from tests.benchmarks.survey import tables
from tests.benchmarks.survey.job import Case
from tests.benchmarks.survey.ratios import disagreements, ratios
from tests.benchmarks.survey.running import JOBS, Measured


def test_ratios_gaps_and_disagreements():
    base = Case("eval", "tenfold")
    runs = [
        Measured(base._replace(size="large"), 1, 0.5, 0, 0, added=50, digest="a"),
        Measured(base, 10, 2, 0, 0, added=1000, digest="b"),
        Measured(base._replace(one_core=True), 10, 3.6, 0, 0, digest="b"),
        Measured(base._replace(shape="crowd"), 10, 20, 0, 0, fault="timed out"),
        Measured(base._replace(shape="wide"), 10, 0.1, 0, 0, fault="failed: no"),
        Measured(base._replace(way="command"), 10, 3, 0, 0, digest="c"),
    ]
    found, jobs = {each.case: each for each in runs}, [JOBS["eval"]]
    table, gaps = tables.of_ratios(jobs, list(ratios(jobs, found)))
    assert table.splitlines()[-1] == "| `eval` | 4.0 | **20.0** | **over 10.0** | 1.8 |"
    assert [line.split(" | ")[1] for line in gaps.splitlines()[4:]] == [
        "1,000x entities",
        "10x records, memory",
    ]
    assert list(disagreements(found)) == [base._replace(way="command")]


def test_a_job_runs_both_ways(capsys):
    assert main(["--jobs", "check", "--sizes", "small", "--shapes", "plain"]) == 0
    assert capsys.readouterr().out.count("| `check` | 1,000 |") == 2
