"""Running one case in a process of its own, and judging its answer.

As a program, this is that process for the Python way: JOB FOLDER SHAPE SMALL_FOLDER.
"""

import hashlib
import json
import logging
import sys
from pathlib import Path
from typing import NamedTuple

import trdsl
from tests.benchmarks.measuring import TRDSL, peak_megabytes, run, timed
from tests.benchmarks.survey import commands, miners
from tests.benchmarks.survey.job import Case, Given

JOBS = {job.name: job for job in commands.JOBS + miners.JOBS}
# A call that is quicker than this is run again, and its best time counts.
_BRIEF = 0.4


class Measured(NamedTuple):
    case: Case
    count: int
    seconds: float
    cpu: float
    megabytes: float
    # In Python, the part of the peak that came after a warm-up on the small input.
    added: float = 0
    digest: str | None = None
    fault: str | None = None


def written(job, size, shape, root):
    """The input, which is written the first time that a job asks for it."""
    count = job.count(size)
    folder = root / f"{job.write.__name__}-{count}-{shape}"
    if not (facts := folder / "facts.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        facts.write_text(json.dumps(job.write(count, shape, folder)))
    return _given(folder, shape)


def measure(case, root, patience):
    job = JOBS[case.job]
    given = written(job, case.size, case.shape, root)
    if case.way == "command":
        words = [*TRDSL, *job.words(given)]
    else:
        small = written(job, "small", "plain", root)
        words = [sys.executable, "-m", __name__, job.name, given.folder, case.shape, small.folder]
    done = run(*words, patience=patience, cores=1 if case.one_core else None, check=False)
    found = Measured(case, job.count(case.size), done.seconds, done.cpu, done.megabytes)
    if done.status is None:
        return found._replace(fault="timed out")
    if done.status not in (job.statuses if case.way == "command" else (0,)):
        last = (done.errors.strip().splitlines() or [f"status {done.status}"])[-1]
        return found._replace(fault=f"failed: {last}")
    if case.way == "command":
        return found._replace(**_judged(job, job.read(done.output, given), given))
    return found._replace(**json.loads(done.output))


def _given(folder, shape):
    return Given(Path(folder), shape, json.loads(Path(folder, "facts.json").read_text()))


def _judged(job, answer, given):
    digest = hashlib.sha256(json.dumps(answer, sort_keys=True).encode()).hexdigest()
    return {"digest": digest, "fault": None if job.right(answer, given) else "wrong answer"}


def _call(job, given):
    """From loaded data to the answer."""
    data = trdsl.load(given.data) if given.data.exists() else None
    return lambda: job.call(data, given)


def _in_python(name, folder, shape, small):
    logging.getLogger("trdsl").setLevel(logging.ERROR)
    job, given = JOBS[name], _given(folder, shape)
    _call(job, _given(small, "plain"))()
    before, work = peak_megabytes(), _call(job, given)
    answer, seconds, cpu = timed(work)
    peak = peak_megabytes()
    if seconds < _BRIEF:
        seconds, cpu = min((seconds, cpu), timed(work, 2)[1:])
    figures = {"seconds": seconds, "cpu": cpu, "megabytes": peak, "added": peak - before}
    print(json.dumps(figures | _judged(job, answer, given)))


if __name__ == "__main__":
    _in_python(*sys.argv[1:])
