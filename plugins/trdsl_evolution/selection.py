"""From the candidates to the few that beat chance and say something new."""

import itertools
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
_GLANCE = 1024
# A third attribute must keep this share of the others' excess hits, or be decisive.
_LEAST_KEPT = 0.9


class Sound(NamedTuple):
    """A rule to print, with its corrected p-value."""

    among: Candidates
    cluster: Cluster
    box: Box
    p: float


def sound(spaces: Sequence[Candidates], rows: int, search: trdsl.Search) -> Iterator[Sound]:
    """The candidates that beat chance and are not redundant, best first."""
    explained, kept = Explained(rows), 0
    for among, index in _best_first(spaces, explained, search):
        if kept >= _FEWEST_WHEN_STOPPED and search.stopped:
            return
        cluster, box = among[index]
        box, explained_share = _trimmed(cluster, box, explained)
        space, parts = among.space, list(ranges(among.space, box))
        if explained_share > 1 - _LEAST_NEW:
            search.removed(REDUNDANT)
            continue
        # As in Benjamini and Hochberg's correction, the n-th discovery pays an n-th of the price.
        price = among.searched - math.log(kept + 1)
        needed, strength = price - math.log(FALSE_DISCOVERIES), float(cluster.thresholds.strength)
        trial = Trial(space, parts, cluster.head, among.chance)
        if kept and trial.evidence(strength, needed / 2, partial(explained.of, space)) < needed / 2:
            search.removed(REDUNDANT)
        elif (evidence := trial.evidence(strength, needed)) < needed:
            search.removed(BY_CHANCE)
        elif not _earns_its_attributes(cluster, trial, needed, among.chance):
            search.removed("the test of each attribute")
        else:
            kept += 1
            explained.add(cluster, trial)
            yield Sound(among, cluster, box, math.exp(price - evidence))


def _best_first(
    spaces: Sequence[Candidates], explained: Explained, search: trdsl.Search
) -> Iterator[tuple[Candidates, int]]:
    """Skips, many at a time, the candidates whose witnesses are nearly all explained by now."""
    sizes = [len(among.rank) for among in spaces]
    owners, firsts = np.repeat(np.arange(len(spaces)), sizes), np.cumsum([0, *sizes]).tolist()
    order = np.lexsort(np.concatenate([np.empty((0, 3)), *(among.rank for among in spaces)]).T)
    skipped = np.zeros(len(order), bool)
    for done in range(0, len(order), _GLANCE):
        search.progress(done, len(order), "testing rules")
        places = order[done : done + _GLANCE]
        for place in itertools.filterfalse(skipped.__getitem__, places[~skipped[places]].tolist()):
            among, index = spaces[owners[place]], place - firsts[owners[place]]
            known = explained.of(among.space, among.witnesses[index : index + _BATCH])
            skipped[place : place + len(known)] = known.sum(1) >= _NEARLY_ALL * known.shape[1]
            if not skipped[place]:
                yield among, index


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
