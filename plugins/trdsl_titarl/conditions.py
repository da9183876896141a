"""The kinds of condition, and the anchors that they are tried on."""

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Flags, Floats, Ints
from trdsl.language import ast
from trdsl.parallel import cached_property
from trdsl_titarl.space import Space, Stream
from trdsl_titarl.windows import Pieces, any_in, count_in


class Anchors:
    """Some of a stream's records, whether each is a hit, and how far a body may look from them."""

    def __init__(self, space: Space, stream: Stream, which: Ints, hits: Flags, reach: int) -> None:
        self.space, self.stream, self.hits, self.reach = space, stream, hits, reach
        self.positions = stream.positions[which]
        self.totals = len(hits), int(hits.sum())
        self._which = which
        self._values: dict[ast.Value, Floats] = {}
        self._holds: dict[Condition, Flags] = {}

    @cached_property
    def records(self) -> trdsl.Records:
        return self.stream.records.take(self._which)

    def values(self, value: ast.Value) -> Floats:
        if value not in self._values:
            found = self.space.search.values(value, self.records)
            self._values[value] = np.where(np.isfinite(found), found, np.nan)
        return self._values[value]

    def holds(self, condition: "Condition") -> Flags:
        if condition not in self._holds:
            self._holds[condition] = condition.holds(self)
        return self._holds[condition]


@attrs.frozen
class Occurs:
    """A record of the stream, of which all the children hold, lies in the window; or none does."""

    stream: Stream
    pieces: Pieces
    negated: bool = False
    children: tuple["Occurs", ...] = ()

    def matches(self) -> Ints:
        """The positions of the records of which all the children hold."""
        positions = self.stream.positions
        for child in self.children:
            positions = positions[child.holds_at(positions)]
        return positions

    def holds_at(self, positions: Ints) -> Flags:
        return any_in(self.matches(), positions, self.pieces) ^ self.negated

    def holds(self, anchors: Anchors) -> Flags:
        return self.holds_at(anchors.positions)


@attrs.frozen
class Count:
    """At least so many records lie within `reach` before the anchor or at it; or fewer do."""

    stream: Stream
    reach: int
    least: int
    negated: bool

    def counts(self, positions: Ints) -> Ints:
        return count_in(self.stream.positions, positions, -self.reach, 0)

    def holds(self, anchors: Anchors) -> Flags:
        return (self.counts(anchors.positions) >= self.least) ^ self.negated


@attrs.frozen
class Threshold:
    """A weighted sum of series is below a bound, or else at or above it. The first weighs 1."""

    terms: tuple[tuple[ast.Sample, float], ...]
    bound: float
    below: bool

    def sums(self, anchors: Anchors) -> Floats:
        sums: Floats = np.sum([w * anchors.values(sample) for sample, w in self.terms], axis=0)
        return sums

    def holds(self, anchors: Anchors) -> Flags:
        return self.sums(anchors) < self.bound if self.below else self.sums(anchors) >= self.bound


HOUR = ast.Function("hour", ast.Part("t"))


@attrs.frozen
class Hours:
    first: int
    last: int
    negated: bool

    def holds(self, anchors: Anchors) -> Flags:
        hour = anchors.values(HOUR)
        return ((hour >= self.first) & (hour <= self.last)) ^ self.negated


@attrs.frozen
class Active:
    stream: Stream
    negated: bool

    def holds(self, anchors: Anchors) -> Flags:
        return self.stream.active_at(anchors.positions) ^ self.negated


Condition = Occurs | Count | Threshold | Hours | Active
Body = tuple[Condition, ...]


def activated(body: Body, anchors: Anchors) -> Flags:
    active = np.ones(len(anchors.positions), bool)
    for condition in body:
        active &= anchors.holds(condition)
    return active


def without(items: tuple[Condition, ...], place: int) -> Body:
    return items[:place] + items[place + 1 :]


def size(body: Body) -> int:
    """How many conditions there are, children included."""
    return sum(1 + (size(c.children) if isinstance(c, Occurs) else 0) for c in body)


def complexity(body: Body) -> int:
    """About how many choices it took to write the body."""

    def of(condition: Condition) -> int:
        match condition:
            case Occurs(_, pieces, _, children):
                return 1 + len(pieces) + complexity(children) + len(children)
            case Threshold(terms):
                return len(terms)
            case Count():
                return 3
        return 1

    return sum(map(of, body))
