"""The degree to which each series fits a body."""

import math

import trdsl
from trdsl.arrays import Floats, Ints, MutableFloats


@trdsl.kernel
def fill_degrees(
    values: Floats,
    point_of: Ints,
    corners: Floats,
    bodies: Ints,
    order: int,
    degrees: MutableFloats,
) -> None:
    """For each body of `order` items, the product of each series' memberships in their trapezoids.

    `values` has a row for each point, and `degrees` for each body. An unknown value gives NaN.
    """
    size = len(degrees) * order // len(bodies)
    for place in range(len(bodies)):
        item, first = bodies[place], place % order == 0
        a, b, c, d = (
            corners[4 * item],
            corners[4 * item + 1],
            corners[4 * item + 2],
            corners[4 * item + 3],
        )
        b, c = a if a == -math.inf else b, d if d == math.inf else c
        given, row = values[point_of[item] * size :], degrees[place // order * size :]
        for i in range(size):
            x = given[i]
            slope = (x - a if x < b else d - x) / (b - a if x < b else d - c)
            degree = 1.0 if (x >= b) & (x <= c) else 0.0 if slope < 0 else slope
            row[i] = degree if first else row[i] * degree
