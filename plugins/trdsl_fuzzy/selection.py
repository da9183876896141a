"""Of the paper's rules, those that survive the search and that say something new."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Flags, Floats, Ints
from trdsl.mining.search import BY_CHANCE
from trdsl.parallel import in_threads
from trdsl.stats.rates import FALSE_ALARMS, evidence_needed
from trdsl_fuzzy.fuzzifying import FuzzySeries, blocks, jobs_for
from trdsl_fuzzy.tables import Tables

# With no more series than this, a bound is too blunt, and the classes are shuffled instead.
_FEW_SERIES = 200
_SHUFFLES = 999
_RIVALS = 50


@attrs.frozen(eq=False)
class Finding:
    """One cell of some tables. `p` has paid for the search."""

    tables: Tables
    row: int
    label: int
    p: float | None = None

    @property
    def body(self) -> Ints:
        return np.asarray(self.tables.bodies[self.row])

    @property
    def residual(self) -> float:
        return float(self.tables.residual[self.row, self.label])

    @property
    def table(self) -> tuple[float, ...]:
        """The degrees in its class and in all, and the known series of each."""
        tables, cell, whole = self.tables, (self.row, self.label), (self.row, 0)
        return tables.observed[cell], tables.row[whole], tables.column[cell], tables.total[whole]


def sound(
    series: FuzzySeries,
    orders: Sequence[Tables],
    wanted: Sequence[Flags],
    search: trdsl.Search,
) -> Iterator[Finding]:
    """`wanted` marks the cells of each order that meet the thresholds."""
    chances = [_chances(series, orders[: n + 1], search) for n in range(len(orders))]
    chances = [np.where(cells, p, 1) for cells, p in zip(wanted, chances, strict=True)]
    passed = sum(int((p <= FALSE_ALARMS).sum()) for p in chances)
    search.removed(BY_CHANCE, sum(int(cells.sum()) for cells in wanted) - passed)
    labels = np.flatnonzero(np.bincount(series.classes)).tolist()
    explained = {label: np.zeros(len(series.classes), bool) for label in labels}

    def rules_for(label: int) -> list[Finding]:
        return [*_adding(series, _strongest(orders, chances, label, 1), explained[label], search)]

    def rules_against(label: int) -> list[Finding]:
        # A rule for another class already says that it is not this one.
        known = np.any([explained[other] for other in labels if other != label], axis=0)
        return [*_adding(series, _strongest(orders, chances, label, -1), known, search)]

    for rules in (rules_for, rules_against):
        yield from itertools.chain(
            *in_threads(rules, labels, jobs_for(len(series.classes), search))
        )


def _chances(series: FuzzySeries, orders: Sequence[Tables], search: trdsl.Search) -> Floats:
    """The p-values of the last order. Each of a body's tests must earn its place."""
    tables, needed = orders[-1], evidence_needed(search.candidates)
    sign, rows = np.sign(tables.residual), np.arange(len(tables))
    evidence = np.full(tables.observed.shape, np.inf)
    for gone in range(len(orders) if len(orders) > 1 else 0):
        part, parents = tables.take(rows), orders[-2]
        at = _places(parents.bodies, np.delete(part.bodies, gone, axis=1))
        earned = _evidence(part.observed, part.row, parents.observed[at], parents.row[at])
        evidence[rows] = np.minimum(evidence[rows], earned * sign[rows])
        rows = rows[(evidence[rows] >= needed).any(1)]
    part = tables.take(rows)
    whole = np.abs(_evidence(part.observed, part.row, part.column, part.total))
    evidence[rows] = np.minimum(evidence[rows], whole)
    chances = np.asarray(search.candidates * np.exp(-evidence.clip(0)))
    if len(orders) == 1 and len(series.classes) <= _FEW_SERIES:
        chances = np.minimum(chances, _by_shuffling(series, tables, search.options.seed))
    return chances


def _places(bodies: Ints, sought: Ints) -> Ints:
    """Where each sought body is among those, which are in order."""
    if bodies.shape[1] == 1:
        return np.searchsorted(bodies.ravel(), sought.ravel())
    # Big-endian bytes sort as their numbers do.
    whole = f"V{4 * bodies.shape[1]}"
    keys, wanted = (np.ascontiguousarray(each, ">u4").view(whole) for each in (bodies, sought))
    return np.searchsorted(keys.ravel(), wanted.ravel())


def _evidence(hits: Floats, fitting: Floats, members: Floats, total: Floats) -> Floats:
    """The log-likelihood ratio of a two-by-two table, signed as its association."""

    def entropy(*counts: Floats) -> Floats:
        return np.asarray(sum(n * np.log(np.maximum(n, 1e-300)) for n in map(np.abs, counts)))

    cells = entropy(hits, fitting - hits, members - hits, total - fitting - members + hits, total)
    margins = entropy(fitting, total - fitting, members, total - members)
    return np.asarray((cells - margins) * np.sign(hits * total - fitting * members))


def _by_shuffling(series: FuzzySeries, tables: Tables, seed: int) -> Floats:
    """How often shuffled classes correlate as well with any item (Westfall and Young's test)."""

    def unit(rows: Floats) -> Floats:
        known = np.isfinite(rows)
        rows = np.nan_to_num(rows)
        rows = (rows - rows.sum(1)[:, None] / np.maximum(known.sum(1), 1)[:, None]) * known
        return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1), 1e-9)[:, None])

    items = unit(series.degrees(np.arange(len(series.sets))[:, None]))
    members = unit((series.classes == np.arange(tables.observed.shape[1])[:, None]).astype(float))
    places = np.tile(np.arange(len(series.classes)), (_SHUFFLES, 1))
    shuffles = np.random.default_rng(seed).permuted(places, axis=1)
    pairs = itertools.product(members, blocks(len(items), _SHUFFLES))
    peaks = (np.abs(member[shuffles] @ items[block].T).max(1) for member, block in pairs)
    best = np.sort(functools.reduce(np.maximum, peaks))
    beaten = np.searchsorted(best, np.abs(items[tables.bodies[:, 0]] @ members.T) - 1e-9)
    return np.asarray((_SHUFFLES - beaten + 1) / (_SHUFFLES + 1))


def _strongest(
    orders: Sequence[Tables], chances: Sequence[Floats], label: int, sign: int
) -> list[Finding]:
    """The significant rules for one head with the largest residuals, some of each order."""
    found = []
    for tables, p in zip(orders, chances, strict=True):
        residual = sign * tables.residual[:, label]
        rows = np.flatnonzero((p[:, label] <= FALSE_ALARMS) & (residual > 0))
        rows = rows[np.argsort(-residual[rows], kind="stable")[:_RIVALS]]
        found += [Finding(tables, row, label, float(p[row, label])) for row in rows.tolist()]
    return found


def _adding(
    series: FuzzySeries, rivals: Sequence[Finding], explained: Flags, search: trdsl.Search
) -> Iterator[Finding]:
    """Rules that each stay significant on the series which those before them leave unexplained."""
    if not rivals:
        return
    label, sign = rivals[0].label, math.copysign(1, rivals[0].residual)
    bodies = np.full((len(rivals), len(rivals[-1].body)), -1)
    for row, rival in zip(bodies, rivals, strict=True):
        row[: len(rival.body)] = rival.body
    edges = np.searchsorted(series.classes, [label, label + 1])

    def tables_among(places: Ints) -> Floats:
        before, own, after = np.split(places, places.searchsorted(edges))
        inside, outside = (series.sums(bodies, side) for side in (own, np.append(before, after)))
        return np.stack([inside, inside + outside], 2).reshape(-1, 4)

    # Each rival's two-by-two table, of the series that are left.
    is_first, unused = not explained.any(), np.ones(len(rivals))
    whole = np.array([rival.table for rival in rivals])
    tables = whole if is_first else tables_among(np.flatnonzero(~explained))
    while True:
        evidence = sign * unused * _evidence(*tables.T)
        best = int(evidence.round(9).argmax())
        if not is_first and evidence[best] < evidence_needed(search.candidates):
            return
        yield rivals[best]
        gone = series.fitting(rivals[best].body, but=explained)
        tables -= tables_among(gone)
        explained[gone] = True
        is_first, unused[best] = False, 0
