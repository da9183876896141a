"""The rows behind the counts, as a table."""

import numpy as np
import polars as pl

from trdsl.arrays import Ints
from trdsl.data.clock import Clock
from trdsl.data.rescale import StepClock
from trdsl.engine.evidence import VERDICTS, Evidence
from trdsl.language.rules import Rule


def activation_table(rule: Rule, found: Evidence, own: Clock) -> pl.DataFrame:
    anchor = as_times(found.anchor, found.clock, own)
    fields = {"source": pl.String(), "variable": pl.String(), "time": anchor.dtype}
    matches = [
        pl.when(pl.Series(match.present)).then(
            pl.struct(
                source=pl.lit(match.source),
                variable=pl.lit(match.variable, pl.String),
                time=as_times(np.where(match.present, match.start, found.anchor), found.clock, own),
            )
        )
        for match in found.matched
    ]
    matched = pl.concat_list(matches or [pl.lit(None, pl.Struct(fields))]).list.drop_nulls()
    table = pl.DataFrame(
        {
            "entity": pl.Series(found.labels, dtype=pl.String).gather(found.entity),
            "anchor": anchor,
            "verdict": pl.Series(VERDICTS).gather(found.verdict),
        }
    )
    name, text = pl.lit(rule.label, pl.String).alias("name"), pl.lit(str(rule)).alias("rule")
    return table.select(name, text, pl.all(), matched=matched)


def as_times(ticks: Ints, clock: Clock, own: Clock) -> pl.Series:
    """Ticks of `clock` as the times that the data had on its `own` clock."""
    ticks = (
        clock.moment(ticks) if isinstance(clock, StepClock) else ticks // int(own.tick / clock.tick)
    )
    if not own.dated:
        if own.tick.denominator == 1:
            return pl.Series(ticks * own.tick.numerator)
        return pl.Series(ticks * float(own.tick.numerator) / float(own.tick.denominator))
    zone = None if own.changes is None else "UTC"
    if (micro := own.tick * 10**6).denominator == 1:
        return pl.Series(ticks * micro.numerator).cast(pl.Datetime("us", zone))
    return pl.Series(ticks * int(own.tick * 10**9)).cast(pl.Datetime("ns", zone))
