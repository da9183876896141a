"""The miner as users see it: its help and its options."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any, ClassVar

import attrs

import trdsl
from trdsl.host.mining_options import several, whole_number

MOST_BINS = 1000
MOST_LENGTH = 20


def _above(given: Any, least: int) -> Fraction:
    try:
        if least < float(given) < 1e18:
            return Fraction(str(given))
    except (TypeError, ValueError):
        pass
    raise ValueError(f"give a number above {least}")


@attrs.frozen(kw_only=True)
class Evolution:
    """How numeric attributes evolve together, in a panel of objects and snapshots (TAR)."""

    traits: ClassVar[trdsl.Traits] = trdsl.Traits(
        counts_candidates=True,
        tests_itself=True,
        applies=("min_support",),
        defaults={"unit": "step", "min_support": "1%"},
        support="the object histories that follow a rule, as a share of the number of objects",
    )

    bins: tuple[int, ...] | None = trdsl.option(
        None,
        "base intervals for each attribute; 4,10 searches both grids",
        read=several(whole_number(2, MOST_BINS)),
        metavar="N",
    )
    length: int | None = trdsl.option(
        None,
        "the most snapshots that a rule spans",
        read=whole_number(1, MOST_LENGTH),
        metavar="N",
    )
    attributes: int | None = trdsl.option(
        None, "the most attributes in a rule", read=whole_number(2, 20), metavar="N"
    )
    density: Fraction | None = trdsl.option(
        None,
        "the fewest histories in each base cube of a rule, in multiples of objects / bins",
        read=lambda given: _above(given, 0),
        metavar="X",
    )
    strength: Fraction = trdsl.option(
        Fraction("1.3"),
        "the least ratio of a rule's support to what independence gives",
        read=lambda given: _above(given, 1),
        metavar="X",
    )
    follow: str = trdsl.option(
        "both",
        "what evolves: attributes' values, or their changes from one snapshot to the next",
        choices=("levels", "changes", "both"),
    )
    binning: str = trdsl.option(
        "auto",
        "bins of equal width or of equal count; auto takes quantiles for a skewed attribute",
        choices=("auto", "width", "quantile"),
    )

    def mine(self, data: "trdsl.Dataset", search: "trdsl.Search") -> Iterator["trdsl.Rule"]:
        from trdsl_evolution.tar import tar

        return tar(self, search)
