"""The TITARL paper's protocol: plant a random rule, mine it, and measure the result on fresh data.

python -m tests.benchmarks.titarl_planted [RULES]
"""

import sys

import numpy as np

import trdsl
from tests.benchmarks.measuring import timed
from trdsl.language import ast
from trdsl.testing import simulate

TARGETS = {"confidence": 0.97, "support": 0.99, "width": 1.05, "rules": 2}


def random_rule(rng):
    """From 1 to 4 conditions, the anchor among them. One in four is negative; some form trees."""
    body, variables = ["A[t]"], ["t"]
    for name, variable in list(zip("BCD", "uvw", strict=True))[: rng.integers(0, 4)]:
        parent, near = rng.choice(variables), rng.uniform(0, 20)
        window = f"{name}[{parent}-{near + rng.uniform(2, 20):.1f},{parent}-{near:.1f}]"
        if rng.random() < 0.25:
            body.append(f"!{window}")
        else:
            body.append(f"{window} as {variable}")
            variables.append(variable)
    low = rng.uniform(1, 30)
    head = f"H[t+{low:.1f},t+{low + rng.uniform(2, 20):.1f}]"
    confidence, support = rng.integers(60, 91), rng.integers(40, 91)
    return f"{' & '.join(body)} -> {head} {confidence}% {{support={support}%}}", len(body)


def width(rule):
    edges = ((piece.low.offset, piece.high.offset) for piece in rule.head.window.pieces)
    return float(sum(ast.magnitude(high) - ast.magnitude(low) for low, high in edges))


def trial(seed):
    rng = np.random.default_rng(seed)
    text, conditions = random_rule(rng)
    uses = np.exp(rng.uniform(np.log(1_000), np.log(50_000)))
    shape = {"anchors": int(uses / 0.7 ** (conditions - 1)), "noise": rng.uniform(0, 10)}
    data = simulate(text, **shape, spacing=4, seed=2 * seed)
    mined, seconds, _ = timed(lambda: trdsl.mine("titarl", data, target="H"))
    if not mined:
        return text, "", (0, 0, np.nan, 0, seconds)
    fresh = simulate(text, **shape, spacing=4, seed=2 * seed + 1)
    planted, found = trdsl.evaluate([trdsl.parse(text)[0], mined[0]], fresh)
    ratios = found.confidence / planted.confidence, found.support / planted.support
    return text, mined, (*ratios, width(found.rule) / width(planted.rule), len(mined), seconds)


def main(count=100):
    figures = []
    for seed in range(count):
        text, mined, row = trial(seed)
        figures.append(row)
        if min(row[:2]) < 0.95 or row[2] > 1.1 or row[3] > 2:
            print(f"{seed}: planted {text}", *(f"    {rule}" for rule in mined), sep="\n")
    means = dict(zip([*TARGETS, "seconds"], np.nanmean(figures, axis=0), strict=True))
    print(f"{count} simulated rules; the first rule printed, as a ratio to the planted one")
    for name, mean in means.items():
        print(f"{name:>12}  {mean:.3f}", f"  target {TARGETS[name]}" if name in TARGETS else "")
    high, low = ("confidence", "support"), ("width", "rules")
    met = all(means[n] >= TARGETS[n] for n in high) and all(means[n] <= TARGETS[n] for n in low)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
