"""The options of `trdsl mine interval`."""

from typing import ClassVar

import attrs

import trdsl
from trdsl.host.mining_options import read_amount, whole_number
from trdsl.language import ast


@attrs.frozen(kw_only=True)
class Interval:
    """Frequent patterns of intervals, with their typical starts and ends.

    QTempIntMiner (Guyet and Quiniou, 2008), QTIAPriori and QTIPrefixSpan (Guyet and Quiniou, 2011).
    Each entity is a sequence. A pattern prints as a rule whose head is its last interval.
    """

    traits: ClassVar[trdsl.Traits] = trdsl.Traits(
        counts_candidates=True,
        descriptive=True,
        applies=("min_support",),
        defaults={"min_support": "10%"},
        support="the share of the sequences that hold a pattern",
    )

    algorithm: str = trdsl.option(
        "qtiprefixspan",
        "how patterns grow",
        choices=("qtempintminer", "qtiapriori", "qtiprefixspan"),
    )
    clustering: str | None = trdsl.option(
        None,
        "how timings are grouped; em for qtempintminer, and otherwise kmeans",
        choices=("em", "kmeans", "affinity"),
    )
    origin: bool = trdsl.option(
        False, "time patterns from each entity's first start, not their own"
    )
    gap: ast.Amount | None = trdsl.option(
        None, "cut sequences where nothing is active for longer", read=read_amount, metavar="D"
    )
    window: ast.Amount | None = trdsl.option(
        None, "cut sequences at each multiple of this length", read=read_amount, metavar="D"
    )
    max_size: int = trdsl.option(
        12, "the most intervals in a pattern, up to 24", read=whole_number(2), metavar="N"
    )

    def __attrs_post_init__(self) -> None:
        if self.max_size > 24:
            raise ValueError("--max-size is 24 at most")
        if sum((self.origin, self.gap is not None, self.window is not None)) > 1:
            raise ValueError("give only one of --origin, --gap and --window")

    def mine(self, data: "trdsl.Dataset", search: "trdsl.Search") -> list["trdsl.Rule"]:
        from trdsl_interval.mining import mine

        return mine(self, search)
