"""A rule while it is being learned, and how it is written out."""

import itertools
from collections.abc import Iterator

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Flags, Ints
from trdsl.language import ast
from trdsl.language.rules import Preamble
from trdsl.parallel import cached_property
from trdsl_titarl import conditions
from trdsl_titarl.conditions import Body, Condition, Occurs, Threshold
from trdsl_titarl.space import Space, Stream
from trdsl_titarl.windows import Pieces, any_in, mirrored, places_from

_VARIABLES = "uvwxyz"
_DELAY_BINS = 6
# From this many steps on, "after t" reads better than "from the step after t".
_FINE = 10


@attrs.frozen(eq=False, slots=False)
class Draft:
    """`activations` are the positions at which the body holds."""

    space: Space
    anchor: Stream
    body: Body
    head: Stream
    window: Pieces
    activations: Ints

    @cached_property
    def hits(self) -> Flags:
        return any_in(self.head.positions, self.activations, self.window)

    @cached_property
    def covered(self) -> Flags:
        return any_in(self.activations, self.head.positions, mirrored(self.window))

    def rule(self) -> trdsl.Rule:
        names = (letter * count for count in itertools.count(1) for letter in _VARIABLES)
        body = [self._written(each, "t", names) for each in self.body]
        streams = [self.anchor, self.head, *_streams(self.body)]
        lets = dict.fromkeys(stream.source.let for stream in streams)
        return trdsl.Rule(
            ast.conjunction(ast.anchor(self.anchor.source.written), *_with_ranges(body)),
            ast.Match(self._window(self.head, self.window, "t")),
            notes=tuple(self._delay()),
            preamble=Preamble(self.space.search.unit, lets=tuple(filter(None, lets))),
        )

    def _delay(self) -> Iterator[ast.Keyword]:
        """The histogram of the first head after each hit."""
        low, high = self.window[0][0], self.window[-1][1]
        if low == high:
            return
        heads, at = self.head.positions, self.activations[self.hits]
        first = np.full(len(at), high)
        for start, end in self.window:
            lag = heads.take(places_from(heads, at, start), mode="clip") - at
            first = np.where((lag >= start) & (lag <= end), np.minimum(first, lag), first)
        low -= low == 1 and self.window[0][1] >= _FINE
        bins = _DELAY_BINS * min(len(self.window), 2)
        bins = high - low + 1 if high - low < 2 * _DELAY_BINS else bins
        counts = np.histogram(first, bins, (low, high))[0].tolist()
        yield ast.Keyword("delay", ast.List(tuple(map(ast.Number, counts))))

    def _window(self, stream: Stream, pieces: Pieces, variable: str) -> ast.Window:
        def piece(low: int, high: int) -> ast.Piece:
            after, before = low == 1 and high >= _FINE, high == -1 and low <= -_FINE
            edges = (ast.Edge(variable, self.space.amount(x)) for x in (low - after, high + before))
            return ast.Piece(next(edges), next(edges), after, before)

        return ast.Window(stream.source.written, tuple(itertools.starmap(piece, pieces)))

    def _written(self, condition: Condition, variable: str, names: Iterator[str]) -> ast.Condition:
        written: ast.Condition
        match condition:
            case Threshold():
                return self._comparison(condition)
            case conditions.Count(stream, reach, least, negated):
                count = ast.Aggregate("count", self._window(stream, ((-reach, 0),), variable))
                return ast.Compare("<" if negated else ">=", count, ast.Number(least))
            case Occurs(stream, pieces, _, children):
                own = next(names) if children else None
                below = (self._written(child, own or variable, names) for child in children)
                match = ast.Match(self._window(stream, pieces, variable), own)
                written = ast.conjunction(match, *below)
            case conditions.Active(stream):
                written = ast.Active(self._window(stream, ((0, 0),), variable))
            case conditions.Hours(first, last, negated) if first == last:
                return ast.Compare("!=" if negated else "==", conditions.HOUR, ast.Number(first))
            case conditions.Hours(first, last):
                written = ast.InRange(conditions.HOUR, ast.Number(first), ast.Number(last))
        return ast.Not(written) if condition.negated else written

    def _comparison(self, threshold: Threshold) -> ast.Compare:
        """With every weight positive, as in `E[t]<5*F[t]`."""
        (first, _), *others = threshold.terms
        left: list[ast.Value] = [first]
        right: list[ast.Value] = []
        for series, weight in others:
            term = (
                series if abs(weight) == 1 else ast.Arithmetic("*", ast.Number(abs(weight)), series)
            )
            (left if weight > 0 else right).append(term)
        bound, operator = threshold.bound, "<" if threshold.below else ">="
        if not others and (exact := self._as_equality(first, bound, threshold.below)):
            return exact
        if not right:
            return ast.Compare(operator, _total(left), ast.Number(bound))
        side = _total(right)
        if bound:
            side = ast.Arithmetic("+" if bound > 0 else "-", side, ast.Number(abs(bound)))
        return ast.Compare(operator, _total(left), side)

    def _as_equality(self, series: ast.Sample, bound: float, below: bool) -> ast.Compare | None:
        """The plainer test that a threshold amounts to, on a flag or just above zero."""
        values = self.space.search.records(series.source).value
        assert values is not None
        lower, upper = np.unique(values[values < bound]), np.unique(values[values >= bound])
        if len(lower) == len(upper) == 1:
            return ast.Compare("==", series, ast.Number(float((lower if below else upper)[0])))
        if len(lower) == 1 and lower[0] == 0:
            return ast.Compare("==" if below else ">", series, ast.Number(0))
        return None


def _total(terms: list[ast.Value]) -> ast.Value:
    return ast.Arithmetic("+", _total(terms[:-1]), terms[-1]) if len(terms) > 1 else terms[0]


def _streams(body: Body) -> Iterator[Stream]:
    for condition in body:
        if not isinstance(condition, Threshold | conditions.Hours):
            yield condition.stream
        if isinstance(condition, Occurs):
            yield from _streams(condition.children)


def _with_ranges(body: list[ast.Condition]) -> list[ast.Condition]:
    """With a lower and an upper bound on one series written as a range."""
    bounds = {
        (c.left, c.operator): c
        for c in body
        if isinstance(c, ast.Compare) and isinstance(c.right, ast.Number)
    }
    for (value, operator), lower in bounds.items():
        if (
            operator == ">="
            and isinstance(value, ast.Sample)
            and (upper := bounds.get((value, "<")))
        ):
            both = ast.InRange(value, lower.right, upper.right, high_open=True)
            body = [both if c is lower else c for c in body if c is not upper]
    return body
