"""Time every command and miner on simulated inputs, and then run the benchmarks that have peers.

    python -m tests.benchmarks             everything, which takes hours
    python -m tests.benchmarks --quick     every job and ratio, without the other shapes and peers
    python -m tests.benchmarks --jobs eval titarl --sizes large --shapes tied --ways python
    python -m tests.benchmarks --scripts evaluating

Each case has a process of its own. A command is timed whole. A Python call is timed from loaded
data, after a warm-up; its peak memory is that of the process, loading included. Progress goes to
standard error, and tables to standard output. The exit status is 1 if an answer is wrong or a job
fails. A slow job is a finding, and no failure.
"""

import argparse
import itertools
import json
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.survey import tables
from tests.benchmarks.survey.job import SHAPES, SIZES, WAYS, Case
from tests.benchmarks.survey.ratios import TARGETS, disagreements, ratios
from tests.benchmarks.survey.running import JOBS, measure
from tests.benchmarks.survey.scripts import run_script, script_names

_PATIENCE, _QUICK_PATIENCE = 120, 20


def options(argv):
    parser = argparse.ArgumentParser(
        "python -m tests.benchmarks",
        description=__doc__,
        epilog="shapes:\n" + "".join(f"  {name:<8}{text}\n" for name, text in SHAPES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--quick", action="store_true", help="only the cases behind the ratios")
    filters = {"jobs": JOBS, "sizes": SIZES, "shapes": SHAPES, "ways": WAYS}
    for name, choices in (filters | {"scripts": script_names()}).items():
        settings = {"choices": list(choices), "metavar": "NAME", "help": ", ".join(choices)}
        parser.add_argument(f"--{name}", nargs="*" if name == "scripts" else "+", **settings)
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="for each case")
    parser.add_argument("--inputs", type=Path, metavar="FOLDER", help="keep and reuse inputs here")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the figures here too")
    args = parser.parse_args(argv)
    narrowed = args.quick or any(getattr(args, name) for name in filters)
    args.survey = narrowed or args.scripts is None
    if args.scripts == [] or (args.scripts is None and not narrowed):
        args.scripts = script_names()
    for name, choices in filters.items():
        setattr(args, name, getattr(args, name) or list(choices))
    return args


def cases_of(job, args):
    """Python comes first, since its warm-up compiles the kernels."""
    cases = [case for target in TARGETS for case in reversed(target.cases(job))]
    if args.quick:
        cases += [Case(job.name, size, way="command") for size in job.sizes[:2]]
    else:
        grid = itertools.product(WAYS if job.call else ["command"], job.sizes, job.shapes)
        cases += [Case(job.name, size, shape, way) for way, size, shape in grid]
    return [
        case
        for case in dict.fromkeys(cases)
        if case.size in args.sizes and case.shape in args.shapes and case.way in args.ways
    ]


def survey(args, root):
    """Whether every answer was right."""
    jobs, found = [JOBS[name] for name in args.jobs], {}
    patience = args.timeout or (_QUICK_PATIENCE if args.quick else _PATIENCE)
    for case in (case for job in jobs for case in cases_of(job, args)):
        found[case] = each = measure(case, root, patience)
        figures = f"{tables.cell(each):<20}{each.cpu:7.2f} s of CPU  {each.fault or ''}"
        print(f"{tables.describe(case):<48}{figures}".rstrip(), file=sys.stderr)
    for case in disagreements(found):
        found[case] = found[case]._replace(fault="differs from the answer in Python")
    compared = list(ratios(jobs, found))
    blocks = *tables.by_size(jobs, found), *tables.by_shape(jobs, found)
    print(*blocks, *tables.of_ratios(jobs, compared), sep="\n\n", end="\n\n")
    faults = [each for each in found.values() if each.fault]
    for each in faults:
        print(f"- {tables.describe(each.case)}: {each.fault}")
    if args.json:
        saved = {
            "cases": [each._asdict() | {"case": each.case._asdict()} for each in found.values()],
            "ratios": [each._asdict() | {"target": each.target.title} for each in compared],
        }
        args.json.write_text(json.dumps(saved, indent=1))
    return all(each.fault == "timed out" for each in faults)


def main(argv=None):
    args, passed = options(argv), []
    if args.survey:
        with tempfile.TemporaryDirectory() as scratch:
            passed.append(survey(args, args.inputs or Path(scratch)))
    passed += [run_script(name) for name in args.scripts or ()]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
