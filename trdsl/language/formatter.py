"""A rule file in canonical form, with its comments and its groups of lines."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trdsl.language import ast
from trdsl.language.limits import LINE_LENGTH
from trdsl.language.parser import collecting_later, parse_statements
from trdsl.language.printer import show_conjunct, show_notes
from trdsl.language.rules import Declaration, Let, Rule, Statement
from trdsl.language.spans import Document, RuleError, Span
from trdsl.language.spelling import quote

_INDENT = "    "


class _Chunk(NamedTuple):
    """Text that is never broken, the node that it starts with, and its depth on a new line."""

    text: str
    node: ast.Node
    depth: int = 1


def format_rules(text: str, line_length: int = LINE_LENGTH) -> str:
    """The canonical form of a rule file's text. Raises `RuleError` if it cannot be parsed."""
    return format_document(Document("<rule>", text), line_length)


@collecting_later()
def format_document(document: Document, line_length: int) -> str:
    parsed = parse_statements(document, keep_going=False)
    comments, text = list(reversed(parsed.comments)), document.text
    blocks: list[tuple[Span, str]] = []
    for statement in parsed.statements:
        span, own = ast.span_of(statement), []
        while comments and comments[-1].start < span.start:
            blocks.append((comments[-1], comments.pop().text))
        while comments and text.find("\n", span.stop, comments[-1].start) < 0:
            own.append(comments.pop())
        formatted = "\n".join(_lines(statement, own, line_length))
        if formatted != span.text:
            _require_same(formatted, statement)
        blocks.append((span, formatted))
    blocks += [(comment, comment.text) for comment in reversed(comments)]

    lines, previous = [], None
    for span, block in blocks:
        if previous and text.count("\n", previous.stop, span.start) > 1:
            lines.append("")
        lines += block.split("\n")
        previous = span
    newline = "\r\n" if re.match(r"[^\r\n]*\r\n", document.raw) else "\n"
    return "".join(line + newline for line in lines)


def wrapped(statement: Statement) -> str:
    """A statement's canonical text, on several lines if it is long."""
    return "\n".join(_lines(statement, [], LINE_LENGTH))


def _lines(statement: Statement, comments: list[Span], width: int) -> list[str]:
    whole = str(statement)
    if not comments and len(whole) <= width:
        return [whole]
    notes = show_notes(statement) if isinstance(statement, Rule) else ""
    if not comments and len(whole) - len(notes) <= width:
        return [whole]
    chunks = _chunks(statement, width)
    beside, below = _place(comments, chunks)
    one_each = isinstance(statement, Rule) and (
        len(whole) - len(notes) > width or any(beside[:-1]) or any(below[1:])
    )
    lines, is_open = below[0], False
    for chunk, comment, following in zip(chunks, beside, below[1:], strict=True):
        if is_open and (isinstance(statement, Rule) or len(lines[-1]) + len(chunk.text) < width):
            lines[-1] += f" {chunk.text}"
        else:
            lines.append(_INDENT * chunk.depth + chunk.text)
        if chunk is chunks[-1]:
            lines[-1] += notes
        if comment:
            lines[-1] += f"  {comment}"
        lines += [_INDENT + each for each in following]
        is_open = not (one_each or comment or following)
    return lines


def _place(comments: list[Span], chunks: list[_Chunk]) -> tuple[list[str], list[list[str]]]:
    """The comment beside each chunk; and those above the first, then those below each."""
    starts = [ast.span_of(chunk.node).start for chunk in chunks] if comments else []
    beside = [""] * len(chunks)
    below: list[list[str]] = [[] for _ in range(len(chunks) + 1)]
    for comment in comments:
        index = max(bisect_right(starts, comment.start) - 1, 0)
        line_start = comment.start - comment.column + 1
        follows_code = comment.document.text[line_start : comment.start].strip()
        if index == len(chunks) - 1:
            # Below the last chunk, a comment would seem to be the next statement's.
            below[index] += filter(None, [beside[index]])
            beside[index] = comment.text
        elif follows_code and not beside[index] and not below[index + 1]:
            beside[index] = comment.text
        else:
            below[index + 1].append(comment.text)
    return beside, below


def _chunks(statement: Statement, width: int) -> list[_Chunk]:
    """Without the notes. Those follow the last chunk, and do not count towards a width."""
    match statement:
        case Declaration(kind, names):
            return _listed(f"{kind} ", names, "")
        case Let(name, ast.Call(function, arguments, keywords)) if arguments or keywords:
            return _listed(f"let {name} = {function}(", arguments + keywords, ")")
        case Rule(body, head, confidence, _, label):
            opening = "" if label is None else f"{quote(label)}: "
            ending = f" {confidence}" if confidence else ""
            first, *rest = [
                *_joined(ast.conjuncts(body), "&", opening, "", 1, width),
                *_joined(ast.conjuncts(head), "&", "-> ", ending, 1, width),
            ]
            return [first._replace(depth=0), *rest]
    return [_Chunk(str(statement), statement, 0)]


def _listed(opening: str, items: Sequence[ast.Node], ending: str) -> list[_Chunk]:
    chunks = [_Chunk(f"{item},", item) for item in items[:-1]]
    first, *rest = [*chunks, _Chunk(f"{items[-1]}{ending}", items[-1])]
    return [_Chunk(opening + first.text, first.node, 0), *rest]


def _joined(
    parts: Sequence[ast.Condition], sign: str, opening: str, ending: str, depth: int, width: int
) -> Iterator[_Chunk]:
    """A chunk for each condition, and more for a group in brackets that is too long."""
    for index, part in enumerate(parts):
        before = f"{sign} " if index else opening
        after = ending if index == len(parts) - 1 else ""
        text = f"{before}{show_conjunct(part)}{after}"
        inner = part.condition if isinstance(part, ast.Not) else part
        if len(_INDENT * depth + text) <= width or not isinstance(inner, ast.And | ast.Or):
            yield _Chunk(text, part, depth)
            continue
        left, right = ("!(", ")") if inner is not part else ("(", ")")
        if isinstance(part, ast.And):
            left = right = ""
        within = "&" if isinstance(inner, ast.And) else "|"
        first, *rest = _joined(
            inner.conditions, within, before + left, right + after, depth + 1, width
        )
        yield _Chunk(first.text, part, depth)
        yield from rest


def _require_same(formatted: str, statement: Statement) -> None:
    """Canonical text can be longer or deeper than what was written, and so pass a limit."""
    if parse_statements(Document("", formatted)).statements != (statement,):
        message = "this statement is too near a limit to be formatted"
        raise RuleError("limit", message, statement.span, "make it simpler")
