"""The evolution miner beside the TAR paper's baselines, SR and LE, on a simulated panel.

python -m tests.benchmarks.evolution_baselines [BINS ...]

The baselines must find only valid rules. They are given the data already in bins, and neither write
nor evaluate their rules, while the miner's time includes all that. They know that a rule needs the
density's count of histories as well as the support's. They join no intervals past MAX_SUPPORT, as
Srikant and Agrawal do, which can cost them recall. They use strength only to verify.
"""

import itertools
import math
import sys
from fractions import Fraction

import numpy as np

import trdsl
from tests.benchmarks.measuring import timed
from tests.evolution import naive
from tests.evolution.panels import WIDTH, panel, planted

OBJECTS, SNAPSHOTS, NAMES, LENGTH = 10_000, 10, list("abc"), 2
MAX_SUPPORT = 0.25


def items_of(column, bins, least):
    """The frequent intervals of one attribute at one step, and the bitset of each."""
    below = np.append(0, np.bincount(column, minlength=bins).cumsum())
    intervals = [
        (low, high)
        for low, high in itertools.combinations_with_replacement(range(bins), 2)
        if least <= (count := below[high + 1] - below[low])
        and (low == high or count <= MAX_SUPPORT * len(column))
    ]
    padded = np.append(column, np.full(-len(column) % 64, -1))
    bits = [np.packbits((low <= padded) & (padded <= high)) for low, high in intervals]
    return intervals, np.array(bits).view(np.uint64)


def frequent(items, least, edges=(), bits=None):
    """Depth-first Apriori over bitsets: the itemsets with an interval for each dimension."""
    intervals, own = items[len(edges)]
    joint = own if bits is None else own & bits
    counts = np.bitwise_count(joint).sum(1)
    for index in np.flatnonzero(counts >= least):
        longer = (*edges, intervals[index])
        if len(longer) == len(items):
            yield longer, joint[index], counts[index]
        else:
            yield from frequent(items, least, longer, joint[index])


def volume(edges):
    return math.prod(high - low + 1 for low, high in edges)


class Baselines:
    def __init__(self, codes, bins, thresholds):
        self.codes, self.bins, self.thresholds = codes, bins, thresholds
        self.least = max(thresholds.density, thresholds.support)
        self._items = {}

    def items(self, places, points):
        steps = len(places) // len({name for name, _ in places})
        for place, column in zip(places, points.T, strict=True):
            if (place, steps) not in self._items:
                self._items[place, steps] = items_of(column, self.bins, self.least)
        return [self._items[place, steps] for place in places]

    def sr(self):
        """Every interval at every step is an item, and ordinary itemset mining does the rest."""
        for places in naive.spaces(self.codes, LENGTH):
            points = naive.histories(self.codes, places)
            for edges, _, count in frequent(self.items(places, points), self.least):
                if count >= volume(edges) * self.thresholds.density:
                    yield from naive.valid_heads(points, places, edges, self.thresholds)

    def le(self):
        """For each evolution of the head, mark the body's grid, and join the adjacent marks."""
        for places in naive.spaces(self.codes, LENGTH):
            points, candidates = naive.histories(self.codes, places), set()
            items = self.items(places, points)
            for head in {name for name, _ in places}:
                own = [i for i, (name, _) in enumerate(places) if name == head]
                body = np.delete(points, own, 1)
                shape = (self.bins,) * body.shape[1]
                used, cell = np.unique(np.ravel_multi_index(body.T, shape), return_inverse=True)
                for edges, bits, _ in frequent([items[i] for i in own], self.least):
                    rows = np.flatnonzero(np.unpackbits(bits.view(np.uint8)).view(bool))
                    marked = np.bincount(cell[rows]) >= volume(edges) * self.thresholds.density
                    if marked.any():
                        cells = np.transpose(np.unravel_index(used[np.flatnonzero(marked)], shape))
                        for box in rectangles(set(map(tuple, cells.tolist()))):
                            candidates.add((*box[: own[0]], *edges, *box[own[0] :]))
            for edges in candidates:
                yield from naive.valid_heads(points, places, edges, self.thresholds)


def rectangles(marked):
    for low, high in itertools.product(marked, repeat=2):
        box = tuple(zip(low, high, strict=True))
        inside = itertools.product(*(range(first, last + 1) for first, last in box))
        if all(first <= last for first, last in box) and all(cell in marked for cell in inside):
            yield box


def compare(bins):
    values, _ = planted(OBJECTS, SNAPSHOTS, NAMES, bins, 4, LENGTH, 0.25)
    codes = {name: (own // WIDTH).astype(np.int16) for name, own in values.items()}
    data = panel(**{name: own.astype(float) for name, own in codes.items()})
    thresholds = naive.Thresholds(math.ceil(2 * OBJECTS / bins), OBJECTS // 20, Fraction("1.3"))
    options = {"bins": bins, "length": LENGTH, "density": 2, "min_support": "5%", "all": True}
    mined, ours, _ = timed(lambda: trdsl.mine("evolution", data, follow="levels", **options), 3)
    valid = naive.held_rules(mined, range(bins))
    line = f"{bins:3} bins, {len(valid)} valid rules: TAR {ours:.2f} s"
    for method in (Baselines.sr, Baselines.le):
        found, seconds, _ = timed(lambda run=method: set(run(Baselines(codes, bins, thresholds))))
        assert set() < found <= valid
        line += f", {method.__name__.upper()} {seconds:.1f} s ({seconds / ours:.1f}x, "
        line += f"recall {len(found) / len(valid):.0%})"
    print(line, flush=True)


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or (10, 14, 18)):
        compare(count)
