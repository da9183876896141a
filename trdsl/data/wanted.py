"""Loading only the names and columns that some rules read."""

import unicodedata
from collections.abc import Iterable

import numpy as np

from trdsl.arrays import Flags, Ids, Ints
from trdsl.data.labels import Labels
from trdsl.data.options import Options
from trdsl.data.ordering import sort_together
from trdsl.data.records import Records
from trdsl.data.ticks import MISSING, Ticks
from trdsl.language import ast
from trdsl.language.rules import Rule

_NEVER = -MISSING


def read_by(rules: Iterable[Rule]) -> set[str] | None:
    """The `only` of `trdsl.load` for these rules, or None if they depend on every record."""
    words = set()
    for rule in rules:
        if rule.preamble.in_steps:
            return None
        for side in (rule.body, rule.head):
            for node in rule.preamble.expanded(side).walk():
                match node:
                    case ast.Name(word) | ast.Cell(_, word):
                        words.add(word)
                    case ast.Call(arguments=()):
                        return None
    return words


def usual_spelling(name: str) -> str:
    """An accent may be part of its letter or follow it, and a space may be non-breaking."""
    return unicodedata.normalize("NFC", name).replace("\u00a0", " ")


class Wanted:
    """`word in wanted` says whether a name or a column is to be kept."""

    def __init__(self, options: Options) -> None:
        # These rename records, or choose among them by what only the whole file can say.
        whole = options.names or options.prefix or options.lifecycle
        period = (options.sequences, options.from_, options.until)
        self.is_all = options.only is None or bool(whole) or any(p is not None for p in period)
        self._words = set(map(usual_spelling, options.only or ()))

    def __contains__(self, word: str) -> bool:
        return self.is_all or usual_spelling(word) in self._words


class LeftOut:
    """What remains of a table's unwanted names: their kinds, and when each entity has records."""

    def __init__(self, wanted: Wanted, names: Labels) -> None:
        self._wanted, self._names = wanted, names
        # By a name's code, with a last place for the rows that have none.
        self._kept: Flags = np.zeros(1, np.bool_)
        # By an entity's code.
        self._first: Ints = np.empty(0, np.int64)
        self._last: Ints = np.empty(0, np.int64)
        self._decimals = 0

    def sift(
        self, decimals: int, name: Ids, entity: Ids | None, start: Ints, end: Ints | None
    ) -> Ints | None:
        """The places of the rows to keep, or None for all."""
        if len(self._names) > (known := len(self._kept) - 1):
            new = [text in self._wanted for text in self._names.texts()[known:]]
            self._kept = np.insert(self._kept, known, new)
        if self._kept[:-1].all() and name.min() >= 0:
            return None
        last = start if end is None else np.where((end == MISSING) | (name < 0), start, end)
        if entity is None:
            entity = np.zeros(1, np.int32)
            start, last = start.min(keepdims=True), last.max(keepdims=True)
        self._prepare(decimals, count := int(entity.max()) + 1)
        if start.min() < self._first[:count].max():
            np.minimum.at(self._first, entity, start)
        np.maximum.at(self._last, entity, last)
        return np.flatnonzero(self._kept.take(name))

    def names(self, entity_count: int, valued: set[int]) -> dict[str, Records]:
        """Each with no records, so that messages can still suggest it."""
        event = Records.empty(entity_count)
        series = Records(entity_count, event.entity, event.start, value=np.empty(0))
        return {
            text: series if code in valued else event
            for code, text in enumerate(self._names.texts()[: len(self._kept) - 1])
            if text not in self._wanted
        }

    def spans(self, decimals: int, places: Ids | None, entity_count: int) -> Records | None:
        """Intervals that reach from each entity's first time to its last."""
        self._prepare(decimals, 0)
        if not len(codes := np.flatnonzero(self._first != MISSING)):
            return None
        entity = np.zeros(1, np.int32) if places is None else places[codes]
        first, last = self._first[codes], self._last[codes]
        sort_together(entity, first, [last])
        return Records(entity_count, entity, first, last)

    def _prepare(self, decimals: int, entities: int) -> None:
        if decimals != self._decimals:
            seen = self._first != MISSING
            for times in (self._first, self._last):
                times[seen] = Ticks(times[seen], self._decimals).at(decimals).values
            self._decimals = decimals
        if entities > len(self._first):
            more = 0, 2 * entities - len(self._first)
            self._first = np.pad(self._first, more, constant_values=MISSING)
            self._last = np.pad(self._last, more, constant_values=_NEVER)
