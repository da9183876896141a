"""Sharing out a head's records among all that may have caused them, by EM."""

import functools
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Floats, Ids, Ints, MutableFloats
from trdsl.parallel import in_threads

_ROUNDS = 20
# Each window is cut into parts with a rate of their own, so that its delays have a shape.
PARTS = 3


@attrs.define(eq=False)
class Causes:
    """Everything that may have caused each record of one head, as rates that add up.

    The entries of record `r` run from `offsets[r]` up to `offsets[r + 1]`. Each has its kind of
    `cause`, the `link` between two entities that it came over, and the `count` of such causes. The
    last link stands for none. The kinds are the parts of each rule's window, then each entity's own
    rate, then the parts of a window after each name elsewhere.
    """

    offsets: Ints
    cause: Ids
    link: Ids
    count: Floats
    own_exposures: Floats
    # The length of a part.
    width: int
    # How many records each kind is taken to cause.
    credit: Floats

    @classmethod
    def of(cls, keys: Ints, shape: tuple[int, int, int], own: Floats, width: int) -> "Causes":
        """From the place of each cause in a table of that shape: record by kind by link."""
        keys, count = np.unique(keys, return_counts=True)
        row, cause, link = np.unravel_index(keys, shape)
        credit: Any = np.bincount(cause, count / np.bincount(row, count)[row], shape[1])
        offsets = np.append(0, np.bincount(row).cumsum())
        entries = cause.astype(np.int32), link.astype(np.int32), count.astype(np.float64)
        return cls(offsets, *entries, own, width, credit)

    def evidence(self, links: Floats, reached: Floats, rules: int) -> list[float]:
        """For each rule, how much less likely the records are without it."""
        exposures, totals = self._exposures(reached), np.empty(len(self.offsets) - 1)
        start = self.credit + 1e-3 * np.bincount(self.cause, self.count, len(exposures))
        # With the links fixed, a record's causes of one kind are as good as one.
        opens = np.diff(self.cause, prepend=-1) != 0
        opens[self.offsets[:-1]] = True
        firsts = np.flatnonzero(opens)
        weights = np.add.reduceat(links.take(self.link) * self.count, firsts)
        offsets, cause = firsts.searchsorted(self.offsets), self.cause[firsts]

        def likelihood(without: int) -> float:
            credit = np.where(np.arange(len(start)) // PARTS == without, 0, start)
            for _ in range(_ROUNDS):
                rates, credit = credit / exposures, np.zeros(len(credit))
                share_out(offsets, cause, weights, rates, totals, credit)
            return float(np.log(totals).sum())

        whole = likelihood(-1)
        return [whole - likelihood(rule) for rule in range(rules)]

    def step(self, links: Floats, reached: Floats) -> tuple[Floats, Floats]:
        """One round. Gives each entry's share of its record, and what each name's record sends."""
        exposures, weights = self._exposures(reached), links.take(self.link) * self.count
        rates, self.credit = self.credit / exposures, np.zeros(len(exposures))
        totals = np.empty(len(self.offsets) - 1)
        share_out(self.offsets, self.cause, weights, rates, totals, self.credit)
        weights *= rates.take(self.cause)
        weights /= totals.repeat(np.diff(self.offsets))
        sent = (self.credit / exposures)[len(self.own_exposures) :].reshape(PARTS, -1).sum(axis=0)
        return weights, sent * self.width

    def _exposures(self, reached: Floats) -> Floats:
        elsewhere = np.tile(reached * self.width, PARTS)
        return np.concatenate([self.own_exposures, elsewhere]).clip(1e-9)


def fitted_links(
    models: Sequence[Causes], records: Floats, jobs: int | None
) -> tuple[Floats, Floats]:
    """How strongly each entity acts on each other one, fitted together with the models' rates.

    Also gives, for each name, the sum of the links that leave its `records[name, entity]`.
    """
    count = records.shape[1]
    links = np.ones(count**2 + 1)

    def reached() -> Floats:
        sums: Floats = (records * links[:-1].reshape(count, count).sum(axis=1)).sum(axis=1)
        return sums

    for _ in range(_ROUNDS):
        step = functools.partial(Causes.step, links=links, reached=reached())
        caused, sent = np.zeros(len(links)), np.zeros(len(records))
        for model, (shares, own) in zip(models, in_threads(step, models, jobs), strict=True):
            np.add.at(caused, model.link, shares)
            sent += own
        links[:-1] = caused[:-1] / np.repeat((sent[:, None] * records).sum(axis=0) + 1e-9, count)
    return links, reached()


@trdsl.kernel
def share_out(
    offsets: Ints,
    cause: Ids,
    weights: Floats,
    rates: Floats,
    totals: MutableFloats,
    credit: MutableFloats,
) -> None:
    """Credit each record to its entries' causes, in proportion to their weighted rates.

    Record `r` has the entries from `offsets[r]` up to `offsets[r + 1]`, and `totals[r]` is set to
    the sum of their rates.
    """
    for record in range(len(totals)):
        first, end, total = np.uint64(offsets[record]), np.uint64(offsets[record + 1]), 1e-300
        for entry in range(first, end):
            total += rates[np.uint32(cause[entry])] * weights[entry]
        totals[record], scale = total, 1 / total
        for entry in range(first, end):
            own = np.uint32(cause[entry])
            credit[own] += rates[own] * weights[entry] * scale
