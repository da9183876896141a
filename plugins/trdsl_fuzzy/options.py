"""The miner as users see it: its help and its options."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import attrs

import trdsl
from trdsl.host.mining_options import read_names, read_size, whole_number


@attrs.frozen
class FuzzySet:
    name: str
    corners: tuple[float, ...]


def _fuzzy_sets(given: Any) -> tuple[FuzzySet, ...]:
    if isinstance(given, Mapping):
        given = [f"{name}={','.join(map(str, corners))}" for name, corners in given.items()]
    return tuple(map(_fuzzy_set, read_names(given)))


def _fuzzy_set(text: str) -> FuzzySet:
    name, _, listed = text.rpartition("=")
    try:
        a, b, c, d = map(float, listed.strip("[] ").split(","))
    except ValueError:
        raise ValueError("give a name and four corners, as in warm=15,20,25,30") from None
    if not (a <= b <= c <= d and b < math.inf and c > -math.inf):
        raise ValueError("the corners must rise, as in warm=15,20,25,30 or hot=25,30,inf,inf")
    return FuzzySet(name or listed, (a, b, c, d))


@attrs.frozen(kw_only=True)
class Fuzzy:
    """Fuzzy tests at points of a series that tell its class (Au and Chan)."""

    traits: ClassVar[trdsl.Traits] = trdsl.Traits(
        counts_candidates=True,
        tests_itself=True,
        applies=("target", "horizon", "min_support"),
        defaults={"min_count": 0},
        support="the degrees of the series that fit body and head, as a share of all series",
    )

    label: str | None = trdsl.option(
        None, "the column that holds each entity's class", metavar="COLUMN"
    )
    series: tuple[str, ...] = trdsl.option(
        (), "only tests of this series; may be repeated", read=read_names, metavar="NAME"
    )
    sets: int | None = trdsl.option(
        None, "how many fuzzy sets to make at each point", read=whole_number(2, 20), metavar="N"
    )
    fuzzy_set: tuple[FuzzySet, ...] = trdsl.option(
        (),
        "a trapezoid of your own, as in warm=15,20,25,30; may be repeated",
        read=_fuzzy_sets,
        metavar="NAME=A,B,C,D",
    )
    points: int | None = trdsl.option(
        None, "the most points of a series to test", read=whole_number(1, 10_000), metavar="N"
    )
    order: int | None = trdsl.option(
        None, "the most tests in a rule", read=whole_number(1, 10), metavar="N"
    )
    residual: float = trdsl.option(
        1.96, "the adjusted residual that a rule must pass, either way", read=read_size, metavar="X"
    )

    def __attrs_post_init__(self) -> None:
        if self.sets and self.fuzzy_set:
            raise ValueError("--sets makes fuzzy sets and --fuzzy-set gives them; pass only one")

    def mine(self, data: "trdsl.Dataset", search: "trdsl.Search") -> Iterator["trdsl.Rule"]:
        from trdsl_fuzzy.mining import mine_fuzzy_rules

        return mine_fuzzy_rules(self, search)
