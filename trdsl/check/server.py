"""The language server: diagnostics, formatting, hover and completion."""

import asyncio
import re
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from trdsl.check.completion import completions
from trdsl.check.reading import read_file, statement_at
from trdsl.check.runner import Diagnostic, check_document
from trdsl.check.settings import Settings, SettingsFinder
from trdsl.errors import TrdslError
from trdsl.language.ast import span_of
from trdsl.language.english import in_english
from trdsl.language.formatter import format_document
from trdsl.language.rules import Rule
from trdsl.language.spans import Document, RuleError, Span

_PAUSE_IN_TYPING = 0.1
_SEVERITIES = {
    "error": lsp.DiagnosticSeverity.Error,
    "warning": lsp.DiagnosticSeverity.Warning,
    "hint": lsp.DiagnosticSeverity.Information,
}
_KINDS = {
    "name": lsp.CompletionItemKind.Variable,
    "function": lsp.CompletionItemKind.Function,
    "keyword": lsp.CompletionItemKind.Keyword,
}
_TYPED = re.compile(r'(?:[^"]|"(?:[^"\\]|\\.)*")*?("(?:[^"\\]|\\.)*|[^\s"&|!()[\]{},:<>=+*/-]*)')

server = LanguageServer("trdsl", version("trdsl"), lsp.TextDocumentSyncKind.Full)


@server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
def opened(params: lsp.DidOpenTextDocumentParams) -> None:
    _publish(params.text_document.uri)


@server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
async def changed(params: lsp.DidChangeTextDocumentParams) -> None:
    await asyncio.sleep(_PAUSE_IN_TYPING)
    uri = params.text_document.uri
    if server.workspace.get_text_document(uri).version == params.text_document.version:
        _publish(uri)


@server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
def closed(params: lsp.DidCloseTextDocumentParams) -> None:
    server.text_document_publish_diagnostics(
        lsp.PublishDiagnosticsParams(params.text_document.uri, [])
    )


@server.feature(lsp.TEXT_DOCUMENT_FORMATTING)
def formatting(params: lsp.DocumentFormattingParams) -> list[lsp.TextEdit]:
    uri = params.text_document.uri
    document = _document(uri)
    try:
        formatted = format_document(document, _settings(uri).line_length)
    except TrdslError:
        # The diagnostics say why.
        return []
    whole = _range(Span(document, 0, len(document.text)))
    return [] if formatted == document.raw else [lsp.TextEdit(whole, formatted)]


@server.feature(lsp.TEXT_DOCUMENT_HOVER)
def hover(params: lsp.HoverParams) -> lsp.Hover | None:
    document = _document(params.text_document.uri)
    file, offset = read_file(document), _offset(document, params.position)
    rule = statement_at(file, Span(document, offset, offset))
    if not isinstance(rule, Rule) or rule not in file.rules:
        return None
    try:
        text = lsp.MarkupContent(lsp.MarkupKind.PlainText, in_english(rule))
    except RuleError:
        return None
    return lsp.Hover(text, _range(span_of(rule)))


@server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=['"']))
def completion(params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    document = _document(params.text_document.uri)
    offset = _offset(document, params.position)
    line_start = document.text.rfind("\n", 0, offset) + 1
    typed = _TYPED.fullmatch(document.text, line_start, offset)
    start = typed.start(1) if typed else offset
    # An editor may have closed the quotes already.
    in_quotes = document.text.startswith('"', start, offset) and document.text[offset:][:1] == '"'
    replaced = _range(Span(document, start, offset + in_quotes))
    return [
        lsp.CompletionItem(
            text, kind=_KINDS[kind], detail=detail, text_edit=lsp.TextEdit(replaced, text)
        )
        for text, (kind, detail) in completions(document, offset).items()
    ]


def _publish(uri: str) -> None:
    document = _document(uri)
    try:
        found = check_document(document, _settings(uri))
    except TrdslError as error:
        found = [Diagnostic("settings", "error", str(error), "", Span(document, 0, 0))]
    diagnostics = [
        lsp.Diagnostic(
            _range(each.span), each.sentence, _SEVERITIES[each.severity], each.code, source="trdsl"
        )
        for each in found
    ]
    current = server.workspace.get_text_document(uri).version
    server.text_document_publish_diagnostics(
        lsp.PublishDiagnosticsParams(uri, diagnostics, current)
    )


def _document(uri: str) -> Document:
    return Document(uri, server.workspace.get_text_document(uri).source)


def _settings(uri: str) -> Settings:
    path = to_fs_path(uri)
    return SettingsFinder().for_file(Path(path)) if path else Settings()


def _range(span: Span) -> lsp.Range:
    return lsp.Range(_position(span.document, span.start), _position(span.document, span.stop))


def _position(document: Document, offset: int) -> lsp.Position:
    line, column = document.locate(offset)
    before = document.text[offset - column + 1 : offset]
    return lsp.Position(line - 1, server.workspace.position_codec.client_num_units(before))


def _offset(document: Document, position: lsp.Position) -> int:
    starts = document.line_starts
    if position.line >= len(starts) - 1:
        return len(document.text)
    offset, units = starts[position.line], 0
    while units < position.character and offset < starts[position.line + 1] - 1:
        units += server.workspace.position_codec.client_num_units(document.text[offset])
        offset += 1
    return offset
