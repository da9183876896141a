"""Comments of the form `# trdsl: ignore[name]`, beside a statement or above it."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from trdsl.check.reading import statement_at, statement_starts
from trdsl.host.check import RuleFile
from trdsl.language.ast import span_of
from trdsl.language.spans import Span

# No command can use a file that has one of these faults, so `check` never passes it.
FATAL = frozenset(
    {
        "circular-let",
        "confidence-range",
        "limit",
        "no-anchor",
        "no-rules",
        "rebound-variable",
        "repeated-let",
        "syntax",
        "type",
        "unbound-variable",
        "unit",
        "unreadable",
    }
)

_DIRECTIVE = re.compile(r"#\s*trdsl:\s*(?:ignore\s*\[([^]#]*)\])?")


class Ignore(NamedTuple):
    comment: Span
    names: tuple[str, ...]
    # Where the statement starts that it is for.
    target: int | None


def ignores(file: RuleFile) -> Iterator[Ignore]:
    starts = file.once(statement_starts)
    for comment in file.comments:
        for directive in _DIRECTIVE.finditer(comment.text):
            index = bisect_right(starts, comment.start)
            target = starts[index] if index < len(starts) else None
            if index:
                stop = span_of(file.statements[index - 1]).stop
                if stop > comment.start or file.document.locate(stop)[0] == comment.line:
                    target = starts[index - 1]
            yield Ignore(comment, tuple((directive[1] or "").replace(",", " ").split()), target)


def is_silenced(file: RuleFile, name: str, span: Span) -> bool:
    statement = statement_at(file, span)
    return bool(statement and (span_of(statement).start, name) in file.once(_silenced))


def _silenced(file: RuleFile) -> set[tuple[int | None, str]]:
    return {(each.target, name) for each in ignores(file) for name in {*each.names} - FATAL}
