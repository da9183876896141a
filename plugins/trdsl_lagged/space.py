"""The candidates: which items and lags there are, and the rules at each lag."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Ints
from trdsl.mining.itemsets import Association, Associations, Bits, ItemsetSearch, count
from trdsl.mining.leads import Lead, Leads
from trdsl.mining.samples import Samples
from trdsl.mining.search import BY_CHANCE
from trdsl.stats.rates import evidence_needed
from trdsl_lagged.items import Item
from trdsl_lagged.options import Lagged

_MOST_LAGS = 10_000
_USUAL_HORIZON = 10
# Bodies of two items are tried unasked if that takes at most so many operations on words.
_AFFORDABLE = 3e9
_FOR_EACH_HEAD = 20


@attrs.frozen(eq=False, slots=False)
class Space:
    """The items that may stand on each side of a rule, and how far the search goes."""

    items: Sequence[Item]
    heads: Sequence[Item]
    horizon: int
    max_items: int
    samples: Samples
    search: trdsl.Search

    @classmethod
    def of(
        cls, items: Sequence[Item], samples: Samples, options: Lagged, search: trdsl.Search
    ) -> "Space":
        targets, chosen = {*search.options.target}, dict[str, object]()
        heads = [item for item in items if not targets or item.series in targets]
        if search.options.horizon is None:
            horizon = min(_USUAL_HORIZON, max(samples.longest // 3, 1))
            chosen["horizon"] = samples.as_option(horizon)
        else:
            horizon = min(samples.steps("horizon", search.options.horizon), samples.longest - 1)
        if horizon > _MOST_LAGS:
            raise trdsl.TrdslError(f"--horizon spans {horizon:,} samples; {_MOST_LAGS:,} is most")
        if (max_items := options.max_items) is None:
            pairs = math.comb(len(items), 2) * len(heads) * (horizon + 1)
            affordable = pairs * (len(samples.sampled) + 16) <= _AFFORDABLE
            chosen["max_items"] = max_items = 2 if affordable else 1
        search.chose(**chosen)
        return cls(items, heads, horizon, max_items, samples, search)

    def tried(self, size: int) -> float:
        """The rules with a body of that size. Each size has an equal share of the false alarms."""
        bodies = math.comb(len(self.items), size)
        return float(bodies * len(self.heads) * (self.horizon + 1) * self.max_items)

    def can_beat_chance(self) -> bool:
        times = count(self.samples.sampled)
        if times * math.log(2) < evidence_needed(self.tried(1)):
            trdsl.notices.warning(
                f"{times:,} samples are too few to tell any of {self.tried(1):,.0f} rules from "
                "chance; --all with --min-support and --min-confidence lists them untested"
            )
            self.search.removed(BY_CHANCE, int(self.tried(1)))
            return False
        return True

    def transactions(self, lag: int) -> Bits:
        return self.samples.sampled & self.samples.later(self.samples.sampled, lag)

    def wanted(self, transactions: int) -> ItemsetSearch:
        shared = self.search.options
        return ItemsetSearch(
            body_items=self.max_items,
            head_items=self.max_items if shared.all else 1,
            least_hits=max(shared.min_count, math.ceil(shared.min_support * transactions)),
            confidence=float(shared.min_confidence),
            least_evidence=0 if shared.all else evidence_needed(self.tried(1)),
            for_each_head=0 if shared.all else _FOR_EACH_HEAD,
        )

    def associations(self, lag: int, search: trdsl.Search | None) -> Associations:
        wanted = self.wanted(count(among := self.transactions(lag)))
        # The sides are disjoint, which at lag 0 keeps a series to one of them.
        left, right, series = self._sides
        kinds = np.concatenate([series[: len(left)], series[len(left) :] + len(series) * (lag > 0)])
        return wanted.run(left, self.samples.later(right, lag), kinds, among, search)

    def rule(self, leads: Leads, lag: int, found: Association) -> trdsl.Rule:
        total = self._total(lag)
        notes = {"paper_support": found.hits / total}
        if self.search.options.all:
            notes["paper_confidence"] = found.hits / found.bodies
        return leads.rule(
            (self.items[item].text(self.samples, 0) for item in found.body),
            (self.heads[item].text(self.samples, lag) for item in found.head),
            notes | {"usual": found.heads / total},
        )

    def items_of(self, found: Association) -> list[Item]:
        """The body's, and last the head."""
        return [*(self.items[item] for item in found.body), self.heads[found.head[0]]]

    def lead(self, lag: int, found: Association) -> Lead:
        *parts, head = self.items_of(found)
        others = itertools.combinations(parts, len(parts) - 1) if parts[1:] else ()
        return Lead(
            body=together(parts),
            head=self.samples.later(head.places, lag),
            among=self.samples.sampled & self.samples.later(head.known, lag),
            wider=[together(each) for each in others],
            rivals=len(self.items) * (self.horizon + 1),
            subject=head.series,
            about=range(lag, lag + 1),
            tried=self.tried(len(parts)),
        )

    @functools.cached_property
    def _sides(self) -> tuple[Bits, Bits, Ints]:
        left, right = (np.stack([i.places for i in side]) for side in (self.items, self.heads))
        names = [item.series for item in (*self.items, *self.heads)]
        return left, right, np.unique(names, return_inverse=True)[1]

    @functools.cached_property
    def _total(self) -> Callable[[int], int]:
        return functools.cache(lambda lag: count(self.transactions(lag)))


def together(items: Sequence[Item]) -> Bits:
    return functools.reduce(np.bitwise_and, (item.places for item in items))
