"""The evolution miner on simulated panels of the two shapes in the TAR paper.

python -m tests.benchmarks.evolution [OBJECTS]

The paper's synthetic workload has 100000 objects, which is the default.
"""

import functools
import sys

import numpy as np

import trdsl
from tests.benchmarks.measuring import peak_megabytes, timed
from tests.evolution.panels import WIDTH, as_rule, panel, planted
from trdsl_evolution import in_rule_set
from trdsl_evolution.reading import sides

BINS = 100
PAPER = {"bins": BINS, "length": 5, "density": 2, "strength": 1.3}


def recovered(rules, boxes):
    """The pairs of a mined rule and a planted one that lies in its rule set."""
    by_places = {}
    for number, box in enumerate(boxes):
        by_places.setdefault(frozenset(box), []).append(number)
    for index, rule in enumerate(rules):
        samples = [p for side in (rule.body, rule.head) for p in side.walk() if hasattr(p, "at")]
        places = frozenset((p.source.text, int(p.at.offset.value)) for p in samples)
        for number in by_places.get(places, []):
            if in_rule_set(as_rule(boxes[number], samples[-1].source.text, BINS * WIDTH), rule):
                yield index, number


def is_valid(rule, values, support):
    """Support and strength, counted from the raw values with numpy alone."""
    narrowest = sides(rule)
    windows = values["a"].shape[1] - max(int(s.at.offset.value) for s in narrowest[1])
    followed = []
    for side in narrowest:
        rows = None
        for sample, (low, high) in side.items():
            step = int(sample.at.offset.value)
            column = values[sample.source.text][:, step : step + windows]
            if rows is None:
                rows = np.nonzero((low <= column) & (column < high))
            else:
                seen = column[rows]
                rows = tuple(part[(low <= seen) & (seen < high)] for part in rows)
        followed.append(rows[0] * windows + rows[1])
    hits, histories = len(np.intersect1d(*followed)), len(values["a"]) * windows
    strong = hits * histories >= PAPER["strength"] * len(followed[0]) * len(followed[1])
    return strong and hits >= support * len(values["a"]) and hits == rule.plain_notes()["hits"]


def report(title, simulate, support):
    values, boxes = simulate()
    data = panel(**values)
    del values
    mine = functools.partial(trdsl.mine, "evolution", data, min_support=support, **PAPER)
    rules, seconds, used = timed(mine)
    peak = peak_megabytes() / 1024
    print(f"{title}: {seconds:.2f} s ({used:.2f} s of CPU), peak so far {peak:.2f} GB")
    del data, mine
    values, _ = simulate()
    valid = sum(is_valid(rule, values, support) for rule in rules)
    mined, found = (set(side) for side in zip(*recovered(rules, boxes), strict=True))
    print(f"  {len(rules)} rule sets, {valid} valid, {len(mined)} with a planted rule in them")
    print(f"  precision {valid / len(rules):.1%}, recall {len(found) / len(boxes):.1%}")
    assert valid == len(rules)


def main(objects):
    names = list("abcde")
    trdsl.mine("evolution", panel(**planted(500, 6, names, 10, 2, 2, 0.5)[0]))
    report("20,000 x 10", lambda: planted(20_000, 10, names, BINS, 20, 5, 0.05), 0.03)
    report(f"{objects:,} x 100", lambda: planted(objects, 100, names, BINS, 500, 5, 0.055), 0.05)
    random = np.random.default_rng(0)
    walks = panel(**{name: random.normal(size=(20_000, 10)).cumsum(1) for name in names})
    rules, seconds, _ = timed(lambda: trdsl.mine("evolution", walks))
    assert not rules
    print(f"20,000 random walks, defaults: {seconds:.2f} s, no rules")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
