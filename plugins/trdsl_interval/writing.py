"""A pattern as a rule whose head is its last interval."""

import attrs
import numpy as np

import trdsl
from trdsl import Search
from trdsl.arrays import Ints
from trdsl.language import ast
from trdsl.mining.rounding import Lengths, roundest_time
from trdsl_interval.patterns import Pattern
from trdsl_interval.sequences import Sequences

_VARIABLES = "tuvwxyzabcdefghijklmnopqrs"
# A bound may move outwards by this part of its range, to become round.
_SLACK = 16


class Writer:
    def __init__(self, sequences: Sequences, search: Search) -> None:
        self._sequences, self._search = sequences, search
        self._lengths, grain = Lengths(search.timeline), sequences.grain
        self._round_grains = [step // grain for step in self._lengths.steps if step % grain == 0]

    def rule(self, pattern: Pattern) -> trdsl.Rule:
        axes = [axis for member in pattern.order for axis in (2 * member, 2 * member + 1)]
        names = [pattern.signature[member] for member in pattern.order]
        low, high = self._bounds(pattern.low[axes], pattern.high[axes])
        intervals = pattern.intervals[:, pattern.order]
        start = self._sequences.start[intervals]
        end = start + self._sequences.duration[intervals]

        windows, tests, used = [], [], set()
        for i, name in enumerate(names):
            window = ",".join(map(self._edge, dict.fromkeys([low[2 * i], high[2 * i]])))
            windows.append(f"{self._sequences.source(name)}[{window}]")
            joins = self._joins(i, names, start, end, low, high)
            used |= {*joins, i} if joins else set()
            tests.append([*self._duration(i, name, low, high), *joins.values()])
        members = [
            " & ".join(
                [f"{window} as {_VARIABLES[i]}" if i and (test or i in used) else window, *test]
            )
            for i, (window, test) in enumerate(zip(windows, tests, strict=True))
        ]
        text = f"{' & '.join(members[:-1])} -> {members[-1]}"
        extents = self._extents(pattern, axes)
        [rule] = trdsl.parse(f"{self._search.unit or ''}\n{text} {{intervals={extents}}}")
        return rule

    def finished(self, pattern: Pattern) -> trdsl.Rule:
        """The rule with no implied condition, and with the share of the sequences that hold it."""
        sequences, rule = self._sequences, self.rule(pattern)
        firsts = sequences.of_name[pattern.signature[0]]
        anchors = self._search.records(sequences.source(pattern.signature[0]))
        whole = ast.conjunction(*ast.conjuncts(rule.body)[1:], rule.head)
        holds = self._search.holds(whole, anchors)[sequences.place[firsts]]
        share = sequences.support(firsts[holds]) / sequences.count
        note = ast.Keyword("sequences", ast.Percent(f"{100 * share:.3g}"))
        return trdsl.without_implied(attrs.evolve(rule, notes=(note, *rule.notes)))

    def _bounds(self, low: Ints, high: Ints) -> tuple[list[int], list[int]]:
        """In ticks, and rounded outwards."""
        grain, lows, highs = self._sequences.grain, [], []
        for axis, (least, most) in enumerate(zip(low.tolist(), high.tolist(), strict=True)):
            slack = (most - least) // _SLACK
            reach = self._sequences.horizon if axis % 2 == 0 else most + slack
            # No bound crosses zero, so an interval that came after the first still does.
            floor = -reach if least < 0 else min(least, 1)
            lows.append(self._round(max(least - slack, floor), least, least) * grain)
            highs.append(self._round(most, min(most + slack, reach), most) * grain)
        return lows, highs

    def _round(self, low: int, high: int, near: int) -> int:
        return roundest_time(low, high, near, self._round_grains)

    def _extents(self, pattern: Pattern, axes: list[int]) -> str:
        slack = (pattern.high - pattern.low)[axes] // (4 * _SLACK)
        middle = pattern.typical[axes]
        lows = np.maximum(middle - slack, pattern.low[axes])
        highs = np.minimum(middle + slack, pattern.high[axes])
        typical = [
            self._round(low, high, value) * self._sequences.grain
            for low, high, value in np.column_stack([lows, highs, middle]).tolist()
        ]
        starts = np.maximum.accumulate(typical[::2]).tolist()
        pairs = [
            f"[{self._lengths.text(start)},{self._lengths.text(start + duration)}]"
            for start, duration in zip(starts, typical[1::2], strict=True)
        ]
        return f"[{','.join(pairs[self._is_origin(pattern.signature[0]) :])}]"

    def _duration(self, i: int, name: int, low: list[int], high: list[int]) -> list[str]:
        least, most = self._lengths.text(low[2 * i + 1]), self._lengths.text(high[2 * i + 1])
        if self._search.records(self._sequences.source(name)).end is None:
            return []
        test = f"=={least}" if least == most else f" in [{least},{most}]"
        return [f"{_VARIABLES[i]}.duration{test}"]

    def _joins(
        self, i: int, names: list[int], start: Ints, end: Ints, low: list[int], high: list[int]
    ) -> dict[int, str]:
        """What ties a member to earlier ones: an Allen relation, and its order among namesakes."""
        joins = {}
        for j in range(self._is_origin(names[0]), i):
            lasting = (end[:, [i, j]] > start[:, [i, j]]).any()
            relation = _relation(start[:, j], end[:, j], start[:, i], end[:, i])
            # That one interval ends before another is news only if the windows leave it open.
            plain = relation == "before" and (
                j < i - 1 or high[2 * j] + high[2 * j + 1] < low[2 * i]
            )
            if relation and lasting and not plain:
                joins[j] = f"{_VARIABLES[j]} {relation} {_VARIABLES[i]}"
                break
        for j in range(i):
            if names[j] == names[i] and high[2 * j] >= low[2 * i] and j not in joins:
                later = ">" if start[0, i] > start[0, j] else "<"
                joins[j] = f"{_VARIABLES[i]}{later}{_VARIABLES[j]}"
        return joins

    def _is_origin(self, name: int) -> bool:
        return name == len(self._sequences.names)

    def _edge(self, ticks: int) -> str:
        return str(ast.Edge("t", self._search.timeline.amount(ticks)))


def _relation(a: Ints, a_end: Ints, b: Ints, b_end: Ints) -> str | None:
    """The one of Allen's relations that holds in every instance, if any does."""
    relations = {
        "before": a_end < b,
        "equals": (a == b) & (a_end == b_end),
        "meets": a_end == b,
        "overlaps": (a < b) & (b < a_end) & (a_end < b_end),
        "contains": (a < b) & (b_end < a_end),
        "finished_by": (a < b) & (a_end == b_end),
        "starts": (a == b) & (a_end < b_end),
        "started_by": (a == b) & (b_end < a_end),
    }
    return next((name for name, holds in relations.items() if holds.all()), None)
