"""From a pattern and its call to a rule, if it passes the tests."""

import functools
from typing import NamedTuple

import trdsl
from trdsl.mining.itemsets import Association
from trdsl.mining.leads import Lead, Leads, contrast
from trdsl.mining.samples import Samples
from trdsl.mining.search import BY_CHANCE, REDUNDANT
from trdsl.stats.rates import evidence_needed
from trdsl_movement.patterns import Outcomes, Patterns
from trdsl_movement.prices import CALLS, Price


class Candidate(NamedTuple):
    patterns: Patterns
    outcomes: Outcomes
    found: Association


class Rules:
    """Writes and tests candidates. Offer them from the best down."""

    def __init__(self, samples: Samples, shares: int, search: trdsl.Search) -> None:
        self._leads, self._shares, self._search = Leads(samples, search), shares, search
        self._symbol, self._head = functools.cache(Patterns.text), functools.cache(_head)
        self._called: set[tuple[tuple[str, ...], int]] = set()

    def is_frequent(self, candidate: Candidate) -> bool:
        occurrences, total = candidate.patterns.support(candidate.found.body)
        least = self._search.options.min_support
        rare = occurrences * least.denominator < least.numerator * total
        self._search.removed("--min-support", rare)
        return not rare

    def written(self, candidate: Candidate) -> trdsl.Rule:
        (patterns, outcomes, found), [call] = candidate, candidate.found.head
        occurrences, total = patterns.support(found.body)
        usual = found.heads / outcomes.total
        return self._leads.rule(
            self._body(candidate),
            [self._head(patterns.price, outcomes, call)],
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


def _head(price: Price, outcomes: Outcomes, call: int) -> str:
    return price.text(0, outcomes.delay) + outcomes.calls.tests()[call]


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
