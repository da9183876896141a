"""The evaluator on loaded records, beside Polars and DuckDB, and at other sizes and shapes.

python -m tests.benchmarks.evaluating [peers] [related] [shapes] [--records N]

Every form reads activations, hits and covered. A rule reads up to four names, and each name has a
quarter of the records. DuckDB is in the `bench` extra.
"""

import argparse
import functools
import importlib.util
import multiprocessing
import re
import time
import tracemalloc

import numpy as np
import polars as pl

import trdsl
from tests.benchmarks.peers.in_polars import InPolars
from tests.benchmarks.peers.workloads import HEAD, RULES, related_rules, simulate

ENGINES = ("in-memory", "streaming")


def loaded(tables):
    return trdsl.load(*(table.with_columns(event=pl.lit(n)) for n, table in tables.items()))


def counts(rules, data, jobs=None):
    return [(r.activations, r.hits, r.covered) for r in trdsl.evaluate(rules, data, jobs=jobs)]


def medians(rivals, runs):
    """Each rival's milliseconds and its answer. They take turns, so noise meets them alike."""
    answers = {name: run() for name, run in rivals.items()}
    seconds = {name: [] for name in rivals}
    for _ in range(runs):
        for name, run in rivals.items():
            began = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - began)
    return {name: 1000 * np.median(times) for name, times in seconds.items()}, answers


def extra_megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def peers(each):
    tables = simulate(each)
    data, duck = loaded(tables), None
    if importlib.util.find_spec("duckdb"):
        from tests.benchmarks.peers.in_duckdb import InDuckDB

        duck = InDuckDB(tables)
    row("work", "trdsl ms", "extra MB", *(f"Polars {e}" for e in ENGINES), "DuckDB", "ratio")
    for work, rule in RULES.items():
        rivals = {"trdsl": lambda rule=rule: counts(rule, data)[0]}
        rivals |= {engine: getattr(InPolars(tables, engine), work) for engine in ENGINES}
        times, answers = medians(rivals, 11)
        if duck:
            began, answers["duck"] = time.perf_counter(), duck.counts(work)
            times["duck"] = 1000 * (time.perf_counter() - began)
        assert len(set(answers.values())) == 1, answers
        ours, *theirs = times.values()
        cells = [f"{ms:.0f}" for ms in (extra_megabytes(rivals["trdsl"]), *theirs)]
        row(work, f"{ours:.1f}", *cells, *["-"] * (not duck), f"{min(theirs) / ours:.1f}x")
    simplest = f"A[t] & E[t]>0.5 -> {HEAD}"
    print(f"{simplest}: {medians({'': lambda: counts(simplest, data)}, 11)[0]['']:.1f} ms")


def related(each):
    tables = simulate(each)
    data = loaded(tables)
    row(
        "rules",
        "trdsl ms",
        "extra MB",
        "Polars, sharing searches",
        "ratio",
        "rule by rule",
        "ratio",
    )
    for size in (200, 1000):
        rules = related_rules(size)
        parsed = trdsl.parse("\n".join(map(str, rules)))
        rivals = {"trdsl": functools.partial(counts, parsed, data)}
        rivals |= {e: functools.partial(InPolars(tables, e).related, rules) for e in ENGINES}
        times, answers = medians(rivals, 3)
        assert answers["trdsl"] == answers["in-memory"] == answers["streaming"]
        ours, sharing = times["trdsl"], min(times[engine] for engine in ENGINES)
        # Every rule costs about the same alone, so fifty stand for all.
        began, step = time.perf_counter(), size // 50
        alone = InPolars(tables, "streaming").related_one_by_one(rules[::step])
        singly = 1000 * (time.perf_counter() - began) * step
        assert alone == answers["trdsl"][::step]
        cells = (cell for ms in (sharing, singly) for cell in (f"{ms:.0f}", f"{ms / ours:.1f}x"))
        row(size, f"{ours:.0f}", f"{extra_megabytes(rivals['trdsl']):.0f}", *cells)
    single = trdsl.parse("\n".join({f"A[t] & {part} -> {HEAD}" for r in rules for part in r.body}))
    took = medians({"": lambda: counts(single, data)}, 3)[0][""]
    print(f"{len(single)} rules, one for each of their conditions: {took:.0f} ms")


def shapes(each):
    """Ratios of time. Windows are widened by writing three more zeros."""
    tables = simulate(each)
    sets = {"one": loaded(tables), "tenfold": loaded(simulate(10 * each))}
    sets |= {entities: loaded(simulate(each, entities)) for entities in (1000, 1_000_000)}
    works = RULES | {"related": trdsl.parse("\n".join(map(str, related_rules(200))))}
    row(
        "work",
        "10x records",
        "1,000 entities",
        "1,000 times more",
        "1,000x width",
        "two cores",
        "at 10x",
        "ceiling",
    )
    for work, rule in works.items():
        rivals = {name: functools.partial(counts, rule, data) for name, data in sets.items()}
        rivals["alone"] = functools.partial(counts, rule, sets["one"], 1)
        rivals["tenfold alone"] = functools.partial(counts, rule, sets["tenfold"], 1)
        rivals["wide"] = functools.partial(counts, widened(str(rule)), sets["one"])
        ms, answers = medians(rivals, 5)
        assert answers["alone"] == answers["one"]
        pairs = [("tenfold", "one"), (1000, "one"), (1_000_000, 1000), ("wide", "one")]
        row(
            work,
            *(
                f"{ms[a] / ms[b]:.2f}"
                for a, b in [*pairs, ("alone", "one"), ("tenfold alone", "tenfold")]
            ),
            ceiling(rivals["alone"]),
        )


def ceiling(alone):
    """What two cores give this work when two processes each do all of it, and share nothing."""
    single = medians({"": alone}, 5)[0][""]
    twin = multiprocessing.get_context("fork").Process(target=lambda: [*iter(alone, None)])
    twin.start()
    beside = medians({"": alone}, 5)[0][""]
    twin.kill()
    twin.join()
    return f"{2 * single / beside:.2f}"


def widened(rule):
    wide = re.sub(r"(t-|u-|,t\+|within=)(\d+)", r"\g<1>\g<2>000", rule)
    return trdsl.parse(wide.replace("J[t,t.end]", "J[t-20000000,t+20000000]"))


if __name__ == "__main__":
    PARTS = {"peers": peers, "related": related, "shapes": shapes}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--records", type=int, default=10_000_000)
    args = parser.parse_args()
    for part in args.parts:
        PARTS[part](args.records // 4)
