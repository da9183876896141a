"""From the candidates to the rules that are printed."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction

import attrs
import numpy as np

import trdsl
from trdsl import Search
from trdsl.arrays import Flags
from trdsl.language.rules import Preamble
from trdsl.mining.search import BY_CHANCE
from trdsl.stats.rates import divergence, evidence_needed
from trdsl_abstraction.candidates import Candidate, Pairing, episodes_of, subjects_of
from trdsl_abstraction.interest import Interest
from trdsl_abstraction.precedes import Pairs

# A printed rule explains at least this share of heads that no better rule does.
_LEAST_NEW = 0.5
# A plainer rule is preferred while it is this nearly as good.
_MARGIN = 0.9
# Once so many of the best rules for a head have failed, weaker ones are not tested.
_MOST_FAILURES = 8

Kept = list[tuple[Candidate, trdsl.Rule]]


@attrs.frozen
class Selection:
    """`simple` is how many candidates were tried with one abstraction for a body."""

    search: Search
    pairing: Pairing
    preamble: Preamble
    interests: int
    simple: int

    def every_rule(self, candidates: Sequence[Candidate]) -> Iterator[trdsl.Rule]:
        rules = (self._rule(each, self._pairs(each)) for each in self._best_first(candidates))
        return filter(None, rules)

    def sound(self, candidates: Sequence[Candidate]) -> Iterator[trdsl.Rule]:
        """Every change is followed by a lull, so lulls come last, and only from a new cause."""
        changes: dict[Interest, list[Candidate]] = {}
        lulls: dict[frozenset[str], list[Candidate]] = {}
        for each in self._best_first(candidates):
            if each.head.uneventful:
                lulls.setdefault(each.head.subjects, []).append(each)
            else:
                changes.setdefault(each.head, []).append(each)
        first = self._of_groups([*changes.values()], [])
        return (rule for _, rule in first + self._of_groups([*lulls.values()], first))

    def _of_groups(self, groups: list[list[Candidate]], earlier: Kept) -> Kept:
        kept = self.search.map(lambda rivals: self._kept(rivals, earlier), groups, "consequents")
        return [each for group in kept for each in group]

    def _kept(self, rivals: Sequence[Candidate], earlier: Kept) -> Kept:
        """The rivals have heads of one subject."""
        failures, explained, kept = Counter[Interest](), dict[Interest, Flags](), Kept()
        about = rivals[0].head.subjects
        causes = {s for c, _ in earlier if c.head.subjects == about for s in subjects_of(c.body)}
        for candidate in rivals:
            head, subjects = candidate.head, subjects_of(candidate.body)
            if failures[head] >= _MOST_FAILURES or (head.uneventful and causes & subjects):
                continue
            pairs = self._pairs(candidate)
            known = explained.setdefault(head, np.zeros(len(head.episodes), bool))
            if 1 - known[pairs.heads].mean() < _LEAST_NEW:
                continue
            if self._is_from_openings(candidate, pairs):
                self.search.removed(BY_CHANCE)
            elif rule := self._rule(candidate, pairs):
                self.search.favoured(rule, self._charge(candidate))
                if self.search.admits(rule):
                    known[pairs.heads] = True
                    causes |= subjects
                    kept.append((candidate, rule))
                else:
                    failures[head] += 1
        return kept

    def _charge(self, candidate: Candidate) -> int:
        """The many intersections need not drown the few simple rules."""
        tried = self.search.candidates
        return tried if candidate.body[1:] else min(2 * self.simple, tried)

    def _is_from_openings(self, candidate: Candidate, pairs: Pairs) -> bool:
        """Whatever is under way when an entity's series begin seems to start then, all together.

        So a body that opens an entity is held to the share of the entities that the head opens.
        """
        body, head, data = pairs.body, candidate.head, self.search.timeline.data
        if not head.spacing:
            return False
        until = data.first + head.warm_up
        opens = head.episodes.start <= until[head.episodes.entity]
        if len(np.unique(pairs.heads[opens[pairs.heads]])) <= 1:
            return False
        openers = np.count_nonzero(body.start <= until[body.entity])
        usual = opens.sum() / len(data.entities)
        chance = candidate.chance + usual * openers / len(body)
        if candidate.share <= chance:
            return True
        evidence = len(body) * divergence(candidate.share, chance)
        return bool(evidence < evidence_needed(self._charge(candidate)))

    def _best_first(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """A further abstraction in a body pays for its choice, and must make the rule surer.

        The candidates come with the smaller bodies first.
        """
        ranked: dict[tuple[frozenset[Interest], Interest], tuple[float, Candidate]] = {}
        for each in candidates:
            members = frozenset(each.body)
            extra, dull = len(members) - 1, sum(member.uneventful for member in members)
            merit = each.evidence * _MARGIN ** (extra + dull) - extra * math.log(self.interests)
            for part in filter(None, (ranked.get((members - {m}, each.head)) for m in members)):
                if part[1].share >= _MARGIN * each.share:
                    merit = min(merit, _MARGIN * part[0])
            ranked[members, each.head] = merit, each
        order = sorted(ranked.values(), key=lambda pair: (pair[1].head.uneventful, -pair[0]))
        return [candidate for _, candidate in order]

    def _pairs(self, candidate: Candidate) -> Pairs:
        body = episodes_of(candidate.body, self.search.timeline.data)
        return Pairs.of(body, candidate.head.episodes, candidate.shifts)

    def _rule(self, candidate: Candidate, loose: Pairs) -> trdsl.Rule | None:
        """None if it has too little support."""
        search, shifts = self.search, self.pairing.tightened(loose, candidate.shifts)
        pairs = Pairs.of(loose.body, loose.head, shifts)
        if (support := pairs.support(search.timeline.data)) < search.options.min_support:
            search.removed("--min-support")
            return None
        names = ", ".join(str(member.name) for member in candidate.body)
        body = f"all({names})" if candidate.body[1:] else names
        left, gap, right = map(self.pairing.lengths.text, shifts)
        [rule] = trdsl.parse(
            f"{self.preamble.unit or ''}\n{body}[t] -> {candidate.head.name}[t,t+{left}] as u"
            f" & u.end>=t.end & u-t.end<={gap} & u.end-t.end<={right}"
            f" {{time_span_support={_percent(support)},"
            f" episode_confidence={_percent(pairs.confidence())}}}"
        )
        return attrs.evolve(trdsl.without_implied(rule), preamble=self.preamble)


def _percent(share: Fraction) -> str:
    return f"{np.format_float_positional(float(100 * share), 4, fractional=False, trim='-')}%"
