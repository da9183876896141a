"""Finding the object histories that follow some ranges."""

from collections.abc import Sequence

import numpy as np

import trdsl
from trdsl.arrays import Flags, Ids, MutableIds
from trdsl_evolution.space import Range
from trdsl_evolution.tracks import Codes


@trdsl.kernel
def _keep(rows: MutableIds, codes: Codes, low: int, high: int) -> int:
    kept = 0
    for row in rows:
        rows[kept] = row
        kept += (low <= codes[row]) & (codes[row] <= high)
    return kept


def following(ranges: Sequence[Range], about: float = 1) -> Ids:
    """The first rows of the histories in all the ranges, or `about` that share of them."""

    def extent(part: Range) -> range:
        return range(*part.track.starts[[part.low, part.high + 1]].tolist())

    (within, narrowest), *rest = sorted(((extent(r), r) for r in ranges), key=lambda e: len(e[0]))
    rows = narrowest.track.rows_by_bin[within.start : within.stop : max(int(1 / about), 1)]
    rows = rows - np.int32(narrowest.step)
    rows = rows[rows >= 0] if narrowest.step else rows
    known = {(narrowest.step, narrowest.track.gaps)}
    for _, part in rest:
        if not (part.is_whole and (part.step, part.track.gaps) in known):
            rows = rows[: _keep(rows, part.codes, part.low, part.high)]
            known.add((part.step, part.track.gaps))
    return rows


def follows(ranges: Sequence[Range], rows: Ids) -> Flags:
    found = np.ones(len(rows), bool)
    for part in ranges:
        codes = part.codes.take(rows)
        found &= (part.low <= codes) & (codes <= part.high)
    return found
