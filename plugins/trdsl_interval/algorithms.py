"""The three algorithms. Each finds the frequent patterns that start with one name's intervals."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from trdsl_interval.growth import Growth
from trdsl_interval.patterns import Instances, Pattern


def qtiprefixspan(prefix: Instances, growth: Growth) -> Iterator[Pattern]:
    """Depth first: project on the prefix, cluster each frequent name's intervals, and recurse."""
    patterns = growth.extensions(prefix)
    yield from patterns
    for pattern in growth.worth_growing(patterns):
        yield from qtiprefixspan(pattern, growth)


def qtiapriori(root: Instances, growth: Growth) -> Iterator[Pattern]:
    """Level by level: two patterns with one prefix are joined, and the candidate is clustered."""
    return _level_by_level(root, growth, iter)


def qtempintminer(root: Instances, growth: Growth) -> Iterator[Pattern]:
    """Level by level over symbolic signatures: all of a signature's hyper-cubes are one density."""
    return _level_by_level(root, growth, _by_signature)


ALGORITHMS: dict[str, Callable[[Instances, Growth], Iterator[Pattern]]] = {
    algorithm.__name__: algorithm for algorithm in (qtempintminer, qtiapriori, qtiprefixspan)
}


def _level_by_level(
    root: Instances, growth: Growth, prefixes: Callable[[list[Pattern]], Iterator[Instances]]
) -> Iterator[Pattern]:
    """GSP's join: `A B C` is a candidate only if `A C` is frequent as well as `A B`."""
    families = [growth.extensions(root)]
    while families:
        yield from (pattern for family in families for pattern in family)
        longer = (
            growth.extensions(prefix, {pattern.signature[-1] for pattern in family})
            for family in families
            for prefix in prefixes(growth.worth_growing(family))
        )
        families = [family for family in longer if family]


def _by_signature(patterns: Sequence[Pattern]) -> Iterator[Instances]:
    for signature in dict.fromkeys(pattern.signature for pattern in patterns):
        pooled = np.concatenate([p.intervals for p in patterns if p.signature == signature])
        pooled = pooled[np.lexsort(pooled.T[::-1])]
        yield Instances(signature, pooled[np.diff(pooled, axis=0, prepend=-1).any(axis=1)])
