"""Which sources of a dataset TITARL treats as events."""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Flags, Floats, Ints
from trdsl.cluster.holding import Held
from trdsl.engine.search import seek
from trdsl.language import ast
from trdsl.language.rules import Let
from trdsl.mining.rounding import common_step, roundest_number
from trdsl.mining.search import records_of

_NUMBERING = re.compile(r"(?i:(^|[ _.:-])(id|index|number|no|code))$|[a-z](ID|Id)$")


@attrs.frozen(eq=False)
class Source:
    """`about` is the name in the data that it comes from. A rule may call it by a `let`."""

    derived: ast.Source
    about: str
    size: int
    # Its first record's start, and the step of the coarsest grid that holds them all.
    first: int
    spacing: int
    # Whether it is a name whose records have ends.
    lasts: bool
    may_be_head: bool = True
    let: Let | None = None

    @classmethod
    def of(cls, derived: ast.Source, about: str, records: trdsl.Records) -> "Source":
        first, lasts = (
            int(records.start[0]),
            isinstance(derived, ast.Name) and records.end is not None,
        )
        spacing = common_step(records.start, first)
        return cls(derived, about, len(records), first, spacing, lasts)

    @property
    def written(self) -> ast.Source:
        return self.let.name if self.let else self.derived


class _Findings(NamedTuple):
    """What can be told of one name without the others."""

    group: int
    # Itself and perhaps its ends, if it may be an event.
    as_event: list[Source]
    levels: list[Source]
    is_measured: bool = False


class Survey:
    """Events, the ends of intervals, measurements taken now and then, and changes of level.

    Each group of names is looked at where it lies. `series` are those that conditions may read.
    """

    def __init__(self, search: trdsl.Search) -> None:
        self._data = data = search.timeline.data
        self.holder, self._groups = search.holder, search.groups
        events = [name for name in data.events if search.sizes[name]]
        look = functools.partial(_findings, bool(events), search.options.target)
        answers = self.holder.map(look, [*zip(self._groups, range(len(self._groups)), strict=True)])
        self._found = found = {name: each for answer in answers for name, each in answer.items()}
        self.series = [name for name in data.series if found[name].is_measured]
        taken = [n for n in self.series if found[n].as_event and self._is_apart(n)]
        self.sources = [
            *(found[name].as_event[0] for name in events + taken),
            *(ends for name in events + taken for ends in found[name].as_event[1:]),
            *(
                attrs.evolve(level, let=None)
                if level.let and level.let.name.text in data
                else level
                for name in self.series
                if name not in taken
                for level in found[name].levels
            ),
        ]

    def by_group(self) -> list[tuple[Held[trdsl.Dataset], dict[int, Source]]]:
        """Each group that has any sources, and those by their numbers."""
        sources: dict[int, dict[int, Source]] = {}
        for number, source in enumerate(self.sources):
            sources.setdefault(self._found[source.about].group, {})[number] = source
        return [(self._groups[group], own) for group, own in sources.items()]

    def records_of_entities(self) -> Ints:
        counts: Ints = np.sum(self.holder.map(_counted, self.by_group()), axis=0)
        return counts

    def _is_apart(self, name: str) -> bool:
        """Whether a series has times of its own, as a blood test has, unlike a column of a log."""
        samples = self._data[name]
        times = trdsl.Records(samples.entity_count, samples.entity, samples.start)
        answers = self.holder.map(_accompanied, [(group, times) for group in self._groups])
        fresh = (np.diff(times.start, prepend=0) != 0) | (np.diff(times.entity, prepend=-1) != 0)
        return bool((fresh & ~functools.reduce(np.logical_or, answers)).any())


def _accompanied(group: trdsl.Dataset, times: trdsl.Records) -> Flags:
    """The first of those at each time that an event has, or a series with fewer records."""
    found = np.zeros(len(times), bool)
    for records in group.own.values():
        if records.value is None or len(records) < len(times):
            place = seek(times, records.entity, records.start).clip(max=len(times) - 1)
            same = (times.start[place] == records.start) & (times.entity[place] == records.entity)
            found[place[same]] = True
    return found


def _counted(group: trdsl.Dataset, sources: dict[int, Source]) -> Ints:
    counts = np.zeros(len(group.entities), np.int64)
    for source in sources.values():
        records_of(group, source.derived).count_into(counts)
    return counts


def _findings(
    has_events: bool, targets: Sequence[str], group: trdsl.Dataset, number: int
) -> dict[str, _Findings]:
    found = {name: _Findings(number, [*_as_event(group, name)], []) for name in group.events}
    for name in group.series:
        found[name] = _Findings(number, [], [])
        if name not in group.counters and not _is_label(group, name):
            may_be_event = has_events and name in group.own and _is_irregular(group[name])
            as_event = [*_as_event(group, name)] if may_be_event else []
            levels = _levels(group, name, even_if_many_valued=not has_events or name in targets)
            found[name] = _Findings(number, as_event, [*levels], is_measured=True)
    return found


def _as_event(data: trdsl.Dataset, name: str) -> Iterator[Source]:
    if not len(records := data[name]):
        return
    yield Source.of(ast.Name(name), name, records)
    if records.end is not None and (records.end > records.start).mean() > 0.5:
        ends = ast.Call("ends", (ast.Name(name),))
        if len(ended := records_of(data, ends)):
            yield attrs.evolve(Source.of(ends, name, ended), may_be_head=False)


def _is_label(data: trdsl.Dataset, name: str) -> bool:
    """Whether a series only numbers the entities, as a log's `Variant index` does."""
    if not _NUMBERING.search(name) or name not in data.own:
        return False
    records = data[name]
    assert records.value is not None
    return not (np.diff(records.value)[np.diff(records.entity) == 0]).any()


def _is_irregular(records: trdsl.Records) -> bool:
    gaps = np.diff(records.start)[np.diff(records.entity) == 0]
    usual = np.median(gaps) if len(gaps) else 0
    return bool(usual and (np.abs(gaps - usual) <= usual / 20).mean() < 0.5)


def _levels(data: trdsl.Dataset, name: str, even_if_many_valued: bool) -> Iterator[Source]:
    """The moments at which a series turns high, and low."""
    samples = (data.own if name in data.own else data.shared)[name]
    assert samples.value is not None
    values = samples.value[np.isfinite(samples.value)]
    if not len(values) or values.min() == values.max():
        return
    if np.isin(values, (values.min(), values.max())).all():
        cut = float(values.max())
    elif even_if_many_valued:
        cut = _divide(np.sort(values))
    else:
        return
    for level, keyword in (("high", "min"), ("low", "max")):
        state = ast.Call("state", (ast.Name(name),), (ast.Keyword(keyword, ast.Number(cut)),))
        if (np.diff((records := records_of(data, state)).entity) == 0).any():
            let = Let(ast.Name(f"{name}.{level}"), state)
            yield attrs.evolve(Source.of(state, name, records), let=let)


def _divide(ordered: Floats) -> float:
    """A round value near the one that best parts the values into two groups (Otsu's method)."""
    below = np.arange(1, len(ordered))
    scaled = ordered / np.abs(ordered).max()
    apart = np.cumsum(scaled - scaled.mean())[:-1] ** 2 / (below * (len(ordered) - below))
    good = np.flatnonzero((apart >= 0.98 * apart.max()) & (ordered[1:] > ordered[:-1]))
    if not len(good):
        return float(ordered[-1])
    return roundest_number(ordered[good[0]], ordered[good[-1] + 1], ordered[apart.argmax() + 1])
