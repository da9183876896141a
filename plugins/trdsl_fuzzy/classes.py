"""Each entity's class, and the heads that name one."""

from collections.abc import Sequence

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Flags, Floats, Ids, Ints
from trdsl.errors import first_few, suggest
from trdsl.language import ast

NO_CLASS = -1
MOST_CLASSES = 200
_USUAL = ("class", "label")
_EVER = (ast.Piece(ast.Edge("t", ast.Number("-inf")), ast.Edge("t", ast.Number("inf"))),)


@attrs.frozen(eq=False)
class Classes:
    """`of_entity` indexes `heads`. `names` are what `--target` calls each class."""

    column: str
    of_entity: Ints
    heads: Sequence[ast.Compare | ast.Match]
    names: Sequence[str]

    def targeted(self, targets: Sequence[str]) -> Flags:
        """The classes that the targets name. The column's name, or no target, stands for all."""
        wanted = np.full(len(self.names), not targets or self.column in targets)
        for target in (each for each in targets if each != self.column):
            named = np.isin(self.names, [target, f"{self.column}.{target}"])
            if not named.any():
                hint = suggest(target, [self.column, *self.names])
                hint = hint or f"the classes are {first_few(self.names)}"
                raise trdsl.TrdslError(f"unknown target {target!r}; {hint}")
            wanted |= named
        return wanted

    def head(self, index: int, present: bool) -> ast.Condition:
        head = self.heads[index]
        if present:
            return head
        return attrs.evolve(head, operator="!=") if isinstance(head, ast.Compare) else ast.Not(head)


def read_classes(data: trdsl.Dataset, given: str | None, targets: Sequence[str]) -> Classes:
    """From a constant fact, a numeric series, or the events that a text column became."""
    texts = [name for name in data.columns if any(e.startswith(f"{name}.") for e in data.events)]
    columns = list(dict.fromkeys([*data.facts, *texts, *data.series]))
    usual = [name for name in columns if name.casefold() in _USUAL] or [*data.facts, *texts]
    listed = f"the data has {first_few(columns)}"
    given = given or next((name for name in targets if name in columns), None)
    if given is None and len(usual) != 1:
        raise trdsl.TrdslError(f"say which column holds the class, with --label; {listed}")
    if (column := given or usual[0]) not in columns:
        hint = suggest(column, columns) or listed
        raise trdsl.TrdslError(f"unknown --label {column!r}; {hint}")
    if len(data.entities) < 2:
        raise trdsl.TrdslError(
            "classes need several series, and the data has one entity; "
            "name the column that tells them apart with --entity"
        )
    read = _of_fact if column in data.facts else _of_events if column in texts else _of_series
    return read(data, column)


def _of_fact(data: trdsl.Dataset, column: str) -> Classes:
    fact, cell = data.facts[column], ast.Cell("t", column)
    if fact.codes is None:
        assert fact.numbers is not None
        return _of_numbers(column, cell, fact.numbers)
    names = sorted(fact.labels[code] for code in np.unique(fact.codes[fact.codes >= 0]))
    rank = {name: index for index, name in enumerate(names)}
    classes = np.array([*(rank.get(label, NO_CLASS) for label in fact.labels), NO_CLASS])
    heads = [ast.Compare("==", cell, ast.Text(name)) for name in names]
    return Classes(column, classes[fact.codes], heads, names)


def _of_series(data: trdsl.Dataset, column: str) -> Classes:
    records = data[column]
    assert records.value is not None
    there = np.isfinite(records.value)
    numbers = _constant(data, column, records.entity[there], records.value[there])
    return _of_numbers(column, ast.Aggregate("max", ast.Window(ast.Name(column), _EVER)), numbers)


def _of_events(data: trdsl.Dataset, column: str) -> Classes:
    events = [name for name in data.events if name.startswith(f"{column}.")]
    every = (data[name].entity for name in events)
    owners = [
        own[np.flatnonzero(np.append(True, own[1:] != own[:-1])[: len(own)])] for own in every
    ]
    entity = np.concatenate(owners)
    index = np.repeat(np.arange(len(events), dtype=np.float64), [*map(len, owners)])
    classes = np.nan_to_num(_constant(data, column, entity, index), nan=NO_CLASS).astype(np.int64)
    heads = [ast.Match(ast.Window(ast.Name(name), _EVER)) for name in events]
    return Classes(column, classes, heads, events)


def _of_numbers(column: str, value: ast.Value, numbers: Floats) -> Classes:
    distinct = np.unique(numbers[np.isfinite(numbers)])
    classes = np.where(np.isfinite(numbers), np.searchsorted(distinct, numbers), NO_CLASS)
    written = [ast.Number(number) for number in distinct[: MOST_CLASSES + 1].tolist()]
    heads = [ast.Compare("==", value, number) for number in written]
    return Classes(column, classes, heads, [*map(str, written)])


def _constant(data: trdsl.Dataset, column: str, entity: Ids, values: Floats) -> Floats:
    of_entity = np.full(len(data.entities), np.nan)
    of_entity[entity] = values
    if len(mixed := entity[of_entity[entity] != values]):
        raise trdsl.TrdslError(
            f"{column!r} changes within the entity {data.entities[mixed.min()]!r}, so it is no "
            "class; choose another column with --label, or other entities with --entity"
        )
    return of_entity
