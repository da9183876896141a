"""The miner as users see it: its help and its options."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any, ClassVar

import attrs

import trdsl
from trdsl.host.mining_options import read_amount, several, whole_number
from trdsl.language import ast

MOST_CATEGORIES = 50


def _read_change(given: Any) -> Fraction:
    text = str(given).strip()
    try:
        size = float(text.removesuffix("%"))
        change = Fraction(str(size)) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise ValueError("give a change such as 2% or 0.02") from None
    if not text.endswith("%") and abs(change) >= 1:
        raise ValueError(f"did you mean {text}%?")
    return change


def _read_size(given: Any) -> Fraction:
    return abs(_read_change(given))


def _read_cuts(given: Any) -> tuple[Fraction, ...]:
    if not 0 < len(cuts := several(_read_change)(given)) < MOST_CATEGORIES:
        raise ValueError(f"give from 1 to {MOST_CATEGORIES - 1} changes")
    return cuts


@attrs.frozen(kw_only=True)
class Movement:
    """Whether a price will increase, decrease or stay unchanged after a pattern of changes.

    Finds rules such as  P[t-1]/P[t-2]<0.98 & P[t]/P[t-1]>=1.02 -> P[t+1]/P[t]>=1.01.
    After Ha, Park, Kim, Won and Yoon, "A stock recommendation system exploiting rule discovery
    in stock databases", 2009.
    """

    traits: ClassVar[trdsl.Traits] = trdsl.Traits(
        counts_candidates=True,
        tests_itself=True,
        applies=("horizon", "min_support"),
        defaults={"min_support": "0.1%", "min_confidence": "50%"},
        support="a pattern's share of all the patterns of its length",
    )

    increase: Fraction | None = trdsl.option(
        None, "the least rise that is an INCREASE, such as 2%", read=_read_size, metavar="X"
    )
    decrease: Fraction | None = trdsl.option(
        None, "the least fall that is a DECREASE; else as --increase", read=_read_size, metavar="X"
    )
    delay: ast.Amount | None = trdsl.option(
        None, "the one delay to look at, not all up to --horizon", read=read_amount, metavar="D"
    )
    categories: tuple[int, ...] | None = trdsl.option(
        None,
        "how many equally common categories of change; 3,7 searches both",
        read=several(whole_number(2, MOST_CATEGORIES)),
        metavar="N",
    )
    cuts: tuple[Fraction, ...] | None = trdsl.option(
        None, "the categories' borders, as in --cuts=-1%,1%", read=_read_cuts, metavar="X,X"
    )
    max_length: int = trdsl.option(
        5, "the most changes in a pattern", read=whole_number(1, 30), metavar="N"
    )

    def __attrs_post_init__(self) -> None:
        if self.cuts and self.categories:
            raise ValueError("give --cuts or --categories, not both")
        if (self.decrease or 0) >= 1:
            raise ValueError("--decrease must be under 100%")

    def mine(self, data: "trdsl.Dataset", search: "trdsl.Search") -> Iterator["trdsl.Rule"]:
        from trdsl_movement.discovery import discover

        return discover(self, search)
