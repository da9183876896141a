"""Sources that gather or pick other sources' records."""

import numpy as np

from trdsl.data.dataset import Dataset
from trdsl.data.records import ONGOING, Records


def any_of(data: Dataset, *sources: Records) -> Records:
    parts = list(dict.fromkeys(sources)) or [data[name] for name in data.events]
    return Records.merged(parts) if parts else Records.empty(len(data.entities))


def first(data: Dataset, source: Records) -> Records:
    leading = source.offsets[:-1][np.diff(source.offsets) > 0]
    return Records(source.entity_count, source.entity[leading], source.start[leading])


def ends(data: Dataset, source: Records) -> Records:
    ended = source.take(source.ends != ONGOING)
    return Records(ended.entity_count, ended.entity, ended.ends, row=ended.row).sorted()
