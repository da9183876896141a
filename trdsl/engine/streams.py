"""The records of each source that rules name, with the indexes that are built on them."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from trdsl.arrays import Floats, Ids, Ints
from trdsl.data.dataset import Dataset
from trdsl.data.records import ONGOING, Records
from trdsl.engine.activity import Activity
from trdsl.engine.frames import chunks
from trdsl.engine.recall import Recall
from trdsl.engine.summaries import Summaries
from trdsl.engine.timeline import Timeline
from trdsl.errors import TrdslError
from trdsl.host.installed import available
from trdsl.host.source import Takes
from trdsl.jit import kernel
from trdsl.language import ast
from trdsl.language.spans import RuleError
from trdsl.parallel import in_threads, limited_to


class Stream:
    """One source. If it belongs to every entity, its records are held once, as entity 0."""

    # While data still arrives, for each entity: more records may start at or after `frontier`,
    # and from `active_frontier` on it is not yet known when they are active.
    frontier: Ints | None = None
    active_frontier: Ints | None = None

    def __init__(self, records: Records, data: Dataset, jobs: int | None = 1) -> None:
        self.records, self._jobs = records, jobs
        self._shared = records.entity_count < len(data.entities)
        self._latest = data.extent[1]
        self._summaries: dict[str, Summaries] = {}

    def owners(self, entity: Ids) -> Ids:
        """Under which entity the records of each of those are held."""
        return np.zeros(len(entity), np.int32) if self._shared else entity

    def of_entity(self, entity: int) -> Records:
        owner = 0 if self._shared else entity
        return self.records.take(slice(*self.records.offsets[owner : owner + 2]))

    @cached_property
    def values(self) -> Floats:
        value = self.records.value
        return np.full(len(self.records), np.nan) if value is None else value

    @cached_property
    def activity(self) -> Activity:
        return Activity(self.records, self._latest)

    def summaries(self, function: str) -> Summaries:
        if function not in self._summaries:
            self._summaries[function] = Summaries(self.values, function)
        return self._summaries[function]

    @cached_property
    def _tied_with_next(self) -> Ints:
        start, entity = self.records.start, self.records.entity

        def before_equals(part: slice) -> Ints:
            return np.flatnonzero(start[1:][part] == start[:-1][part]) + int(part.start)

        places = np.concatenate(in_threads(before_equals, chunks(len(start)), self._jobs))
        return places.compress(entity[places] == entity[places + 1])

    @cached_property
    def tied(self) -> Ints:
        """The places of records that start together with another of their entity. Some repeat."""
        return np.concatenate([self._tied_with_next, self._tied_with_next + 1])

    @cached_property
    def most_tied(self) -> int:
        """The most records of one entity that start together."""
        breaks = np.flatnonzero(np.diff(self._tied_with_next, prepend=-2, append=-2) != 1)
        return int(np.diff(breaks).max(initial=0)) + 1

    @cached_property
    def longest(self) -> int | None:
        """The greatest duration, or None if a record is ongoing."""
        start, end = self.records.start, self.records.ends
        return None if self.has_ongoing else int((end - start).max(initial=0))

    @cached_property
    def has_ongoing(self) -> bool:
        return self.records.end is not None and bool(self.records.end.max(initial=0) == ONGOING)

    @cached_property
    def spacing(self) -> int:
        """The step of the coarsest even grid that holds every start and known end."""
        start, end = self.records.start, self.records.end
        step = 0
        for times in (start,) if end is None else (start, end[end != ONGOING]):
            for block in np.array_split(times, len(times) // 65536 + 1):
                if step and (step == 1 or not ((block - start[:1]) % step).any()):
                    continue
                step = math.gcd(step, int(np.gcd.reduce(block - start[:1])))
        return step


@contextmanager
def blamed_on(call: ast.Call) -> Iterator[None]:
    """Whatever a source's own code raises becomes an error that points at the call."""
    try:
        yield
    except Exception as error:
        reason = error if isinstance(error, TrdslError) else repr(error)
        raise RuleError("source", f"{call.function}() failed: {reason}", call.span) from error


class Streams:
    """Makes each source once."""

    def __init__(
        self,
        timeline: Timeline,
        built: Mapping[ast.Call, Records] | None = None,
        jobs: int | None = None,
    ) -> None:
        self.timeline, self.jobs, self.recall = timeline, jobs, Recall()
        self._made: dict[tuple[ast.Source, bool], Stream] = {
            (call, False): Stream(records, timeline.data) for call, records in (built or {}).items()
        }

    def to_search(self, source: ast.Source) -> Stream:
        """A stream to look up times in. It has no copy of shared records for each entity."""
        return self._stream(source, self._is_shared(source))

    def to_bind(self, source: ast.Source) -> Stream:
        """A stream whose every record has one entity, so that a variable can stand for it."""
        return self._stream(source, False)

    def _is_shared(self, source: ast.Source) -> bool:
        return isinstance(source, ast.Name) and source.text in self.timeline.data.shared

    def _stream(self, source: ast.Source, shared: bool) -> Stream:
        if (source, shared) not in self._made:
            data = self.timeline.data
            if isinstance(source, ast.Call):
                records = self._derived(source)
            elif source.text not in data:
                records = Records.empty(len(data.entities))
            else:
                records = (data.shared if shared else data)[source.text]
            self._made[source, shared] = Stream(records, data, self.jobs)
        return self._made[source, shared]

    def _derived(self, call: ast.Call) -> Records:
        build = available("sources")[call.function].builder()
        inputs = [self._input(argument) for argument in call.arguments]
        keywords = self.keywords(call)
        with blamed_on(call), limited_to(self.jobs):
            return self.checked(build(self.timeline.data, *inputs, **keywords))

    def keywords(self, call: ast.Call) -> dict[str, Any]:
        takes = available("sources")[call.function].keywords
        return {k.key: self._keyword(k.value, takes[k.key]) for k in call.keywords}

    def _input(self, argument: Any) -> Any:
        if isinstance(argument, ast.List):
            return [self._input(item) for item in argument.items]
        return self.to_bind(argument).records

    def _keyword(self, value: Any, takes: Takes) -> Any:
        if takes is Takes.DURATION:
            # A bin's width matters even when it is longer than the data, unlike an offset's.
            timeline, finite = self.timeline, ast.magnitude(value).is_finite()
            widest = max(-timeline.earliest, timeline.latest) + timeline.reach
            return min(int(timeline.ticks(value)), widest) if finite else widest
        if takes is Takes.ROWS:
            return tuple(self._keyword(row, Takes.NUMBERS) for row in value.items)
        if takes is Takes.NUMBERS:
            return tuple(float(item.value) for item in value.items)
        return value.text if takes is Takes.TEXT else float(value.value)

    def checked(self, records: Records) -> Records:
        """Kernels do not check their bounds, so a plugin's records are checked here."""
        kinds = {"entity": "i4", "start": "i8", "end": "i8", "value": "f8", "row": "i8"}
        arrays: dict[str, Any] = {
            field: np.ascontiguousarray(array.astype(kind, casting="same_kind", copy=False))
            for field, kind in kinds.items()
            if (array := getattr(records, field)) is not None
        }
        count = len(self.timeline.data.entities)
        if any(array.shape != (len(records),) for array in arrays.values()):
            raise TrdslError("its arrays differ in length")
        entity = arrays["entity"]
        if _falls(entity, arrays["start"]):
            raise TrdslError("its records are not in order of entity and start")
        if len(entity) and not 0 <= entity[0] <= entity[-1] < count:
            raise TrdslError("its records belong to entities that the data lacks")
        return attrs.evolve(records, entity_count=count, **arrays)


@kernel
def _falls(entity: Ids, start: Ints) -> bool:
    falls = False
    for row in range(len(entity) - 1):
        falls |= entity[row + 1] - (start[row + 1] < start[row]) < entity[row]
    return falls
