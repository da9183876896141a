"""Saying what is wrong with a token that the grammar cannot take, and how to mend it."""

from collections.abc import Collection

from trdsl.language.lexer import OPENS_STATEMENT, Tokens
from trdsl.language.spans import RuleError, Span
from trdsl.language.spelling import KEYWORDS

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_OPERATORS = {
    "&&": "write '&'",
    "||": "write '|'",
    "=>": "write '->' between body and head, or '>=' to compare",
    "=<": "write '<='",
    "<>": "write '!='",
    "->>": "write '->'",
    "//": "a comment starts with '#'",
}
_WORDS = {"and": "write '&'", "or": "write '|'", "not": "write '!'", "then": "write '->'"}
_CHARACTERS = {
    '"': "close the quotes on the same line",
    "'": 'names and text go in straight double quotes: "like this"',
    **dict.fromkeys("“”„\u2018\u2019", 'use straight double quotes: "like this"'),
    **dict.fromkeys("\u2013\u2014\u2212", "write a plain '-'"),
    "∞": "write 'inf'",
    "∧": "write '&'",
    "\u2228": "write '|'",
    **dict.fromkeys("¬~", "write '!'"),
    **dict.fromkeys("⇒⟶", "write '->'"),
    "\0": "save the rule file as UTF-8 text",
    "\u200b": "delete this zero-width space",
    "\ufeff": "delete this byte-order mark",
    "\u00d7": "write '*'",
    ";": "put each rule on a line of its own",
    "=": "write '==' to compare",
}


def unexpected(tokens: Tokens, index: int, expected: Collection[str]) -> RuleError:
    """The error for the token at `index`, or for the statement's end if that is past the last."""
    hint = _for_context(tokens, index, expected)
    if index == len(tokens.words):
        end = tokens.span(-1, -1)
        return RuleError(
            "syntax", "the statement ends too soon", end._replace(start=end.stop), hint
        )
    span = tokens.span(index, index)
    pair = tokens.document.text[span.start : span.start + 2]
    hint = _OPERATORS.get(pair) or _for_token(tokens, index) or hint
    return RuleError("syntax", f"unexpected {span.text[:40]!r}", span, hint)


def not_a_name(span: Span) -> RuleError:
    hint = next(
        (_CHARACTERS[char] for char in span.text if char in _CHARACTERS),
        "put a name with such characters in double quotes",
    )
    return RuleError("syntax", f"{span.text[:40]!r} is not a name", span, hint)


def _for_token(tokens: Tokens, index: int) -> str:
    word, kind = tokens.words[index], tokens.kinds[index]
    previous, before = (tokens.words[index - 1], tokens.kinds[index - 1]) if index else ("", "")
    if hint := _OPERATORS.get(tokens.span(max(index - 1, 0), index).text):
        return hint
    if hint := _WORDS.get(word.lower()) or _WORDS.get(previous.lower()):
        return hint
    if word.endswith("%") and previous in (">", ">=", "≥"):
        return f"a floor on the confidence is written 'at least {word}'"
    if word in ("<", "<=", ">", ">=") and previous == "]":
        return "a comparison has two sides; a range is written E[t] in [1,5]"
    if kind in ("STRAY", "EQUAL") and word[0] in _CHARACTERS:
        return _CHARACTERS[word[0]]
    if before in ("NUMBER", "DURATION") and kind == "NAME":
        return "a duration has no space, and one of the units ns, us, ms, s, m, h, d, w"
    for each in (word, previous):
        if each in KEYWORDS and (word == "[" or previous in ("", "&", "|", "->", "!", ",")):
            return f'{each} is a keyword; as a name it is written "{each}"'
    if word == "[" and before == "NUMBER":
        return f'a name that is a number is written "{previous}"'
    if kind == before == "NAME":
        return "put a name with spaces in double quotes"
    return ""


def _for_context(tokens: Tokens, index: int, expected: Collection[str]) -> str:
    if "NAME" in expected and not {"_ARROW", "$END"} & {*expected}:
        return "a name, a number or a condition should come here"
    unclosed: list[str] = []
    for word in tokens.words[:index]:
        if word in _CLOSERS:
            unclosed.append(_CLOSERS[word])
        elif word in _CLOSERS.values() and unclosed:
            unclosed.pop()
    if unclosed:
        return f"is a {unclosed[-1]!r} missing?"
    if index and tokens.kinds[0] in OPENS_STATEMENT:
        return "the forms are 'unit 1m', 'event A, B', 'series E' and 'let name = any(A, B)'"
    if "_ARROW" not in tokens.kinds[:index]:
        return "a rule is 'body -> head', with '&' between conditions"
    return "a head's conditions are joined by '&'; a confidence and {notes} may follow"
