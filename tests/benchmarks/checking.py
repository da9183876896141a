"""How long `check` and `fmt` take to start, and on many simulated rules.

python -m tests.benchmarks.checking [RULES]
"""

import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

from tests.benchmarks.measuring import TRDSL, run
from trdsl.language.allen import RELATIONS

SMALL = Path(__file__).parents[1] / "cases" / "tutorial.trl"
# Each file ends with these, and they must be found.
PLANTED = [
    "P[t] -> Q[t,t+5]",
    "P[s] -> Q[s,s+5]",
    "P[t] & R[t-1,t] -> Q[t,t+9]",
    "P[t] & S[t-1,t] -> !Q[t,t+5]",
]
EXPECTED = ["duplicate-rule", "implied-rule", "contradictory-rules"]


def mined(random, index):
    a, b, c = random.sample(range(200), 3)
    delay, value = random.randint(1, 50), f"s{index % 9}[t]<{random.random():.3f}"
    return (
        f"e{a}[t] & !e{b}[t-{random.randint(1, 50)},t] & {value} -> e{c}[t+{delay},t+{delay + 9}] "
        f"{random.randint(30, 99)}% {{support={random.randint(1, 99)}%, lift={1 + index % 7 / 2}}}"
    )


def certain(random, index):
    (a, b, c), past = random.sample(range(30), 3), random.randint(1, 99)
    return f"r{index}: e{a}[t] & e{b}[t-{past},t] -> e{c}[t+{index},t+{index + 9}]"


def alike(random, index):
    """One anchor and one head: every pair of rules is a candidate."""
    return f"A[t] -> B[t+{index},t+{index + 9}]"


def nested(random, index):
    """Each rule follows from the one before it."""
    return f"A[t] -> B[t,t+{index + 1}]"


def either(random, index):
    """As `alike`, with alternatives in the head."""
    return f"{alike(random, index)} | C[t,t+{random.randint(1, 9999)}]"


def chained(random, index):
    """As `alike`, with a variable in the head."""
    return f"{alike(random, index)} as u & C[u,u+{random.randint(1, 9999)}]"


def intervals(random, index):
    """Every rule needs the constraint network."""
    (a, b, c), (first, second) = random.sample(range(50), 3), random.choices(RELATIONS, k=2)
    return f"e{a}[t] & e{b}[t-9,t+9] as u & t {first} u -> e{c}[u-9,u+9] as v & u {second} v 50%"


def start_up(setting, *flags):
    python = [sys.executable, *flags]
    trdsl = [*python, "-m", "trdsl"]
    commands = {
        "import lark, attrs, pluggy": [*python, "-c", "import lark, attrs, pluggy"],
        "check": [*trdsl, "check", SMALL, "--format", "json"],
        "fmt": [*trdsl, "fmt", "--check", SMALL],
        "--help": [*trdsl, "--help"],
    }
    runs = [{name: run(*command) for name, command in commands.items()} for _ in range(9)]
    assert json.loads(runs[0]["check"].output), "the tutorial has rules that follow from others"
    best = {name: min(each[name].seconds for each in runs) for name in commands}
    print(f"One file, {setting}, best of {len(runs)} (target: at most 2 times the imports)")
    for name, seconds in best.items():
        print(f"  {name:<28}{seconds * 1000:5.0f} ms  {seconds / next(iter(best.values())):.2f}")


def many(count, folder):
    print(f"{count:,} rules (target for 10,000: about 5 s), and a quarter as many")
    for write in (mined, certain, alike, nested, either, chained, intervals):
        seconds = []
        for size in (count // 4, count):
            random, path = Random(1), folder / f"{write.__name__}.trl"
            lines = [write(random, index) for index in range(size)]
            path.write_text("\n".join(lines + PLANTED) + "\n")
            done = run(*TRDSL, "check", path, "--format", "json", check=False)
            found = json.loads(done.output)
            assert [each["code"] for each in found if each["line"] > size] == EXPECTED
            seconds.append(done.seconds)
        formatting = run(*TRDSL, "fmt", path).seconds
        common = Counter(each["code"] for each in found).most_common(1)[0]
        print(
            f"  {write.__name__:<10} check {seconds[1]:5.2f} s ({seconds[0]:.2f} s)"
            f"  fmt {formatting:5.2f} s  {len(found):,} findings, {common[1]:,} of them {common[0]}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):
            start_up("with no bytecode written", "-B")
        start_up("from bytecode, as pip installs it", "-X", f"pycache_prefix={scratch}")
        os.environ["PYTHONPYCACHEPREFIX"] = scratch
        many(int(sys.argv[1]) if sys.argv[1:] else 10_000, Path(scratch))
