"""From the paper's rules to those that beat chance and say something new."""

import functools
from collections.abc import Sequence

import trdsl
from trdsl.mining.itemsets import Association
from trdsl.mining.leads import Leads, contrast, sifted
from trdsl.mining.search import BY_CHANCE, REDUNDANT
from trdsl.stats.rates import evidence_needed
from trdsl_lagged.items import Item
from trdsl_lagged.space import Space, together


class _Simultaneous:
    """The rules at lag 0 so far, and the groups of series that they show to move together."""

    def __init__(self) -> None:
        self._itemsets: set[frozenset[Item]] = set()
        self._linked: set[frozenset[str]] = set()
        self._group: dict[str, frozenset[str]] = {}

    def implies(self, items: Sequence[Item]) -> bool:
        """Whether it is a rule turned round, or links series that other rules link already."""
        series = frozenset(item.series for item in items)
        indirect = series <= self.group(items[0]) and series not in self._linked
        return indirect or frozenset(items) in self._itemsets

    def add(self, items: Sequence[Item]) -> None:
        series = frozenset(item.series for item in items)
        self._itemsets.add(frozenset(items))
        self._linked.add(series)
        if not series <= self.group(items[0]):
            group = series.union(*map(self.group, items))
            self._group |= dict.fromkeys(group, group)

    def group(self, item: Item) -> frozenset[str]:
        return self._group.get(item.series) or frozenset([item.series])


def sound(ranked: Sequence[tuple[int, Association]], space: Space) -> list[trdsl.Rule]:
    """Rules bear on each other only if their heads are one series, or may move together."""
    possible = _Simultaneous()
    for found in (found for lag, found in ranked if not lag):
        possible.add(space.items_of(found))
    return sifted(
        ranked,
        lambda each: possible.group(space.items_of(each[1])[-1]),
        lambda: functools.partial(
            _tested, space, Leads(space.samples, space.search), _Simultaneous()
        ),
        space.search,
    )


def _tested(
    space: Space, leads: Leads, simultaneous: _Simultaneous, candidate: tuple[int, Association]
) -> trdsl.Rule | None:
    lag, found = candidate
    if found.evidence < evidence_needed(space.tried(len(found.body))):
        space.search.removed(BY_CHANCE)
        return None
    lead, (*body, head) = space.lead(lag, found), space.items_of(found)
    if not leads.is_new(lead) or _is_echo(body, head, lag, space):
        return None
    if leads.is_only_rhythm(lead):
        space.search.removed("the test against a shared rhythm, which --all skips,")
    elif not lag and simultaneous.implies([*body, head]):
        leads.keep(lead)
    elif rule := leads.tested(lead, space.rule(leads, lag, found)):
        if not lag:
            simultaneous.add([*body, head])
        return rule
    return None


def _is_echo(body: Sequence[Item], head: Item, lag: int, space: Space) -> bool:
    """Whether the rule is stronger at a neighbouring lag, and holds only because series linger."""
    later, places = space.samples.later, together(body)
    earlier, here, after = (
        contrast(places, later(head.places, near), later(head.known, near) & space.samples.sampled)
        for near in (lag - 1, lag, lag + 1)
    )
    lingers = lag == 1 and head in body
    echo = lingers or earlier >= here or (after > here and lag < space.horizon)
    space.search.removed(REDUNDANT, echo)
    return echo
