"""Minimal occurrences of a serial episode (Mannila, Toivonen and Verkamo, 1997)."""

import numpy as np

from trdsl.arrays import Ints
from trdsl.data.dataset import Dataset
from trdsl.data.records import Records
from trdsl.engine.choosing import Chosen, chosen_records
from trdsl.engine.frames import chunks
from trdsl.engine.places import FAR, alone, lags
from trdsl.engine.search import seek
from trdsl.parallel import in_threads


def episode(
    data: Dataset, *steps: Records | list[Records], within: int | None = None, resolution: int = 0
) -> Records:
    width = max(resolution, 1)
    first, *later = (_together(step if isinstance(step, list) else [step], width) for step in steps)
    longest = FAR if within is None else within // width

    parts = chunks(len(first))
    # One array gets huge pages, which one for each part would not.
    reached = np.empty((len(parts), len(first) // len(parts) + 2), np.int64)

    def minimal(number: int) -> tuple[Records, Chosen]:
        part = parts[number]
        # One start more shows whether the part's last occurrence holds the next.
        found = first.take(slice(part.start, part.stop + 1))
        entity, end, complete = found.entity, found.ends, np.ones(len(found), bool)
        for step in later if len(found) else ():
            # The earliest way on from each start.
            place = seek(step, entity, _bin(end, width) * width if width > 1 else end, width)
            if not alone(step, entity):
                complete &= step.entity.take(place, mode="clip") == entity
            complete &= place < len(step)
            end = step.ends.take(place, mode="clip", out=reached[number, : len(found)])
        kept = complete & (_bin(end, width) - _bin(found.start, width) <= longest)
        kept[:-1] &= ~complete[1:] | (end[1:] != end[:-1]) | (entity[1:] != entity[:-1])
        kept[part.stop - part.start :] = False
        ends = end if later else found.end
        return Records(first.entity_count, entity, found.start, ends), Chosen(kept)

    if not all(map(len, later)):
        return Records.empty(first.entity_count)
    return chosen_records(first, in_threads(minimal, range(len(parts))))


def _bin(times: Ints, width: int) -> Ints:
    return times // width if width > 1 else times


def _together(sources: list[Records], width: int) -> Records:
    """For each bin that holds all the sources: from its first such record until all have come."""
    leader, *others = sources
    found = Records(leader.entity_count, leader.entity, leader.start)
    if width > 1:
        new_bin = (np.diff(leader.start // width) != 0) | (np.diff(leader.entity) != 0)
        found = found.take(np.append(True, new_bin)[: len(leader)])
    for source in others:
        opening = found.start // width * width
        lag = lags(source, found.entity, seek(source, found.entity, opening), opening)
        found, start = found.take(lag < width), (opening + lag.clip(max=width))[lag < width]
        found = Records(
            found.entity_count,
            found.entity,
            np.minimum(found.start, start),
            np.maximum(found.ends, start),
        )
    return found
