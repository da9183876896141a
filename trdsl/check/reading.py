"""From a document to what the checks look at, going on past every fault."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import attrs

from trdsl.check.units import unit_faults
from trdsl.host.check import RuleFile
from trdsl.host.source import call_faults
from trdsl.language import ast
from trdsl.language.ast import span_of
from trdsl.language.lets import let_faults
from trdsl.language.parser import ParsedFile, parse_statements
from trdsl.language.rules import Let, Preamble, Rule, Statement, Unit
from trdsl.language.scopes import scope_faults
from trdsl.language.spans import Document, RuleError, Span
from trdsl.language.types import type_faults

if TYPE_CHECKING:
    from trdsl.data.dataset import Dataset


def read_file(
    document: Document, data: "Dataset | None" = None, unit: Unit | None = None
) -> RuleFile:
    try:
        parsed = parse_statements(document)
    except RuleError as refusal:
        parsed = ParsedFile((), (), (refusal,))
    faults = [*parsed.errors]
    preamble = _preamble([unit, *parsed.statements] if unit else parsed.statements, faults)
    statements = tuple(s.under(preamble) if isinstance(s, Rule) else s for s in parsed.statements)
    rules = []
    for rule in statements:
        if isinstance(rule, Rule):
            if found := [*scope_faults(rule), *type_faults(rule)]:
                faults += found
            else:
                rules.append(rule)
    file = RuleFile(document, statements, parsed.comments, preamble, tuple(rules), (), data)

    faults += [fault for call in file.nodes(ast.Call) for fault in call_faults(call)]
    found = [*(unit_faults(file) if data is None else _data_faults(file, data))]
    mistimed = {statement_at(file, fault.span) for fault in found if fault.code == "unit"}
    if any(isinstance(statement, Rule) for statement in mistimed):
        rules = [rule for rule in rules if rule not in mistimed]
    return attrs.evolve(file, rules=tuple(rules), faults=(*faults, *found))


def statement_at(file: RuleFile, span: Span | None) -> Statement | None:
    if span and (index := bisect_right(file.once(statement_starts), span.start)):
        statement = file.statements[index - 1]
        return statement if span.start <= span_of(statement).stop else None
    return None


def statement_starts(file: RuleFile) -> list[int]:
    return [span_of(statement).start for statement in file.statements]


def _preamble(statements: Sequence[Statement], faults: list[RuleError]) -> Preamble:
    """Leaves out the statements that cannot be kept, and adds a fault for each."""
    kept: list[Statement] = []
    firsts: dict[ast.Name | None, Statement] = {}
    for statement in statements:
        if isinstance(statement, Let | Unit):
            subject = statement.name if isinstance(statement, Let) else None
            first = firsts.setdefault(subject, statement)
            try:
                Preamble.of([first, statement])
            except RuleError as conflict:
                faults.append(conflict)
                continue
        if not isinstance(statement, Rule):
            kept.append(statement)
    preamble = Preamble.of(kept)
    endless = [*let_faults(preamble)]
    faults += endless
    return attrs.evolve(preamble, lets=()) if endless else preamble


def _data_faults(file: RuleFile, data: "Dataset") -> Iterator[RuleError]:
    from trdsl.engine.binding import data_faults
    from trdsl.engine.timeline import Timeline

    timeline = Timeline(data, file.preamble.unit)
    for rule in file.rules:
        yield from data_faults(rule, timeline)
