"""Findings as rules."""

import functools

import trdsl
from trdsl.language import ast
from trdsl.language.rules import Preamble
from trdsl.mining.notes import p_note
from trdsl_fuzzy.classes import Classes
from trdsl_fuzzy.fuzzifying import FuzzySeries
from trdsl_fuzzy.selection import Finding

# Where a rule's body starts to hold. `classify` uses the degree itself.
_HALF = ast.Number("0.5")


class Writer:
    """Rules share their equal parts, which the evaluator then checks and plans once."""

    def __init__(self, series: FuzzySeries, classes: Classes, search: trdsl.Search) -> None:
        self._series, self._preamble = series, Preamble(search.unit)
        self._anchor = ast.anchor(series.anchor)
        self._test, self._head = functools.cache(self._new_test), functools.cache(classes.head)

    def rule(self, found: Finding) -> trdsl.Rule:
        """A negative residual gives a rule against the class, with the weight of that."""
        items, present = found.body.tolist(), found.residual > 0
        weight = found.tables.weight[found.row, found.label]
        notes: dict[str, ast.Argument] = {
            "weight": ast.Number(f"{weight if present else -weight:.3g}"),
            "residual": ast.Number(f"{found.residual:.3g}"),
            "sets": ast.List(tuple(ast.Text(self._series.sets[item].name) for item in items)),
        }
        p = () if found.p is None else (p_note(found.p),)
        return trdsl.Rule(
            ast.conjunction(self._anchor, *map(self._test, items)),
            self._head(found.label, present),
            notes=(*p, *map(ast.Keyword, notes, notes.values())),
            preamble=self._preamble,
        )

    def _new_test(self, item: int) -> ast.Condition:
        point = self._series.points[self._series.point_of[item]]
        corners = tuple(map(ast.Number, self._series.sets[item].corners))
        return ast.Compare(">=", ast.Member(point, corners), _HALF)
