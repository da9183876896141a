"""Evaluating rules on a store, part by part."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

import attrs
import numpy as np
import polars as pl

from trdsl.arrays import Ints
from trdsl.engine.base_rate import BaseRates, Draws, Grid, Odds
from trdsl.engine.results import Result
from trdsl.parts.draws import drawn, judged
from trdsl.parts.job import Loaded
from trdsl.parts.layout import Layout
from trdsl.parts.measuring import Chances, Total, chances, measured
from trdsl.parts.part import Part
from trdsl.parts.workers import Workers
from trdsl.relay import no_warnings

T = TypeVar("T")
R = TypeVar("R")

# The draws of each rule take a few megabytes.
_SAMPLED_AT_ONCE = 50


class Run:
    """One job on its parts. A rule is known by its place in the job, and a part by its place."""

    def __init__(self, layout: Layout, workers: Workers) -> None:
        self.job, self.parts, self._targets = layout.job, layout.parts, layout.targets
        self._workers = workers

    def map(self, work: Callable[[Loaded, T], R], tasks: Mapping[int, T]) -> Iterator[R]:
        """`work` of each of those parts, loaded, and of what is given for it."""
        job = self.job
        items = [(self.parts[place], tasks[place]) for place in sorted(tasks)]

        def task(item: tuple[Part, T], limit: int) -> R:
            with no_warnings():
                return work(job.load(item[0], limit), item[1])

        return self._workers.map(task, items)

    @cached_property
    def totals(self) -> list[Total]:
        totals = [Total() for _ in self.job.rules]
        answers = self.map(measured, dict(enumerate(self._targets)))
        for part, findings in zip(self.parts, answers, strict=True):
            for total, (finding, cover) in zip(totals, findings, strict=True):
                total.add(finding, cover, continues=part.owned[0] > -math.inf)
        return totals

    def result(self, index: int) -> Result:
        counts, rule = self.totals[index].counts(), self.job.rules[index]
        return Result(**attrs.asdict(counts), rule=rule, base_rate=lambda: self._odds[index].rate)

    @cached_property
    def _odds(self) -> dict[int, Odds]:
        """Those of all the rules at once, since they may take further passes over the parts."""
        exact, sampled = dict[int, Total](), dict[int, Total]()
        for index, total in enumerate(self.totals):
            if kinds := {finding.is_exact for finding in total.findings if finding.activations}:
                (exact if all(kinds) else sampled)[index] = total
        odds, waiting = self._exact(exact), list(sampled.items())
        for begin in range(0, len(waiting), _SAMPLED_AT_ONCE):
            odds |= self._sampled(dict(waiting[begin : begin + _SAMPLED_AT_ONCE]))
        return odds

    def _exact(self, totals: Mapping[int, Total]) -> dict[int, Odds]:
        grids: dict[int, dict[int, Grid]] = defaultdict(dict)
        for index, total in totals.items():
            for place in (place for group, _ in total.activated() for place in group):
                if total.findings[place].grid != total.grid or not total.findings[place].is_exact:
                    grids[place][index] = total.grid
        anew = self.by_rule(_chances_on, grids)
        return {index: total.odds(anew[index]) for index, total in totals.items()}

    def _sampled(self, totals: Mapping[int, Total]) -> dict[int, Odds]:
        draws, picks, firsts = {}, defaultdict[int, dict[int, Ints]](dict), {}
        for index, total in totals.items():
            before = np.append(0, np.cumsum([finding.activations for finding in total.findings]))
            draws[index] = Draws(int(before[-1]))
            firsts[index] = draws[index].places.searchsorted(before)
            for place, (begin, end) in enumerate(itertools.pairwise(firsts[index])):
                if begin < end:
                    picks[place][index] = draws[index].places[begin:end] - before[place]
        landed: dict[int, dict[int, pl.DataFrame]] = defaultdict(dict)
        for index, tables in self.by_rule(_drawn_from, picks).items():
            table = pl.concat(
                table.with_columns(pl.col("draw") + firsts[index][place], part=place)
                for place, table in tables.items()
            )
            spans = table.unique("draw", maintain_order=True)["first", "last"]
            moments = draws[index].moments(totals[index].grid, *(s.to_numpy() for s in spans))
            table = table.with_columns(moment=moments[table["draw"].to_numpy()])
            table = table.with_columns(part=self._owners(table, totals[index].groups))
            for (place,), rows in table.partition_by("part", as_dict=True).items():
                landed[place][index] = rows
        odds = self.by_rule(judged, landed)
        return {index: functools.reduce(Odds.plus, odds[index].values()) for index in totals}

    def _owners(self, table: pl.DataFrame, groups: Sequence[range]) -> Any:
        """The part that owns each draw's moment."""
        owners, moments = table["part"].to_numpy(writable=True), table["moment"].to_numpy()
        for group in (group for group in groups if len(group) > 1):
            cuts = [int(self.parts[place].owned[0]) * self.job.fineness for place in group[1:]]
            rows = (owners >= group.start) & (owners < group.stop)
            owners[rows] = group.start + np.searchsorted(cuts, moments[rows], "right")
        return owners

    def by_rule(
        self,
        work: Callable[[Loaded, Mapping[int, T]], dict[int, R]],
        tasks: Mapping[int, Mapping[int, T]],
    ) -> dict[int, dict[int, R]]:
        """`map` for work that is given, and gives, something for each of some rules."""
        found: dict[int, dict[int, R]] = defaultdict(dict)
        for place, answers in zip(sorted(tasks), self.map(work, tasks), strict=True):
            for index, answer in answers.items():
                found[index][place] = answer
        return found


def _chances_on(loaded: Loaded, grids: Mapping[int, Grid]) -> dict[int, Chances]:
    rates, found = functools.cache(BaseRates), {}
    for index, grid in grids.items():
        verdicts = loaded.verdicts(loaded.job.rules[index])
        found[index] = chances(loaded, verdicts, grid, rates(verdicts.planner.streams))
    return found


def _drawn_from(loaded: Loaded, picks: Mapping[int, Ints]) -> dict[int, pl.DataFrame]:
    return {
        index: drawn(loaded, loaded.job.rules[index], places) for index, places in picks.items()
    }
