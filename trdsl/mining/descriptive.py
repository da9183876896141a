"""Redundancy among descriptive rules, which only their miner can judge."""

from collections.abc import Sequence
from typing import Any

from trdsl.mining.search import REDUNDANT, Search
from trdsl.mining.selection import Selected


def distinct(miner: Any, selected: Sequence[Selected], search: Search) -> list[Selected]:
    """What the miner's `distinct(rules)` keeps of the significant rules, given best first."""
    if not hasattr(miner, "distinct"):
        return list(selected)
    kept = set(miner.distinct([each.result.rule for each in selected]))
    search.removed(REDUNDANT, len(selected) - len(kept))
    return [each for each in selected if each.result.rule in kept]
