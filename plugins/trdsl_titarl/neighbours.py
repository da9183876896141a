"""Removing rules that only echo what happens in neighbouring entities.

In a network, an alarm on one device sets off alarms on the next. Two effects of a neighbour's
alarm then seem to follow each other, and no rule within one entity can explain that away. Where
entities do not act on each other, nothing is removed.
"""

import functools
import itertools
from collections.abc import Sequence

import attrs
import numpy as np

from trdsl.arrays import Flags, Floats, Ids, Ints
from trdsl.parallel import in_threads
from trdsl.stats.rates import evidence_needed
from trdsl_titarl.draft import Draft
from trdsl_titarl.kernels import entry_shares, share_out
from trdsl_titarl.space import Space
from trdsl_titarl.windows import count_in, places_in

_MOST_ENTITIES = 1_000
_MOST_PAIRS = 4_000_000
_ROUNDS = 20
# Each window is cut into parts with a rate of their own, so that its delays have a shape.
_PARTS = 3


def without_echoes(space: Space, drafts: Sequence[Draft]) -> list[Draft]:
    """The rules that still add something once every name in another entity may be a cause."""
    if not 1 < len(space.data.entities) <= _MOST_ENTITIES or not drafts:
        return list(drafts)
    network = _Network(space)
    if not network.affords(drafts) or not network.is_coupled(drafts):
        return list(drafts)
    groups: dict[int, list[Draft]] = {}
    for draft in drafts:
        groups.setdefault(draft.head.number, []).append(draft)
    jobs = space.search.options.jobs
    models = in_threads(network.causes, [*groups.values()], jobs)
    links = network.links(models, jobs)
    reached, heads = network.reached(links), list(zip(groups.values(), models, strict=True))
    found = in_threads(lambda head: head[1].evidence(links, reached, len(head[0])), heads, jobs)
    echoes = {
        draft
        for rivals, evidences in zip(groups.values(), found, strict=True)
        for draft, evidence in zip(rivals, evidences, strict=True)
        if evidence < evidence_needed(len(drafts))
    }
    space.search.removed("the test for redundancy", len(echoes))
    return [draft for draft in drafts if draft not in echoes]


@attrs.define(eq=False)
class _Causes:
    """Everything that may have caused each record of one head, as rates that add up.

    The entries of record `r` run from `offsets[r]` up to `offsets[r + 1]`. Each has its kind of
    `cause`, and the `link` between two entities that it came over. The last link stands for none.
    The kinds are the parts of each rule's window, then each entity's own rate, then the parts of a
    window after each name elsewhere. `credit` is how many records each kind is taken to cause.
    """

    offsets: Ints
    cause: Ids
    link: Ids
    own_exposures: Floats
    # The length of a part.
    width: int
    credit: Floats

    def exposures(self, reached: Floats) -> Floats:
        """`reached` sums, for each name, the links that leave its records."""
        elsewhere = np.tile(reached * self.width, _PARTS)
        return np.concatenate([self.own_exposures, elsewhere]).clip(1e-9)

    def evidence(self, links: Floats, reached: Floats, rules: int) -> list[float]:
        """For each rule, how much less likely the records are without it."""
        exposures, weights = self.exposures(reached), links.take(self.link)
        start = self.credit + 1e-3 * np.bincount(self.cause, minlength=len(exposures))
        totals = np.empty(len(self.offsets) - 1)

        def likelihood(without: int) -> float:
            credit = np.where(np.arange(len(start)) // _PARTS == without, 0, start)
            for _ in range(_ROUNDS):
                rates, credit = credit / exposures, np.zeros(len(credit))
                share_out(self.offsets, self.cause, weights, rates, totals, credit)
            return float(np.log(totals).sum())

        whole = likelihood(-1)
        return [whole - likelihood(rule) for rule in range(rules)]

    def step(self, links: Floats, reached: Floats) -> tuple[Floats, Floats]:
        """One round of EM. Gives each entry's share, and what a record of each name sends."""
        exposures, weights = self.exposures(reached), links.take(self.link)
        rates, self.credit = self.credit / exposures, np.zeros(len(exposures))
        totals = np.empty(len(self.offsets) - 1)
        share_out(self.offsets, self.cause, weights, rates, totals, self.credit)
        entry_shares(self.offsets, self.cause, rates, totals, weights)
        sent = (self.credit / exposures)[len(self.own_exposures) :].reshape(_PARTS, -1).sum(axis=0)
        return weights, sent * self.width


class _Network:
    """The records of all entities on one clock."""

    def __init__(self, space: Space) -> None:
        self._space, self._count = space, len(space.data.entities)
        entity, times = space.entity_and_time(space.positions)
        order = np.argsort(times, kind="stable")
        self._entity, self._times, self._names = entity[order], times[order], space.names[order]
        cells = self._names * self._count + self._entity
        records = np.bincount(cells, minlength=len(space.streams) * self._count)
        self._records = records.reshape(-1, self._count).astype(float)

    def affords(self, drafts: Sequence[Draft]) -> bool:
        pairs = 0
        for head in dict.fromkeys(draft.head for draft in drafts):
            reach = _reach([draft for draft in drafts if draft.head is head])
            at = self._space.entity_and_time(head.positions)[1]
            if (pairs := pairs + _pairs(self._times, at, -reach, reach) // 2) > _MOST_PAIRS:
                return False
        return True

    def is_coupled(self, drafts: Sequence[Draft]) -> bool:
        """Whether other entities' heads come after the activations more often than before them."""
        excesses = []
        for draft in drafts:
            at = self._space.entity_and_time(draft.activations)[1]
            heads = np.sort(self._space.entity_and_time(draft.head.positions)[1])
            low, high = draft.window[0][0], draft.window[-1][1]
            after, before = (
                _pairs(heads, at, *side) - _pairs(draft.head.positions, draft.activations, *side)
                for side in ((low, high), (-high, -low))
            )
            excesses.append((after - before) / np.sqrt(after + before + 1))
        return bool(np.mean(np.greater(excesses, 4)) > 0.25)

    def causes(self, rivals: Sequence[Draft]) -> _Causes:
        space, head = self._space, rivals[0].head
        entity, at = space.entity_and_time(head.positions)
        rows, causes = [], []
        exposures: list[float] = []
        for draft in rivals:
            low, high = draft.window[0][0], draft.window[-1][1]
            borders = low + (high - low + 1) * np.arange(_PARTS + 1) // _PARTS
            for first, end in itertools.pairwise(borders.tolist()):
                rows.append(places_in(draft.activations, head.positions, 1 - end, -first)[0])
                causes.append(np.full(len(rows[-1]), len(exposures)))
                exposures.append(len(draft.activations) * float(end - first))
        rows.append(np.arange(len(at)))
        causes.append(len(exposures) + entity)
        own = np.concatenate([exposures, space.spans])
        width = -(-_reach(rivals) // _PARTS)
        owner, place = places_in(self._times, at, -_PARTS * width, -1)
        elsewhere: Flags = self._entity[place] != entity[owner]
        owner, place = owner[elsewhere], place[elsewhere]
        part = (at[owner] - self._times[place] - 1) // width
        row = np.concatenate([*rows, owner])
        cause = np.concatenate([*causes, len(own) + part * len(self._records) + self._names[place]])
        link = np.full(len(row), self._count**2)
        link[len(row) - len(owner) :] = self._entity[place] * self._count + entity[owner]
        order, sizes = np.argsort(row, kind="stable"), np.bincount(row)
        credit = np.bincount(cause, 1 / sizes[row], len(own) + _PARTS * len(self._records))
        cause, link = (each[order].astype(np.int32) for each in (cause, link))
        return _Causes(np.append(0, sizes.cumsum()), cause, link, own, width, credit)

    def reached(self, links: Floats) -> Floats:
        leaving = links[:-1].reshape(self._count, self._count).sum(axis=1)
        reached: Floats = (self._records * leaving).sum(axis=1)
        return reached

    def links(self, models: Sequence[_Causes], jobs: int | None) -> Floats:
        """How strongly each entity acts on each other one, fitted together with the rates."""
        links = np.ones(self._count**2 + 1)
        for _ in range(_ROUNDS):
            step = functools.partial(_Causes.step, links=links, reached=self.reached(links))
            shares, by_name = zip(*in_threads(step, models, jobs), strict=True)
            caused = np.zeros(len(links))
            for model, own in zip(models, shares, strict=True):
                np.add.at(caused, model.link, own)
            sent = (sum(by_name)[:, None] * self._records).sum(axis=0)
            links[:-1] = caused[:-1] / np.repeat(sent + 1e-9, self._count)
        return links


def _reach(rivals: Sequence[Draft]) -> int:
    return max(1, int(np.median([draft.window[-1][1] for draft in rivals])))


def _pairs(records: Ints, at: Ints, low: int, high: int) -> int:
    return int(count_in(records, at, low, high).sum())
