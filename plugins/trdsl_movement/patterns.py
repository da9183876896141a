"""Patterns of changes, and the calls that follow them, as bitsets."""

import functools
import math
from collections.abc import Sequence

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Floats
from trdsl.host.mining_options import SharedOptions
from trdsl.mining.itemsets import Associations, Bits, ItemsetSearch, count, packed
from trdsl.stats.rates import evidence_needed
from trdsl_movement.prices import CALLS, Calls, Price

_FOR_EACH_CALL = 200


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
        places: Bits = functools.reduce(np.bitwise_and, (self.items[item] for item in pattern))
        return places

    def support(self, pattern: tuple[int, ...]) -> tuple[int, int]:
        if pattern not in self.occurrences:
            self.occurrences[pattern] = count(self.places(pattern))
        return self.occurrences[pattern], self.totals[len(pattern) - 1]

    def text(self, item: int) -> str:
        age, category = divmod(item, len(self.bins))
        return self.bins.test(self.price.text(-age - 1, -age), category)
