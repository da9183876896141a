"""Durations and windows in plain English."""

import re
from collections.abc import Callable

from trdsl.errors import counted
from trdsl.language import ast
from trdsl.language.rules import Unit
from trdsl.language.spelling import EXACT

_UNITS = {
    "d": "day",
    "h": "hour",
    "m": "minute",
    "s": "second",
    "ms": "millisecond",
    "us": "microsecond",
    "ns": "nanosecond",
}


class TimeWords:
    """`name_time` gives the words for an edge's own time: "the order", "the end of the job"."""

    def __init__(
        self, unit: Unit | None, name_time: Callable[[ast.Edge], str], alone: bool
    ) -> None:
        self._unit, self._name_time = unit, name_time
        # With one variable, "later" and "earlier" can only be counted from it.
        self._alone = alone

    def _beside(self, edge: ast.Edge, after: bool) -> str:
        if self._alone and not edge.end:
            return "later" if after else "earlier"
        return f"{'after' if after else 'before'} {self._name_time(edge)}"

    def length(self, amount: ast.Amount) -> str:
        size = ast.magnitude(amount).copy_abs()
        if size.is_infinite():
            return "forever"
        if isinstance(amount, ast.Number):
            if self._unit is None or self._unit.duration is None:
                return counted(ast.Number(size), "step" if self._unit else "time unit")
            size = EXACT.multiply(size, self._unit.duration.seconds)
        parts = re.findall(r"([\d.]+)([a-z]+)", str(ast.Duration(size)))
        return " ".join(counted(count, _UNITS[unit]) for count, unit in parts)

    def moment(self, edge: ast.Edge) -> str:
        size = ast.magnitude(edge.offset)
        if size.is_infinite():
            return f"the {'end' if size > 0 else 'start'} of the data"
        side = "after" if size > 0 else "before"
        return f"{self.length(edge.offset)} {side} " * bool(size) + self._name_time(edge)

    def at(self, edge: ast.Edge) -> str:
        if size := ast.magnitude(edge.offset):
            return f"{self.length(edge.offset)} {self._beside(edge, size > 0)}"
        if self._alone and not edge.end:
            return "at that time"
        return f"at {'the time of ' * (not edge.end)}{self.moment(edge)}"

    def window(self, window: ast.Window) -> str:
        pieces = [self._piece(piece) for piece in window.pieces]
        return pieces[0] if len(pieces) == 1 else "either " + " or ".join(pieces)

    def _piece(self, piece: ast.Piece) -> str:
        low, high = piece.low, piece.high
        first, last = ast.magnitude(low.offset), ast.magnitude(high.offset)
        if piece.is_point:
            return "exactly " * bool(first) + self.at(low)
        one_time = (low.variable, low.end) == (high.variable, high.end)
        if one_time and first.is_finite() and last.is_finite() and (short := self._around(piece)):
            return short
        limits = []
        if first > 0 or first.is_finite():
            limits.append(f"{'later' if piece.low_open else 'no earlier'} than {self.moment(low)}")
        if last < 0 or last.is_finite():
            limits.append(
                f"{'earlier' if piece.high_open else 'no later'} than {self.moment(high)}"
            )
        if len(limits) == 2 and not (piece.low_open or piece.high_open):
            return f"between {self.moment(low)} and {self.moment(high)}"
        return " and ".join(limits) if len(limits) == 2 else " ".join(["at any time", *limits])

    def _around(self, piece: ast.Piece) -> str | None:
        """The short forms, for a finite window on one time."""
        time = self._name_time(piece.low)
        first, last = ast.magnitude(piece.low.offset), ast.magnitude(piece.high.offset)
        ends = [(piece.low.offset, piece.low_open), (piece.high.offset, piece.high_open)]
        if first < 0 < last:
            if piece.low_open or piece.high_open:
                return None
            before, after = (self.length(offset) for offset, _ in ends)
            if before == after:
                return f"within {after} either side of {time}"
            return f"from {before} before to {after} after {time}"
        side = self._beside(piece.low, last > 0)
        (near, near_open), (far, far_open) = ends if last > 0 else reversed(ends)
        if not ast.magnitude(far) or last < 0 < first:
            return None
        if not ast.magnitude(near):
            reach = "less than" if far_open else "within" if " " in side else "up to"
            return f"{reach} {self.length(far)} {side}" + " (not at the same time)" * near_open
        least, most = self.length(near), self.length(far)
        if near_open or far_open:
            least = f"{'more than' if near_open else 'at least'} {least}"
            return f"{least} and {'less than' if far_open else 'at most'} {most} {side}"
        number, _, noun = least.partition(" ")
        same_unit = noun.removesuffix("s") == most.partition(" ")[2].removesuffix("s")
        return f"{number if same_unit else least} to {most} {side}"
