"""Choosing between the evaluator in memory and the one in parts, which is imported only then."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import attrs

from trdsl.cluster.connection import connected
from trdsl.data.dataset import Dataset
from trdsl.data.inputs import gather
from trdsl.data.loading import load_with
from trdsl.data.wanted import read_by
from trdsl.engine.evaluator import Evaluator
from trdsl.engine.evidence import Evidence, evidence
from trdsl.errors import notices
from trdsl.language.rules import Rule
from trdsl.parts.parquet_rows import ParquetRows
from trdsl.parts.scan import Scan
from trdsl.parts.workers import Workers

if TYPE_CHECKING:
    from trdsl.parts.evaluator import PartEvaluator
    from trdsl.parts.store import Store

# More rows than this go in parts even where they would fit: it takes no longer.
_MOST_LOADED = 64_000_000


@contextmanager
def evaluator_for(
    rules: Sequence[Rule], data: Dataset | Scan, jobs: int | None, budget: int | None, client: Any
) -> Iterator["Evaluator | PartEvaluator"]:
    """Results in parts can compute their base rates only inside the block."""
    with ExitStack() as cleanup:
        if cluster := cleanup.enter_context(connected(client)):
            from trdsl.cluster.needs import sources_of

            cluster.require(sources_of(rules))
        if isinstance(data, Scan):
            workers = Workers(cluster, jobs, data.memory, data.part_size)
            found = _read(data, rules, workers, cleanup)
        else:
            workers, found = Workers(cluster, jobs), Evaluator(data).data
        if isinstance(found, Dataset) and not workers.wants_parts:
            yield Evaluator(found, jobs, budget)
            return

        from trdsl.parts.evaluator import PartEvaluator
        from trdsl.parts.store import Needed, Store

        store = Store.of(found, Needed.by(rules)) if isinstance(found, Dataset) else found
        yield PartEvaluator(rules, store, workers, budget)


def evidence_of(rule: Rule, evaluator: "Evaluator | PartEvaluator") -> Iterator[Evidence]:
    """In the order of entity and time."""
    if isinstance(evaluator, Evaluator):
        return iter([evidence(evaluator.verdicts(rule))])
    return evaluator.evidence(rule)


def _read(
    scan: Scan, rules: Sequence[Rule], workers: Workers, cleanup: ExitStack
) -> "Dataset | Store":
    options = attrs.evolve(scan.options, only=read_by(rules))
    given = gather(scan.sources, cleanup)
    rows = [ParquetRows.of(source, options) for source in given]
    size = sum(table.records() for table in rows if table)
    if size and (workers.wants_parts or size > min(workers.capacity, _MOST_LOADED)):
        if not options.lifecycle and options.sequences is None:
            from trdsl.parts.spilling import spilled
            from trdsl.parts.store import Needed

            return spilled(Needed.by(rules), given, rows, options, workers, cleanup)
        notices.info("--lifecycle and --sequences need all the data at once, so it is loaded whole")
    return load_with(given, options)
