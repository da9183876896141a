"""The evolution miner beside niaarmts, on a simulated panel of 100,000 rows with planted rules.

python -m tests.benchmarks.evolution_niaarmts PYTHON [EVALUATIONS]

niaarmts needs numpy 1, so PYTHON is the interpreter of another environment that has it. It is
given each attribute at `t` and `t+1` as columns. For both miners, a planted rule counts as found if
some rule has its conditions, with ranges that overlap the planted ones by half.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import trdsl
from tests.benchmarks.measuring import timed
from tests.evolution.panels import WIDTH, panel, planted, table
from trdsl_evolution.reading import sides

BINS = 10
PEER = """
import json, sys, time
from niaarmts import Dataset
from niaarmts.NiaARMTS import NiaARMTS
from niapy.algorithms.basic import ParticleSwarmAlgorithm
from niapy.task import OptimizationType, Task

data = Dataset()
data.load_data_from_csv(sys.argv[1])
began = time.perf_counter()
problem = NiaARMTS(
    data.calculate_problem_dimension(), 0.0, 1.0, data.get_all_features_with_metadata(),
    data.get_all_transactions(), "true", alpha=1.0, beta=1.0, gamma=1.0, delta=1.0, epsilon=0.0,
)
task = Task(problem, max_evals=int(sys.argv[2]), optimization_type=OptimizationType.MAXIMIZATION)
ParticleSwarmAlgorithm(population_size=40, min_velocity=-1.0, max_velocity=1.0, seed=0).run(task)
rules = [
    [(one["feature"], float(one["border1"]), float(one["border2"])) for one in rule["full_rule"]]
    for rule in problem.get_rule_archive()
]
print(json.dumps([time.perf_counter() - began, rules]))
"""


def recall(rules, boxes):
    def overlaps(one, other):
        one = max(one[0], 0), min(one[1], BINS * WIDTH)
        lows, highs = zip(one, other, strict=True)
        return min(highs) - max(lows) >= (max(highs) - min(lows)) / 2

    def matches(rule, box):
        return all(place in rule and overlaps(rule[place], box[place]) for place in box)

    return sum(any(matches(rule, box) for rule in rules) for box in boxes) / len(boxes)


def with_trdsl(values):
    data, options = panel(**values), {"bins": BINS, "length": 2, "follow": "levels"}
    rules, seconds, _ = timed(lambda: trdsl.mine("evolution", data, **options), 3)
    ranges = [body | head for body, head in map(sides, rules)]
    return seconds, [
        {(s.source.text, int(s.at.offset.value)): edges for s, edges in each.items()}
        for each in ranges
    ]


def with_niaarmts(values, python, evaluations):
    steps = {"0": slice(None, -1), "1": slice(1, None)}
    columns = {name + step: own[:, steps[step]] for name, own in values.items() for step in steps}
    rows = table(**columns).drop("entity").rename({"time": "interval"})
    with tempfile.TemporaryDirectory() as folder:
        # One interval, since the planted rules hold at all times.
        rows.with_columns(interval=0).write_csv(path := Path(folder, "histories.csv"))
        output = subprocess.check_output([python, "-c", PEER, path, evaluations])
    seconds, rules = json.loads(output)
    return seconds, [{(name[0], int(name[1])): edges for name, *edges in rule} for rule in rules]


def main(python, evaluations="4000"):
    values, boxes = planted(10_000, 10, list("abcd"), BINS, 8, 2, 0.3)
    runs = {"trdsl": with_trdsl(values), "niaarmts": with_niaarmts(values, python, evaluations)}
    for name, (seconds, rules) in runs.items():
        print(f"{name}: {seconds:.2f} s, {len(rules)} rules, recall {recall(rules, boxes):.0%}")
    print(f"{runs['niaarmts'][0] / runs['trdsl'][0]:.0f}x")
    assert recall(runs["trdsl"][1], boxes) > recall(runs["niaarmts"][1], boxes)


if __name__ == "__main__":
    if sys.argv[1:]:
        main(*sys.argv[1:])
    else:
        print("skipped, since no interpreter with niaarmts is named")
