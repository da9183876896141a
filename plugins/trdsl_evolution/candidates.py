"""The valid rules that are worth a test, and their order of merit."""

import math
from collections.abc import Iterator

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Floats, Ids, Ints, MutableFloats
from trdsl_evolution.chance import Chance
from trdsl_evolution.clusters import Cluster, Clusters
from trdsl_evolution.rule_sets import best_rules
from trdsl_evolution.space import Box, Space

# A rule with twice the conditions must say about a fifth more.
_BREVITY = 0.25
# A two-valued attribute says nothing by having the value that it has this often.
_USUAL = 2 / 3
# A move is mere persistence if the attribute makes it this often by itself.
_LIKELY = 0.5
# Of one track's evolution: the share of histories that would follow it if each value depended on
# the last alone; how many steps it speaks of, and the last; the moves between those, and how many
# are mere persistence; and 1 if it says nothing.
_SHARE, _SAID, _END, _MOVES, _PERSISTING, _SILENT, _FIGURES = range(7)


@attrs.frozen(eq=False)
class Candidates:
    """The rules of one space, best first, with an entry for each in every array.

    `searched` is the log of the number of rules that their significance must pay for.
    """

    space: Space
    chance: Chance
    searched: float
    by_head: list[Clusters]
    head: Ints
    seed: Ints
    boxes: Ids
    witnesses: Ids
    # Columns to sort by, of which the last counts most.
    rank: Floats

    def __getitem__(self, index: int) -> tuple[Cluster, Box]:
        cluster = self.by_head[self.head[index]].around(self.seed[index])
        return cluster, tuple(self.boxes[index].tolist())


def candidates(by_head: list[Clusters], chance: Chance, spaces: int) -> Iterator[Candidates]:
    """A space's best rules, less those that say nothing or are far from significant."""
    if not by_head:
        return
    space, histories = by_head[0].whole.space, by_head[0].whole.histories
    searched = math.log(spaces * len(space.tracks)) + _log_boxes(space)
    grown = [best_rules(each, searched - 2) for each in by_head]
    if not any(len(each.seed) for each in grown):
        return
    seed, boxes, hits, witnesses = map(np.concatenate, zip(*grown, strict=True))
    heads = [each.whole.head for each in by_head]
    head = np.repeat(np.arange(len(heads)), [len(each.seed) for each in grown])
    figures = np.empty((len(space.tracks), len(boxes), _FIGURES))
    for place, (track, own) in enumerate(zip(space.tracks, figures, strict=True)):
        no_change = -1 if track.no_change is None else track.no_change
        facts = track.starts, track.moves.ravel(), no_change, len(track.only_values) == 2
        _describe(boxes.ravel()[place:], len(space.tracks), space.length, *facts, own.ravel())
    total = figures.sum(0).T

    expected = histories * figures[..., _SHARE].prod(0)
    deviance = np.where(hits > expected, hits * np.log(hits / expected) - (hits - expected), 0)
    score = deviance / total[_SAID] ** _BREVITY
    # A rule ties with its converse. It reads best when its head comes last, and varies most.
    places, late, inertia = np.array(
        [(space.tracks.index(t), bool(t.kind), t.inertia) for t in heads]
    )[head].T
    ends = figures[places.astype(int), np.arange(len(head)), _END] + late
    rank = np.column_stack([inertia, -ends, -score.astype(np.float32)])

    # A shorter rule, drawn out by what its attributes do by themselves, is trivial too.
    trivial = (total[_SILENT] > 0) | ((total[_MOVES] > 0) & (total[_MOVES] == total[_PERSISTING]))
    order = np.lexsort(rank.T)
    kept = order[~trivial[order]]
    arrays = (array[kept] for array in (head, seed, boxes, witnesses, rank))
    yield Candidates(space, chance, searched, by_head, *arrays)


def _log_boxes(space: Space) -> float:
    sizes = [(len(track.bins), track.ordered) for track in space.tracks]
    return space.length * sum(math.log(n * (n + 1) / 2 - 1 if ranged else n) for n, ranged in sizes)


@trdsl.kernel
def _describe(
    boxes: Ids,
    tracks: int,
    length: int,
    starts: Ints,
    moves: Ints,
    no_change: int,
    two_valued: bool,
    figures: MutableFloats,
) -> None:
    """Write the figures of the first track's evolution in each box."""
    bins, size = len(starts) - 1, tracks * length
    for rule in range(len(figures) // _FIGURES):
        chain, said, end, moved, persisting, silent = 1.0, 0, 0, 0, 0, True
        low, stop, share = 0, 0, 0.0
        for step in range(length):
            # The moves out of the last step's range, to below each edge, are two rows' difference.
            under, up_to, before, spoke = (
                moves[low * (bins + 1) :],
                moves[stop * (bins + 1) :],
                share,
                0 < stop - low < bins,
            )
            at = 2 * size * rule + step * tracks
            low, stop = boxes[at], boxes[at + size] + 1
            share = (starts[stop] - starts[low]) / (starts[bins] - starts[0])
            onward = share
            if step:
                into = up_to[stop] - under[stop] - (up_to[low] - under[low])
                onward = into / (up_to[bins] - under[bins])
            chain *= onward
            if stop - low < bins:
                said, end, moved = said + 1, step, moved + spoke
                persisting += spoke and max(onward, onward * before / share) >= _LIKELY
                silent &= low == stop - 1 == no_change or (two_valued and share > _USUAL)
        own = figures[rule * _FIGURES :]
        own[_SHARE], own[_SAID], own[_END] = chain, said, end
        own[_MOVES], own[_PERSISTING], own[_SILENT] = moved, persisting, silent
