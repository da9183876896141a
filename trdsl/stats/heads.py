"""What a test needs to know of a rule's head."""

import math

import attrs

from trdsl.engine.verdicts import Verdicts
from trdsl.language import ast


@attrs.frozen
class Shape:
    """How far ahead a head looks, its width, the grid of its sources, and its first offset."""

    reach: int
    width: int
    grain: int
    earliest: int


def head_sources(verdicts: Verdicts) -> list[ast.Source]:
    mentions = (part for condition in verdicts.parts.head for part in condition.walk())
    return list(dict.fromkeys(p.source for p in mentions if isinstance(p, ast.Window | ast.Sample)))


def shape_of(verdicts: Verdicts) -> Shape:
    streams, anchors = verdicts.planner.streams, verdicts.anchors
    grain = 0
    heads = map(streams.to_search, head_sources(verdicts))
    for stream in (streams.to_bind(verdicts.parts.source), *heads):
        if len(stream.records) and len(anchors):
            apart = int(stream.records.start[0]) - int(anchors.start[0])
            grain = math.gcd(grain, stream.spacing, apart)
    grain = grain or 1
    mentions = (part for condition in verdicts.parts.head for part in condition.walk())
    amounts = [part.offset for part in mentions if isinstance(part, ast.Edge)]
    offsets = [streams.timeline.offset(a) for a in amounts if ast.magnitude(a).is_finite()] or [0]
    width = (max(offsets) - min(offsets)) // grain * grain + grain
    return Shape(max(0, *offsets), width, grain, min(offsets))
