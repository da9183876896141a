"""Conditions as plain ranges, to tell quickly where a proof is worth trying."""

import math
from collections.abc import Hashable
from typing import NamedTuple

from trdsl.language.normal import (
    ANCHOR,
    POINTS,
    ZERO,
    Active,
    All,
    Any,
    Bound,
    Conjunct,
    Normal,
    Not,
    Piece,
    Seen,
    flat,
    subjects,
)

Range = tuple[float, float]
PRESENT, ABSENT, VALUE, EITHER = "present", "absent", "value", "either"


class Outline(NamedTuple):
    """For each kind and subject, a range, or None where that would not say it all."""

    ranges: dict[tuple[str, Hashable], Range | None]
    is_whole: bool
    # Whether it asks for nothing but records, so that more of them can never make it false.
    is_positive: bool


def is_plain(condition: Normal) -> bool:
    """Whether a condition, taken alone, plainly can be true and can be false."""
    if isinstance(condition, Not):
        return is_plain(condition.inner)
    if isinstance(condition, Seen):
        return all(map(_has_room, condition.pieces))
    if isinstance(condition, Active):
        return _has_room(condition.piece)
    if isinstance(condition, Bound):
        term = condition.left
        free = term.low is None and term.shape not in POINTS
        return free and condition.right is ZERO and bool(term.variables)
    if isinstance(condition, Any):
        topics = [subject for part in condition.parts for subject in subjects(part)]
        return all(map(is_plain, condition.parts)) and len(topics) == len({*topics})
    if isinstance(condition, All) and len(condition.parts) == 2:
        above, below = condition.parts
        if isinstance(above, Bound) and isinstance(below, Bound) and above.left == below.left:
            between = above.operator[0] + below.operator[0] == "><" and above.amount < below.amount
            return between and is_plain(above) and is_plain(below)
    return False


def _has_room(piece: Piece) -> bool:
    low, high = piece.offsets()
    return low <= high and (piece.low[:2] == piece.high[:2] or high - low == math.inf)


def outline(conjuncts: tuple[Conjunct, ...], alternatives: bool = False) -> Outline:
    """With `alternatives`, the windows on either side of a `|` have ranges too."""
    ranges: dict[tuple[str, Hashable], Range | None] = {}
    is_whole = True
    for condition in (part for conjunct in conjuncts for part in flat(conjunct.normal)):
        kind, inner = (
            (ABSENT, condition.inner) if isinstance(condition, Not) else (PRESENT, condition)
        )
        key: tuple[str, Hashable]
        if isinstance(inner, Seen) and len(inner.source) == 1:
            key = kind, inner.source
            ranges[key] = None if key in ranges else _times(inner)
        elif isinstance(inner, Bound) and inner.right is ZERO:
            key = VALUE, inner.left.shape
            ranges[key] = _values(inner, ranges.get(key, (-math.inf, math.inf)))
        else:
            is_whole = False
            for part in condition.parts if alternatives and isinstance(condition, Any) else ():
                if isinstance(part, Seen) and len(part.source) == 1:
                    key = EITHER, part.source
                    ranges[key] = None if key in ranges else _times(part)
    is_positive = all(_is_positive(conjunct.normal) for conjunct in conjuncts)
    return Outline(ranges, is_whole and None not in ranges.values(), is_positive)


def _is_positive(condition: Normal) -> bool:
    if isinstance(condition, All | Any):
        return all(map(_is_positive, condition.parts))
    if isinstance(condition, Seen):
        return condition.pick is None and all(map(_has_room, condition.pieces))
    return False


def _times(seen: Seen) -> Range | None:
    piece, *others = seen.pieces
    fixed = piece.low[:2] == piece.high[:2] == (ANCHOR, False)
    return piece.offsets() if fixed and not others else None


def _values(bound: Bound, known: Range | None) -> Range | None:
    if known is None or bound.operator == "!=" or any(bound.left.variables):
        return None
    (low, high), strict = known, bound.operator in ("<", ">")
    if bound.operator[0] != "<":
        low = max(low, bound.amount + strict)
    if bound.operator[0] != ">":
        high = min(high, bound.amount - strict)
    return low, high


def may_imply(given: Outline, wanted: Outline, all_needed: bool = True) -> bool:
    """Without `all_needed`, what is wanted of other subjects may come from elsewhere."""
    for key, wide in wanted.ranges.items():
        if key not in given.ranges:
            if all_needed:
                return False
        elif wide and (narrow := given.ranges[key]):
            if key[0] is ABSENT:
                narrow, wide = wide, narrow
            if narrow[0] < wide[0] or narrow[1] > wide[1]:
                return False
    return True


def may_clash(first: Outline, second: Outline) -> bool:
    if first.is_positive and second.is_positive:
        return False
    if not (first.is_whole and second.is_whole):
        return True
    for (kind, subject), a in first.ranges.items():
        other = {PRESENT: ABSENT, ABSENT: PRESENT, VALUE: VALUE}[kind]
        if a and (b := second.ranges.get((other, subject))):
            if kind is ABSENT:
                a, b = b, a
            if (a[1] < b[0] or b[1] < a[0]) if kind is VALUE else (b[0] <= a[0] and a[1] <= b[1]):
                return True
    return False
