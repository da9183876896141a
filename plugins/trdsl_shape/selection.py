"""Choosing one length of window, and of its links those that beat chance and are new."""

import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Flags
from trdsl.mining.notes import p_note
from trdsl.mining.search import BY_CHANCE, REDUNDANT
from trdsl.parallel import in_threads
from trdsl.stats.rates import evidence_needed
from trdsl_shape.alphabet import Shape
from trdsl_shape.chance import Chance, evidence
from trdsl_shape.links import Lags, Link
from trdsl_shape.scales import Scale
from trdsl_shape.writing import Writer

# A rule must explain this share of its heads anew, beyond what better rules explain.
_LEAST_NEW = 0.25
# Short windows also find the halves of a long shape, so a longer one wins with this share of J.
_NEARLY = 0.5


@attrs.frozen(eq=False)
class Attempt:
    """What one length of window gives. Its rules pay for `tried` candidates."""

    scale: Scale
    lags: Lags
    shapes: list[Shape]
    # With the most evidence that each can have.
    links: dict[Link, float]
    tried: int
    writer: Writer
    chance: Chance
    search: trdsl.Search
    _evidence: dict[Link, float] = attrs.field(factory=dict)

    @property
    def needed(self) -> float:
        return evidence_needed(self.tried)

    @property
    def promising(self) -> list[Link]:
        least = self.needed - 1e-6
        return [link for link, most in self.links.items() if most >= least]

    def evidence(self, link: Link) -> float:
        if link not in self._evidence:
            self._evidence[link] = self._tested(link)
        return self._evidence[link]

    def _tested(self, link: Link) -> float:
        """Against the strictest null. The cheap ones go first, and a failure ends the work."""
        if (found := evidence(link, link.base_rate)) < self.needed:
            return found
        found = evidence(link, self.chance.expected(link))
        # An order of frames that repeats is what the papers look for, and no rhythm to discount.
        if found < self.needed or self.lags.in_frames:
            return found
        return min(found, self.search.evidence(self.writer.rule(link), self.needed))


def most_informative(attempts: Sequence[Attempt], search: trdsl.Search) -> Attempt:
    """The attempt that has rules in frames, or whose best rule says the most."""
    if len(attempts) == 1:
        return attempts[0]

    def worth(attempt: Attempt) -> float:
        passed = (link for link in attempt.promising if attempt.evidence(link) >= attempt.needed)
        if best := next(passed, None):
            return evidence(best, best.base_rate)
        search.removed(BY_CHANCE, len(attempt.links))
        return 0

    worths = in_threads(worth, attempts, search.options.jobs)
    if not any(worths):
        return attempts[len(attempts) // 2]
    led = [(each, own) for each, own in zip(attempts, worths, strict=True) if own]
    framed = [each for each, _ in led if each.lags.in_frames]
    return (framed[:1] or [each for each, own in led if own >= _NEARLY * max(worths)])[-1]


def significant(attempt: Attempt, search: trdsl.Search) -> Iterator[trdsl.Rule]:
    """The links that beat chance and explain heads that better ones do not, best first."""
    links, needed = attempt.promising, attempt.needed
    attempt.chance.prepare(links, search.options.jobs)
    found = zip(links, in_threads(attempt.evidence, links, search.options.jobs), strict=True)
    passed = {link: own for link, own in found if own >= needed}
    search.removed(BY_CHANCE, len(attempt.links) - len(passed))
    explained: dict[Shape, Flags] = {}
    for link, own in passed.items():
        covered = link.covered()
        known = explained.setdefault(link.head, np.zeros(len(covered), bool))
        rest = attrs.evolve(link, head=link.head.only(~known))
        if (covered & ~known).sum() < _LEAST_NEW * covered.sum() or (
            (covered & known).any() and evidence(rest, rest.base_rate) < needed
        ):
            search.removed(REDUNDANT)
            continue
        known |= covered
        rule = attempt.writer.rule(link)
        yield attrs.evolve(rule, notes=(p_note(attempt.tried * math.exp(-own)), *rule.notes))
