"""Scoring forecasts: fitted on the earlier part of the data, and made all through the later."""

import math
from datetime import UTC, datetime, timedelta
from decimal import Context
from fractions import Fraction
from typing import Any

import attrs
import numpy as np
import polars as pl

from trdsl.arrays import Flags
from trdsl.data.clock import Clock
from trdsl.data.dataset import Dataset
from trdsl.data.period import known_at
from trdsl.data.rescale import StepClock
from trdsl.engine.activations import as_times
from trdsl.engine.timeline import Timeline
from trdsl.errors import TrdslError
from trdsl.host.mining_options import read_share
from trdsl.language.parser import Rules
from trdsl.predict.claims import read_option
from trdsl.predict.forecasting import Question
from trdsl.predict.fusion import training_moments
from trdsl.predict.history import History, Moments
from trdsl.stats.delays import Ruler
from trdsl.stats.scores import average_precision, best_threshold, brier

# A vast exponent would take hours to spell out.
_DIGITS = Context(prec=60, Emin=-99, Emax=99)
_USUAL_MOMENTS, _MOST_MOMENTS = 5_000_000, 50_000_000


@attrs.frozen(eq=False)
class Backtest:
    """Scores over all the later moments. A warning is a chance of `threshold` or more.

    `lead_time` is the median time from the first warning to the target, in seconds if `timed`.
    `forecasts` has a row for each moment: `entity`, `time`, `chance` and `outcome`.
    """

    split: str
    every: str
    rules: int
    moments: int
    positives: int
    base_rate: float
    average_precision: float | None
    brier: float
    base_brier: float
    threshold: float
    precision: float | None
    recall: float | None
    lead_time: float | None
    timed: bool
    forecasts: pl.DataFrame = attrs.field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return attrs.asdict(self, filter=attrs.filters.exclude("forecasts"))


def backtest(
    rules: Rules,
    data: Dataset,
    target: str,
    horizon: Any,
    *,
    split: Any = "70%",
    every: Any = None,
    threshold: Any = None,
    jobs: int | None = None,
    budget: int | None = None,
) -> Backtest:
    """`split` is a time, or a percentage of the data's span. Mine the rules on the earlier part.

    By default there is a forecast every horizon, and the threshold is the earlier part's best.
    """
    question = Question(rules, data, target, horizon, jobs, budget)
    timeline = question.timeline
    cut = _read_split(str(split), timeline, question.horizon)
    earlier, whole = question.history(known_at(timeline.data, cut)), question.history(timeline.data)
    moments, step = _later_moments(question, whole, cut, every)
    learnt = question.tracks(earlier)
    tracks = [whole.track(predictor) for predictor in question.predictors]
    fusion = question.fit(earlier, learnt)
    if threshold is None:
        sample, outcomes, worth = training_moments(earlier, learnt)
        level = best_threshold(fusion.chances(earlier, learnt, sample), outcomes, worth)
    else:
        level = float(read_option("--threshold", threshold, read_share))
    chances, outcomes = fusion.chances(whole, tracks, moments), whole.outcomes(moments)
    warned = chances >= level
    right = warned & outcomes
    ruler = Ruler.of(timeline)
    entity = pl.Series(data.entities, dtype=pl.String).gather(moments.entity)
    time = as_times(moments.time, timeline.data.clock, data.clock)
    return Backtest(
        split=timeline.data.clock.format(cut),
        every=str(timeline.amount(step)),
        rules=len(tracks),
        moments=len(moments),
        positives=int(outcomes.sum()),
        base_rate=float(outcomes.mean()),
        average_precision=average_precision(chances, outcomes),
        brier=brier(chances, outcomes),
        base_brier=brier(float(outcomes.mean()), outcomes),
        threshold=level,
        precision=float(right.sum() / warned.sum()) if warned.any() else None,
        recall=float(right.sum() / outcomes.sum()) if outcomes.any() else None,
        lead_time=ruler.length(_median_lead(whole, moments, right)) if right.any() else None,
        timed=ruler.timed,
        forecasts=pl.DataFrame(
            {"entity": entity, "time": time, "chance": chances, "outcome": outcomes}
        ),
    )


def _later_moments(question: Question, whole: History, cut: int, every: Any) -> tuple[Moments, int]:
    step = question.horizon if every is None else question.ticks("--every", every)
    step = min(step, whole.timeline.reach)
    count = whole.grid_size(cut, step, cut)[1].astype(float).sum()
    if every is None:
        step *= int(count // _USUAL_MOMENTS) + 1
    elif count > _MOST_MOMENTS:
        raise TrdslError(
            f"--every {every} makes {count:,.0f} forecasts, and the limit is {_MOST_MOMENTS:,}; "
            "pass a longer one"
        )
    if not len(moments := whole.grid(cut, step, cut)):
        raise TrdslError(
            "the data after the split is shorter than the horizon, so no forecast can be scored; "
            "pass an earlier --split, or a shorter --horizon"
        )
    return moments, step


def _median_lead(history: History, moments: Moments, right: Flags) -> float:
    warnings = moments.take(np.flatnonzero(right))
    targets = history.next_target(warnings)
    first = (np.diff(warnings.entity, prepend=-1) != 0) | np.append(True, np.diff(targets) != 0)
    return float(np.median((targets - warnings.time)[first]))


def _read_split(text: str, timeline: Timeline, horizon: int) -> int:
    earliest, latest, clock = timeline.earliest, timeline.latest, timeline.data.clock
    if text.endswith("%"):
        cut = earliest + int(read_option("--split", text, read_share) * (latest - earliest))
        # A round time reads better, where the horizon is short enough to make little difference.
        cut -= cut % horizon * (20 * horizon < cut - earliest)
    elif isinstance(clock, StepClock):
        step = int(np.searchsorted(clock.moments, _ticks(text, clock.base), "right")) - 1
        cut = step * clock.tick.denominator
    else:
        cut = _ticks(text, clock)
    if not earliest < cut < latest:
        raise TrdslError(
            f"--split {text} must lie inside the data, which runs from {clock.format(earliest)} "
            f"to {clock.format(latest)}; a share of that is written 70%"
        )
    return cut


def _ticks(text: str, clock: Clock) -> int:
    try:
        if not clock.dated:
            return math.floor(Fraction(_DIGITS.create_decimal(text)) / clock.tick)
        written = datetime.fromisoformat(text)
    except (ValueError, ArithmeticError):
        example = "2024-03-01 14:30" if clock.dated else "1500"
        raise TrdslError(
            f"--split cannot be {text!r}; give a time such as {example}, or 70%"
        ) from None
    since = written.replace(tzinfo=written.tzinfo or UTC) - datetime.fromtimestamp(0, UTC)
    ticks = math.floor(Fraction(since // timedelta(microseconds=1), 10**6) / clock.tick)
    ahead = 0 if written.tzinfo else int(clock.seconds_ahead(np.array([ticks]))[0])
    return ticks - int(ahead / clock.tick)
