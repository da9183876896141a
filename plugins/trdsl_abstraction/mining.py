"""Learning rules over temporal abstractions.

L. Sacchi, C. Larizza, C. Combi and R. Bellazzi, "Data mining with temporal abstractions: learning
rules from time series", 2007.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import trdsl
from trdsl import Search
from trdsl_abstraction.candidates import Antecedent, Candidate, Pairing, episodes_of
from trdsl_abstraction.interest import Interest, abstractions_of_interest
from trdsl_abstraction.selection import Selection

if TYPE_CHECKING:
    from trdsl_abstraction.options import Abstraction

# The most pairs of an intersection and a consequent at one level.
_MOST_PAIRS = 1_000_000
# Fewer episodes than this cannot beat chance.
_LEAST_EPISODES = 3


def mine(miner: "Abstraction", search: Search) -> Iterator[trdsl.Rule]:
    """Level by level, as in Apriori: the sets of abstractions whose episodes intersect."""
    preamble, interests = abstractions_of_interest(miner, search)
    pairing = Pairing(miner, interests, search)
    least = max(search.options.min_count, 1 if search.options.all else _LEAST_EPISODES)

    def paired(body: Antecedent) -> list[tuple[Antecedent, list[Candidate]]]:
        if not len(episodes := episodes_of(body, search.timeline.data)):
            return []
        # An intersection may have more episodes than its parts, so rare parts still grow.
        return [(body, pairing.candidates(body, episodes) if len(episodes) >= least else [])]

    level = search.each(paired, [(each,) for each in interests], "antecedents")
    candidates, simple = [each for _, found in level for each in found], search.candidates
    for _ in range(1, miner.max_size):
        longer = _joins([body for body, _ in level], interests, search)
        level = search.each(paired, longer, "antecedents")
        candidates += (each for _, found in level for each in found)
    selection = Selection(search, pairing, preamble, len(interests), simple)
    return selection.every_rule(candidates) if search.options.all else selection.sound(candidates)


def _joins(
    level: Sequence[Antecedent], interests: Sequence[Interest], search: Search
) -> list[Antecedent]:
    place = {interest: index for index, interest in enumerate(interests)}
    joins = ((*body, later) for body in level for later in interests[place[body[-1]] + 1 :])
    most = _MOST_PAIRS // len(interests)
    if len(tried := list(itertools.islice(joins, most + 1))) > most:
        size = len(level[0])
        search.cut_short(f"bodies of over {size} are too many; name fewer with --abstractions")
        return []
    return tried
