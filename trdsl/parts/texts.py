"""Labels held in arrays, so that a few can be read from a file without the rest."""

import re
from collections.abc import Sequence

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from trdsl.arrays import Ints
from trdsl.data.labels import as_ids
from trdsl.parts.numbering import Numbers

# No UTF-8 text holds this byte.
_END = b"\xff"
_WHOLE = re.compile(r"[+-]?[0-9]{1,40}")

# Where an entity's label sorts in a dataset: whole numbers first and by size, then other text.
Rank = tuple[bool, int, str]


@attrs.frozen(eq=False)
class Texts:
    """Label `i` lies in `letters` from `edges[i]` up to `edges[i + 1]`."""

    letters: NDArray[np.uint8]
    edges: Ints

    @classmethod
    def of(cls, labels: Sequence[str]) -> "Texts":
        letters = np.frombuffer(_END.join([*map(str.encode, labels), b""]), np.uint8)
        return cls(letters, np.append(0, np.flatnonzero(letters == _END[0]) + 1))

    def __len__(self) -> int:
        return len(self.edges) - 1

    def __getitem__(self, places: slice) -> "Texts":
        edges = self.edges[places.start : places.stop + 1]
        return Texts(self.letters[edges[0] : edges[-1]], edges - edges[0])

    def item(self, place: int) -> str:
        return self.letters[self.edges[place] : self.edges[place + 1] - 1].tobytes().decode()


Names = Texts | NDArray[np.int32]


def packed(entities: Sequence[str]) -> Names:
    """Entities' labels, as numbers if that loses nothing."""
    if isinstance(entities, Numbers):
        return entities.numbers
    ids = as_ids(pl.Series(entities, dtype=pl.String))
    return Texts.of(entities) if ids.dtype == pl.String else ids.to_numpy()


def unpacked(labels: Names) -> pl.Series:
    if isinstance(labels, Texts):
        return pl.Series(labels.letters.tobytes().split(_END)[:-1], dtype=pl.Binary).cast(pl.String)
    return pl.Series(labels)


def rank(labels: Names, place: int) -> Rank:
    text = str(labels.item(place))
    if _WHOLE.fullmatch(text) and -(2**63) <= int(text) < 2**63:
        return False, int(text), text
    return True, 0, text
