"""The miner as users see it: its help and its options."""

from collections.abc import Iterator
from typing import ClassVar

import attrs

import trdsl
from trdsl.host.mining_options import read_size, whole_number


@attrs.frozen(kw_only=True)
class Lagged:
    """Which series are up or down a fixed lag after others are.

    Finds rules such as  A[t]>=0.8 & B[t]<=-0.8 -> C[t+2]>=0.8.
    After Nam, Lee and Lee, "Identification of temporal association rules from time-series
    microarray data set", 2008.
    """

    traits: ClassVar[trdsl.Traits] = trdsl.Traits(
        counts_candidates=True,
        tests_itself=True,
        applies=("horizon", "min_support", "min_confidence"),
        defaults={"min_support": "0.1%"},
        support="the share of the pairs of times at a rule's lag that hold both its sides",
    )

    threshold: float | None = trdsl.option(
        None,
        "up is X or more, and down is -X or less; if not given, each series' outer thirds",
        read=read_size,
        metavar="X",
    )
    follow: str = trdsl.option(
        "auto",
        "what is up or down: a series' value, or its change since the last sample",
        choices=("auto", "levels", "changes"),
    )
    max_items: int | None = trdsl.option(
        None, "the most items on each side of a rule", read=whole_number(1, 10), metavar="N"
    )

    def mine(self, data: "trdsl.Dataset", search: "trdsl.Search") -> Iterator["trdsl.Rule"]:
        from trdsl_lagged.tarm import tarm

        return tarm(self, search)
