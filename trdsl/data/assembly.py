"""Joining the tables' parts into one dataset."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import attrs
import numpy as np

from trdsl.arrays import Ints
from trdsl.data.collector import Part
from trdsl.data.column import Column
from trdsl.data.dataset import Dataset
from trdsl.data.joined_columns import JoinedColumns
from trdsl.data.period import Period
from trdsl.data.records import ONGOING, Records
from trdsl.data.roles import listed, shell_word
from trdsl.data.sequences import cut
from trdsl.data.wanted import usual_spelling
from trdsl.errors import TrdslError, notices


def assemble(
    parts: Sequence[Part],
    entities: Sequence[str],
    period: Period,
    windows: Sequence[Part],
    by_file: bool,
) -> Dataset:
    own, shared = _by_name(parts, len(entities), by_file)
    own, shared = ({n: period.select(r) for n, r in side.items()} for side in (own, shared))
    spans = [(part.spans, part.shared) for part in parts if part.spans]
    if (own or shared) and not spans and not any(map(len, [*own.values(), *shared.values()])):
        raise TrdslError("no record starts in the period that --from and --until select")
    constant = [part for part in parts if part.owners is not None]
    facts: Mapping[str, Column] = JoinedColumns(
        [(part.owners, part.columns) for part in constant], len(entities)
    )
    if constant:
        owned = [*own.values(), *(records for records, is_shared in spans if not is_shared)]
        _check_facts(constant, owned, len(entities))
    _note_strangers([part for part in parts if part.records and not part.shared], entities)
    if len(entities) <= 50_000:
        _note_lookalikes(entities, "entities")
    if windows:
        own, entities, facts = cut(own, shared, entities, facts, windows[0])
        shared = {}
    data = Dataset.from_records(own, entities, period.clock, shared)
    if spans:
        data = _widened(data, spans)
    series = _fact_series(constant, facts, data)
    data = attrs.evolve(data, own=own | series, facts=facts, constants=frozenset(series))
    until = data.last if period.until_entity else data.until
    if period.until is not None:
        until = np.full(len(entities), period.until, np.int64)
    timed = [part for part in parts if part.owners is None and part.columns]
    rows = [(slice(part.first_row, part.first_row + part.count), part.columns) for part in timed]
    columns = JoinedColumns(rows, max((place.stop for place, _ in rows), default=0))
    counters = frozenset().union(*(part.counters for part in parts))
    return attrs.evolve(data, until=until, columns=columns, counters=counters)


def _widened(data: Dataset, spans: Sequence[tuple[Records, bool]]) -> Dataset:
    """With the first and last times of rows that are left out, which may be shared ones."""
    sides = dict(data.own), dict(data.shared)
    for place, (records, is_shared) in enumerate(spans):
        # No name starts with a space.
        sides[is_shared][f" {place}"] = records
    whole = Dataset.from_records(sides[0], data.entities, data.clock, sides[1])
    return attrs.evolve(whole, own=data.own, shared=data.shared)


def merged(parts: Sequence[Records]) -> Records:
    """One name's records. Where some have ends, those that have none are ongoing."""
    if len(parts) > 1 and any(part.end is not None for part in parts):
        parts = [
            attrs.evolve(part, end=np.full(len(part), ONGOING)) if part.end is None else part
            for part in parts
        ]
    return Records.merged(parts)


def _by_name(
    parts: Sequence[Part], entity_count: int, by_file: bool
) -> tuple[dict[str, Records], dict[str, Records]]:
    holders: dict[str, list[tuple[Part, Records]]] = defaultdict(list)
    for part in parts:
        for name, records in part.records.items():
            holders[name].append((part, records))
    repeated = sorted(name for name, found in holders.items() if len(found) > 1)
    if repeated and not by_file:
        notices.warning(
            f"names in several files are merged: {listed(repeated)}; --prefix keeps them apart"
            + ", and --entity file makes each file an entity" * all(part.shared for part in parts)
        )
    for name in sorted(holders):
        if (usual := usual_spelling(name)) != name and usual in holders:
            holders[usual] += holders.pop(name)
    _note_lookalikes(holders, "names")
    has_entities = not all(part.shared for part in parts)
    own, shared = {}, {}
    for name in sorted(holders):
        pieces = [(records, part.shared and has_entities) for part, records in holders[name]]
        if all(is_shared for _, is_shared in pieces):
            shared[name] = merged([records for records, _ in pieces])
        else:
            own[name] = merged([r.for_each(entity_count) if spread else r for r, spread in pieces])
    return own, shared


def _note_lookalikes(names: Iterable[str], kind: str) -> None:
    spellings = defaultdict(list)
    for name in sorted(names):
        spellings[unicodedata.normalize("NFKC", name).casefold().rstrip(".")].append(name)
    # Short codes such as `a` and `A` are mostly meant to differ.
    alike = [found for plain, found in spellings.items() if len(found) > 1 and len(plain) > 2]
    if alike:
        more = f", and {len(alike) - 1:,} more such sets" * (len(alike) > 1)
        notices.warning(f"these look alike, but are different {kind}: {listed(alike[0])}{more}")


def _note_strangers(parts: Sequence[Part], entities: Sequence[str]) -> None:
    """Files with different names are loaded together to be related, which takes common entities."""
    files_with = Counter(name for part in parts for name in part.records)
    if len(parts) < 2 or max(files_with.values()) > 1:
        return
    present = np.zeros((len(parts), len(entities)), np.bool_)
    for seen, part in zip(present, parts, strict=True):
        everything = [part.rows] if part.rows else [part.spans, *part.records.values()]
        for records in filter(None, everything):
            seen[records.entity] = True
    if present.sum(axis=0).max() == 1:
        a, b = (f"{parts[k].file} has {entities[present[k].argmax()]!r}" for k in (0, 1))
        notices.warning(f"the files have no entity in common, so no rule spans them: {a}, {b}")


def _check_facts(constant: Sequence[Part], own: Sequence[Records], entity_count: int) -> None:
    active = np.zeros(entity_count, np.bool_)
    for records in own:
        active[records.entity] = True
    for part in constant:
        assert part.owners is not None
        if np.bincount(part.owners).max() > 1:
            raise TrdslError(
                f"{part.file} has several rows for an entity and no time; pass --time COLUMN"
            )
        if own and not active[part.owners].any():
            raise TrdslError(f"{part.file} has facts, but none of its entities is in another file")
    _check_agreement(constant, entity_count)


def _check_agreement(constant: Sequence[Part], entity_count: int) -> None:
    """A fact that several files give for one entity must not depend on the files' order."""
    tables = [(part.owners, part.columns) for part in constant]
    one, other = JoinedColumns(tables, entity_count), JoinedColumns(tables[::-1], entity_count)
    for name in one:
        if len(files := [part.file for part in constant if name in part.columns]) < 2:
            continue
        a, b = (c.numbers if c.codes is None else c.codes for c in (one[name], other[name]))
        if not np.array_equal(a, b, equal_nan=True):  # type: ignore[arg-type]
            raise TrdslError(
                f"{listed(files)} give an entity different values of {name!r}; "
                f"rename it in one of them, or pass --ignore {shell_word(name)}"
            )


def _fact_series(
    constant: Sequence[Part], facts: Mapping[str, Column], data: Dataset
) -> dict[str, Records]:
    series = {}
    for name in sorted({name for part in constant for name in part.numeric}):
        if name in data:
            notices.warning(f"{name!r} is also a name, so rules read the fact only as a column")
        elif facts[name].numbers is not None:
            series[name] = fact_as_series(facts[name], data.first)
    return series


def fact_as_series(fact: Column, first: Ints) -> Records:
    """A numeric fact is also a series, with one sample when its entity's data starts."""
    assert fact.numbers is not None
    entity = np.flatnonzero(~np.isnan(fact.numbers)).astype(np.int32)
    return Records(len(first), entity, first[entity], value=fact.numbers[entity])
