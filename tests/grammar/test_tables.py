import json
from pathlib import Path

import lark
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trdsl_grammar
from trdsl.language import lexer
from trdsl.language.lalr import Stuck, Tree, tree_of
from trdsl.language.spans import Document
from trdsl_grammar.compile import compiled, lark_parser

LARK = lark_parser()
LINES = [
    line
    for path in sorted((Path(__file__).parents[1] / "cases").glob("*.trl"))
    for line in path.read_text("utf-8").splitlines()
] + [
    "unit 1h30m",
    "unit step",
    'x: "a \\" b"[t] → तापमान[t]≤.5e-3 at least 99 % {a=[1,[2%,-3%],], b="c",}',
    'A[t] & t."org:group"≠"A" -> -member(E[t],[1,2,3,inf])>0 & before.x[t] 0.5 {}',
]


def plain(tree, words=None):
    if isinstance(tree, lark.Token):
        return tree.type, str(tree)
    if isinstance(tree, Tree) and not tree.children:
        return tree.data, words[tree.first]
    return tree and (str(tree.data), [plain(child, words) for child in tree.children])


def ours(text):
    try:
        for tokens in lexer.statements(Document("", text), []):
            return plain(tree_of(tokens.kinds), tokens.words)
    except Stuck:
        return None


def larks(text):
    try:
        return plain(LARK.parse(text))
    except lark.UnexpectedInput:
        return None


def test_the_shipped_tables_are_those_of_the_grammar():
    shipped = json.loads(trdsl_grammar.TABLES.read_bytes())
    assert shipped == compiled(), "run python -m trdsl_grammar.compile"


def test_a_changed_grammar_takes_effect_without_new_tables(tmp_path, monkeypatch):
    stale = tmp_path / "tables.json"
    stale.write_text('{"checksum": 0}')
    monkeypatch.setattr(trdsl_grammar, "TABLES", stale)
    assert trdsl_grammar.tables.__wrapped__() == compiled()


def test_the_grammar_has_no_conflicts(caplog, monkeypatch):
    monkeypatch.setattr(lark.logger, "propagate", True)
    with caplog.at_level("DEBUG", "lark"):
        lark_parser()
    assert "conflict" not in caplog.text


@pytest.mark.parametrize("line", LINES[::10] + LINES[-4:])
def test_the_trees_are_larks(line):
    assert ours(line) == larks(line) is not None


@settings(max_examples=500)
@given(st.sampled_from(LINES), st.integers(0, 80), st.integers(0, 3), st.data())
def test_damaged_lines_are_read_as_lark_reads_them(line, at, cut, data):
    put = data.draw(st.text('[](){},.:&|!<>=+-*/%"\\# 05emtasé→', max_size=3))
    text = f"{line[: at + 1]}{put}{line[at + 1 + cut :]}"
    assert ours(text) == larks(text)
