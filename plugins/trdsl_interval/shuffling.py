"""Testing a pattern against its sequences with their names shuffled.

If intervals of any name come at fixed times, each way to name them is a pattern that beats chance.
"""

import math

import numpy as np

from trdsl.arrays import Flags, Floats, Ints
from trdsl_interval.patterns import Pattern
from trdsl_interval.sequences import Sequences

# If shuffled sequences nearly all keep the pattern, as with a single name, nothing is tested.
_UNAVOIDABLE = 0.75
_FALSE_ALARMS = 0.001


def needs_its_names(pattern: Pattern, sequences: Sequences, patterns: int) -> bool:
    """Whether the pattern is commoner than shuffling makes it, as one of so many patterns."""
    from_origin = pattern.signature[0] == len(sequences.names)
    firsts = sequences.of_name[-1]
    if not from_origin:
        firsts = np.flatnonzero(_lasting(pattern, 0, sequences.duration))
    sizes = np.diff(sequences.offsets) - from_origin
    chance: Floats = np.ones(len(firsts))
    for member in range(from_origin, len(pattern)):
        rivals: Ints = np.ones(len(firsts), np.int64)
        if member:
            rivals = timed_rivals(pattern, member, sequences, firsts)
        timed = rivals > 0
        firsts, chance, rivals = firsts[timed], chance[timed], rivals[timed]
        name, sequence = pattern.signature[member], sequences.sequence[firsts]
        named = np.bincount(sequences.sequence[sequences.of_name[name]], minlength=len(sizes))
        left = named[sequence] - pattern.signature[:member].count(name)
        share = np.clip(left / np.maximum(sizes[sequence] - member + from_origin, 1), 0, 1)
        chance *= 1 - (1 - share) ** rivals
    seen, expected = len(pattern.intervals), max(float(chance.sum()), 1e-9)
    if expected >= _UNAVOIDABLE * sequences.support(firsts[chance > 0]):
        return True
    # Bernstein's bound for few hits, and the Poisson one for rare hits.
    excess, variance = max(seen - expected, 0), float((chance * (1 - chance)).sum())
    poisson = seen * math.log(seen / expected) - excess if excess else 0
    evidence = max(poisson, excess**2 / (2 * variance + 2 * excess / 3 + 1e-9))
    return evidence >= math.log(patterns / _FALSE_ALARMS)


def _lasting(pattern: Pattern, member: int, duration: Ints) -> Flags:
    shortest, longest = int(pattern.low[2 * member + 1]), int(pattern.high[2 * member + 1])
    return (duration >= shortest) & (duration <= longest)


def timed_rivals(pattern: Pattern, member: int, sequences: Sequences, firsts: Ints) -> Ints:
    """For each first interval, how many others have that member's delay and duration."""
    fits = _lasting(pattern, member, sequences.duration)
    soonest, latest = int(pattern.low[2 * member]), int(pattern.high[2 * member])
    low, high = (sequences.places(np.flatnonzero(fits), firsts, d) for d in (soonest, latest + 1))
    return high - low - (fits[firsts] & (soonest <= 0 <= latest))
