"""From text to rules."""

import functools
import gc
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import attrs

from trdsl.errors import TrdslError
from trdsl.language import lexer, limits
from trdsl.language.builder import Builder
from trdsl.language.lalr import Stuck, Tree, tree_of
from trdsl.language.lets import let_faults
from trdsl.language.rules import Preamble, Rule, RuleSet, Statement
from trdsl.language.scopes import scope_faults
from trdsl.language.spans import Document, RuleError, Span
from trdsl.language.spelling import is_bare
from trdsl.language.types import type_faults

Rules = str | os.PathLike[str] | Rule | Iterable[Rule]

# A miner's rules have few shapes. Long statements are rare, and their trees too large to keep.
_remembered_tree, _MOST_REMEMBERED_TOKENS = functools.lru_cache(1024)(tree_of), 300


@attrs.frozen
class ParsedFile:
    """The statements that could be read, in order, and an error for each that could not."""

    statements: tuple[Statement, ...]
    comments: tuple[Span, ...]
    errors: tuple[RuleError, ...]


@contextmanager
def collecting_later() -> Iterator[None]:
    """Python would search a growing tree for cycles again and again, and it has none."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@collecting_later()
def parse(text: str | os.PathLike[str], path: str = "<rule>") -> RuleSet:
    """The rules in some text, or in the file at a `Path`. Raises `RuleError` at the first fault."""
    document = Document(path, text) if isinstance(text, str) else read_document(text)
    parsed = parse_statements(document, keep_going=False)
    preamble = Preamble.of(parsed.statements)
    for fault in let_faults(preamble):
        raise fault
    rules = [s.under(preamble) for s in parsed.statements if isinstance(s, Rule)]
    for rule in rules:
        validate(rule)
    return RuleSet(tuple(rules), preamble)


def unit_option(unit: str) -> Preamble:
    """What `--unit` stands for: a file's `unit` line."""
    return parse(f"unit {unit}", "--unit").preamble


def as_rules(rules: Rules) -> Sequence[Rule]:
    if isinstance(rules, str | os.PathLike):
        return parse(rules)
    listed = list(rules) if isinstance(rules, Iterable) else [rules]
    for rule in listed:
        if not isinstance(rule, Rule):
            raise TrdslError(f"{rule!r} is not a Rule; trdsl.parse makes rules from text")
        validate(rule)
    return listed


def validate(rule: Rule) -> None:
    """Raise the rule's first fault of scope or type."""
    rule.once(_raise_first_fault)


def _raise_first_fault(rule: Rule) -> None:
    for find in (scope_faults, type_faults):
        for fault in find(rule):
            raise fault


def read_document(path: str | os.PathLike[str]) -> Document:
    try:
        with Path(path).open("rb") as file:
            return read_stream(file, str(path))
    except OSError as error:
        raise TrdslError(f"{path}: cannot read the rule file: {error.strerror}") from error


def read_stream(stream: BinaryIO, path: str) -> Document:
    reader = io.TextIOWrapper(stream, encoding="utf-8", newline="")
    try:
        return Document(path, reader.read(limits.FILE_CHARACTERS + 1))
    except UnicodeDecodeError as error:
        raise TrdslError(f"{path}: not UTF-8 text; save the rule file as UTF-8") from error
    finally:
        reader.detach()


def parse_statements(document: Document, keep_going: bool = True) -> ParsedFile:
    """Read the syntax alone. Scopes and types are not checked. Raises if the file is too large."""
    if len(document.raw) > limits.FILE_CHARACTERS:
        message = f"a rule file may have {limits.FILE_CHARACTERS:,} characters at most"
        raise RuleError("limit", message, Span(Document(document.path, ""), 0, 0), "split it")
    statements: list[Statement] = []
    comments: list[Span] = []
    errors: list[RuleError] = []
    for tokens in lexer.statements(document, comments):
        try:
            statements.append(Builder(tokens).statement(_tree(tokens)))
        except RuleError as error:
            if not keep_going:
                raise
            errors.append(error.with_traceback(None))
        if len(errors) > limits.SYNTAX_ERRORS:
            message = f"more than {limits.SYNTAX_ERRORS:,} statements cannot be read"
            raise RuleError("limit", message, errors[0].span, "is this a rule file?")
    return ParsedFile(tuple(statements), tuple(comments), tuple(errors))


def _tree(tokens: lexer.Tokens) -> Tree:
    kinds = tuple(tokens.kinds)
    try:
        tree = (tree_of if len(kinds) > _MOST_REMEMBERED_TOKENS else _remembered_tree)(kinds)
    except Stuck as stuck:
        from trdsl.language.syntax_errors import unexpected

        _check_names(tokens, stuck.index + 1)
        raise unexpected(tokens, stuck.index, stuck.expected) from None
    if not tokens.document.text.isascii():
        _check_names(tokens, len(kinds))
    if len(kinds) > limits.NESTING:
        _check_nesting(tree, tokens)
    return tree


def _check_names(tokens: lexer.Tokens, count: int) -> None:
    for index, word in enumerate(tokens.words[:count]):
        if not word.isascii() and tokens.kinds[index] == "NAME" and not is_bare(word):
            from trdsl.language.syntax_errors import not_a_name

            raise not_a_name(tokens.span(index, index)) from None


def _check_nesting(tree: Tree, tokens: lexer.Tokens) -> None:
    level = [tree]
    for _ in range(limits.NESTING):
        level = [child for above in level for child in above.children if child and child.children]
        if not level:
            return
    hint = f"the limit is {limits.NESTING} levels of brackets and operators"
    span = tokens.span(level[0].first, level[0].last)
    raise RuleError("limit", "this is nested too deeply", span, hint)
