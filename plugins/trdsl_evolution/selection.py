"""From the candidates to the few that beat chance and say something new."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

import trdsl
from trdsl.mining.search import BY_CHANCE, REDUNDANT
from trdsl_evolution.boxes import HITS
from trdsl_evolution.candidates import Candidates
from trdsl_evolution.chance import Chance, Trial
from trdsl_evolution.clusters import Cluster
from trdsl_evolution.explained import DECISIVE, Explained
from trdsl_evolution.histories import following
from trdsl_evolution.space import Box, ranges
from trdsl_evolution.tracks import Track

FALSE_DISCOVERIES = 0.01
# A rule is redundant unless this share of its hits is new.
_LEAST_NEW = 0.5
_SAMPLED_HITS = 200
_FEWEST_WHEN_STOPPED = 20
_BATCH, _NEARLY_ALL = 64, 0.8
# For each thread.
_MOST_AHEAD = 8
# A third attribute must keep this share of the others' excess hits, or be decisive.
_LEAST_KEPT = 0.9


class Sound(NamedTuple):
    """A rule to print, with its corrected p-value."""

    among: Candidates
    cluster: Cluster
    box: Box
    p: float


class _Tested(NamedTuple):
    """A trimmed rule, and the test that it failed, if any. It has no trial if none was needed."""

    cluster: Cluster
    box: Box
    failed: str | None
    trial: Trial | None = None
    evidence: float = 0


def sound(spaces: Sequence[Candidates], rows: int, search: trdsl.Search) -> Iterator[Sound]:
    """The candidates that beat chance and are not redundant, best first.

    Only a rule that is kept bears on those after it. So in a run of failed trials, more and more
    candidates are tested side by side, and those beyond one that is kept are tested again.
    """
    explained, kept, failures = Explained(rows), 0, 0
    queue = _Queue(spaces, explained, search)

    def price(among: Candidates) -> float:
        # As in Benjamini and Hochberg's correction, the n-th discovery pays an n-th of the price.
        return among.searched - math.log(kept + 1)

    def needed(among: Candidates) -> float:
        return price(among) - math.log(FALSE_DISCOVERIES)

    def tested(turn: _Turn) -> _Tested:
        return _tested(turn.among, turn.number, explained if kept else None, needed(turn.among))

    while turns := queue.take(1 + min(failures // 4, _MOST_AHEAD * search.threads)):
        if kept >= _FEWEST_WHEN_STOPPED and search.stopped:
            return
        for turn, found in zip(turns, turns[0].among.chance.map(tested, turns), strict=True):
            among, (cluster, box, failed, trial, evidence) = turn.among, found
            if (
                trial
                and not failed
                and _earns_its_attributes(cluster, trial, needed(among), among.chance)
            ):
                yield Sound(among, cluster, box, math.exp(price(among) - evidence))
                explained.add(cluster, trial)
                kept, failures, queue.position = kept + 1, 0, turn.position + 1
                break
            search.removed(failed or "the test of each attribute")
            failures += trial is not None


def _tested(among: Candidates, index: int, explained: Explained | None, needed: float) -> _Tested:
    cluster, box = among[index]
    if explained:
        box, explained_share = _trimmed(cluster, box, explained)
        if explained_share > 1 - _LEAST_NEW:
            return _Tested(cluster, box, REDUNDANT)
    space, strength = among.space, float(cluster.thresholds.strength)
    trial = Trial(space, list(ranges(space, box)), cluster.head, among.chance)
    if (
        explained
        and trial.evidence(strength, needed / 2, partial(explained.of, space)) < needed / 2
    ):
        return _Tested(cluster, box, REDUNDANT, trial)
    evidence = trial.evidence(strength, needed)
    return _Tested(cluster, box, BY_CHANCE if evidence < needed else None, trial, evidence)


class _Turn(NamedTuple):
    position: int
    among: Candidates
    number: int


class _Queue:
    """Best first. It skips, many at a time, those whose witnesses are nearly all explained."""

    def __init__(
        self, spaces: Sequence[Candidates], explained: Explained, search: trdsl.Search
    ) -> None:
        self._spaces, self._explained, self._search = spaces, explained, search
        sizes = [len(among.rank) for among in spaces]
        self._owners, self._firsts = (
            np.repeat(np.arange(len(spaces)), sizes),
            np.cumsum([0, *sizes]),
        )
        ranks = np.concatenate([np.empty((0, 3)), *(among.rank for among in spaces)])
        self._order, self._skipped = np.lexsort(ranks.T), np.zeros(len(ranks), bool)
        self.position = 0

    def take(self, most: int) -> list[_Turn]:
        turns, skipped = list[_Turn](), self._skipped
        self._search.progress(self.position, len(skipped), "testing rules")
        while len(turns) < most and self.position < len(skipped):
            place = self._order[self.position]
            if not skipped[place]:
                owner = self._owners[place]
                among, number = self._spaces[owner], int(place - self._firsts[owner])
                known = self._explained.of(among.space, among.witnesses[number : number + _BATCH])
                skipped[place : place + len(known)] = known.sum(1) >= _NEARLY_ALL * known.shape[1]
                if not skipped[place]:
                    turns.append(_Turn(self.position, among, number))
            self.position += 1
        return turns


def _trimmed(cluster: Cluster, box: Box, explained: Explained) -> tuple[Box, float]:
    """The rule without the outer layers that better rules explain, and their share of the rest."""
    parts = list(ranges(cluster.space, box))
    sample = following(parts, _SAMPLED_HITS / cluster.survey(box)[-1][HITS])
    known = explained.of(cluster.space, sample)
    for face, part in enumerate(parts * 2):
        inward = 1 if face < len(parts) else -1
        while box[face % len(parts)] < box[len(parts) + face % len(parts)] and not part.is_whole:
            layer = part.codes[sample] == box[face]
            narrower = (*box[:face], box[face] + inward, *box[face + 1 :])
            if not layer.any() or known[layer].mean() < _NEARLY_ALL:
                break
            if not cluster.is_valid(cluster.survey(narrower)[-1]):
                break
            box, sample, known = narrower, sample[~layer], known[~layer]
    return box, np.count_nonzero(known) / max(len(known), 1)


def _earns_its_attributes(cluster: Cluster, trial: Trial, needed: float, chance: Chance) -> bool:
    """Whether each of three attributes or more goes with the rest, and does more than narrow it."""

    def earns(track: Track) -> bool:
        own = trial.with_head(track)
        if own.evidence(float(cluster.thresholds.strength), needed) < needed:
            return False
        if own.hits.sum() >= DECISIVE * own.expected:
            return True
        rest = trial.with_head(cluster.space.without(track).tracks[0])
        return rest.excess >= _LEAST_KEPT * rest.without(track).excess

    tracks = cluster.space.tracks
    return len(tracks) < 3 or all(chance.map(earns, tracks))
