"""Links as rules."""

import functools

import trdsl
from trdsl.language import ast
from trdsl.language.rules import Let, Preamble
from trdsl_shape.alphabet import Curve, Shape
from trdsl_shape.links import Link
from trdsl_shape.scales import Scale
from trdsl_shape.source import Definition, remember


class Writer:
    def __init__(self, scale: Scale, search: trdsl.Search) -> None:
        self._scale, self._timeline, self._unit = scale, search.timeline, search.unit
        self._let = functools.cache(self._new_let)

    def rule(self, link: Link) -> trdsl.Rule:
        """The rule with its J-measure, from the confidence that the evaluator will give."""
        body, head = self._let(link.body), self._let(link.head)
        stride = self._scale.step * self._scale.layout.stride
        low, high = (
            ast.Edge("t", self._timeline.amount(n * stride)) for n in (link.low, link.high)
        )
        found, hits = link.body.found, link.hits()
        last = found.slot * self._scale.step + link.high * stride
        decided = hits | (last <= self._timeline.data.until[found.entity])
        j = link.j(hits.sum() / decided.sum()) if decided.any() else 0
        series = tuple(map(ast.Name, sorted({link.body.series, link.head.series})))
        return trdsl.Rule(
            ast.anchor(body.name),
            ast.Match(ast.Window(head.name, (ast.Piece(low, high),))),
            notes=(ast.Keyword("j", ast.Number(f"{j:.3g}")),),
            preamble=Preamble(self._unit, (), series, tuple(dict.fromkeys([body, head]))),
        )

    def _new_let(self, shape: Shape) -> Let:
        step, phase, amount = self._scale.step, self._scale.layout.phase, self._timeline.amount
        keywords: dict[str, ast.Argument | None] = {
            "step": amount(step),
            "frames": None if phase is None else amount(phase * step),
            "stretch": ast.Number(stretch) if (stretch := self._scale.layout.stretch) else None,
            "match": ast.Number(shape.match),
            "curve": _listed(shape.curve),
            "rivals": ast.List(tuple(map(_listed, shape.rivals))) if shape.rivals else None,
        }
        given = tuple(ast.Keyword(key, value) for key, value in keywords.items() if value)
        self._hand_over(shape)
        name = shape.name
        while name in self._timeline.data:
            name += "_"
        return Let(ast.Name(name), ast.Call("shape", (ast.Name(shape.series),), given))

    def _hand_over(self, shape: Shape) -> None:
        data, scale, found = self._timeline.data, self._scale, shape.found
        start = found.slot * scale.step
        records = trdsl.Records(
            len(data.entities), found.entity, start, start + scale.window, found.score
        )
        frames = scale.layout.phase and scale.layout.phase * scale.step
        keywords = scale.step, shape.match, frames, scale.layout.stretch, shape.rivals
        remember(data, shape.series, Definition(shape.curve, *keywords), records)


def _listed(curve: Curve) -> ast.List:
    return ast.List(tuple(map(ast.Number, curve)))
