"""The degree to which each series fits a body: the product of its memberships, or NaN.

`values` has a row for each point, `corners` four for each item, and `bodies` the items of each.
"""

import math

import numpy as np

import trdsl
from trdsl.arrays import Floats, Ints, MutableFloats

_BLOCK = 256


@trdsl.helper
def _multiply(row: MutableFloats, given: Floats, corners: Floats, item: int, first: bool) -> None:
    a, b, c, d = (
        corners[4 * item],
        corners[4 * item + 1],
        corners[4 * item + 2],
        corners[4 * item + 3],
    )
    b, c = a if a == -math.inf else b, d if d == math.inf else c
    for i in range(len(row)):
        x = given[i]
        slope = (x - a if x < b else d - x) / (b - a if x < b else d - c)
        degree = 1.0 if (x >= b) & (x <= c) else 0.0 if slope < 0 else slope
        row[i] = degree if first else row[i] * degree


@trdsl.kernel
def fill_degrees(
    values: Floats,
    point_of: Ints,
    corners: Floats,
    bodies: Ints,
    order: int,
    degrees: MutableFloats,
) -> None:
    """A row for each body of `order` items."""
    size = len(degrees) * order // len(bodies)
    for place in range(len(bodies)):
        item, row = bodies[place], degrees[place // order * size :][:size]
        _multiply(row, values[point_of[item] * size :], corners, item, place % order == 0)


@trdsl.kernel
def add_up(
    values: Floats,
    point_of: Ints,
    corners: Floats,
    size: int,
    items: Ints,
    bodies: Ints,
    places: Ints,
    sums: MutableFloats,
) -> None:
    """For each body, add the known degrees of some of the `size` series, and their count.

    Here a body is a row of places in `items`, filled up with -1.
    """
    count, lanes = len(sums) // 2, np.zeros((len(sums), _BLOCK))
    order, rows = len(bodies) // count, np.empty((len(items) + 2, _BLOCK))
    given, product = rows[-1], rows[-2]
    for low in range(0, len(places), _BLOCK):
        some = places[low : low + _BLOCK]
        for place, item in enumerate(items):
            if not place or point_of[item] != point_of[items[place - 1]]:
                for i in range(len(some)):
                    given[i] = values[np.uint64(point_of[item] * size + some[i])]
            _multiply(rows[place, : len(some)], given, corners, item, True)
        for body in range(count):
            for step in range(order):
                own = bodies[body * order + step]
                row = rows[own]
                for i in range(len(some) if own >= 0 else 0):
                    product[i] = product[i] * row[i] if step else row[i]
            fitting, known = lanes[2 * body], lanes[2 * body + 1]
            for i in range(len(some)):
                fitting[i] += product[i] if product[i] >= 0 else 0.0
                known[i] += product[i] >= 0
    for figure in range(len(sums)):
        for i in range(_BLOCK):
            sums[figure] += lanes[figure, i]
