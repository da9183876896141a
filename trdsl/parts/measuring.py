"""Rules' measures on each part, and their sums. They equal those of all the data at once."""

import functools
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from trdsl.arrays import Ints
from trdsl.engine.base_rate import BaseRates, Grid, Odds, is_exact
from trdsl.engine.results import Result
from trdsl.engine.tallies import Counts
from trdsl.engine.verdicts import Verdicts
from trdsl.parts.covering import Cover, Coverage
from trdsl.parts.job import Loaded
from trdsl.parts.reach import Target

# Towards an exact base rate: of whole entities their odds, and of a stretch its moments.
Chances = Odds | Ints


@attrs.frozen(eq=False)
class Finding:
    """One rule on one part. `chances` hold only if the whole data turns out to have that grid."""

    counts: Counts
    grid: Grid | None
    is_exact: bool
    chances: Chances | None

    @property
    def activations(self) -> int:
        return self.counts.hits + self.counts.misses + self.counts.undecided


def measured(
    loaded: Loaded, targets: Sequence[Target | None]
) -> list[tuple[Finding, Cover | None]]:
    rates, found = functools.cache(BaseRates), []
    for result, target in zip(loaded.evaluator.evaluate(loaded.job.rules), targets, strict=True):
        verdicts = loaded.verdicts(result.rule)
        grid, exact = Grid.of(verdicts), is_exact(verdicts)
        known = (
            chances(loaded, verdicts, grid, rates(verdicts.planner.streams))
            if grid and exact
            else None
        )
        cover = Cover.of(loaded, result, target) if target and loaded.is_stretch else None
        found.append((Finding(_counts(result), grid, exact, known), cover))
    return found


def chances(loaded: Loaded, verdicts: Verdicts, grid: Grid, rates: BaseRates) -> Chances:
    moments = rates.moments(verdicts.parts, grid, loaded.owned)
    return moments if loaded.is_stretch else Odds.of_moments(moments, verdicts.per_entity)


class Total:
    """One rule's findings, part by part."""

    def __init__(self) -> None:
        self.findings: list[Finding] = []
        # The places in `findings` of each part of whole entities, or of one entity's stretches.
        self.groups: list[range] = []
        self._coverages: list[Coverage] = []

    def add(self, finding: Finding, cover: Cover | None, continues: bool) -> None:
        """`continues` says that the part is a further stretch of the last one's entity."""
        self.findings.append(finding)
        begin = self.groups.pop().start if continues else len(self.findings) - 1
        self.groups.append(range(begin, len(self.findings)))
        if cover:
            self._coverages += [Coverage()] * (not continues)
            self._coverages[-1].add(cover)

    def counts(self) -> Counts:
        every = [finding.counts for finding in self.findings]
        whole = [every[group[0]] for group in self.groups if len(group) == 1]
        cut = (group for group in self.groups if len(group) > 1)
        entities = sum(c.entities for c in whole) + sum(any(every[p].hits for p in g) for g in cut)
        covered = targets = None
        if every[0].targets is not None:
            covered = sum(c.covered or 0 for c in whole) + sum(c.covered for c in self._coverages)
            targets = sum(c.targets or 0 for c in whole) + sum(c.targets for c in self._coverages)
        names = ("hits", "misses", "undecided", "skipped")
        hits, misses, undecided, skipped = (sum(getattr(c, name) for c in every) for name in names)
        return Counts(hits, misses, undecided, skipped, entities, covered, targets)

    @functools.cached_property
    def grid(self) -> Grid:
        """For a rule with an activation."""
        return functools.reduce(Grid.joined, filter(None, (f.grid for f in self.findings)))

    def activated(self) -> Iterator[tuple[range, int]]:
        """The groups that have activations, and how many."""
        for group in self.groups:
            if activations := sum(self.findings[place].activations for place in group):
                yield group, activations

    def odds(self, anew: dict[int, Chances]) -> Odds:
        """Of an exact rate. `anew` has the chances of the parts that had guessed another grid."""
        odds = Odds()
        for group, activations in self.activated():
            own = [anew.get(place, self.findings[place].chances) for place in group]
            if isinstance(own[0], Odds):
                odds = odds.plus(own[0])
            else:
                odds = odds.plus(Odds.of_moments(np.sum(own, axis=0), np.array([activations])))  # type: ignore[arg-type]
        return odds


def _counts(result: Result) -> Counts:
    return Counts(*(getattr(result, field.name) for field in attrs.fields(Counts)))
