"""The draws of a sampled base rate, as a table that can go to the parts where they land."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
import polars as pl

from trdsl.arrays import Ints
from trdsl.data.column import Column
from trdsl.data.dataset import Dataset
from trdsl.data.joined_columns import JoinedColumns
from trdsl.data.labels import Labels
from trdsl.data.records import NO_ROW, Records
from trdsl.engine.base_rate import Odds, in_fixed_order
from trdsl.engine.frames import Frame
from trdsl.engine.logic import all_of
from trdsl.engine.planner import Parts
from trdsl.language import ast
from trdsl.language.joins import free_variables
from trdsl.language.rules import Rule
from trdsl.parts.job import Loaded


def drawn(loaded: Loaded, rule: Rule, places: Ints) -> pl.DataFrame:
    """The part's activations at those places, with all that the head reads of their records.

    `draw` numbers them from 0. One has several rows if its body holds through records that tie.
    """
    verdicts, data = loaded.verdicts(rule), loaded.data
    frame = verdicts.matched(in_fixed_order(verdicts)[places])
    table: dict[str, Any] = {"draw": frame.origin.read(), "entity": frame.entity}
    table |= {"first": data.first[frame.entity], "last": data.last[frame.entity]}
    table["anchor"] = frame[verdicts.parts.variable].start.read()
    for variable, columns in _read(verdicts.parts, data).items():
        bound = frame[variable].records.take(frame[variable].place.read())
        value = np.full(len(bound), np.nan) if bound.value is None else bound.value
        table |= {f"{variable} start": bound.start, f"{variable} end": bound.ends}
        table[f"{variable} value"] = value
        rows = np.full(len(bound), NO_ROW) if bound.row is None else bound.row
        for name in columns:
            table[f"{variable} number {name}"], table[f"{variable} text {name}"] = _cells(
                data.columns[name], rows
            )
    return pl.DataFrame(table)


def judged(loaded: Loaded, tables: Mapping[int, pl.DataFrame]) -> dict[int, Odds]:
    """How each rule's head fares at its table's `moment`s."""
    data, cells = loaded.data, _Cells(loaded.data)
    rules = loaded.job.rules
    frames = {i: _frame(table, Parts.of(rules[i]), data, cells) for i, table in tables.items()}
    loaded = attrs.evolve(loaded, data=attrs.evolve(data, columns=cells.joined()))
    odds = {}
    for index, frame in frames.items():
        verdicts = loaded.verdicts(rules[index])
        truth = all_of(verdicts.planner.conjunction(verdicts.parts.head), frame)
        firsts = np.flatnonzero(np.diff(tables[index]["draw"].to_numpy(), prepend=-1))
        odds[index] = Odds.of_draws(np.maximum.reduceat(truth, firsts))
    return odds


class _Cells:
    """A dataset's columns, and after their rows those of the draws."""

    def __init__(self, data: Dataset) -> None:
        self._own = data.columns
        everything = [*data.own.values(), *data.shared.values()]
        self._own_rows = self._rows = sum(len(r) for r in everything if r.row is not None)
        self._tables: list[tuple[slice, Mapping[str, Column]]] = []

    def add(self, columns: Mapping[str, Column], count: int) -> Ints:
        self._tables.append((slice(self._rows, self._rows + count), columns))
        self._rows += count
        return np.arange(self._rows - count, self._rows)

    def joined(self) -> Mapping[str, Column]:
        return JoinedColumns([(slice(0, self._own_rows), self._own), *self._tables], self._rows)


def _frame(table: pl.DataFrame, parts: Parts, data: Dataset, cells: _Cells) -> Frame:
    entity, bound = table["entity"].to_numpy(), {}
    for variable, names in _read(parts, data).items():
        rows = cells.add({n: _column(table, variable, n, data) for n in names}, len(table))
        start, end, value = (table[f"{variable} {f}"].to_numpy() for f in ("start", "end", "value"))
        bound[variable] = Records(len(data.entities), entity, start, end, value, rows)
    frame = Frame.of(parts.variable, bound.pop(parts.variable), slice(0, len(table)))
    for variable, records in bound.items():
        frame = frame.binding(variable, records, np.arange(len(table)))
    return frame.moved((table["moment"] - table["anchor"]).to_numpy())


def _read(parts: Parts, data: Dataset) -> dict[str, set[str]]:
    """The body's variables that the head uses, each with the columns of its row that it reads."""
    head = ast.conjunction(*parts.head)
    cells = [n for n in head.walk() if isinstance(n, ast.Cell) and n.column in data.columns]
    return {
        variable: {cell.column for cell in cells if cell.variable == variable}
        for variable in sorted({parts.variable, *free_variables(head)})
    }


def _cells(column: Column, rows: Ints) -> tuple[Any, pl.Series]:
    numbers, codes = np.full(len(rows), np.nan), np.full(len(rows), -1)
    known = rows != NO_ROW
    if column.numbers is not None:
        numbers[known] = column.numbers[rows[known]]
    if column.codes is not None:
        codes[known] = column.codes[rows[known]]
    return numbers, pl.Series([*column.labels, None], dtype=pl.String).gather(codes)


def _column(table: pl.DataFrame, variable: str, name: str, data: Dataset) -> Column:
    kind, labels = data.columns[name], Labels()
    numbers = None if kind.numbers is None else table[f"{variable} number {name}"].to_numpy()
    codes = None if kind.codes is None else labels.encode(table[f"{variable} text {name}"])
    return Column(numbers, codes, tuple(labels.texts()))
