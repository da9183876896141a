"""Names that a file's own declarations leave out, or give two meanings."""

import functools
import re
from collections.abc import Iterator

from trdsl.errors import suggest
from trdsl.host.check import Check, Finding, RuleFile
from trdsl.language import ast
from trdsl.language.rules import Let

# Each suggestion compares a name with every declared one.
_COMPARISONS = 200_000
_DECLARING = re.compile(r"\s*(event|series|let)\b")


def undeclared_name(file: RuleFile) -> Iterator[Finding]:
    if not file.preamble.declared or _has_unread_declaration(file):
        return
    lets = [statement.name.text for statement in file.statements if isinstance(statement, Let)]
    known = {*file.preamble.declared, *lets}
    # With data, a name that it lacks has been reported already.
    reported = {fault.span for fault in file.faults if fault.code == "unknown-name"}
    series = {name.text for name in used_as_series(file)}

    @functools.cache
    def hint(name: ast.Name) -> str:
        affordable = hint.cache_info().currsize * len(known) < _COMPARISONS
        kind = "series" if name.text in series else "event"
        return (affordable and suggest(name.text, known)) or f"add the line '{kind} {name}'"

    for name in file.nodes(ast.Name):
        if name.text not in known and name.span not in reported:
            yield Finding(name, f"{name.text!r} is not declared", hint(name))


def conflicting_name(file: RuleFile) -> Iterator[Finding]:
    events = {*file.preamble.events}
    for name in file.preamble.series:
        if name in events:
            message = f"{name.text!r} is declared as an event and as a series"
            yield Finding(name, message, "keep one; a series can be used as an event too")
    for let in file.preamble.lets:
        if kind := file.preamble.declared.get(let.name.text):
            message = f"this let hides the {kind} {let.name.text!r}"
            yield Finding(let.name, message, "give the let another name")


def used_as_series(file: RuleFile) -> list[ast.Name]:
    """Each mention of a name that asks for its values."""
    reads = map(ast.series_read, (*file.nodes(ast.Sample), *file.nodes(ast.Aggregate)))
    return [read.source for read in reads if read and isinstance(read.source, ast.Name)]


def _has_unread_declaration(file: RuleFile) -> bool:
    document = file.document
    return any(
        _DECLARING.match(document.text, document.line_starts[fault.span.line - 1])
        for fault in file.faults
        if fault.code == "syntax" and fault.span
    )


CHECKS = {
    "undeclared-name": Check(
        "A name that is not declared, in a file that declares any.", undeclared_name, "error"
    ),
    "conflicting-name": Check("A name that is given two meanings.", conflicting_name),
}
