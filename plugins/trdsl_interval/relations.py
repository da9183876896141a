"""Pairs of intervals that are often in one of Allen's relations, whatever their timings."""

from collections.abc import Sequence

import numpy as np

import trdsl
from trdsl import Search
from trdsl.arrays import Ints, MutableInts
from trdsl_interval.patterns import Instances, Pattern
from trdsl_interval.sequences import Sequences

# Those in which two intervals touch. One interval before another is a matter of timing.
_EQUALS, _STARTS, _MEETS, _OVERLAPS, _FINISHED_BY, _CONTAINS = range(6)
_RELATIONS = 6


def frequent_relations(
    sequences: Sequences, least: int, timed: Sequence[Pattern], search: Search
) -> list[Pattern]:
    """The related pairs that no timed pattern has in full. By default they must also be usual:
    in over half of the sequences that have their first name."""
    names = range(len(sequences.names))
    search.tried(len(names) ** 2 * _RELATIONS)
    pairs: dict[tuple[int, ...], list[Pattern]] = {}
    for pattern in timed:
        pairs.setdefault(tuple(sorted(pattern.signature)), []).append(pattern)

    def starting_with(name: int) -> list[Pattern]:
        usual = 0 if search.options.all else sequences.support(sequences.of_name[name]) // 2 + 1
        return [
            pair
            for pair in _related_pairs(name, sequences, max(least, usual))
            if not any(map(pair.is_within, pairs.get(tuple(sorted(pair.signature)), ())))
        ]

    return search.each(starting_with, names, "relations")


def _related_pairs(name: int, sequences: Sequences, least_support: int) -> list[Pattern]:
    """A pattern for each name and relation that the intervals of one name often have."""
    s, firsts = sequences, sequences.of_name[name]
    firsts = firsts[s.duration[firsts] > 0]
    support, latest = np.zeros((2, (len(s.names) + 1) * _RELATIONS), np.int64)
    partners = np.empty(len(firsts), np.int64)
    arrays = firsts, s.name, s.start, s.duration, s.sequence, s.horizon
    _relate(*arrays, -1, support, latest, partners)
    patterns = []
    for kind in np.flatnonzero(support >= least_support).tolist():
        _relate(*arrays, kind, support, latest, partners)
        pairs = np.column_stack([firsts, partners])[partners >= 0]
        signature = name, kind // _RELATIONS
        cubes = Instances(signature, pairs).cubes(s)
        # One real pair stands for all, since the medians of each axis may be in another relation.
        errors = np.abs(cubes - np.median(cubes, axis=1, keepdims=True)).sum(axis=0)
        patterns.append(
            Pattern(signature, pairs, cubes.min(1), cubes.max(1), cubes[:, errors.argmin()].copy())
        )
    return patterns


@trdsl.kernel
def _relate(
    firsts: Ints,
    name: Ints,
    start: Ints,
    duration: Ints,
    sequence: Ints,
    horizon: int,
    wanted: int,
    support: MutableInts,
    latest: MutableInts,
    partners: MutableInts,
) -> None:
    """Counts the sequences that hold each kind of pair, or finds partners of the wanted kind."""
    for row, first in enumerate(firsts):
        begin, end, own = start[first], start[first] + duration[first], sequence[first]
        low, partners[row] = first, -1
        while low > 0 and sequence[low - 1] == own and start[low - 1] == begin:
            low -= 1
        for other in range(low, len(start)):
            if sequence[other] != own or start[other] > min(end, begin + horizon):
                break
            beyond = start[other] + duration[other] - end
            if start[other] == begin:
                # Such a pair is counted once, from its shorter interval or its earlier name.
                if beyond < 0 or (beyond == 0 and name[other] <= name[first]):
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
            if wanted < 0 and latest[kind] <= own:
                support[kind] += 1
                latest[kind] = own + 1
