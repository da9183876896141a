"""Simulated records, and the rules that the evaluator and its peers all count on them."""

from typing import NamedTuple

import numpy as np
import polars as pl

# The mean gap between two records of one name.
GAP = 20_000
HEAD = "C[t+5000,t+10000]"

RULES = {
    "one_rule": f"A[t] & !B[t-2000,t+2000] & E[t]<0.5 -> {HEAD}",
    "tree": f"A[t] & B[t-20000,t] as u & I[u-10000,u] -> {HEAD}",
    "count": f"A[t] & count(B[t-100000,t])>=5 -> {HEAD}",
    "mean": f"A[t] & mean(E[t-100000,t])>0.5 -> {HEAD}",
    "max": f"A[t] & max(E[t-100000,t])>0.9 -> {HEAD}",
    "as_last": f"A[t] & B[t-inf,t] as last u & E[u]<0.5 -> {HEAD}",
    "allen": "I[t] -> J[t,t.end] as u & t overlaps u",
    "episode": f"episode(A, B, within=20000)[t] -> {HEAD}",
}


def simulate(each, entities=1):
    """A sorted table for each name: events A to C, a series E, and intervals I and J.

    One late Z for each entity finishes every window, so the peers need no third truth value.
    """
    random, span, tables = np.random.default_rng(1), GAP * each // entities, {}
    for name in "ABCEIJ":
        entity, time = np.divmod(np.sort(random.integers(0, span * entities, each)), span)
        columns = {"entity": entity, "time": time}
        if name == "E":
            columns["value"] = random.random(each)
        if name in "IJ":
            columns["end"] = time + random.integers(1, 2 * GAP, each)
        tables[name] = pl.DataFrame(columns)
    return tables | {"Z": pl.DataFrame({"entity": np.arange(entities), "time": 2 * span + 9 * GAP})}


class Near(NamedTuple):
    name: str
    low: int
    high: int
    holds: bool = True

    def __str__(self):
        edges = (f"t{edge:+}" if edge else "t" for edge in (self.low, self.high))
        return f"{'!' * (not self.holds)}{self.name}[{','.join(edges)}]"


class Level(NamedTuple):
    operator: str
    bound: float

    def __str__(self):
        return f"E[t]{self.operator}{self.bound}"


class Related(NamedTuple):
    body: tuple[Near | Level, ...]
    head: Near

    def __str__(self):
        return f"A[t] & {' & '.join(map(str, self.body))} -> {self.head}"


def related_rules(count):
    """Rules as a miner grows them: each adds one condition from a pool to an earlier rule."""
    random = np.random.default_rng(2)
    lags = (2000, 5000, 10_000, 20_000, 50_000)
    pool = [Near(name, -lag, 0, holds) for name in "BIJ" for lag in lags for holds in (True, False)]
    pool += [Level(operator, tenths / 10) for operator in ("<", ">=") for tenths in range(1, 10)]
    heads = [Near("C", low, low + width) for low in (1000, 5000) for width in (5000, 10_000)]
    rules = dict.fromkeys(Related((), head) for head in heads)
    while len(rules) < count + len(heads):
        parent = list(rules)[random.integers(len(rules))]
        added = pool[random.integers(len(pool))]
        if len(parent.body) < 3 and added not in parent.body:
            rules[Related((*parent.body, added), parent.head)] = None
    return list(rules)[len(heads) :]
