"""Series as degrees in fuzzy sets at each of their points."""

import itertools
import math
from collections.abc import Sequence

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Flags, Floats, Ints
from trdsl.language import ast
from trdsl.mining.itemsets import Bits, packed, unpacked
from trdsl.mining.rounding import roundest_number
from trdsl.mining.samples import named_series
from trdsl.parallel import in_threads
from trdsl_fuzzy import kernels
from trdsl_fuzzy.classes import MOST_CLASSES, NO_CLASS, Classes
from trdsl_fuzzy.options import Fuzzy, FuzzySet

SETS = 3
_POINTS = 256
_MOST_VALUES = 80_000_000
_GLANCE = 500
_BLOCK = 1 << 19
_MANY = 10_000
# A set's middle may move by this share of the way to its neighbour's, to become round.
_LEEWAY = 0.05


@attrs.frozen(eq=False)
class FuzzySeries:
    """`values` has a row for each point and a column for each series, in order of class.

    An item is one fuzzy set at one point. A body is a row of items, in order of their points.
    """

    anchor: ast.Source
    points: Sequence[ast.Sample]
    values: Floats
    classes: Ints
    sets: Sequence[FuzzySet]
    point_of: Ints
    corners: Floats
    # For some items, the series that fit them by half.
    _halves: dict[int, Bits] = attrs.field(factory=dict, init=False)

    def degrees(self, bodies: Ints) -> Floats:
        """A row for each body: the product of its items' degrees, or NaN if one is unknown."""
        if not bodies.size:
            return np.ones((len(bodies), len(self.classes)))
        degrees = np.empty((len(bodies), len(self.classes)))
        kernels.fill_degrees(*self._flat, bodies.ravel(), bodies.shape[1], degrees.ravel())
        return degrees

    def sums(self, bodies: Ints, places: Ints) -> Floats:
        """For each body, filled up with -1: some series' known degrees, and how many those are."""
        items, sums = np.unique(bodies[bodies >= 0]), np.zeros((len(bodies), 2))
        numbered = np.where(bodies < 0, -1, items.searchsorted(bodies)).ravel()
        kernels.add_up(*self._flat, len(self.classes), items, numbered, places, sums.ravel())
        return sums

    def fitting(self, body: Ints, but: Flags) -> Ints:
        """The series that fit a body by half, or else those that fit it best."""
        for item in {*body.tolist()} - self._halves.keys():
            self._halves[item] = packed(self.degrees(np.array([[item]]))[0] >= 0.5)
        # A product is no greater than its factors.
        halves = np.bitwise_and.reduce([self._halves[item] for item in body.tolist()])
        places = np.flatnonzero(unpacked(halves, len(but)) > but)
        values = np.concatenate([self.values[point].take(places) for point in self.point_of[body]])
        own, degrees = np.arange(len(body)), np.empty(len(places))
        kernels.fill_degrees(values, own, self.corners[body].ravel(), own, len(body), degrees)
        if (degrees >= 0.5).any():
            return places.compress(degrees >= 0.5)
        [degrees] = self.degrees(body[None])
        return np.flatnonzero((degrees >= min(0.5, np.fmax.reduce(degrees))) > but)

    @property
    def _flat(self) -> tuple[Floats, Ints, Floats]:
        return self.values.ravel(), self.point_of, self.corners.ravel()

    def take(self, part: slice) -> "FuzzySeries":
        return attrs.evolve(self, values=self.values[:, part], classes=self.classes[part])


def fuzzify(miner: Fuzzy, classes: Classes, search: trdsl.Search) -> FuzzySeries:
    data = search.timeline.data
    names = named_series(data, miner.series, but=classes.column)
    # Time counts from the first sample of the series that the most entities have.
    names.sort(key=lambda name: -np.count_nonzero(np.diff(data[name].offsets)))
    anchor = ast.Call("first", (ast.Name(names[0]),))
    starts = search.records(anchor)
    of_start = classes.of_entity[starts.entity]
    _check_classes(classes, of_start, len(data.entities), names[0])
    most = miner.points or max(_POINTS // len(names), 16)
    offsets = {name: _offsets(name, starts, most, search) for name in names}
    points = [_point(name, offset, search) for name in names for offset in offsets[name].tolist()]
    if len(points) * len(starts) > _MOST_VALUES:
        raise trdsl.TrdslError(
            f"{len(starts):,} series of {len(points):,} points are over {_MOST_VALUES:,} values; "
            "lower --points"
        )
    order = np.argsort(of_start.astype(np.int16), kind="stable")[(of_start == NO_CLASS).sum() :]
    values = np.empty((len(points), len(order)))
    rows = np.split(values, np.cumsum([len(offsets[name]) for name in names]))
    for name, own in zip(names, rows, strict=False):
        _read(name, offsets[name], starts, order, own, search)

    def sets_of(row: int) -> Sequence[FuzzySet]:
        return miner.fuzzy_set or _made_sets(values[row], miner.sets or SETS)

    made = in_threads(sets_of, range(len(points)), jobs_for(len(order), search))
    sets = [each for at_point in made for each in at_point]
    if not sets:
        raise trdsl.TrdslError("all the series are the same at each point, so none tells a class")
    point_of = np.repeat(np.arange(len(points)), [*map(len, made)])
    corners = np.array([each.corners for each in sets])
    return FuzzySeries(anchor, points, values, of_start[order], sets, point_of, corners)


def jobs_for(series: int, search: trdsl.Search) -> int | None:
    """With few series, threads would only take turns at the interpreter."""
    return 1 if series < _MANY else search.options.jobs


def _check_classes(classes: Classes, of_start: Ints, entities: int, anchor: str) -> None:
    present = np.flatnonzero(np.bincount(of_start - NO_CLASS)[1:])
    if len(present) > MOST_CLASSES:
        raise trdsl.TrdslError(
            f"{classes.column!r} has {len(present):,} values, and {MOST_CLASSES} classes are the "
            "most; choose another column with --label"
        )
    if len(present) < 2:
        found = f"the single class {classes.names[present[0]]!r}" if len(present) else "no class"
        raise trdsl.TrdslError(f"{classes.column!r} has {found}; rules need two or more")
    if left_out := entities - int((of_start != NO_CLASS).sum()):
        trdsl.notices.warning(f"left out {left_out:,} entities with no class or no {anchor!r}")


def _offsets(name: str, starts: trdsl.Records, most: int, search: trdsl.Search) -> Ints:
    """The times since a series' start at which samples come, thinned evenly if they are many."""
    timeline, horizon = search.timeline, search.options.horizon
    records, some = timeline.data[name], starts.take(slice(None, None, len(starts) // _GLANCE + 1))
    stretches = zip(
        records.offsets[some.entity], records.offsets[some.entity + 1], some.start, strict=True
    )
    offsets = np.sort(np.concatenate([records.start[low:high] - at for low, high, at in stretches]))
    if horizon is not None:
        offsets = offsets[np.abs(offsets) <= search.ticks("horizon", horizon)]
    if len(distinct := offsets[np.diff(offsets, prepend=offsets[:1] - 1) > 0]) > most:
        distinct = np.unique(offsets[(2 * np.arange(most) + 1) * len(offsets) // (2 * most)])
        trdsl.notices.info(f"testing {len(distinct):,} points of {name!r}; --points sets how many")
    return distinct


def _point(name: str, offset: int, search: trdsl.Search) -> ast.Sample:
    return ast.Sample(ast.Name(name), ast.Edge("t", search.timeline.amount(offset)))


def _read(
    name: str, offsets: Ints, starts: trdsl.Records, order: Ints, rows: Floats, search: trdsl.Search
) -> None:
    """Fill a row for each offset with the series' values. Series sampled alike need no search."""
    records, jobs = search.timeline.data[name], search.options.jobs
    sizes = np.diff(records.offsets)
    if len(starts) == len(sizes) and sizes.min() == sizes.max() and records.value is not None:
        times = records.start.reshape(len(sizes), -1)
        usual, table = times[0] - starts.start[0], records.value.reshape(times.shape)
        columns = np.searchsorted(usual, offsets, "right") - 1

        def copied(block: slice) -> bool:
            rows[:, block] = table.take(order[block], 0).take(columns, 1).T
            return bool((times[block] - starts.start[block, None] == usual).all())

        if all(in_threads(copied, blocks(len(starts), 4 * len(usual)), jobs)):
            return

    def look_up(row: int) -> None:
        rows[row] = search.values(_point(name, int(offsets[row]), search), starts)[order]

    in_threads(look_up, range(len(offsets)), jobs)


def blocks(series: int, numbers_each: int) -> list[slice]:
    """Runs of series whose numbers stay in the processor's cache."""
    size = max(_BLOCK // numbers_each, 64)
    return [slice(start, start + size) for start in range(0, series, size)]


def _made_sets(values: Floats, count: int) -> list[FuzzySet]:
    """Triangles around evenly spaced quantiles, whose degrees add up to 1, and open ends."""
    if not len(ordered := values[np.isfinite(values)]):
        return []
    ordered.sort()
    middles = sorted({*ordered[(2 * np.arange(count) + 1) * len(ordered) // (2 * count)].tolist()})
    if len(middles) == 1:
        middles = sorted({float(ordered[0]), *middles, float(ordered[-1])})
    if len(middles) == 1:
        return []
    leeway = _LEEWAY * min(b - a for a, b in itertools.pairwise(middles))
    middles = [roundest_number(each - leeway, each + leeway, each) for each in middles]
    edges, last = [-math.inf, *middles, math.inf], len(middles) - 1
    return [
        FuzzySet(
            name, (low, low if index == 0 else middle, high if index == last else middle, high)
        )
        for index, (name, low, middle, high) in enumerate(
            zip(trdsl.Bins(middles[1:]).levels, edges, middles, edges[2:], strict=False)
        )
    ]
