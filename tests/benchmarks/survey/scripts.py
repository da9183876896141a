"""The benchmarks that stand alone, most of them beside a peer."""

import re
import subprocess
import sys
from pathlib import Path

_FOLDER = Path(__file__).parents[1]
_OURS = "tests", "trdsl"


def script_names():
    paths = sorted(_FOLDER.glob("[a-z]*.py"))
    return [path.stem for path in paths if '__name__ == "__main__"' in path.read_text()]


def run_script(name):
    """Whether it passed, or was skipped for want of a peer. It prints its own figures."""
    print(f"### {name}\n", flush=True)
    command = [sys.executable, "-m", f"tests.benchmarks.{name}"]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True)
    absent = re.search(r"ModuleNotFoundError: No module named '([\w.]+)'.*\s*$", done.stderr)
    skipped = absent is not None and not absent[1].startswith(_OURS)
    if skipped:
        print(f"skipped the rest, since {absent[1]} is not installed")
    elif done.returncode:
        print(f"failed:\n{done.stderr}")
    print(flush=True)
    return skipped or not done.returncode
