"""Pairs of intervals that are often in one of Allen's relations, whatever their timings."""

from collections.abc import Sequence

import numpy as np

import trdsl
from trdsl import Search
from trdsl.arrays import Ids, Ints, MutableInts
from trdsl.stats.rates import Rate, evidence
from trdsl_interval.patterns import Instances, Pattern
from trdsl_interval.sequences import Sequences

# Those in which two intervals touch. One interval before another is a matter of timing.
_EQUALS, _STARTS, _MEETS, _OVERLAPS, _FINISHED_BY, _CONTAINS = range(6)
_RELATIONS = 6
# In horizons, and out of step with any rhythm.
_MOVES = 1.1, 1.37, 1.79
# With less evidence than this against those moves, a pair could not pass the final test.
_HINT = 4


def frequent_relations(
    sequences: Sequences, names: list[int], least: int, timed: Sequence[Pattern], search: Search
) -> list[Pattern]:
    """The related pairs that no timed pattern has in full. By default they must also be usual:
    in over half of the sequences that have their first name."""
    search.tried(len(sequences.names) ** 2 * _RELATIONS)
    pairs: dict[tuple[int, ...], list[Pattern]] = {}
    for pattern in timed:
        pairs.setdefault(tuple(sorted(pattern.signature)), []).append(pattern)

    def starting_with(name: int) -> list[Pattern]:
        firsts = sequences.of_name[name]
        firsts = firsts[sequences.duration[firsts] > 0]
        usual = 0 if search.options.all else sequences.supports[name] // 2 + 1
        support = _counts(sequences, firsts, sequences.sequence[firsts].astype(np.int64))
        kinds = np.flatnonzero(support >= max(least, usual)).tolist()
        if kinds and not search.options.all:
            kinds = _beyond_chance(sequences, firsts, kinds)
        return [
            pair
            for pair in (_pattern(sequences, firsts, kind) for kind in kinds)
            if not any(map(pair.is_within, pairs.get(tuple(sorted(pair.signature)), ())))
        ]

    return search.each(starting_with, names, "relations")


def _beyond_chance(s: Sequences, firsts: Ints, kinds: list[int]) -> list[int]:
    """A long sequence has every kind of pair. Most come as often if the first interval is moved."""
    room = s.start[s.offsets[s.sequence[firsts] + 1] - 1] - s.start[firsts] - s.duration[firsts]
    # A longer interval would be moved onto itself, and find what it contains there too.
    room[s.duration[firsts] > s.horizon] = 0
    moves = [(firsts[room >= by], by) for by in (int(m * (s.horizon + 1)) for m in _MOVES)]
    if (tries := sum(len(moved) for moved, _ in moves)) < len(firsts):
        return kinds
    seen = _counts(s, firsts, firsts) / len(firsts)
    usual = np.sum([_counts(s, moved, moved, by) for moved, by in moves], axis=0) / tries
    return [k for k in kinds if evidence(Rate(seen[k], len(firsts)), Rate(usual[k], tries)) > _HINT]


def _counts(s: Sequences, firsts: Ints, groups: Ints, shift: int = 0) -> Ints:
    """For each name and relation, how many groups of those intervals have such a partner."""
    counts, latest = np.zeros((2, (len(s.names) + 1) * _RELATIONS), np.int64)
    arrays = firsts, groups, s.name, s.start, s.duration, s.sequence, s.horizon
    _relate(*arrays, shift, -1, counts, latest, np.empty(len(firsts), np.int64))
    return np.asarray(counts)


def _pattern(s: Sequences, firsts: Ints, kind: int) -> Pattern:
    partners, unused = np.empty(len(firsts), np.int64), np.empty(0, np.int64)
    arrays = firsts, firsts, s.name, s.start, s.duration, s.sequence, s.horizon
    _relate(*arrays, 0, kind, unused, unused, partners)
    pairs = np.column_stack([firsts, partners])[partners >= 0]
    signature = int(s.name[firsts[0]]), kind // _RELATIONS
    cubes = Instances(signature, pairs).cubes(s)
    # One real pair stands for all, since the medians of each axis may be in another relation.
    errors = np.abs(cubes - np.median(cubes, axis=1, keepdims=True)).sum(axis=0)
    return Pattern(signature, pairs, cubes.min(1), cubes.max(1), cubes[:, errors.argmin()].copy())


@trdsl.kernel
def _relate(
    firsts: Ints,
    groups: Ints,
    name: Ints,
    start: Ints,
    duration: Ints,
    sequence: Ids,
    horizon: int,
    shift: int,
    wanted: int,
    counts: MutableInts,
    latest: MutableInts,
    partners: MutableInts,
) -> None:
    """Counts the groups that have each kind of pair, or finds partners of the wanted kind."""
    for row, first in enumerate(firsts):
        begin, own = start[first] + shift, sequence[first]
        low, end, partners[row] = first, begin + duration[first], -1
        while low > 0 and sequence[low - 1] == own and start[low - 1] == begin:
            low -= 1
        for other in range(low, len(start)):
            if sequence[other] != own or start[other] > min(end, begin + horizon):
                break
            beyond = start[other] + duration[other] - end
            if start[other] <= begin:
                # Such a pair is counted once, from its shorter interval or its earlier name.
                if start[other] < begin or beyond < (name[other] <= name[first]):
                    continue
                relation = _STARTS if beyond else _EQUALS
            elif start[other] == end:
                relation = _MEETS
            else:
                relation = _OVERLAPS if beyond > 0 else _CONTAINS if beyond else _FINISHED_BY
            kind = name[other] * _RELATIONS + relation
            if kind == wanted:
                partners[row] = other
                break
            if wanted < 0 and latest[kind] <= groups[row]:
                counts[kind] += 1
                latest[kind] = groups[row] + 1
