"""What a monitor reports."""

import functools
import hashlib
import itertools
import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from json.encoder import encode_basestring_ascii as _quoted
from typing import Any, NamedTuple, overload

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from trdsl.arrays import Flags, Ints
from trdsl.data.clock import Clock
from trdsl.engine.activations import as_times
from trdsl.engine.evidence import VERDICTS
from trdsl.engine.monitor.shelf import Columns, picked
from trdsl.language.parser import collecting_later
from trdsl.language.rules import Rule

KINDS = (*VERDICTS, "fired")
FIRED = KINDS.index("fired")

Time = int | float | datetime


class Headings:
    """For each rule: its label, its text, and a key that tells it from the file's others."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        lines, counts = [], Counter[str]()
        for rule in rules:
            counts[text := str(rule)] += 1
            key = hashlib.blake2s(f"{counts[text]} {text}".encode(), digest_size=6).hexdigest()
            lines += [(kind, rule.label, text, f"{key}:{kind}:") for kind in KINDS]
        # A line for each rule and kind, with an alert's first fields and the start of its id.
        self.kinds, self.names, self.rules, self.ids = np.array(lines, object).T

    @cached_property
    def columns(self) -> list[pl.Series]:
        fields = {"kind": self.kinds, "name": self.names, "rule": self.rules}
        return [pl.Series(name, cells.tolist(), pl.String) for name, cells in fields.items()]

    @cached_property
    def json(self) -> NDArray[np.object_]:
        """Each line's text up to the entity."""
        lines = zip(self.kinds, self.names, self.rules, strict=True)
        fields = (dict(zip(Alert._fields, line, strict=False)) for line in lines)
        return np.array([json.dumps(each)[:-1] for each in fields], object)


class Alert(NamedTuple):
    """`anchor` is when the anchor starts, and `time` when the evidence was complete."""

    kind: str
    name: str | None
    rule: str
    entity: str
    anchor: Time
    time: Time
    id: str


@attrs.frozen(eq=False, slots=False)
class Found:
    """One step's alerts, as arrays. `labels` are those of its entities."""

    headings: Headings
    labels: NDArray[np.object_]
    columns: Columns
    clock: Clock

    @cached_property
    def _ordered(self) -> Columns:
        rows = dict(self.columns)
        kind = rows.pop("kind")
        rows["line"] = rows.pop("rule") * len(KINDS) + kind
        if len(kind) > 1:
            rows = picked(rows, _order(rows["time"], rows["start"], kind != FIRED))
        return rows

    def table(self) -> pl.DataFrame:
        rows, labels = self._ordered, self.labels
        entity = rows["entity"]
        if len(labels) > len(entity):
            labels, entity = labels[entity], np.arange(len(entity))
        lines, places = (pl.Series(index.astype(np.uint32)) for index in (rows["line"], entity))
        return pl.DataFrame(
            [
                *(column[lines] for column in self.headings.columns),
                pl.Series("entity", labels.tolist(), pl.String)[places],
                as_times(rows["start"], self.clock, self.clock).alias("anchor"),
                as_times(rows["time"], self.clock, self.clock).alias("time"),
            ]
        )

    def objects(self) -> Iterator[Alert]:
        rows, headings = self._ordered, self.headings
        texts = (c[rows["line"]].tolist() for c in (headings.kinds, headings.names, headings.rules))
        times = (_as_objects(rows[name], self.clock) for name in ("start", "time"))
        labels = self.labels[rows["entity"]].tolist()
        fields = zip(*texts, labels, *times, self._ids(labels), strict=True)
        return map(tuple.__new__, itertools.repeat(Alert), fields)

    def json_lines(self) -> list[str]:
        rows = self._ordered
        labels = self.labels[rows["entity"]].tolist()
        times = (_as_json(rows[name], self.clock) for name in ("start", "time"))
        openings = self.headings.json[rows["line"]].tolist()
        fields = zip(openings, labels, *times, self._ids(labels), strict=True)
        return [
            f'{opening}, "entity": {_quoted(entity)}, '
            f'"anchor": {anchor}, "time": {time}, "id": {_quoted(key)}}}\n'
            for opening, entity, anchor, time, key in fields
        ]

    def _ids(self, labels: list[str]) -> list[str]:
        rows, per_one = self._ordered, self.clock.tick.denominator
        starts = rows["start"].tolist()
        if per_one > 1:
            # An id must not change when a later row needs finer ticks.
            starts = [_reduced(start, per_one) for start in starts]
        openings, ties = self.headings.ids[rows["line"]].tolist(), rows["tie"].tolist()
        parts = zip(openings, starts, ties, labels, strict=True)
        return [f"{opening}{start}:{tie}:{label}" for opening, start, tie, label in parts]


class Alerts(Sequence[Alert]):
    """A list of alerts in order of time. They stay in arrays until they are read."""

    def __init__(self, *found: Found) -> None:
        self._found = found

    @classmethod
    def of(cls, several: Iterable["Alerts"]) -> "Alerts":
        return cls(*(found for alerts in several for found in alerts._found))

    def __len__(self) -> int:
        return sum(len(found.columns["kind"]) for found in self._found)

    def __iter__(self) -> Iterator[Alert]:
        # An alert that is dropped once it is read never troubles the garbage collector.
        return itertools.chain.from_iterable(map(Found.objects, self._found))

    @overload
    def __getitem__(self, index: int) -> Alert: ...
    @overload
    def __getitem__(self, index: slice) -> list[Alert]: ...
    def __getitem__(self, index: int | slice) -> Alert | list[Alert]:
        return self._listed[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._listed == list(other)

    def __add__(self, other: Iterable[Alert]) -> list[Alert]:
        return [*self, *other]

    def __radd__(self, other: Iterable[Alert]) -> list[Alert]:
        return [*other, *self]

    def __repr__(self) -> str:
        return repr(self._listed)

    def to_polars(self) -> pl.DataFrame:
        """A table with every field but `id`."""
        if not self._found:
            return pl.DataFrame(schema=Alert._fields[:-1])
        first, *rest = (found.table() for found in self._found)
        return pl.concat([first, *rest], how="vertical_relaxed") if rest else first

    def to_json_lines(self) -> str:
        """As `trdsl watch` prints them. Numeric times keep all their digits."""
        return "".join([line for found in self._found for line in found.json_lines()])

    @cached_property
    def _listed(self) -> list[Alert]:
        with collecting_later():
            return list(self)


def _order(time: Ints, start: Ints, later: Flags) -> Ints:
    """By time, then start. One key sorts far quicker, since the alerts come in sorted runs."""
    time, start = time - time.min(), start - start.min()
    if (int(time.max()) + 1) * (span := int(start.max()) + 1) < 2**62:
        return np.argsort((time * span + start) * 2 + later, kind="stable")
    return np.lexsort((later, start, time))


def _reduced(ticks: int, per_one: int) -> str:
    common = math.gcd(ticks, per_one)
    return f"{ticks // common}/{per_one // common}".removesuffix("/1")


def _as_objects(ticks: Ints, clock: Clock) -> list[Any]:
    """Polars' fixed costs are too high for a single alert, so this does without `as_times`."""
    listed, per_one = ticks.tolist(), clock.tick.denominator
    if not clock.dated:
        return list(listed) if per_one == 1 else [tick / per_one for tick in listed]
    epoch = datetime(1970, 1, 1, tzinfo=None if clock.changes is None else UTC)
    return [epoch + timedelta(microseconds=tick * 10**6 // per_one) for tick in listed]


def _as_json(ticks: Ints, clock: Clock) -> list[Any]:
    if clock.tick == 1 and not clock.dated:
        return list(ticks.tolist())
    show = functools.cache(clock.format)
    return [f'"{show(tick)}"' if clock.dated else show(tick) for tick in ticks.tolist()]
