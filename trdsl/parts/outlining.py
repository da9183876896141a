"""From the pieces of a data set to what is true of all of it."""

import math
from collections.abc import Iterable, Mapping, Sequence

import attrs
import numpy as np

from trdsl.data.column import Column
from trdsl.data.converter import Converter
from trdsl.data.dataset import Dataset
from trdsl.data.joined_columns import JoinedColumns
from trdsl.data.options import Options
from trdsl.data.period import Period
from trdsl.data.records import ONGOING, Records
from trdsl.data.ticks import Scale
from trdsl.data.zones import Zones
from trdsl.errors import TrdslError
from trdsl.parts.pieces import Piece
from trdsl.parts.store import UNREAD, Outline, no_cells, read_columns


def outline_of(
    pieces: Sequence[Piece],
    known: Sequence[Dataset],
    converters: Sequence[Converter],
    options: Options,
) -> Outline:
    """`known` has more names and columns, for messages. `converters` read a table of each kind."""
    zones, scale = Zones(options), Scale()
    for piece in pieces:
        zones.absorb(piece.zones)
        scale.absorb(piece.scale)
    period = Period.of(options, [c for c in converters if c.roles.time], zones, scale)
    spans: dict[bool, list[int]] = {False: [], True: []}
    longest: dict[str, int] = {}
    moments = np.empty(0, np.int64)
    for piece in pieces:
        factor = piece.empty.clock.tick / period.clock.tick
        spans[piece.is_shared] += [math.floor(time * factor) for time in piece.span or ()]
        for name, length in piece.longest.items():
            longest[name] = max(longest.get(name, 0), math.ceil(length * factor))
        if piece.moments is not None:
            moments = np.union1d(moments, piece.moments * factor.numerator // factor.denominator)
    if not (times := spans[False] + spans[True]):
        raise TrdslError("no record starts in the period that --from and --until select")
    until = max(times) if period.until is None else period.until
    first, last, end = np.array([[min(times)], [max(times)], [until]])
    empty = Dataset(period.clock, ("",), {}, first, last, end)
    return Outline(
        _with_kinds(empty, [*(piece.empty for piece in pieces), *known]),
        longest,
        (min(spans[True], default=ONGOING), max(spans[True], default=-ONGOING)),
        max(times),
        None if period.until_entity else until,
        moments if len(moments) else None,
    )


def _with_kinds(empty: Dataset, pieces: Sequence[Dataset]) -> Dataset:
    """With each name and column as the pieces together make it."""
    kinds: dict[str, Records] = {}
    for piece in pieces:
        for name, kind in {**piece.own, **piece.shared}.items():
            if name not in piece.constants:
                known = kinds.get(name, kind)
                end = kind.end if known.end is None else known.end
                kinds[name] = attrs.evolve(
                    kind, end=end, value=kind.value if known.value is None else known.value
                )
    owned = {name for piece in pieces for name in piece.own if name not in piece.constants}
    constants = {n: p.own[n] for p in pieces for n in p.constants if n not in kinds}
    return attrs.evolve(
        empty,
        own={name: kind for name, kind in sorted(kinds.items()) if name in owned} | constants,
        shared={name: kind for name, kind in sorted(kinds.items()) if name not in owned},
        columns=_column_kinds(piece.columns for piece in pieces),
        facts=_column_kinds(piece.facts for piece in pieces),
        counters=frozenset[str]().union(*(piece.counters for piece in pieces)),
        constants=frozenset(constants),
    )


def _column_kinds(tables: Iterable[Mapping[str, Column]]) -> dict[str, Column]:
    tables = list(tables)
    read = map(read_columns, tables)
    joined = JoinedColumns([(np.empty(0, np.intp), table) for table in read], 0)
    return {n: no_cells(joined[n]) if n in joined else UNREAD for table in tables for n in table}
