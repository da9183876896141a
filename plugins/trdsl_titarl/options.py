"""The options of `trdsl mine titarl`."""

from collections.abc import Iterator
from typing import Any, ClassVar

import attrs

import trdsl
from trdsl.host.mining_options import read_amount, whole_number
from trdsl.language import ast

MOST_BORDERS = 64


def _read_grid(given: Any) -> tuple[ast.Amount, ...]:
    borders = given.split(",") if isinstance(given, str) else given
    if not isinstance(borders, list | tuple) or not 1 <= len(borders) <= MOST_BORDERS:
        raise ValueError(f"give from 1 to {MOST_BORDERS} lags, such as 1m,5m,1h")
    return tuple(map(read_amount, borders))


@attrs.frozen(kw_only=True)
class Titarl:
    """Rules that forecast an event from other events and from series.

    Finds rules such as  A[t] & !B[t-2,t] & E[t]<0.5 -> C[t+5,t+10] 50%.
    After Guillame-Bert and Crowley, "Learning Temporal Association Rules on Symbolic Time
    Sequences", 2012.
    """

    traits: ClassVar[trdsl.Traits] = trdsl.Traits(
        counts_candidates=True,
        in_parts=True,
        applies=("horizon",),
        defaults={"min_support": "0.5%", "min_count": 5},
    )

    max_conditions: int = trdsl.option(
        5, "the most conditions beside the anchor", read=whole_number(0), metavar="N"
    )
    grid: tuple[ast.Amount, ...] | None = trdsl.option(
        None,
        "the lags at which a condition's window may first be cut",
        read=_read_grid,
        metavar="D,D,...",
    )
    windows: str = trdsl.option(
        "both", "how to pick cells of the grid", choices=("interval", "subset", "both")
    )
    division: str = trdsl.option(
        "colouring", "how to part interlaced rules", choices=("colouring", "clustering", "none")
    )
    both_directions: bool = trdsl.option(False, "let heads look back, and bodies ahead")

    def mine(self, data: "trdsl.Dataset", search: "trdsl.Search") -> Iterator["trdsl.Rule"]:
        from trdsl_titarl.algorithm import mine

        yield from mine(self, search)
