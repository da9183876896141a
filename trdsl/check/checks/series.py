"""Series that are used as events, and events that are used as series."""

from collections.abc import Iterator

from trdsl.check.checks.names import used_as_series
from trdsl.check.reading import statement_at
from trdsl.host.check import Check, Finding, RuleFile
from trdsl.language import ast
from trdsl.language.ast import span_of
from trdsl.language.rules import Rule


def event_as_series(file: RuleFile) -> Iterator[Finding]:
    # Data knows better: an event's rows may have values.
    if file.data is None:
        for name in used_as_series(file):
            if file.preamble.declared.get(name.text) == "event":
                hint = f"declare 'series {name}', or count its records with count({name}[...])"
                yield Finding(name, f"{name.text!r} is declared as an event, not a series", hint)


def bare_series(file: RuleFile) -> Iterator[Finding]:
    declared = file.preamble.declared
    series = {name.text for name in used_as_series(file)} | {*declared}
    series |= {*(file.data.series if file.data is not None else ())}
    series = {name for name in series if declared.get(name) != "event"}
    for match in file.nodes(ast.Match):
        source = match.window.source
        if isinstance(source, ast.Name) and source.text in series and not match.variable:
            rule = statement_at(file, span_of(match))
            assert isinstance(rule, Rule)
            if match is not ast.conjuncts(rule.body)[0] or not _reads_values(rule, source):
                piece, *others = match.window.pieces
                value = match if piece.is_point and not others else f"max({match})"
                message = f"{source.text!r} is a series, so any sample matches, whatever its value"
                yield Finding(match, message, f"to test the value, write {value}>0 or the like")


def _reads_values(rule: Rule, series: ast.Name) -> bool:
    return any(
        (isinstance(part, ast.Part) and part.part == "value")
        or (isinstance(part, ast.Sample) and part.source == series)
        or (isinstance(part, ast.Aggregate) and part.window.source == series)
        for part in rule.walk()
    )


CHECKS = {
    "event-as-series": Check("A value asked of a name declared as an event.", event_as_series),
    "bare-series": Check("A series used as a condition, with no test.", bare_series, "hint"),
}
