"""Rule discovery in stock prices.

Y. Ha, S. Park, S. Kim, J. Won and J. Yoon, "A stock recommendation system exploiting rule
discovery in stock databases", 2009. The paper's "head" is the pattern, which is a body here.
"""

import functools
import itertools
from collections.abc import Iterator

import trdsl
from trdsl.mining.itemsets import Associations
from trdsl.mining.leads import best_first, sifted
from trdsl.mining.samples import Samples, counts_steps, series_of
from trdsl.parallel import in_threads
from trdsl_movement.options import Movement
from trdsl_movement.patterns import Outcomes, Patterns
from trdsl_movement.prices import CALLS, USUAL_CATEGORIES, Calls, Price, categorisations, prices_of
from trdsl_movement.rules import Candidate, Rules

_USUAL_HORIZON = 5
_MOST_DELAYS = 1000
# Each sample takes half a byte at each delay.
_MOST_OUTCOMES = 4_000_000_000
_NAMED = 6


def discover(options: Movement, search: trdsl.Search) -> Iterator[trdsl.Rule]:
    shared = search.options
    names = [name for name in series_of(search) if name in shared.target or not shared.target]
    samples = Samples(search, names, counts_steps(search, options.delay or shared.horizon))
    delays = _delays(samples, len(names), options, search)

    def categorised(price: Price) -> list[tuple[Patterns, Outcomes]]:
        if search.stopped:
            return []
        # Step 1: the sequence of change ratios.
        changes = price.changes(1)
        calls = Calls.of(price, changes, options)
        later = (changes if delay == 1 else price.changes(delay) for delay in delays)
        outcomes = [*map(functools.partial(Outcomes.of, calls), delays, later)]
        # Step 2: categorisation, into a sequence of symbols.
        every = categorisations(changes, options)
        patterns = (Patterns.of(price, bins, changes, options.max_length) for bins in every)
        return [*itertools.product(patterns, outcomes)]

    by_price = in_threads(categorised, prices_of(names, samples, options, search), shared.jobs)
    searches = [each for own in by_price for each in own]
    if searches and options.increase is None and options.decrease is None:
        chosen = [*{f"{o.calls.size} for {p.price.name!r}": 0 for p, o in searches}]
        search.chose(increase=", ".join(chosen[:_NAMED]) + " and so on" * (len(chosen) > _NAMED))
    # Step 3: the frequent patterns, by Apriori, and what follows each.
    shares = len(searches) * len(CALLS) * options.max_length

    def frequent(number: int, sharing: trdsl.Search | None) -> Associations:
        patterns, outcomes = searches[number]
        return patterns.frequent(outcomes, shares, shared, sharing)

    tried = sum(p.tried(n + 1, len(CALLS)) for p, _ in searches for n in range(options.max_length))
    ranked = best_first(frequent, len(searches), len(searches) < search.threads, tried, search)
    # Step 4: the rules.
    candidates = (Candidate(*searches[number], each) for number, each in ranked)
    if shared.all:
        rules = Rules(samples, shares, search)
        common = filter(rules.is_frequent, candidates)
        yield from itertools.islice(map(rules.written, common), shared.top)
    else:
        yield from sifted(
            candidates,
            lambda each: each.patterns.price,
            lambda: Rules(samples, shares, search).tested,
            search,
        )


def _delays(samples: Samples, prices: int, options: Movement, search: trdsl.Search) -> range:
    horizon, chosen = search.options.horizon, dict[str, object]()
    if options.delay is not None and horizon is not None:
        raise trdsl.TrdslError("give --delay or --horizon, not both")
    option, given = ("horizon", horizon) if options.delay is None else ("delay", options.delay)
    if given is None:
        longest = min(_USUAL_HORIZON, max(samples.longest // 4, 1))
        chosen["horizon"] = samples.as_option(longest)
    elif not (longest := samples.steps(option, given)):
        raise trdsl.TrdslError(f"--{option} cannot be {given}; a call looks at least a step ahead")
    delays = range(1 if options.delay is None else longest, longest + 1)
    most = min(_MOST_DELAYS, max(_MOST_OUTCOMES // max(prices * samples.size, 1), _USUAL_HORIZON))
    if len(delays) > most:
        raise trdsl.TrdslError(
            f"--horizon spans {longest:,} samples; {most:,} is most for this data, "
            "but --delay may be longer"
        )
    if samples.longest < delays[0] + 2:
        raise trdsl.TrdslError(
            f"the series are too short: the longest has {samples.longest:,} samples, "
            f"which leaves no room for a change and then the {option}"
        )
    if not options.cuts and not options.categories:
        chosen["categories"] = ",".join(map(str, USUAL_CATEGORIES))
    search.chose(**chosen)
    return delays
