"""Building a derived source for an entity that is too long to load, as a stream would."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import attrs
import numpy as np

from trdsl.data.dataset import Dataset
from trdsl.data.records import ONGOING, Records
from trdsl.engine.streams import Streams, blamed_on
from trdsl.engine.timeline import Timeline
from trdsl.host.installed import available
from trdsl.language import ast
from trdsl.parts.job import Job
from trdsl.parts.memory import TooLarge
from trdsl.parts.part import Part, Slice
from trdsl.parts.pruning import pruned
from trdsl.parts.reach import NO_MARGIN, by_name, inputs, key_of
from trdsl.parts.shard import Shard
from trdsl.parts.store import Outline, kept, no_records
from trdsl.relay import no_warnings


@no_warnings()
def built(
    job: Job, everything: Dataset, scratch: Path | None, stretches: Sequence[Part], limit: int
) -> tuple[Outline, tuple[Slice, ...]]:
    """For one entity's stretches: an outline that has `job.built` too, and the slices to add."""
    outline, made = stretches[0].outline, list[Slice]()
    for call in job.built:
        key, kind, longest = key_of(call), Records.empty(1), 0
        reads = ((source, NO_MARGIN) for source in inputs(call, everything))
        margins = by_name(reads, everything, lambda _: None)
        parts = [Part(outline, margins, part.owned, (*part.slices, *made)) for part in stretches]
        for data, records in _Sweep(call, job, everything, limit).through(pruned(parts)):
            kind = Records.merged([kind, no_records(records)])
            # A record with no end would be taken for an ongoing one if others have ends.
            own = {key: attrs.evolve(records, end=records.ends, row=None)}
            if shard := Shard.of(attrs.evolve(data, own=own), own, ()):
                longest = max(longest, shard.own[key].longest())
                made.append(Slice(kept(shard, scratch), 0, 1))
        empty = attrs.evolve(outline.empty, own={**outline.empty.own, key: kind})
        outline = attrs.evolve(outline, empty=empty, longest={**outline.longest, key: longest})
    return outline, tuple(made)


class _Sweep:
    """Follows the contract of `Source.frontier`, with each stretch's end as what is known."""

    def __init__(self, call: ast.Call, job: Job, everything: Dataset, limit: int) -> None:
        self._call, self._job, self._limit = call, job, limit
        self._declared = available("sources")[call.function]
        self._held = dict.fromkeys(inputs(call, everything), Records.empty(1))
        self._resume = self._frontier = -ONGOING

    def through(self, parts: Sequence[Part]) -> Iterator[tuple[Dataset, Records]]:
        """The records that become final in each stretch."""
        for part in parts:
            loaded = self._job.load(part, self._limit)
            timeline = Timeline(loaded.data, self._job.rules[0].preamble.unit)
            streams = Streams(timeline, loaded.built)
            for source in self._held:
                self._add(source, streams.to_bind(source).records, *part.owned)
            yield loaded.data, self._final(streams, part.owned[1])

    def _add(self, source: ast.Source, records: Records, low: float, high: float) -> None:
        records = records.take(
            (records.start >= max(low, -ONGOING)) & (records.start < min(high, ONGOING))
        )
        ends = None if self._declared.ends == "ignored" else records.end
        self._held[source] = held = Records.merged(
            [self._held[source], attrs.evolve(records, end=ends, row=None)]
        )
        if len(held) > self._limit:
            raise TooLarge(
                f"{self._call} needs over {self._limit:,} records of {source} at once, which is "
                "about what fits in memory; allow more with --memory"
            )

    def _final(self, streams: Streams, known: float) -> Records:
        data, keywords = streams.timeline.data, streams.keywords(self._call)
        arguments, since = list(map(self._given, self._call.arguments)), self._resume
        with blamed_on(self._call):
            if math.isinf(known):
                records = streams.checked(self._declared.builder()(data, *arguments, **keywords))
                return records.take(records.start >= since)
            follow = resolve_name(self._declared.frontier)
            progress = follow(data, np.array([known]), *arguments, **keywords)
            records = streams.checked(progress.records)
        self._frontier = max(self._frontier, int(progress.frontier[0]))
        resume = self._frontier if progress.resume is None else int(progress.resume[0])
        self._resume = max(since, resume)
        for source, held in self._held.items():
            needed = held.start == self._resume if progress.thin else held.ends >= self._resume
            self._held[source] = held.take(needed)
        return records.take(
            (records.start >= since) & (records.start < min(self._frontier, self._resume))
        )

    def _given(self, argument: Any) -> Any:
        if isinstance(argument, ast.List):
            return list(map(self._given, argument.items))
        return self._held[argument]
