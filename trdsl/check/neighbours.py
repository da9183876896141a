"""For each rule, the few others that could imply or contradict it.

Those share its anchor and a subject of its head, and their bodies speak of nothing that its body
does not. Where many such rules differ only in their numbers, the nearest in order stand for all.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from trdsl.check.ranges import Outline, Range, outline
from trdsl.language.normal import Form, subjects

_WHOLE_GROUP = 40
_NEAREST = 6
_MOST_GROUPS = 64
_ANYWHERE = (-math.inf, math.inf)


class Entry(NamedTuple):
    form: Form
    body: Outline
    head: Outline


class _Group:
    """Rules whose bodies have the same keys. Those with one more are in the groups `below`."""

    def __init__(self) -> None:
        self.members: list[tuple[list[Range], int]] = []
        self.below: defaultdict[int, _Group] = defaultdict(_Group)


class Neighbours:
    def __init__(self, forms: Iterable[Form]) -> None:
        self.entries = [Entry(form, outline(form.body), outline(form.head, True)) for form in forms]
        self._numbers: dict[Hashable, int] = {}
        self._roots: defaultdict[Hashable, _Group] = defaultdict(_Group)
        filled = set()
        for index, entry in enumerate(self.entries):
            keyed = self._keyed(entry)
            for group in self._roots_of(entry.form):
                for key, _ in keyed:
                    group = group.below[key]
                group.members.append(([span for _, span in keyed] + _spans(entry.head), index))
                filled.add(group)
        for group in filled:
            group.members.sort()

    def of(self, entry: Entry) -> Iterator[Entry]:
        keyed, seen = self._keyed(entry), set()
        groups = (found for root in self._roots_of(entry.form) for found in _within(root, keyed))
        for group, spans in islice(groups, _MOST_GROUPS):
            members = group.members
            if len(members) > _WHOLE_GROUP:
                at = bisect_left(members, (spans + _spans(entry.head),))
                members = members[max(at - _NEAREST, 0) : at + _NEAREST + 1]
            for _, index in members:
                if index not in seen and self.entries[index] is not entry:
                    seen.add(index)
                    yield self.entries[index]

    def _keyed(self, entry: Entry) -> list[tuple[int, Range]]:
        numbers = self._numbers
        return sorted(
            (numbers.setdefault(key, len(numbers)), span or _ANYWHERE)
            for key, span in entry.body.ranges.items()
        )

    def _roots_of(self, form: Form) -> list[_Group]:
        topics = {subject for conjunct in form.head for subject in subjects(conjunct.normal)}
        return [self._roots[form.anchor, topic] for topic in sorted(topics)[:_MOST_GROUPS]]


def _spans(head: Outline) -> list[Range]:
    return [span or _ANYWHERE for span in head.ranges.values()]


def _within(root: _Group, keyed: list[tuple[int, Range]]) -> Iterator[tuple[_Group, list[Range]]]:
    """The groups whose keys are among the given ones, each with the given ranges for its keys."""
    pending: list[tuple[_Group, int, list[Range]]] = [(root, 0, [])]
    for group, start, spans in islice(pending, _MOST_GROUPS * 4):
        if group.members:
            yield group, spans
        for index, (key, span) in enumerate(keyed[start:], start + 1):
            if key in group.below:
                pending.append((group.below[key], index, [*spans, span]))
