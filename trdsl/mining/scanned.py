"""Spreading Parquet data over a cluster's workers, without loading it here."""

from collections import Counter
from contextlib import ExitStack
from typing import TYPE_CHECKING

import attrs
import numpy as np

from trdsl.cluster.spread import name_groups, spread
from trdsl.data.dataset import Dataset
from trdsl.data.inputs import gather
from trdsl.data.loading import load_with
from trdsl.data.other_columns import find_counters
from trdsl.parts.parquet_rows import ParquetRows
from trdsl.parts.part import Part, Slice
from trdsl.parts.reach import WHOLE
from trdsl.parts.scan import Scan
from trdsl.parts.shard import opened
from trdsl.parts.spilling import spilled
from trdsl.parts.store import Needed
from trdsl.parts.workers import Workers

if TYPE_CHECKING:
    from trdsl.cluster.tasks import Cluster


def spread_from(scan: Scan, cluster: "Cluster", cleanup: ExitStack) -> Dataset:
    """The workers read ranges of rows, and then each gathers a few names from all of those.

    What cannot be read in ranges is loaded here. The data lasts until the `cleanup`.
    """
    given, options = gather(scan.sources, cleanup), scan.options
    rows = [ParquetRows.of(source, options) for source in given]
    if not any(rows) or options.lifecycle or options.sequences is not None:
        return load_with(given, options)
    workers = Workers(cluster, None, scan.memory, scan.part_size)
    everything = Needed(frozenset(), every_event=True, every_series=True)
    store = spilled(everything, given, rows, options, workers, cleanup)
    empty, slices = store.outline.empty, []
    sizes = Counter(dict.fromkeys([*empty.own, *empty.shared], 0))
    for path in store.shards:
        shard = opened(path)
        slices.append(Slice(path, 0, len(shard.entities)))
        sizes.update({name: len(track) for name, track in {**shard.own, **shard.shared}.items()})
    parts = [
        Part(store.outline.only(names), dict.fromkeys(names, WHOLE), slices=tuple(slices))
        for names in name_groups(sizes, cluster.threads)
    ]
    groups = cluster.holder.hold(_group, [(part, len(given) == 1) for part in parts])
    return spread(cluster.holder, groups)


def _group(part: Part, is_one_table: bool) -> Dataset:
    data = part.load()
    counters = {name for name in data.counters if name in data}
    if is_one_table:
        # What counts the rows of one range may not count those of the whole table.
        values = {name: {**data.own, **data.shared}[name].value for name in counters}
        ordered = {n: np.sort(v) for n, v in values.items() if v is not None and len(v)}
        counters = {*find_counters(ordered)}
    return attrs.evolve(data, columns={}, facts={}, counters=frozenset(counters))
