"""Choosing between the evaluator in memory and the one in parts, and preparing the data for it."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import attrs

from trdsl.cluster import needs
from trdsl.cluster.connection import connected
from trdsl.data.cells import NeedsText
from trdsl.data.dataset import Dataset
from trdsl.data.inputs import gather
from trdsl.data.loading import labels_for, load
from trdsl.data.wanted import read_by
from trdsl.engine.evaluator import Evaluator
from trdsl.errors import TrdslError, notices
from trdsl.language.rules import Rule
from trdsl.parts.evaluator import PartEvaluator
from trdsl.parts.extracts import ParquetRows, extracts
from trdsl.parts.scan import Scan
from trdsl.parts.spilling import Spill
from trdsl.parts.store import Needed, Store
from trdsl.parts.workers import Workers

# Beyond this many rows, loading them whole is no faster.
_MOST_LOADED = 64_000_000


@contextmanager
def evaluator_for(
    rules: Sequence[Rule], data: Dataset | Scan, jobs: int | None, budget: int | None, client: Any
) -> Iterator[Evaluator | PartEvaluator]:
    """It lasts as long as the block, and so do its results' base rates, unless read before."""
    with ExitStack() as cleanup:
        if cluster := cleanup.enter_context(connected(client)):
            cluster.require(needs.sources_of(rules))
        if isinstance(data, Scan):
            workers = Workers(cluster, jobs, data.memory, data.part_size)
            found = _read(data, rules, workers, cleanup)
        else:
            workers, found = Workers(cluster, jobs), data
        if isinstance(found, Dataset) and workers.wants_parts:
            found = Store.of(found, Needed.by(rules))
        if isinstance(found, Store):
            yield PartEvaluator(rules, found, workers, budget)
        else:
            yield Evaluator(found, jobs, budget)


def _read(
    scan: Scan, rules: Sequence[Rule], workers: Workers, cleanup: ExitStack
) -> Dataset | Store:
    options = attrs.evolve(scan.options, only=read_by(rules))
    given = gather(scan.sources, cleanup)
    rows = [ParquetRows.of(source, options) for source in given]
    parquet = [table for table in rows if table]
    cells = sum(len(table) * max(len(table.schema), 4) for table in parquet)
    in_parts = bool(parquet) and (
        workers.wants_parts or cells > 4 * min(workers.capacity, _MOST_LOADED)
    )
    if in_parts and (options.lifecycle or options.sequences is not None):
        notices.info("--lifecycle and --sequences need all the data at once, so it is loaded whole")
        in_parts = False
    if not in_parts:
        return load(given, **attrs.asdict(options, recurse=False))
    scratch = _scratch(cleanup)
    if workers.cluster:
        workers.cluster.require(needs.files(file for t in parquet for file, _, _ in t.ranges))
        try:
            workers.cluster.require(needs.files([scratch]))
        except TrdslError:
            raise TrdslError(
                f"some workers cannot see {scratch.parent}, where parts are kept; "
                "set TMPDIR to a folder that they and this machine share"
            ) from None
    labels = labels_for(given, (), options, cleanup) or [{}] * len(given)
    while True:
        tables = extracts(given, rows, labels, options)
        spill = Spill(
            options, Needed.by(rules), scratch, any(table.roles.entity for table in tables)
        )
        try:
            return spill.store(given, tables, workers, workers.part_size(sum(map(len, parquet))))
        except NeedsText as column:
            options = attrs.evolve(options, text=(*options.text, str(column)))


def _scratch(cleanup: ExitStack) -> Path:
    # Many systems keep /tmp in memory.
    on_disk = "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK)
    folder = tempfile.TemporaryDirectory(
        prefix="trdsl-", dir="/var/tmp" if on_disk else None, ignore_cleanup_errors=True
    )
    return Path(cleanup.enter_context(folder))
