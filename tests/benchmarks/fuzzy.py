"""The fuzzy miner beside its plain numpy twin, and beside the nearest neighbour on CBF.

python -m tests.benchmarks.fuzzy [SERIES]

The timed series are simulated cylinders, bells and funnels, 3000 by default.
"""

import sys

import numpy as np

import trdsl
from tests.benchmarks.measuring import peak_megabytes, timed
from tests.conftest import PUBLIC_DATA
from tests.fuzzy import naive
from tests.fuzzy.simulated import labelled
from tests.shape.simulated import cbf
from trdsl.language import ast

SETS = {"low": (-np.inf, -np.inf, 0, 3), "middle": (0, 3, 3, 6), "high": (3, 6, np.inf, np.inf)}


def key_of(rule):
    members = (part for part in rule.body.walk() if isinstance(part, ast.Member))
    body = ((int(m.argument.at.offset.value), tuple(c.value for c in m.corners)) for m in members)
    return tuple(body), int(rule.head.right.text)


def speed(count):
    classes = np.arange(count) % 3
    values = cbf(classes).reshape(count, -1)
    data, items = labelled(values, classes), [(at, c) for at in range(100) for c in SETS.values()]
    trdsl.mine("fuzzy", labelled(values[:60], classes[:60]))
    for title, options in (
        ("order 2, significant rules", {"order": 2}),
        ("order 2, --all --top 100", {"order": 2, "all": True, "top": 100}),
        ("order 1, --all", {"order": 1, "all": True}),
    ):
        rules, ours, cpu = timed(lambda: trdsl.mine("fuzzy", data, fuzzy_set=SETS, **options), 3)  # noqa: B023
        twin, theirs, used = timed(lambda: naive.rules(values, classes, items, options["order"]), 1)  # noqa: B023
        for rule in rules:
            assert np.isclose(rule.plain_notes()["residual"], twin[key_of(rule)][0], rtol=0.006)
        print(
            f"{count:,} series, {title}: {len(rules):,} of {len(twin):,} rules in {ours:.2f} s; "
            f"twin {theirs:.2f} s; {theirs / ours:.1f}x ({used / cpu:.1f}x by CPU)"
        )
    print(f"peak {peak_megabytes() / 1024:.2f} GB")


def accuracy():
    paths = [PUBLIC_DATA / f"ucr-cbf/CBF_{part}.tsv" for part in ("TRAIN", "TEST")]
    (train, test), (known, unknown) = map(trdsl.load, paths), map(np.loadtxt, paths)
    found = trdsl.classify(trdsl.mine("fuzzy", train, all=True), test)
    ours = np.mean([each.label == f"{unknown[int(each.entity) - 1, 0]:g}" for each in found])
    neighbours = naive.nearest_neighbour(known[:, 1:], known[:, 0], unknown[:, 1:])
    theirs = np.mean(neighbours == unknown[:, 0])
    print(f"UCR CBF: fuzzy --all {ours:.1%}, nearest neighbour {theirs:.1%}")
    assert ours >= theirs


if __name__ == "__main__":
    speed(int(sys.argv[1]) if sys.argv[1:] else 3000)
    if PUBLIC_DATA.is_dir():
        accuracy()
