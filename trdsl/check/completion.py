"""What a user may want to type next. It works from tokens, since the rule is not yet whole."""

from collections.abc import Iterator

from trdsl.host.installed import available
from trdsl.language import ast, lexer
from trdsl.language.spans import Document, RuleError, Span
from trdsl.language.spelling import KEYWORDS


def completions(document: Document, offset: int) -> dict[str, tuple[str, str]]:
    """Each text, with its kind and a few words about it."""
    found = dict.fromkeys(sorted(KEYWORDS), ("keyword", ""))
    found |= dict.fromkeys((*ast.FUNCTIONS, "active"), ("function", ""))
    found |= {name: ("function", source.summary) for name, source in available("sources").items()}
    comments: list[Span] = []
    try:
        for statement in lexer.statements(document, comments):
            for index, role in _names(statement):
                name = statement.span(index, index)
                if not name.start <= offset <= name.stop and (role or name.text not in found):
                    found[name.text] = "name", role
    except RuleError:
        return {}
    return {} if any(each.start < offset <= each.stop for each in comments) else found


def _names(statement: lexer.Tokens) -> Iterator[tuple[int, str]]:
    """The place of each name, with the keyword that declares it, if any."""
    first, *rest = statement.words
    for index, following in enumerate([*rest, ""]):
        if statement.kinds[index] in ("NAME", "STRING"):
            if first in ("event", "series") or (first == "let" and index == 1):
                yield index, first
            elif following == "[" or (first == "let" and following not in ("(", "=")):
                yield index, ""
