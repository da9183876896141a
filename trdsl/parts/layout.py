"""From rules and a store to the parts on which they are evaluated."""

import math
from collections.abc import Collection, Iterator, Sequence
from functools import partial

import attrs

from trdsl.engine.evaluator import Evaluator
from trdsl.engine.planner import Parts
from trdsl.engine.timeline import Timeline
from trdsl.host.installed import available
from trdsl.language import ast
from trdsl.language.rules import Rule
from trdsl.parts.building import built
from trdsl.parts.job import Job
from trdsl.parts.part import Margin, Part
from trdsl.parts.pruning import pruned
from trdsl.parts.reach import NO_MARGIN, WHOLE, Reach, Target, by_name, inputs, key_of
from trdsl.parts.splitting import by_entity, split
from trdsl.parts.store import Outline, Store
from trdsl.parts.workers import Workers
from trdsl.relay import no_warnings


class Layout:
    """For rules with one unit. `targets` has, for each stretch, each rule's `Target`."""

    def __init__(
        self, rules: Sequence[Rule], store: Store, workers: Workers, size: int, budget: int | None
    ) -> None:
        self._empty, self._unit = store.outline.empty, rules[0].preamble.unit
        self._rules = [Parts.of(rule) for rule in rules]
        # This also raises what is wrong with a rule, with all the data's names to suggest.
        checker = Evaluator(self._empty)
        with no_warnings():
            fineness = math.lcm(*(checker.verdicts(rule).fineness for rule in rules))
        self.job = Job(tuple(rules), rules[0].preamble.in_steps, fineness, budget)
        reaches = self._reaches(store.outline)
        if not self.job.in_steps and fineness == 1:
            self.job = attrs.evolve(self.job, built=tuple(dict.fromkeys(self._buildable(reaches))))
        margins = self._margins(store.outline)
        groups = by_entity(split(store, margins, size, self._copied(reaches)))
        long = [group for group in groups if len(group) > 1 and self.job.built]
        ready = iter(list(workers.map(partial(built, self.job, self._empty, store.scratch), long)))
        self.parts: list[Part] = []
        self.targets: list[list[Target | None]] = []
        for group in groups:
            if len(group) > 1 and long:
                outline, more = next(ready)
                margins = self._margins(outline)
                group = [Part(outline, margins, part.owned, part.slices + more) for part in group]
                reaches = self._reaches(outline)
            self.parts += pruned(group)
            self.targets += [[reach.target for reach in reaches]] * len(group)

    def _copied(self, reaches: Sequence[Reach]) -> Collection[str]:
        """The names of which the evaluator needs a copy for each entity, if they are shared."""
        sources = {source for reach in reaches for source in reach.bound}
        sources |= {s for reach in reaches for s, _ in reach.reads if isinstance(s, ast.Call)}
        return by_name(((s, NO_MARGIN) for s in sources), self._empty, lambda _: NO_MARGIN)

    def _reaches(self, outline: Outline) -> list[Reach]:
        def longest(source: ast.Source) -> float:
            if isinstance(source, ast.Name) or key_of(source) in outline.longest:
                return outline.longest.get(key_of(source), 0)
            if source.function == "any":
                return max(map(longest, inputs(source, self._empty)), default=0)
            # One that is built ahead will say.
            return 0 if source.function == "first" or source in self.job.built else math.inf

        timeline = Timeline(self._empty, self._unit)
        return [Reach(parts, timeline, longest) for parts in self._rules]

    def _margins(self, outline: Outline) -> dict[str, Margin]:
        def unbuilt(call: ast.Call) -> Margin | None:
            if key_of(call) in outline.longest:
                return None
            return NO_MARGIN if call in self.job.built else WHOLE

        reads = (read for reach in self._reaches(outline) for read in reach.reads)
        margins = by_name(reads, self._empty, unbuilt)
        # A step is as long as the data makes it, so a margin has no length in ticks.
        return dict.fromkeys(margins, WHOLE) if self.job.in_steps else margins

    def _buildable(self, reaches: Sequence[Reach]) -> Iterator[ast.Call]:
        """The calls that can be built as a stream goes by, each after its inputs."""
        with_cells = {n for r in reaches for s in r.with_cells for n in s.walk()}

        def streams(source: ast.Source) -> bool:
            if isinstance(source, ast.Name):
                return True
            # Built records keep no row of the table.
            follows = available("sources")[source.function].frontier and source not in with_cells
            is_local = source.function in ("any", "first")
            return bool(is_local or follows) and all(map(streams, inputs(source, self._empty)))

        for source in (source for reach in reaches for source, _ in reach.reads):
            calls = [node for node in source.walk() if isinstance(node, ast.Call)]
            yield from (c for c in calls[::-1] if c.function not in ("any", "first") and streams(c))
