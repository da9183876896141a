"""The miner as users see it: its help and its options."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any, ClassVar

import attrs

import trdsl
from trdsl.host.mining_options import read_amount, read_names, read_share, whole_number
from trdsl.language import ast

MOST_STRETCH = 0.5


def _stretch(given: Any) -> float:
    if (share := read_share(given)) > MOST_STRETCH:
        raise ValueError(f"give {MOST_STRETCH} at most")
    return float(share)


@attrs.frozen(kw_only=True)
class Shapes:
    """One shape in a series, then another within or in exactly some time (Das; Dafas)."""

    traits: ClassVar[trdsl.Traits] = trdsl.Traits(counts_candidates=True, tests_itself=True)

    window: ast.Amount | None = trdsl.option(
        None, "how long a shape lasts", read=read_amount, metavar="D"
    )
    step: ast.Amount | None = trdsl.option(
        None, "how long each point of a curve lasts", read=read_amount, metavar="D"
    )
    clusters: int | None = trdsl.option(
        None, "the most shapes in each series", read=whole_number(1, 50), metavar="N"
    )
    series: tuple[str, ...] = trdsl.option(
        (), "only shapes of this series; may be repeated", read=read_names, metavar="NAME"
    )
    domain: str = trdsl.option(
        "raw", "cluster windows as they are, or their lowest frequencies", choices=("raw", "dct")
    )
    match: Fraction | None = trdsl.option(
        None, "the least correlation of a window with its shape", read=read_share, metavar="X"
    )
    timing: str = trdsl.option(
        "any",
        "only rules that say 'within T', or only 'in exactly T'",
        choices=("any", "within", "exactly"),
    )
    align: str = trdsl.option(
        "auto",
        "whether shapes start anywhere, or fill back-to-back frames such as days",
        choices=("auto", "free", "frames"),
    )
    stretch: float = trdsl.option(
        0.33, "the share of a frame by which its shape may stretch", read=_stretch, metavar="X"
    )

    def mine(self, data: "trdsl.Dataset", search: "trdsl.Search") -> Iterator["trdsl.Rule"]:
        from trdsl_shape.discovery import discover

        return discover(self, search)
