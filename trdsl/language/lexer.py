"""Cutting a file's tokens into statements, so that a fault in one leaves the rest readable."""

import functools
import re
from collections.abc import Iterator

from trdsl.language import limits
from trdsl.language.spans import Document, RuleError, Span
from trdsl_grammar import tables

_JOINERS = {"AMPERSAND", "VBAR", "_ARROW"}
_LEADS_ON = {*_JOINERS, "COLON", "COMMA"}
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
OPENS_STATEMENT = {"UNIT", "EVENT", "SERIES", "LET"}


class Tokens:
    """Parallel lists. A kind is the grammar's name for a word, or else `STRAY`."""

    __slots__ = ("document", "kinds", "matches", "words")

    def __init__(self, document: Document, start: int, stop: int) -> None:
        literals = tables()["literals"]
        self.document = document
        self.matches = list(_scanner().finditer(document.text, start, stop))
        self.words: list[str] = list(map(re.Match.group, self.matches))
        self.kinds: list[str] = [
            literals.get(word) or match.lastgroup or "STRAY"
            for word, match in zip(self.words, self.matches, strict=True)
        ]

    def span(self, first: int, last: int) -> Span:
        return Span(self.document, self.matches[first].start(), self.matches[last].end())

    def pop(self) -> Span:
        span = self.span(-1, -1)
        del self.matches[-1], self.words[-1], self.kinds[-1]
        return span

    def extend(self, more: "Tokens") -> None:
        self.matches += more.matches
        self.words += more.words
        self.kinds += more.kinds


def statements(document: Document, comments: list[Span]) -> Iterator[Tokens]:
    """Each statement's tokens. Adds to `comments` on the way."""
    statement: Tokens | None = None
    depth, has_arrow = 0, False
    for text in re.finditer(r"\S(?:.*\S)?", document.text):
        if text.end() - text.start() > limits.LINE_CHARACTERS:
            raise _too_long(Span(document, text.start(), text.start() + 1))
        line = Tokens(document, *text.span())
        if line.kinds[-1] == "COMMENT":
            comments.append(line.pop())
            if not line.kinds:
                continue
        arrow = "_ARROW" in line.kinds
        if statement and _continues(statement, line, depth, has_arrow and arrow):
            statement.extend(line)
        else:
            if statement:
                yield statement
            statement, depth, has_arrow = line, 0, False
        if len(statement.kinds) > limits.STATEMENT_TOKENS:
            raise _too_long(statement.span(0, 0))
        depth += sum(filter(None, map(_DEPTH.get, line.words)))
        has_arrow |= arrow
    if statement:
        yield statement


def _continues(statement: Tokens, line: Tokens, depth: int, second_arrow: bool) -> bool:
    # A second arrow or a keyword starts anew even inside brackets, so that one left open does
    # not swallow the rest of the file.
    if second_arrow or line.kinds[0] in OPENS_STATEMENT:
        return False
    return depth > 0 or statement.kinds[-1] in _LEADS_ON or line.kinds[0] in _JOINERS


@functools.cache
def _scanner() -> re.Pattern[str]:
    patterns = "|".join(f"(?P<{name}>{pattern})" for name, pattern in tables()["patterns"])
    # Brackets and commas are most of a file, and start no longer token. A quote that is left open
    # takes the rest of its line.
    return re.compile(rf'(?=\S)(?:[][(),&]|{patterns}|".*|.)')


def _too_long(span: Span) -> RuleError:
    hint = (
        f"the limits are {limits.STATEMENT_TOKENS:,} words and signs, "
        f"and {limits.LINE_CHARACTERS:,} characters to a line"
    )
    return RuleError("limit", "this statement is too long", span, hint)
