"""Time and peak memory, of a call and of a command."""

import json
import resource
import subprocess
import sys
import time
from typing import Any, NamedTuple

TRDSL = [sys.executable, "-m", "trdsl"]

# A child's peak memory starts at its parent's, so a small process stands between.
_LAUNCHER = """
import json, os, resource, subprocess, sys, threading, time
patience, cores, *command = sys.argv[1:]
if json.loads(cores):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(cores)])
began = time.perf_counter()
child = subprocess.Popen(command)
timer = threading.Timer(float(patience), child.kill)
timer.daemon = True
timer.start()
status = child.wait()
seconds, used = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
status = None if seconds >= float(patience) else status
figures = [seconds, used.ru_utime + used.ru_stime, used.ru_maxrss, status]
print("\\n" + json.dumps(figures), end="", file=sys.stderr)
"""


class Timing(NamedTuple):
    answer: Any
    seconds: float
    cpu: float


class Run(NamedTuple):
    output: str
    errors: str
    seconds: float
    cpu: float
    megabytes: float
    status: int | None
    """None if it ran out of time."""


def timed(work, repeats=1):
    """What `work()` gives, with the least time and the least CPU time of its runs."""
    seconds, cpu = [], []
    for _ in range(repeats):
        began, used = time.perf_counter(), time.process_time()
        answer = work()
        seconds.append(time.perf_counter() - began)
        cpu.append(time.process_time() - used)
    return Timing(answer, min(seconds), min(cpu))


def peak_megabytes():
    """This process's own peak so far."""
    return _megabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def run(*command, repeats=1, patience=600, cores=None, check=True):
    """The quickest run of a command. With `check`, it must succeed or run out of time."""
    launcher = [sys.executable, "-IS", "-c", _LAUNCHER, str(patience), json.dumps(cores)]
    runs = []
    for _ in range(repeats):
        done = subprocess.run([*launcher, *map(str, command)], capture_output=True, text=True)
        assert not done.returncode, done.stderr
        errors, _, figures = done.stderr.rpartition("\n")
        seconds, cpu, peak, status = json.loads(figures)
        assert not (check and status), errors
        runs.append(Run(done.stdout, errors, seconds, cpu, _megabytes(peak), status))
    return min(runs, key=lambda each: each.seconds)


def _megabytes(maxrss):
    return maxrss / (2**20 if sys.platform == "darwin" else 2**10)
