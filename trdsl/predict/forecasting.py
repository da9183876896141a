"""The chance of a target within a horizon, from what is known at a moment."""

import functools
from typing import Any

import attrs
import numpy as np
from threadpoolctl import threadpool_limits

from trdsl.data.dataset import Dataset
from trdsl.data.rescale import finer
from trdsl.engine.binding import data_faults, fineness_of, whole_amounts
from trdsl.engine.evaluator import Evaluator
from trdsl.engine.planner import Parts
from trdsl.engine.timeline import Timeline
from trdsl.errors import TrdslError, notices
from trdsl.host.mining_options import read_amount
from trdsl.language import ast
from trdsl.language.parser import Rules, as_rules, collecting_later
from trdsl.language.rules import RuleSet
from trdsl.predict.claims import Unusable, note_left_out, read_option
from trdsl.predict.fusion import Fusion, voices_of
from trdsl.predict.history import History, Moments, Track
from trdsl.predict.target import predictors, read_target

_FEW_TARGETS = 10


class Question:
    """A target and a horizon, with the rules about them, on a clock that suits all the rules."""

    def __init__(
        self,
        rules: Rules,
        data: Dataset,
        target: str,
        horizon: Any,
        jobs: int | None,
        budget: int | None,
    ) -> None:
        listed = RuleSet.of(as_rules(rules))
        # The evaluator refuses what is not loaded data.
        data, self._jobs, self._budget = Evaluator(data).data, jobs, budget
        self.name, self._target = target, read_target(target, listed, data)
        self.predictors = predictors(listed, self._target)
        timeline = Timeline(data, listed.preamble.unit)
        used = [self._target, *(predictor.rule for predictor in self.predictors)]
        for fault in (fault for rule in used for fault in data_faults(rule, timeline)):
            raise fault
        amounts = [a for rule in used for a in whole_amounts(rule) if ast.magnitude(a).is_finite()]
        self.timeline = Timeline(
            finer(timeline.data, fineness_of(amounts, timeline)), timeline.unit
        )
        self.horizon = self.ticks("--horizon", horizon)
        longest = max(
            abs(int(self.timeline.ticks(amount))) for amount in amounts or [ast.Number(0)]
        )
        self._reach = self.timeline.reach + 2 * (longest + self.horizon)
        if max(-self.timeline.earliest, self.timeline.latest) + 2 * self._reach >= 2**63:
            raise TrdslError(
                "the horizon or a rule's window is too long to count exactly in 64 bits; "
                "shorten it, or write inf in the rule"
            )

    def ticks(self, option: str, given: Any) -> int:
        if (ticks := int(self.timeline.ticks(read_option(option, given, read_amount)))) < 1:
            least = self.timeline.amount(1)
            raise TrdslError(f"{option} must be at least {least}, the finest time in the data")
        return ticks

    def history(self, data: Dataset) -> History:
        """Of this question's data, or of an earlier part of it."""
        timeline = Timeline(data, self.timeline.unit)
        # The engine shortens offsets that leave the data, but a forecast looks beyond it.
        timeline.reach = self._reach
        try:
            return History(timeline, Parts.of(self._target), self.horizon, self._jobs, self._budget)
        except Unusable as reason:
            raise TrdslError(f"{self.name} cannot be forecast, since {reason}") from None

    def tracks(self, history: History) -> list[Track]:
        """Rules that cannot be followed in time are dropped from `predictors`, with a notice."""
        usable: dict[int, Track] = {}
        left_out = []
        for place, predictor in enumerate(self.predictors):
            try:
                track = history.track(predictor)
                if len(track.firings) and not (track.firings.known < track.firings.closes).any():
                    raise Unusable("its window is over by the time that its body is known")
                usable[place] = track
            except Unusable as reason:
                left_out.append((predictor.rule, str(reason)))
        note_left_out(left_out)
        if not usable:
            raise TrdslError(f"no rule can forecast {self.name}")
        self.predictors = [self.predictors[place] for place in usable]
        return list(usable.values())

    def fit(self, history: History, tracks: list[Track]) -> Fusion:
        if (count := len(history.targets)) < _FEW_TARGETS:
            notices.warning(
                f"there are only {count} of {self.name} to calibrate on, "
                "so the chances rest mostly on what the rules claim"
            )
        with threadpool_limits(self._jobs, "blas"):
            return Fusion.fit(history, self.predictors, tracks)


@attrs.frozen
class Reason:
    """A rule that fired at `anchor`, and the chance that it gives on its own."""

    name: str | None
    rule: str
    anchor: str
    chance: float


@attrs.frozen
class Forecast:
    """One entity's chance of the target after `time` and within the horizon."""

    entity: str
    time: str
    chance: float
    rules: list[Reason]

    def to_dict(self) -> dict[str, Any]:
        reasons = [attrs.asdict(reason, recurse=False) for reason in self.rules]
        return {"entity": self.entity, "time": self.time, "chance": self.chance, "rules": reasons}


def forecast(
    rules: Rules,
    data: Dataset,
    target: str,
    horizon: Any,
    *,
    jobs: int | None = None,
    budget: int | None = None,
) -> list[Forecast]:
    """A forecast for each entity from where its data ends, the likeliest first.

    `target` is a name, a derived source, or a test such as `E[t]>30`.
    """
    question = Question(rules, data, target, horizon, jobs, budget)
    history = question.history(question.timeline.data)
    tracks = question.tracks(history)
    fusion = question.fit(history, tracks)
    moments = Moments(np.arange(len(data.entities), dtype=np.int32), history.data.until)
    chances = fusion.chances(history, tracks, moments)
    voices = voices_of(history, tracks, fusion.survivals, moments)
    show = functools.cache(history.data.clock.format)
    with collecting_later():
        reasons: list[list[Reason]] = [[] for _ in data.entities]
        for predictor, track, voice in zip(question.predictors, tracks, voices, strict=True):
            name, text = predictor.rule.label, str(predictor.rule.without_notes())
            said = np.flatnonzero(voice.best)
            columns = voice.rows[said], track.firings.anchor[voice.firing[said]], voice.best[said]
            for row, anchor, chance in zip(*(column.tolist() for column in columns), strict=True):
                reasons[row].append(Reason(name, text, show(anchor), chance))
        for listed in filter(None, reasons):
            listed.sort(key=lambda reason: -reason.chance)
        times = map(show, moments.time.tolist())
        found = list(map(Forecast, data.entities, times, chances.tolist(), reasons))
    return [found[row] for row in np.argsort(-chances, kind="stable").tolist()]
