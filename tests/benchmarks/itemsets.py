"""The lagged and movement miners beside mlxtend, on the same simulated transactions.

python -m tests.benchmarks.itemsets [ROWS [lagged|movement]]

trdsl is timed from loaded series to measured rules. mlxtend is given its transactions ready made,
and is timed on the fastest of its itemset miners and then its rule step.
"""

import sys

import numpy as np
import pandas as pd

import trdsl
from tests.benchmarks.measuring import peak_megabytes, timed
from tests.lagged.series import dataset

HORIZON, LENGTH = 2, 4
# Plain apriori holds about this many bytes at once.
MOST_FOR_APRIORI = 1.5e9


def peer(transactions, support, confidence, most_items):
    """The seconds of the fastest miner and the rule step, its name, and the rules."""
    from mlxtend import frequent_patterns

    def run(name, table):
        miner = getattr(frequent_patterns, name.removesuffix(" (low memory)"))
        options = {"low_memory": True} if name.endswith(")") else {}
        return timed(lambda: miner(table, support, True, most_items, **options))

    # Some would take many minutes, so those far behind on the first rows go no further.
    names = ["apriori (low memory)", "fpgrowth", "hmine"]
    names += ["apriori"] * (transactions.size * transactions.shape[1] ** 2 < MOST_FOR_APRIORI)
    trials = {name: run(name, transactions.iloc[:1000, :24]).seconds for name in names}
    names = [name for name in names if trials[name] < 3 * min(trials.values())]
    (itemsets, mining, _), name = min(
        ((run(name, transactions), name) for name in names), key=lambda each: each[0].seconds
    )
    # In floats, a confidence that just meets the threshold may fall below it.
    confidence -= 1e-9
    rules, ruling, _ = timed(
        lambda: frequent_patterns.association_rules(itemsets, min_threshold=confidence)
    )
    return mining + ruling, name, rules


def lagged(rows, count=16, support=0.05, confidence=0.6):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(count, rows))
    for source in range(0, count, 4):
        values[source + 1, 1:] = 0.8 * values[source, :-1] + 0.6 * values[source + 1, 1:]
    series = {f"g{number:02}": row for number, row in enumerate(values)}
    options = {"threshold": 0.4, "horizon": HORIZON, "max_items": 2, "all": True}
    options |= {"min_support": support, "min_confidence": confidence}

    def theirs():
        items = {f"{n}>=0.4": v >= 0.4 for n, v in series.items()}
        items |= {f"{n}<=-0.4": v <= -0.4 for n, v in series.items()}
        total, found = 0, []
        for lag in range(HORIZON + 1):
            table = {("L", name): flags[: rows - lag] for name, flags in items.items()}
            table |= {("R", name): flags[lag:] for name, flags in items.items() if lag}
            frame = pd.DataFrame({side + name: flags for (side, name), flags in table.items()})
            # No rule here has four items, so the peer is spared them.
            seconds, name, rules = peer(frame, support, confidence, 3)
            total += seconds
            for body, head, share in rules[["antecedents", "consequents", "support"]].values:
                if not lag or ({i[0] for i in body}, {i[0] for i in head}) == ({"L"}, {"R"}):
                    found.append(round(share * (rows - lag)))
        return total, name, found

    return "lagged", series, options, theirs


def movement(rows, support=0.002, confidence=0.4):
    rng = np.random.default_rng(0)
    noise = rng.normal(0, 0.01, rows + 1)
    price = 100 * np.exp(np.cumsum(noise[1:] + 0.2 * noise[:-1]))
    options = {"cuts": "-1%,-0.3%,0.3%,1%", "increase": "0.5%", "delay": 1, "max_length": LENGTH}
    options |= {"min_support": support, "min_confidence": confidence, "all": True}

    def theirs():
        ratios = price[1:] / price[:-1]
        symbols = np.searchsorted([0.99, 0.997, 1.003, 1.01], ratios, "right")
        symbols = np.append([-1] * (LENGTH - 1), symbols)
        table = {
            f"{age} {category}": symbols[LENGTH - 1 - age : -1 - age] == category
            for age in range(LENGTH)
            for category in range(5)
        }
        up, down = ratios[1:] >= 1.005, ratios[1:] <= 0.995
        table |= {"up": up, "down": down, "flat": ~up & ~down}
        least = 0.99 * support * confidence
        seconds, name, rules = peer(pd.DataFrame(table), least, confidence, LENGTH + 1)
        found = []
        for body, head, share in rules[["antecedents", "consequents", "support"]].values:
            ages = {item.split()[0] for item in body}
            if ages == {*map(str, range(len(body)))} and all(map(str.isalpha, head)):
                # The last pattern has no outcome, and counts towards its support all the same.
                places = [symbols[LENGTH - 1 - int(i[0]) :][: rows - 1] == int(i[2]) for i in body]
                if np.all(places, axis=0).sum() >= support * (rows - len(body)):
                    found.append(round(share * len(up)))
        return seconds, name, found

    return "movement", {"price": price}, options, theirs


def main(rows=200_000, only=None):
    rows = int(rows)
    jobs = [job(rows) for job in (lagged, movement) if only in (None, job.__name__)]
    ours = []
    for miner, series, options, _ in jobs:
        data = dataset(series)
        ours.append(timed(lambda: trdsl.mine(miner, data, **options), 3))  # noqa: B023
    peak = peak_megabytes()
    print(f"{rows:,} rows; trdsl's peak memory: {peak:.0f} MB")
    for (miner, _, _, theirs), (rules, seconds, _) in zip(jobs, ours, strict=True):
        their_seconds, name, hits = theirs()
        assert sorted(hits) == sorted(rule.plain_notes()["hits"] for rule in rules)
        print(
            f"{miner}: {len(rules):,} rules in {seconds:.3f} s; "
            f"mlxtend's {name} {their_seconds:.2f} s; {their_seconds / seconds:.1f}x"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
