"""Rule discovery in stock prices.

Y. Ha, S. Park, S. Kim, J. Won and J. Yoon, "A stock recommendation system exploiting rule
discovery in stock databases", 2009. The paper's "head" is the pattern, which is a body here.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Floats
from trdsl.host.mining_options import SharedOptions
from trdsl.mining.itemsets import (
    Association,
    Associations,
    Bits,
    ItemsetSearch,
    count,
    packed,
)
from trdsl.mining.leads import Lead, Leads, best_first, contrast, sifted
from trdsl.mining.samples import Samples, counts_steps, series_of
from trdsl.mining.search import BY_CHANCE, REDUNDANT
from trdsl.parallel import in_threads
from trdsl.stats.rates import evidence_needed
from trdsl_movement.options import Movement
from trdsl_movement.prices import CALLS, USUAL_CATEGORIES, Calls, Price, categorisations, prices_of

_USUAL_HORIZON = 5
_MOST_DELAYS = 1000
# Each sample takes half a byte at each delay.
_MOST_OUTCOMES = 4_000_000_000
_NAMED = 6
_FOR_EACH_CALL = 200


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
        frequent = filter(rules.is_frequent, candidates)
        yield from itertools.islice(map(rules.written, frequent), shared.top)
    else:
        yield from sifted(
            candidates,
            lambda each: each.patterns.price,
            lambda: Rules(samples, shares, search).tested,
            search,
        )


@attrs.frozen(eq=False)
class Outcomes:
    """The places after which a price makes each of the calls, at one delay."""

    calls: Calls
    delay: int
    places: Bits
    known: Bits
    total: int

    @classmethod
    def of(cls, calls: Calls, delay: int, changes: Floats) -> "Outcomes":
        known = np.bitwise_or.reduce(places := calls.places(changes))
        return cls(calls, delay, places, known, count(known))


@attrs.frozen(eq=False)
class Patterns:
    """Item `age * len(bins) + category` says how the price changed `age` steps before `t`."""

    price: Price
    bins: trdsl.Bins
    items: Bits
    # For each length from 1, how many patterns of that length the series has.
    totals: Sequence[int]
    occurrences: dict[tuple[int, ...], int] = attrs.field(factory=dict)

    @classmethod
    def of(cls, price: Price, bins: trdsl.Bins, changes: Floats, longest: int) -> "Patterns":
        rows = np.stack([packed(changes >= cut) for cut in (-math.inf, *bins.cuts)])
        rows[:-1] ^= rows[1:]
        ages = [price.samples.later(rows, -1 - age) for age in range(longest)]
        whole = np.bitwise_and.accumulate([np.bitwise_or.reduce(age) for age in ages])
        return cls(price, bins, np.concatenate(ages), [*map(count, whole)])

    def frequent(
        self, outcomes: Outcomes, shares: int, shared: SharedOptions, search: trdsl.Search | None
    ) -> Associations:
        wanted = ItemsetSearch(
            body_items=len(self.totals),
            least_bodies=math.ceil(shared.min_support * min(filter(None, self.totals))),
            # A pattern counts towards its support even where its outcome is not known yet.
            bodies_anywhere=True,
            least_hits=shared.min_count,
            confidence=float(shared.min_confidence),
            chained=True,
            least_evidence=0 if shared.all else evidence_needed(self.tried(1, shares)),
            for_each_head=0 if shared.all else _FOR_EACH_CALL,
        )
        kinds = np.append(np.arange(len(self.items)) // len(self.bins), [-1] * len(CALLS))
        return wanted.run(self.items, outcomes.places, kinds, outcomes.known, search)

    def tried(self, length: int, shares: int) -> float:
        """Each search, call and length has an equal share of the false alarms."""
        return shares * min(math.pow(len(self.bins), length), self.totals[length - 1])

    def places(self, pattern: Sequence[int]) -> Bits:
        return functools.reduce(np.bitwise_and, (self.items[item] for item in pattern))

    def support(self, pattern: tuple[int, ...]) -> tuple[int, int]:
        if pattern not in self.occurrences:
            self.occurrences[pattern] = count(self.places(pattern))
        return self.occurrences[pattern], self.totals[len(pattern) - 1]

    def text(self, item: int) -> str:
        age, category = divmod(item, len(self.bins))
        return self.bins.test(self.price.text(-age - 1, -age), category)


class Candidate(NamedTuple):
    patterns: Patterns
    outcomes: Outcomes
    found: Association


class Rules:
    """Writes and tests candidates. Offer them from the best down."""

    def __init__(self, samples: Samples, shares: int, search: trdsl.Search) -> None:
        self._leads, self._shares, self._search = Leads(samples, search), shares, search
        self._symbol = functools.cache(Patterns.text)
        self._called: set[tuple[tuple[str, ...], int]] = set()

    def is_frequent(self, candidate: Candidate) -> bool:
        occurrences, total = candidate.patterns.support(candidate.found.body)
        rare = occurrences < self._search.options.min_support * total
        self._search.removed("--min-support", rare)
        return not rare

    def written(self, candidate: Candidate) -> trdsl.Rule:
        (patterns, outcomes, found), [call] = candidate, candidate.found.head
        occurrences, total = patterns.support(found.body)
        usual = found.heads / outcomes.total
        return self._leads.rule(
            self._body(candidate),
            [patterns.price.text(0, outcomes.delay) + outcomes.calls.tests()[call]],
            {"call": CALLS[call], "paper_support": occurrences / total, "usual": usual},
        )

    def tested(self, candidate: Candidate) -> trdsl.Rule | None:
        if not self.is_frequent(candidate):
            return None
        lead, [call] = _lead(*candidate, self._shares), candidate.found.head
        if (said := (self._body(candidate), call)) in self._called:
            self._search.removed(REDUNDANT)
        elif not _takes_a_side(lead, candidate.outcomes, call):
            self._search.removed(BY_CHANCE)
        elif self._leads.is_new(lead) and (
            rule := self._leads.tested(lead, self.written(candidate))
        ):
            self._called.add(said)
            return rule
        return None

    def _body(self, candidate: Candidate) -> tuple[str, ...]:
        return tuple(self._symbol(candidate.patterns, item) for item in candidate.found.body[::-1])


def _lead(patterns: Patterns, outcomes: Outcomes, found: Association, shares: int) -> Lead:
    pattern, [call] = found.body, found.head
    return Lead(
        body=patterns.places(pattern),
        head=outcomes.places[call],
        among=outcomes.known,
        # A pattern has no holes, so only its ends could be left out.
        wider=[patterns.places(part) for part in (pattern[1:], pattern[:-1]) if part],
        rivals=len(patterns.bins),
        subject=patterns.price,
        about=range(1, outcomes.delay + 1),
        tried=patterns.tried(len(pattern), shares),
    )


def _takes_a_side(lead: Lead, outcomes: Outcomes, call: int) -> bool:
    """Large changes come in bursts, and make both directions likelier. That is no call."""
    increase, decrease, _ = outcomes.places
    one_way = not (increase.any() and decrease.any())
    among = lead.among if one_way or CALLS[call] == "UNCHANGED" else increase | decrease
    return contrast(lead.body, lead.head, among) >= evidence_needed(lead.tried)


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
