"""From the candidates to the few that beat chance and say something new."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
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
# A third attribute must keep this share of the others' excess hits, or be decisive.
_LEAST_KEPT = 0.9


class Sound(NamedTuple):
    """A rule to print, with its corrected p-value."""

    chance: Chance
    cluster: Cluster
    box: Box
    p: float


def sound(spaces: Sequence[Candidates], rows: int, search: trdsl.Search) -> Iterator[Sound]:
    """The candidates that beat chance and are not redundant, best first.

    Only a rule that is kept bears on those after it, so those up to it may be tested in any order.
    """
    explained, kept, turn = Explained(rows), 0, -1
    queue = _Queue(spaces, explained)

    @lru_cache(maxsize=1)
    def tested(turn: int) -> tuple[Sound, Trial] | str:
        return _tested(*queue[turn], explained, kept)

    def stopped() -> bool:
        return kept >= _FEWEST_WHEN_STOPPED and search.stopped

    def passes(turn: int) -> bool:
        if queue.skips(turn):
            return False
        if isinstance(found := tested(turn), str):
            search.removed(found)
        return not isinstance(found, str) or stopped()

    while not stopped():
        turn = search.first(passes, range(turn + 1, len(queue)), "testing rules")
        if turn == len(queue) or isinstance(found := tested(turn), str):
            return
        yield found[0]
        explained.add(found[0].cluster, found[1])
        kept += 1


def _tested(
    among: Candidates, index: int, explained: Explained, kept: int
) -> tuple[Sound, Trial] | str:
    """The trimmed rule and its trial, or the test that it fails."""
    # As in Benjamini and Hochberg's correction, the n-th discovery pays an n-th of the price.
    price = among.searched - math.log(kept + 1)
    (cluster, box), needed = among[index], price - math.log(FALSE_DISCOVERIES)
    if kept:
        box, explained_share = _trimmed(cluster, box, explained)
        if explained_share > 1 - _LEAST_NEW:
            return REDUNDANT
    space, strength = among.space, float(cluster.thresholds.strength)
    trial = Trial(space, list(ranges(space, box)), cluster.head, among.chance)
    if kept and trial.evidence(strength, needed / 2, partial(explained.of, space)) < needed / 2:
        return REDUNDANT
    if (evidence := trial.evidence(strength, needed)) < needed:
        return BY_CHANCE
    if not _earns_its_attributes(cluster, trial, needed):
        return "the test of each attribute"
    return Sound(among.chance, cluster, box, math.exp(price - evidence)), trial


class _Queue:
    """The candidates of all the spaces, best first."""

    def __init__(self, spaces: Sequence[Candidates], explained: Explained) -> None:
        self._spaces, self._explained = spaces, explained
        sizes = [len(among.rank) for among in spaces]
        self._owners = np.repeat(np.arange(len(spaces)), sizes)
        self._firsts = np.cumsum([0, *sizes])
        ranks = np.concatenate([np.empty((0, 3)), *(among.rank for among in spaces)])
        self._order, self._skipped = np.lexsort(ranks.T), np.zeros(len(ranks), bool)

    def __len__(self) -> int:
        return len(self._order)

    def __getitem__(self, turn: int) -> tuple[Candidates, int]:
        owner = self._owners[place := self._order[turn]]
        return self._spaces[owner], int(place - self._firsts[owner])

    def skips(self, turn: int) -> bool:
        """Whether its witnesses are nearly all explained. That is found for many at a time."""
        if not self._skipped[place := self._order[turn]]:
            among, index = self[turn]
            known = self._explained.of(among.space, among.witnesses[index : index + _BATCH])
            self._skipped[place:][: len(known)] = known.sum(1) >= _NEARLY_ALL * known.shape[1]
        return bool(self._skipped[place])


def _trimmed(cluster: Cluster, box: Box, explained: Explained) -> tuple[Box, float]:
    """The rule without the outer layers that better rules explain, and their share of the rest."""
    parts = list(ranges(cluster.space, box))
    sample = following(parts, _SAMPLED_HITS / cluster.survey(box)[-1][HITS])
    known = explained.of(cluster.space, sample)
    for face, part in enumerate(parts * 2):
        inward = 1 if face < len(parts) else -1
        while box[face % len(parts)] < box[len(parts) + face % len(parts)] and not part.is_whole:
            layer = part.codes.take(sample) == box[face]
            narrower = (*box[:face], box[face] + inward, *box[face + 1 :])
            if not layer.any() or known[layer].mean() < _NEARLY_ALL:
                break
            if not cluster.is_valid(cluster.survey(narrower)[-1]):
                break
            box, sample, known = narrower, sample[~layer], known[~layer]
    return box, np.count_nonzero(known) / max(len(known), 1)


def _earns_its_attributes(cluster: Cluster, trial: Trial, needed: float) -> bool:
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
    return len(tracks) < 3 or all(map(earns, tracks))
