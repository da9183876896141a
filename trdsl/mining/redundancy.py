"""Keeping a rule only if it explains something that better rules do not."""

import math

import attrs
import numpy as np

from trdsl.arrays import Flags
from trdsl.engine.logic import TRUE
from trdsl.engine.planner import Parts
from trdsl.engine.verdicts import Verdicts
from trdsl.language import ast
from trdsl.language.rules import Rule
from trdsl.mining.judge import Judge
from trdsl.stats.trial import Trial

# No name in a table starts with this character.
_UNEXPLAINED = ast.Name("\0unexplained")
# A rule that adds less than this share of its own finds only fills in the edges of better rules.
_LEAST_NEW = 0.1


def subject(rule: Rule) -> tuple[ast.Node, ...]:
    """What a rule explains: the records of its head's source, or else its own anchors' heads."""
    parts = Parts.of(rule)
    if parts.target and len(parts.head) == 1:
        return (parts.target.window.source,)
    return (parts.source, *parts.head)


class Explained:
    """What the rules kept so far explain of one subject. Offer it rules from the best down.

    This also removes indirect rules. If A leads to B and B to C, then once the records of C that
    follow a B are set aside, the rest follow an A no more often than chance has it.
    """

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._explained: dict[int, Flags] = {}

    def admitted(self, rule: Rule, needed: float) -> float:
        """The rule's evidence on what is still unexplained, or 0 if that is too little."""
        verdicts = self._judge.evaluator.verdicts(rule)
        by_records = len(subject(rule)) == 1
        found = verdicts.covered if by_records else _hit_anchors(verdicts)
        assert found is not None
        # A derived source may have other records under another unit.
        explained = self._explained.setdefault(len(found), np.zeros(len(found), bool))
        evidence = math.inf
        if (found & explained).any():
            if (found & ~explained).sum() < _LEAST_NEW * found.sum():
                return 0
            if by_records:
                rest = self._on_records(rule, verdicts, ~explained)
            else:
                rest = self._judge.trial_of(verdicts, ~explained)
            if (evidence := rest.evidence(needed)) < needed:
                return 0
        explained |= found
        return evidence

    def _on_records(self, rule: Rule, verdicts: Verdicts, wanted: Flags) -> Trial:
        """The rule's trial if its head's source had only those records."""
        streams, head = verdicts.planner.streams, rule.preamble.expanded(rule.head)
        records = streams.to_bind(head.window.source).records.take(wanted)
        judge = self._judge.with_records(streams.timeline.data, _UNEXPLAINED.text, records)
        head = attrs.evolve(head, window=attrs.evolve(head.window, source=_UNEXPLAINED))
        return judge.trial(Rule(rule.body, head, preamble=rule.preamble))


def _hit_anchors(verdicts: Verdicts) -> Flags:
    hit = np.zeros(len(verdicts.anchors), bool)
    hit[verdicts.index[verdicts.verdict == TRUE]] = True
    return hit
