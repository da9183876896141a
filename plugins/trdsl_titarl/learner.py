"""TITARL's four steps, and the policy that says which rule they work on next."""

import math
from collections.abc import Iterator

import attrs
import numpy as np

from trdsl.arrays import Flags, Floats, Ids, Ints
from trdsl.mining.search import BY_CHANCE
from trdsl.parallel import in_threads
from trdsl.stats.rates import divergence
from trdsl_titarl.addition import Grower
from trdsl_titarl.conditions import Anchors, Body, activated
from trdsl_titarl.division import divided
from trdsl_titarl.draft import Draft
from trdsl_titarl.head_window import refined_head
from trdsl_titarl.neighbours import Learned
from trdsl_titarl.space import Space, Stream
from trdsl_titarl.unit_rules import UnitRule, UnitRules
from trdsl_titarl.windows import Pieces, any_in, joined

_MOST_RULES_OF_A_HEAD = 20
_MOST_FAILURES = 30
_RIVALS = 3
_PROMISING_SCORE = 8
_FEW_ANCHORS = 128
_PROMISING_EVIDENCE = 7
_MOST_BORROWED = 0.6
_MOST_ANCHORS = 200_000


class Learner:
    """Learns one head's rules, each from the records that those before it leave unexplained."""

    def __init__(self, space: Space, head: Stream) -> None:
        self._space, self._head, self._search = space, head, space.search
        options = space.search.options
        self._least_hits = max(options.min_count, float(options.min_support) * len(head.positions))
        # Of very many anchors, no more should look promising by chance than of a few.
        self._promising = _PROMISING_SCORE + math.log(max(len(space.streams) / _FEW_ANCHORS, 1))
        self._failures = 0
        self._unexplained = np.ones(len(head.positions), bool)
        self._uncaused = self._unexplained.copy()

    def learned(self) -> list[Learned]:
        return [Learned.of(draft) for draft in self._drafts()]

    def _drafts(self) -> list[Draft]:
        if len(self._head.positions) < min(self._search.options.min_count, 2):
            self._search.removed("--min-count", len(self._space.streams))
            return []
        unit_rules = UnitRules(self._space, self._head, self._least_hits)
        if self._search.options.all:
            units = (u for u in unit_rules.best_first() if not self._search.stopped)
            return [d for unit in units for stages in self.developed(unit) for d in stages]
        return self._covering(unit_rules)

    def developed(self, unit: UnitRule) -> Iterator[list[Draft]]:
        """What the paper's other three steps make of a unit rule: each rule, in all its stages."""
        space, heads = self._space, self._head.positions[self._open_to(unit.anchor)]
        anchors = unit.anchor.positions
        window = refined_head(space, anchors, heads, unit.low, unit.high)
        if unit.anchor is self._head:
            window = _after_itself(window)
        for part in divided(space, anchors, heads, window) if window else ():
            yield [self._draft(unit.anchor, body, part) for body in self._bodies(unit.anchor, part)]

    def _open_to(self, anchor: Stream) -> Flags:
        """The heads that it may claim. That they come in bursts does not say what sets them off."""
        return self._unexplained if anchor is self._head else self._uncaused

    def _covering(self, unit_rules: UnitRules) -> list[Draft]:
        """Develop the best few unit rules, keep the strongest result, and start again."""
        kept: list[Draft] = []
        ready: dict[Stream, list[Draft]] = {}
        if not self._has_promise(unit_rules):
            return []
        while len(kept) < _MOST_RULES_OF_A_HEAD and not self._search.stopped:
            self._develop_rivals(unit_rules, ready)
            if not ready:
                break
            best = max(ready, key=lambda anchor: sum(map(self._strength, ready[anchor])))
            drafts = ready.pop(best)
            covered = np.any([draft.covered for draft in drafts], axis=0)
            explained = self._unexplained & covered
            borrows = all(self._borrows(draft, kept) for draft in drafts)
            if borrows or explained.sum() < max(self._least_hits, 1) / 2:
                unit_rules.narrow(best, 0)
                self._failures += 1
                continue
            ready = {
                anchor: rivals
                for anchor, rivals in ready.items()
                if all((d.covered & explained).sum() < d.covered.sum() / 10 for d in rivals)
            }
            self._unexplained &= ~explained
            if best is not self._head:
                self._uncaused &= ~covered
            unit_rules.set_aside(explained)
            kept = _with_pieces_joined(kept, drafts)
        return kept

    def _develop_rivals(self, unit_rules: UnitRules, ready: dict[Stream, list[Draft]]) -> None:
        """Make sure that the best few unit rules are developed, or ruled out."""
        while self._failures < _MOST_FAILURES and not self._search.stopped:
            units = unit_rules.best_first(_RIVALS)
            least = max([self._promising, *(unit.score / 8 for unit in units)])
            waiting = [unit for unit in units if unit.score >= least and unit.anchor not in ready]
            if not waiting:
                return
            jobs = self._space.jobs_for(min(unit.anchor.source.size for unit in waiting))
            developed = in_threads(self._passable, waiting, jobs)
            for unit, drafts in zip(waiting, developed, strict=True):
                if drafts:
                    ready[unit.anchor] = drafts
                else:
                    # A shared rhythm makes a wide lump, on which a true rule may still stand.
                    unit_rules.narrow(unit.anchor, (unit.high - unit.low + 1) // 8)
                    self._failures += 1

    def _passable(self, unit: UnitRule) -> list[Draft]:
        """The unit rule's final forms, unless chance explains it or they miss the confidence."""
        window, anchors = ((unit.low, unit.high),), unit.anchor.positions
        rough = Draft(self._space, unit.anchor, (), self._head, window, anchors[:0])
        if self._search.evidence(rough.rule(), _PROMISING_EVIDENCE) < _PROMISING_EVIDENCE:
            self._search.removed(BY_CHANCE)
            return []
        drafts = [stages[-1] for stages in self.developed(unit) if stages[-1].hits.any()]
        # Unfinished windows count as misses here, so the evaluator has the last word.
        sure = [d for d in drafts if d.hits.mean() >= 0.9 * self._search.options.min_confidence]
        self._search.removed("--min-confidence", len(drafts) - len(sure))
        return sure

    def _borrows(self, draft: Draft, kept: list[Draft]) -> bool:
        """Whether most of its hits are heads of better rules, which its window happens to hold."""
        if any(
            old.anchor is draft.anchor and 2 * _width(old.window) > _width(draft.window)
            for old in kept
        ):
            return False
        explained = ~(self._open_to(draft.anchor) if _opens_bursts(draft) else self._unexplained)
        taken = any_in(self._head.positions[explained], draft.activations, draft.window).mean()
        entities = self._space.axis.entity_and_time(draft.activations)[0]
        usual = self._usual(entities, draft.window).mean() * explained.mean()
        return bool(taken - usual > _MOST_BORROWED * (draft.hits.mean() - usual) > 0)

    def _has_promise(self, unit_rules: UnitRules) -> bool:
        """Whether any unit rule is worth developing. It counts what removed the others."""
        search = self._search
        units, promising = unit_rules.count(), unit_rules.count(self._promising)
        scarce = "--min-count" if self._least_hits == search.options.min_count else "--min-support"
        search.removed(scarce, len(self._space.streams) - units)
        search.removed(BY_CHANCE, units - promising)
        return bool(promising)

    def _bodies(self, anchor: Stream, window: Pieces) -> Iterator[Body]:
        heads, positions = self._head.positions, anchor.positions
        fair = positions + window[-1][1] <= self._space.until[anchor.records.entity]
        hits = any_in(heads[self._open_to(anchor)], positions, window)
        # An anchor whose head another rule explains says nothing about this one.
        fair &= hits | ~any_in(heads[~self._open_to(anchor)], positions, window)
        stride = int(fair.sum()) // _MOST_ANCHORS + 1
        which = np.flatnonzero(fair)[::stride]
        anchors = Anchors(self._space, anchor, which, hits[which], self._space.reach_for(window))
        chance = self._chance(anchor, which, window)
        return Grower(anchors, self._head, chance, self._least_hits / stride).bodies()

    def _chance(self, anchor: Stream, which: Ints, window: Pieces) -> Floats:
        """Each anchor's chance of a hit: from the windows beside its own, or its entity's rate."""
        heads, width = self._head.positions[self._open_to(anchor)], window[-1][1] - window[0][0] + 1
        shifts = [k * width for k in (-3, -2, 2, 3) if abs(k) * width <= 2 * self._space.horizon]
        beside = [any_in(heads, anchor.positions[which] + shift, window) for shift in shifts]
        usual = self._usual(anchor.records.entity[which], window)
        chance: Floats = (usual + sum(beside)) / (1 + len(beside))
        return chance

    def _usual(self, entities: Ids | Ints, window: Pieces) -> Floats:
        """The chance of a hit for anchors of those entities, if heads came at random."""
        records, spans, width = self._head.records, self._space.spans, _width(window)
        counts = records.offsets[entities + 1] - records.offsets[entities] + 0.1
        usual: Floats = -np.expm1(-counts * width / (spans[entities] + 2 * width))
        return usual

    def _draft(self, anchor: Stream, body: Body, window: Pieces) -> Draft:
        everyone = np.arange(len(anchor.positions))
        active = activated(body, Anchors(self._space, anchor, everyone, np.zeros(0, bool), 0))
        return Draft(self._space, anchor, body, self._head, window, anchor.positions[active])

    def _strength(self, draft: Draft) -> float:
        """The log-likelihood ratio of its verdicts on the unexplained heads, each counted once."""
        new: Flags = draft.covered & self._unexplained
        hits = int(any_in(self._head.positions[new], draft.activations, draft.window).sum())
        usual = float(self._usual(self._head.records.entity[new], draft.window).sum())
        if not hits or (share := hits / len(draft.activations)) <= usual / new.sum():
            return 0.0
        once = min(1.0, int(new.sum()) / hits)
        return len(draft.activations) * divergence(share, usual / new.sum()) * once


def _opens_bursts(draft: Draft) -> bool:
    """Whether it explains heads that follow a lull. A mere echo of the head's bursts does not."""
    gaps = np.diff(draft.head.positions, prepend=draft.head.positions[0])
    after_lull = gaps > 2 * max(draft.window[-1][1], 1)
    return bool(4 * draft.covered[after_lull].sum() >= draft.covered.mean() * after_lull.sum())


def _width(window: Pieces) -> int:
    return sum(high - low + 1 for low, high in window)


def _after_itself(window: Pieces) -> Pieces:
    """Without the anchor's own time, at which a rule on its own name would always hold."""
    ahead = [(max(low, 1), high) for low, high in window if high > 0]
    return tuple(ahead or [(low, min(high, -1)) for low, high in window if low < 0])


def _with_pieces_joined(kept: list[Draft], drafts: list[Draft]) -> list[Draft]:
    """A new window joins a rule with the same activations if it takes that rule's misses."""
    rules = list(kept)
    for draft in drafts:
        for place, old in enumerate(rules[: len(kept)]):
            if old.anchor is draft.anchor and _are_alternatives(old, draft):
                rules[place] = attrs.evolve(old, window=joined(old.window + draft.window))
                break
        else:
            rules.append(draft)
    return rules


def _are_alternatives(old: Draft, new: Draft) -> bool:
    shared = any_in(new.activations, old.activations, ((0, 0),)).sum()
    if shared < 0.9 * max(len(old.activations), len(new.activations)):
        return False
    also = any_in(old.head.positions, old.activations, new.window)
    return bool((also & old.hits).sum() < 0.6 * also.mean() * old.hits.sum())
