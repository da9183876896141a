"""Pairing the `start` and `complete` events of a process log into intervals."""

import attrs
import numpy as np
import polars as pl

from trdsl.data.collector import Part
from trdsl.data.headers import TRANSITION, matching
from trdsl.data.records import ONGOING, Records
from trdsl.errors import notices

_INSTANCE = "concept:instance"
_GROUP = ("entity", "instance")


def note_unpaired(part: Part) -> Part:
    for header in matching([TRANSITION], list(part.columns)):
        if {"start", "complete"} <= {label.lower() for label in part.columns[header].labels}:
            notices.warning(
                f"{part.file}: an activity's start and its completion each count as an event; "
                "--lifecycle pairs them into one interval"
            )
    return part


def paired(part: Part) -> Part:
    """Each completion closes the earliest open start of its activity, case and instance.

    A completion with no start is a point, and a start that never completes is ongoing. Any other
    transition is an event of its own, as `review.schedule`.
    """
    headers = matching([TRANSITION], list(part.columns))
    if not headers or (transitions := part.columns[headers[0]]).codes is None:
        return part
    words = pl.Series([*(label.lower() for label in transitions.labels), "complete"])
    instances = [part.columns[h].codes for h in matching([_INSTANCE], list(part.columns))]
    records = dict(part.records)
    for name in part.records.keys() - part.numeric:
        events = records.pop(name)
        assert events.row is not None
        rows = events.row - part.first_row
        frame = pl.DataFrame(
            {
                "entity": events.entity,
                "instance": instances[0][rows] if instances else events.entity,  # type: ignore[index]
                "time": events.start,
                "step": words.gather(transitions.codes[rows]),
            }
        ).with_row_index()
        is_pair = pl.col("step").is_in(["start", "complete"])
        for (step,), others in frame.filter(~is_pair).group_by("step"):
            records[f"{name}.{step}"] = events.take(others["index"].to_numpy())
        if len(pairs := frame.filter(is_pair)):
            records[name] = _intervals(events, pairs)
    return attrs.evolve(part, records=records)


def _intervals(events: Records, frame: pl.DataFrame) -> Records:
    opens = pl.col("step") == "start"
    frame = frame.sort(*_GROUP, "time", ~opens, "index")
    balance = pl.when(opens).then(1).otherwise(-1).cum_sum()
    # A completion finds nothing open when it takes the balance to a new low below zero.
    lone = balance < balance.cum_min().shift(1, fill_value=0).clip(upper_bound=0)
    frame = frame.with_columns(lone=lone.over(_GROUP))
    frame = frame.with_columns(turn=pl.int_range(pl.len()).over(*_GROUP, "step", "lone"))
    closes = frame.filter(~opens & ~pl.col("lone")).select(
        *_GROUP, "turn", end="time", last="index"
    )
    spans = frame.filter(opens | pl.col("lone")).join(closes, on=[*_GROUP, "turn"], how="left")
    spans = spans.sort("index").select(
        "time",
        end=pl.when(opens).then(pl.col("end").fill_null(ONGOING)).otherwise("time"),
        # The completion's row is the one that has the outcome.
        source=pl.when(opens).then(pl.coalesce("last", "index")).otherwise("index"),
    )
    taken = events.take(spans["source"].to_numpy().astype(np.int64))
    return attrs.evolve(taken, start=spans["time"].to_numpy(), end=spans["end"].to_numpy())
