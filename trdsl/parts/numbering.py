"""Numbering entities whose labels are small whole numbers, without making text of them.

Every piece of a log may hold most of its entities, so this is paid for again and again.
"""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import polars as pl

from trdsl.arrays import Ids
from trdsl.data.labels import Entities

# The loader keeps some tables with a place for each code.
_MOST = 1 << 21


class NotSmall(Exception):
    """A label that `SmallNumbers` cannot take."""


@attrs.frozen(eq=False)
class Numbers(Sequence[str]):
    """Labels that become text only when they are read."""

    numbers: Ids

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, place: Any) -> Any:
        return (
            Numbers(self.numbers[place]) if isinstance(place, slice) else str(self.numbers[place])
        )


class SmallNumbers:
    """As `Entities`, with each number as its own code."""

    def __init__(self) -> None:
        self._seen = np.zeros(_MOST, np.bool_)

    def encode(self, cells: pl.Series) -> Ids:
        if not cells.dtype.is_integer() or cells.has_nulls() or cells.dtype == pl.Int128:
            raise NotSmall
        if not 0 <= (numbers := cells.to_numpy()).min() <= numbers.max() < _MOST:
            raise NotSmall
        self._seen[numbers] = True
        return numbers.astype(np.int32)

    def ordered(self) -> tuple[Sequence[str], Ids]:
        numbers = np.flatnonzero(self._seen).astype(np.int32)
        places = np.zeros(numbers.max(initial=0) + 1, np.int32)
        places[numbers] = np.arange(len(numbers))
        return Numbers(numbers), places


Numbering = SmallNumbers | Entities
