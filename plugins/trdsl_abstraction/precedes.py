"""The relation PRECEDES between episodes, and the paper's measures of a rule."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

import trdsl
from trdsl.arrays import Ids, Ints, MutableInts
from trdsl.data.records import ONGOING
from trdsl.engine.sources.stretches import all_of


class Shifts(NamedTuple):
    """The paper's (LS, G, RS), in ticks."""

    left: int
    gap: int
    right: int


class Pairs(NamedTuple):
    """For each episode of a body, the first and the longest lasting that it precedes, or -1."""

    body: trdsl.Records
    head: trdsl.Records
    first: Ints
    longest: Ints

    @classmethod
    def of(cls, body: trdsl.Records, head: trdsl.Records, shifts: Shifts) -> "Pairs":
        first, longest = np.empty((2, len(body)), np.int64)
        arrays = body.entity, body.start, body.ends, head.entity, head.start, head.ends
        _preceded(*arrays, *shifts, first, longest)
        return cls(body, head, first, longest)

    @property
    def heads(self) -> Ints:
        """The head's episodes that the body explains."""
        return self.first[self.first >= 0]

    def shifts(self) -> tuple[Ints, Ints, Ints]:
        """The left shift, gap and right shift of each hit."""
        hit = self.first >= 0
        start, end, first = self.body.start[hit], self.body.ends[hit], self.first[hit]
        head_start = self.head.start[first]
        return head_start - start, head_start - end, self.head.ends[first] - end

    def confidence(self) -> Fraction:
        """NARTS / NAT: the share of the body's episodes that take part in the rule."""
        return Fraction(int(np.count_nonzero(self.first >= 0)), len(self.body))

    def support(self, data: trdsl.Dataset) -> Fraction:
        """RTS / TSO: the share of the observed time from a body's start to its head's end."""
        hit = self.first >= 0
        entity, start = self.body.entity[hit], self.body.start[hit]
        end = self.head.ends[self.longest[hit]]
        spans = all_of(data, trdsl.Records(self.body.entity_count, entity, start, end))
        spanned, observed = spans.ends - spans.start, data.last - data.first
        return Fraction(sum(spanned.tolist()), max(sum(observed.tolist()), 1))


class Heads:
    """The episodes of many abstractions, end to end."""

    def __init__(self, episodes: Sequence[trdsl.Records]) -> None:
        self.sizes: Ints = np.array([len(each) for each in episodes], np.int64)
        columns = ((e.entity, e.start, e.ends) for e in (trdsl.Records.empty(0), *episodes))
        entity, start, end = map(np.concatenate, zip(*columns, strict=True))
        self._arrays = entity, start, end
        self._bounds = np.append(0, self.sizes.cumsum())

    def preceded(
        self, body: trdsl.Records, heads: Ints, lefts: Ints, gaps: Ints, right: int
    ) -> Ints:
        """How many episodes of each of those heads the body precedes, for each left shift and gap.

        Counting the heads keeps a body from gaining by falling into many pieces.
        """
        counts = np.zeros((len(heads), len(lefts), len(gaps)), np.int64)
        arrays = body.entity, body.start, body.ends, *self._arrays
        _tally(*arrays, self._bounds, heads, lefts, gaps, right, counts.reshape(-1))
        return counts


@trdsl.helper
def _next_preceded(
    entity: int, end: int, latest: int, right: int, head: tuple[Ids, Ints, Ints], at: int, stop: int
) -> int:
    """The first head from `at` on that starts by `latest` and ends soon after `end`, or -1."""
    head_entity, head_start, head_end = head
    while at < stop and head_entity[at] == entity and head_start[at] <= latest:
        if end <= head_end[at] <= end + right:
            return at
        at += 1
    return -1


@trdsl.kernel
def _preceded(
    entity: Ids,
    start: Ints,
    end: Ints,
    head_entity: Ids,
    head_start: Ints,
    head_end: Ints,
    left: int,
    gap: int,
    right: int,
    first: MutableInts,
    longest: MutableInts,
) -> None:
    low, stop = 0, len(head_start)
    for i in range(len(start)):
        first[i] = longest[i] = -1
        while low < stop and (head_entity[low], head_start[low]) < (entity[i], start[i]):
            low += 1
        if end[i] == ONGOING:
            continue
        if i and (entity[i], start[i], end[i]) == (entity[i - 1], start[i - 1], end[i - 1]):
            first[i], longest[i] = first[i - 1], longest[i - 1]
            continue
        latest = min(start[i] + left, end[i] + gap)
        known = entity[i], end[i], latest, right, (head_entity, head_start, head_end)
        at = first[i] = longest[i] = _next_preceded(*known, low, stop)
        while at >= 0:
            if head_end[at] > head_end[longest[i]]:
                longest[i] = at
            at = _next_preceded(*known, at + 1, stop)


@trdsl.kernel
def _tally(
    entity: Ids,
    start: Ints,
    end: Ints,
    head_entity: Ids,
    head_start: Ints,
    head_end: Ints,
    bounds: Ints,
    heads: Ints,
    lefts: Ints,
    gaps: Ints,
    right: int,
    counts: MutableInts,
) -> None:
    """Counts each head, with its last body, under the shifts that allow it. Bodies have ended."""
    width, size = len(gaps), len(lefts) * len(gaps)
    episodes = head_entity, head_start, head_end
    for place, head in enumerate(heads):
        base, low, stop, counted = place * size, bounds[head + 1], bounds[head + 1], -1
        for i in range(len(start) - 1, -1, -1):
            own = entity[i], start[i]
            while low > bounds[head] and (head_entity[low - 1], head_start[low - 1]) >= own:
                low -= 1
            latest = min(start[i] + lefts[-1], end[i] + gaps[-1])
            at = _next_preceded(entity[i], end[i], latest, right, episodes, low, stop)
            if at >= 0 and at != counted:
                cell, counted = base, at
                for left in lefts:
                    cell += width * (left < head_start[at] - start[i])
                for gap in gaps:
                    cell += gap < head_start[at] - end[i]
                counts[cell] += 1
        for row in range(base, base + size, width):
            for cell in range(row + 1, row + width):
                counts[cell] += counts[cell - 1]
        for cell in range(base + width, base + size):
            counts[cell] += counts[cell - width]
