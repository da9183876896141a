"""Temporal association rule mining.

H. Nam, K. Lee and D. Lee, "Identification of temporal association rules from time-series
microarray data set", 2008.
"""

import itertools
import math
from collections.abc import Iterator

import trdsl
from trdsl.mining.itemsets import Associations
from trdsl.mining.leads import Leads, best_first
from trdsl.mining.samples import Samples, counts_steps, series_of
from trdsl_lagged.items import discretise
from trdsl_lagged.options import Lagged
from trdsl_lagged.screening import possible_lags
from trdsl_lagged.selection import sound
from trdsl_lagged.space import Space

# With so many candidates for each item, one lag's search far outweighs its set-up.
_LARGE = 200


def tarm(options: Lagged, search: trdsl.Search) -> Iterator[trdsl.Rule]:
    names = series_of(search)
    samples = Samples(search, names, counts_steps(search, search.options.horizon))
    # Step 1: discretise each series into up, down and none.
    space = Space.of(discretise(names, samples, options, search), samples, options, search)
    if not space.heads or not (search.options.all or space.can_beat_chance()):
        return
    # Steps 2 and 3: for each lag, the temporal transactions and their frequent itemsets.
    candidates = math.comb(len(space.items), space.max_items) * len(space.heads)
    large = candidates > _LARGE * len(space.items)
    lags = possible_lags(space)

    def at_lag(number: int, sharing: trdsl.Search | None) -> Associations:
        return space.associations(lags[number], sharing)

    best = best_first(at_lag, len(lags), large, space.tried(1), search)
    ranked = ((lags[number], found) for number, found in best)
    # Step 4: the rules LHS -> (lag) RHS.
    if search.options.all:
        leads, top = Leads(samples, search), itertools.islice(ranked, search.options.top)
        yield from (space.rule(leads, lag, found) for lag, found in top)
    else:
        yield from sound([*ranked], space)
