"""Running a miner that sees a stream once: `update(batch)`, and `rules()` at any moment."""

import inspect
import os
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

import attrs

from trdsl.data.dataset import Dataset
from trdsl.data.options import Options
from trdsl.data.rescale import finer
from trdsl.errors import TrdslError, notices, suggest
from trdsl.host.miner import checked, configure, is_streaming, miner_named, traits_of
from trdsl.host.mining_options import SharedOptions, flag
from trdsl.language import ast
from trdsl.language.rules import Preamble, Rule, RuleSet
from trdsl.mining import selection
from trdsl.mining.batches import Batches
from trdsl.mining.outcome import Outcome, as_file, report
from trdsl.mining.search import Search, ctrl_c_stops

_BOUNDS = ast.Keyword("figures", ast.Text("bounds"))


class StreamMiner:
    """Mines a stream that comes in batches, in order of time.

    Give the miner's name or class, and any of its options, the shared ones and those of `load`.
    """

    def __init__(self, miner: str | type, **options: Any) -> None:
        kind = miner_named(miner) if isinstance(miner, str) else checked(miner)
        reading = attrs.fields_dict(Options).keys() - attrs.fields_dict(kind).keys() - {"unit"}
        instance, shared = configure(kind, {k: v for k, v in options.items() if k not in reading})
        if not is_streaming(instance):
            raise TrdslError(f"with these options, {miner!r} needs all the data; use trdsl.mine")
        keywords = {key: value for key, value in options.items() if key in reading}
        self._run = StreamRun(instance, shared, {**keywords, "unit": shared.unit})

    def update(self, batch: Any) -> None:
        """Take a Polars, pandas or Arrow table, a dict of columns, a path, or a `Dataset`."""
        self._run.update(batch)

    def rules(self) -> RuleSet:
        """The rules of the stream so far, best first. The stream may go on."""
        return self._run.rules()


class StreamRun:
    """A configured miner, and what is remembered of its stream: names, the tick, the last time."""

    def __init__(self, miner: Any, options: SharedOptions, reading: dict[str, Any]) -> None:
        self._miner, self._options, self._traits = miner, options, traits_of(miner)
        for name, unset in (("min_count", 1), ("min_support", 0)):
            if getattr(options, name) > unset and name not in self._traits.applies:
                raise TrdslError(f"this miner's stream cannot be counted again for {flag(name)}")
        self._batches = Batches(Options.from_keywords(reading))
        self._names: set[str] = set()
        self._series: set[str] = set()
        self._latest: Fraction | None = None
        self._search: Search | None = None
        # It keeps the time limit and hears Ctrl-C, for the stream as a whole.
        self._control = Search(Dataset.from_records({}), options, self._traits, None)

    def read(self, sources: Iterable[Any]) -> Outcome:
        """The rules once the sources have ended, or the time is up, or the user presses Ctrl-C."""
        with ctrl_c_stops(self._control):
            for source in sources:
                if not self._control.stopped:
                    self.update(source, lambda: self._control.stopped)
        return Outcome(self.rules(), self._control.interrupted)

    def update(self, source: Any, stopped: Callable[[], bool] = lambda: False) -> None:
        batches: Iterable[Dataset]
        if isinstance(source, Dataset):
            batches = [source]
        elif isinstance(source, str | os.PathLike):
            batches = self._batches.of_path(source, stopped)
        else:
            batches = self._batches.of_table(source)
        for batch in batches:
            if batch.events or batch.series:
                self._take(batch)
            if stopped():
                return

    def rules(self) -> RuleSet:
        if not (search := self._search):
            return RuleSet()
        for target in sorted({*self._options.target} - self._names):
            hint = suggest(target, self._names)
            notices.warning(f"the stream has had no {target!r}" + (hint and f"; {hint}"))
        search.removals.clear()
        found: dict[tuple[ast.Condition, ast.Condition], Rule] = {}
        for rule in _call(self._miner.rules, search) or ():
            if not isinstance(rule, Rule):
                raise TrdslError(f"{type(self._miner).__name__}.rules gave a {type(rule).__name__}")
            if failed := self._unmet(rule, search):
                search.removed(flag(failed))
            else:
                found.setdefault((rule.body, rule.head), rule)
        rules = [attrs.evolve(rule, notes=(_BOUNDS, *rule.notes)) for rule in found.values()]
        rules = list(RuleSet.of(rules[: self._options.top], Preamble(search.unit)))
        search.shortcuts |= self._control.shortcuts
        report(search, len(rules))
        if rules:
            notices.info("the stream was read once, so figures are bounds; 'trdsl eval' measures")
        return as_file(rules, self._series)

    def _take(self, batch: Dataset) -> None:
        if self._search:
            if self._search.timeline.in_steps:
                raise TrdslError("a stream's steps cannot be numbered; leave out --unit step")
            clock = self._search.timeline.data.clock
            if clock.dated != batch.clock.dated:
                raise TrdslError("the stream mixes dates and bare numbers for times")
            batch = finer(batch, (batch.clock.tick / clock.tick).numerator)
        starts = [r.start for r in (*batch.own.values(), *batch.shared.values()) if len(r)]
        first = min((int(each.min()) for each in starts), default=None)
        if first is None:
            return
        if self._latest is not None and first * batch.clock.tick < self._latest:
            raise TrdslError(
                f"the batch goes back in time, to {batch.clock.format(first)}; "
                "a stream's batches must be in order of time"
            )
        self._latest = max(int(each.max()) for each in starts) * batch.clock.tick
        self._series.update(batch.series)
        self._names.update(batch.events, batch.series)
        self._search = Search(batch, self._options, self._traits, None)
        _call(self._miner.update, self._search, self._search.timeline.data)

    def _unmet(self, rule: Rule, search: Search) -> str | None:
        """A shared option that the rule fails, as far as its text can tell."""
        unmet = [*selection.unmet_by_text(rule, search)]
        stated = Fraction(rule.confidence.percent) / 100 if rule.confidence else 1
        if stated < self._options.min_confidence:
            unmet.append("min_confidence")
        return next((option for option in unmet if option not in self._traits.applies), None)


def _call(method: Callable[..., Any], search: Search, *arguments: Any) -> Any:
    wants_search = len(inspect.signature(method).parameters) > len(arguments)
    return method(*arguments, search) if wants_search else method(*arguments)
