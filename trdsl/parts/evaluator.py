"""Evaluating rules part by part, with the answers that all the data at once would give."""

from collections.abc import Iterator, Sequence

from trdsl.engine.evidence import Evidence, evidence
from trdsl.engine.results import Results
from trdsl.language.rules import Rule, Unit
from trdsl.parts.layout import Layout
from trdsl.parts.merging import merged
from trdsl.parts.run import Run
from trdsl.parts.store import Store
from trdsl.parts.workers import Workers


class PartEvaluator:
    """For some rules, and a store of what they read. `data` has the clock, and no records."""

    def __init__(
        self, rules: Sequence[Rule], store: Store, workers: Workers, budget: int | None
    ) -> None:
        store = merged(store, workers)
        self.data, size = store.outline.empty, workers.part_size(store.records)
        by_unit: dict[Unit | None, list[Rule]] = {}
        for rule in rules:
            by_unit.setdefault(rule.preamble.unit, []).append(rule)
        self.runs = [
            Run(Layout(own, store, workers, size, budget), workers) for own in by_unit.values()
        ]
        self._places = {
            id(rule): (run, index) for run in self.runs for index, rule in enumerate(run.job.rules)
        }

    def evaluate(self, rules: Sequence[Rule]) -> Results:
        return Results(tuple(run.result(index) for run, index in map(self.place, rules)))

    def evidence(self, rule: Rule) -> Iterator[Evidence]:
        """Part by part, which is the order of entity and time."""
        run, index = self.place(rule)
        tasks = dict.fromkeys(range(len(run.parts)), index)
        return run.map(lambda part, index: evidence(part.verdicts(part.job.rules[index])), tasks)

    def place(self, rule: Rule) -> tuple[Run, int]:
        return self._places[id(rule)]
