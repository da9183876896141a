"""Mining fuzzy rules for time series classification (Au and Chan, 2004)."""

import itertools
from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

import trdsl
from trdsl.arrays import Flags, Ints
from trdsl_fuzzy.classes import read_classes
from trdsl_fuzzy.fuzzifying import SETS, FuzzySeries, fuzzify
from trdsl_fuzzy.options import Fuzzy
from trdsl_fuzzy.selection import Finding, sound
from trdsl_fuzzy.tables import Tables, count
from trdsl_fuzzy.writing import Writer

MOST_CELLS = 6_000_000
MOST_RULES = 200_000


def mine_fuzzy_rules(miner: Fuzzy, search: trdsl.Search) -> Iterator[trdsl.Rule]:
    classes = read_classes(search.timeline.data, miner.label, search.options.target)
    series = fuzzify(miner, classes, search)
    targeted = classes.targeted(search.options.target)
    # Classes are counted side by side, and BLAS's own threads would only wait for each other.
    with threadpool_limits(1, "blas"):
        orders = interesting_bodies(series, len(classes.heads), miner, search)
        wanted = [_wanted(tables, targeted, miner, search) for tables in orders]
        every = search.options.all
        found = [
            *(_every(orders, wanted, search) if every else sound(series, orders, wanted, search))
        ]
    chosen = {"label": classes.column, "sets": SETS, "order": len(orders)}
    given = {"label": miner.label, "sets": miner.sets or miner.fuzzy_set, "order": miner.order}
    search.chose(**{option: value for option, value in chosen.items() if not given[option]})
    writer = Writer(series, classes, search)
    yield from map(writer.rule, sorted(found, key=lambda each: -round(abs(each.residual), 9)))


def interesting_bodies(
    series: FuzzySeries, classes: int, miner: Fuzzy, search: trdsl.Search
) -> list[Tables]:
    """For each order, the bodies with a large adjusted residual for some class.

    The candidates of one order are the bodies whose every part was interesting in the last.
    """
    orders: list[Tables] = []
    parents, items = np.empty((1, 0), np.int64), np.arange(len(series.sets))
    while len(orders) < (miner.order or (1 if search.options.all else 2)):
        if orders and len(parents) * len(items) * classes > MOST_CELLS:
            if miner.order:
                search.cut_short(
                    f"order {len(orders) + 1} has too many candidates; "
                    "raise --residual, or lower --points"
                )
            break
        candidates = _candidates(series, parents, items)
        tables = count(series, parents, items, candidates, classes, search)
        search.tried(2 * tables.observed.size)
        interesting = np.asarray((np.abs(tables.residual) > miner.residual).any(1))
        search.removed("--residual", int((~interesting).sum()))
        orders.append(tables.take(interesting))
        parents, items = orders[-1].bodies, np.unique(orders[-1].bodies)
        if not len(parents) or search.stopped:
            break
    return orders


def _candidates(series: FuzzySeries, parents: Ints, items: Ints) -> Flags:
    """Which items may extend each parent: at a later point, and with every part a parent too."""
    if not parents.size:
        return np.ones((1, len(items)), bool)
    allowed = series.point_of[items] > series.point_of[parents[:, -1:]]
    if parents.shape[1] > 1:
        endings: dict[tuple[int, ...], Flags] = {}
        none = np.zeros(len(items), bool)
        for *start, last in parents.tolist():
            endings.setdefault(tuple(start), none.copy())[np.searchsorted(items, last)] = True
        for row, parent in zip(allowed, parents.tolist(), strict=True):
            for part in itertools.combinations(parent, len(parent) - 1):
                row &= endings.get(part, none)
    return allowed


def _wanted(tables: Tables, targeted: Flags, miner: Fuzzy, search: trdsl.Search) -> Flags:
    options = search.options
    interesting = np.abs(tables.residual) > miner.residual
    fitting = np.where(tables.residual > 0, tables.observed, tables.row - tables.observed)
    supported = interesting & (fitting >= float(options.min_support) * tables.total - 1e-9)
    search.removed("--min-support", int(interesting.sum() - supported.sum()))
    if options.target:
        supported &= targeted
        search.removed("--target", int(interesting.sum() - supported.sum()))
    return supported


def _every(orders: list[Tables], wanted: list[Flags], search: trdsl.Search) -> Iterator[Finding]:
    options, least = search.options, 0.0
    if options.top and not (options.min_count or options.min_confidence):
        # No rule will be dropped later, so those below the top need not be written.
        sizes = [
            np.abs(tables.residual[cells]) for tables, cells in zip(orders, wanted, strict=True)
        ]
        least = np.sort(np.concatenate(sizes))[-options.top :].min(initial=np.inf) - 1e-9
    wanted = [c & (np.abs(t.residual) >= least) for t, c in zip(orders, wanted, strict=True)]
    if (total := sum(int(cells.sum()) for cells in wanted)) > MOST_RULES:
        raise trdsl.TrdslError(
            f"{total:,} rules pass, and {MOST_RULES:,} are the most; "
            "raise --residual, lower --order or --points, or pass --top"
        )
    for tables, cells in zip(orders, wanted, strict=True):
        for row, label in np.argwhere(cells).tolist():
            yield Finding(tables, row, label)
