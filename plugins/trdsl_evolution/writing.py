"""Writing a rule set as one rule with notes."""

import functools
import math
from collections.abc import Sequence

import trdsl
from trdsl.language import ast
from trdsl.language.rules import Preamble
from trdsl.mining.notes import p_note
from trdsl_evolution.rule_sets import RuleSets
from trdsl_evolution.space import Box, Range, ranges
from trdsl_evolution.tracks import NO_CHANGE, Track


class Writer:
    """Rules share their equal parts, which the evaluator then checks and plans once."""

    def __init__(self, search: trdsl.Search) -> None:
        self._preamble = Preamble(search.unit)
        self._condition, self._noted = functools.cache(_condition), functools.cache(_noted)

    def rule(self, found: RuleSets, average_density: float, p: float | None = None) -> trdsl.Rule:
        """The min-rule. Only an untested rule keeps the conditions that go without saying."""
        cluster, space = found.cluster, found.cluster.space
        parts = list(ranges(space, found.narrowest))
        order = sorted(
            (
                i
                for i, part in enumerate(parts)
                if p is None or not _goes_without_saying(part, parts)
            ),
            key=lambda i: (parts[i].track is cluster.head, space.tracks.index(parts[i].track)),
        )
        # The body's first condition is the anchor, so it stands at `t`.
        origin, sides = parts[order[0]].step, (list[ast.Condition](), list[ast.Condition]())
        for track, step, low, high in (parts[i] for i in order):
            sides[track is cluster.head].append(
                self._condition(Range(track, step - origin, low, high))
            )

        def bounds(box: Box) -> ast.List:
            wide = list(ranges(space, box))
            ordered = (wide[i] for i in order if wide[i].track.ordered)
            return ast.List(tuple(self._noted(each.track, each.low, each.high) for each in ordered))

        strength = cluster.strength(cluster.survey(found.narrowest)[-1])
        notes: dict[str, ast.Argument] = {
            "strength": ast.Number(f"{float(strength):.3g}"),
            "density": ast.Number(f"{cluster.sparsest(found.narrowest) / average_density:.3g}"),
            "widest": bounds(found.widest[0]),
        }
        if found.widest[1:]:
            notes["or_widest"] = ast.List(tuple(map(bounds, found.widest[1:])))
        written = (*(() if p is None else [p_note(p)]), *map(ast.Keyword, notes, notes.values()))
        body, head = (ast.conjunction(*side) for side in sides)
        return trdsl.Rule(body, head, notes=written, preamble=self._preamble)


def _goes_without_saying(part: Range, parts: Sequence[Range]) -> bool:
    """Any known value meets it, or it repeats the value of an attribute that never moves."""
    return part.is_whole or (part.track.inertia == 1 and part._replace(step=part.step - 1) in parts)


def _edges(track: Track, low: int, high: int) -> list[tuple[ast.Number, bool]]:
    """Each edge of some bins, and whether it lies just above that number, as that of rises does."""
    still = NO_CHANGE.get(track.kind, math.nan)
    return [
        (ast.Number(still), True) if edge == math.nextafter(still, 2) else (ast.Number(edge), False)
        for edge in track.bins.bounds(low, high)
    ]


def _noted(track: Track, low: int, high: int) -> ast.List:
    edges = _edges(track, low, high)
    return ast.List(tuple(ast.Text(f">{edge}") if above else edge for edge, above in edges))


def _condition(part: Range) -> ast.Condition:
    track, at = part.track, ast.Edge("t", ast.Number(part.step))
    if events := track.attribute.events:
        return ast.Match(ast.Window(ast.Name(events[part.low]), (ast.Piece(at, at),)))
    name = ast.Name(track.attribute.name)
    value: ast.Value = ast.Sample(name, at)
    if track.kind:
        later = ast.Sample(name, ast.Edge("t", ast.Number(part.step + 1)))
        value = ast.Arithmetic(track.kind, later, value)
    if part.low == part.high and not part.is_whole:
        if track.only_values:
            return ast.Compare("==", value, ast.Number(track.only_values[part.low]))
        if part.low == track.no_change:
            return ast.Compare("==", value, ast.Number(NO_CHANGE[track.kind]))
    (low, above_low), (high, above_high) = _edges(track, part.low, part.high)
    if high.value.is_infinite():
        return ast.Compare(">" if above_low else ">=", value, low)
    if low.value.is_infinite():
        return ast.Compare("<=" if above_high else "<", value, high)
    return ast.InRange(value, low, high, above_low, not above_high)
