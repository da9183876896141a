"""From the grammar's tree to the AST. This is where conditions and values are told apart."""

import json
from decimal import Decimal
from typing import Any

from trdsl.errors import suggest
from trdsl.language import ast, limits, rules
from trdsl.language.lalr import Tree
from trdsl.language.lexer import Tokens
from trdsl.language.printer import PARTS
from trdsl.language.spans import RuleError, Span, quoting_hint
from trdsl.language.spelling import quote, read_seconds

# A tree, or None. The grammar, not the type checker, knows which stands where.
Syntax = Any

_ASCII = {"≤": "<=", "≥": ">=", "≠": "!="}


class Builder:
    def __init__(self, tokens: Tokens) -> None:
        self._document, self._words, self._matches = tokens.document, tokens.words, tokens.matches

    def statement(self, tree: Syntax) -> rules.Statement:
        span = self.span(tree)
        match tree.data, tree.children:
            case "unit", [_, token] if self.word(token) == "step":
                return rules.Unit(None, span=span)
            case "unit", [_, Tree("DURATION") as token] if self.duration(token).seconds:
                return rules.Unit(self.duration(token), span=span)
            case "unit", [_, token]:
                raise self.error(token, "not a unit", "write a duration such as 1m, or 'step'")
            case "declaration", [kind, *names]:
                return rules.Declaration(self.word(kind), tuple(map(self.name, names)), span=span)
            case "let", [_, name, source]:
                return rules.Let(self.name(name), self.source(source), span=span)
        label, body, head, confidence, notes = tree.children
        return rules.Rule(
            self.condition(body),
            self.condition(head),
            self.confidence(confidence) if confidence else None,
            self.keywords(notes.children[:-1]) if notes else (),
            self.name(label).text if label else None,
            span=span,
        )

    def confidence(self, tree: Syntax) -> rules.Confidence:
        floor, token = tree.children[0], tree.children[-1]
        number = self.number(token).value
        if token.data == "NUMBER":
            meant = ast.Percent(number * 100 if number <= 1 else number)
            raise self.error(token, "a confidence is a percentage", f"did you mean {meant}?")
        return rules.Confidence(number, floor is not None, span=self.span(tree))

    def condition(self, tree: Syntax) -> ast.Condition:
        span = self.span(tree)
        match tree.data, tree.children:
            case "group", [_, inner, _]:
                return self.condition(inner)
            case "window", _:
                return ast.Match(self.window(tree), span=span)
            case "both", parts:
                return ast.conjunction(*map(self.condition, parts), span=span)
            case "either", parts:
                built = map(self.condition, parts)
                flat = (c.conditions if isinstance(c, ast.Or) else (c,) for c in built)
                return ast.Or(tuple(c for group in flat for c in group), span=span)
            case "negate_condition", [_, inner]:
                return ast.Not(self.condition(inner), span=span)
            case "compare", [left, sign, right]:
                operator = _ASCII.get(self.word(sign)) or self.word(sign)
                return ast.Compare(operator, self.value(left), self.value(right), span=span)
            case "in_range", [value, Tree("piece", [above, low, below, Tree() as high]), _]:
                value, least, most = map(self.value, (value, low, high))
                return ast.InRange(value, least, most, bool(above), bool(below), span=span)
            case "in_range", [_, piece, _]:
                raise self.error(piece, "a range has two ends", "write it as [2,5] or [2,<5]")
            case "relate", [left, relation, right]:
                first, second = self.variable(left), self.variable(right)
                return ast.Relation(self.word(relation), first, second, span=span)
            case "bind", [window, variable, None]:
                return ast.Match(self.window(window), self.variable(variable), span=span)
            case "bind", [window, word, variable]:
                if (pick := self.word(word)) not in ("first", "last"):
                    raise self.error(word, f"unexpected '{pick}'", "write 'as first' or 'as last'")
                return ast.Match(self.window(window), self.variable(variable), pick, span=span)
            case "call", _ if self.word(tree) == "active":
                return ast.Active(self.window(self.only_argument(tree)), span=span)
            case "name", _:
                raise self.error(tree, "a name needs a time", f"write {self.name(tree)}[t]")
        hint = quoting_hint(self.span(tree)) or "compare it, or give it a window"
        raise self.error(tree, "this is not a condition", hint)

    def value(self, tree: Syntax) -> ast.Value:
        if tree.data in ("number", "infinity"):
            return self.number(tree)
        span = self.span(tree)
        match tree.data, tree.children:
            case "group", [_, inner, _]:
                return self.value(inner)
            case "duration", [token]:
                return self.duration(token)
            case "name", [Tree("STRING") as token]:
                return ast.Text(self.text(token), span=span)
            case "name", [token]:
                variable, _, field = self.word(token).partition(".")
                if field and field not in PARTS:
                    return ast.Cell(variable, field, span=span)
                return ast.Part(variable, field or "start", span=span)
            case "column", [variable, column]:
                return ast.Cell(self.variable(variable), self.text(column), span=span)
            case "negate_value", [_, inner]:
                if isinstance(value := self.value(inner), ast.Amount):
                    return ast.negated(value, span)
                return ast.Function("-", value, span=span)
            case "arithmetic", [left, sign, right]:
                return ast.Arithmetic(self.word(sign), *map(self.value, (left, right)), span=span)
            case "window", [source, piece, *others]:
                if len(others) > 1 or not (point := self.piece(piece)).is_point:
                    hint = "give one time, or use mean(), min() or max()"
                    raise self.error(tree, "a window has no single value", hint)
                return ast.Sample(self.source(source), point.low, span=span)
            case "call", _:
                return self.function(tree)
        raise self.error(tree, "this is not a value", "conditions are joined by '&' or '|'")

    def function(self, tree: Syntax) -> ast.Value:
        span = self.span(tree)
        function, (token, *arguments, _) = self.word(tree), tree.children
        if function in ast.AGGREGATES:
            return ast.Aggregate(function, self.window(self.only_argument(tree)), span=span)
        if function not in ast.FUNCTIONS:
            hint = (
                suggest(function, ast.FUNCTIONS) or f"the functions are {', '.join(ast.FUNCTIONS)}"
            )
            raise self.error(token, f"unknown function '{function}'", hint)
        if function != "member":
            return ast.Function(function, self.value(self.only_argument(tree)), span=span)
        match arguments:
            case [argument, Tree("list", [_, *items, _])] if len(items) == 4:
                corners = tuple(c for c in map(self.value, items) if isinstance(c, ast.Number))
                numbers = [corner.value for corner in corners]
                if len(corners) == 4 and numbers == sorted(numbers):
                    return ast.Member(self.value(argument), corners, span=span)
        message = "member() takes a value and four numbers in rising order"
        raise self.error(tree, message, "as in member(E[t],[1,2,3,4])")

    def only_argument(self, call: Syntax) -> Syntax:
        arguments = call.children[1:-1]
        if len(arguments) != 1 or arguments[0].data == "keyword":
            raise self.error(call, f"{self.word(call)}() takes one argument", "give exactly one")
        return arguments[0]

    def window(self, tree: Syntax) -> ast.Window:
        if tree.data != "window":
            raise self.error(tree, "a window should come here", "such as B[t-5,t]")
        source, *pieces, _ = tree.children
        return ast.Window(self.source(source), tuple(map(self.piece, pieces)), span=self.span(tree))

    def piece(self, tree: Syntax) -> ast.Piece:
        above, low, below, high = tree.children
        if above and not high:
            hint = f"write [>{self.edge(low)},{self.edge(low).variable}+inf]"
            raise self.error(tree, "this window has no upper edge", hint)
        first = self.edge(low)
        last = self.edge(high) if high else first
        return ast.Piece(first, last, bool(above), bool(below), span=self.span(tree))

    def edge(self, tree: Syntax) -> ast.Edge:
        moment, sign, size = tree, None, None
        while moment.data == "group":
            moment = moment.children[1]
        if moment.data == "arithmetic":
            moment, sign, size = moment.children
        if moment.data == "name" and moment.children[0].data == "NAME":
            variable, _, part = self.word(moment).partition(".")
            if part in ("", "start", "end"):
                if sign is None:
                    return ast.Edge(variable, end=part == "end", span=self.span(tree))
                summed = sign.data in ("PLUS", "MINUS")
                if summed and isinstance(amount := self.value(size), ast.Amount):
                    offset = amount if sign.data == "PLUS" else ast.negated(amount, amount.span)
                    return ast.Edge(variable, offset, part == "end", span=self.span(tree))
        hint = "write a variable plus or minus one duration: t, t-5, u.end+1h, t+inf"
        raise self.error(tree, "this is not a window's edge", hint)

    def source(self, tree: Syntax) -> ast.Source:
        if tree.data == "name":
            return self.name(tree)
        arguments = tree.children[1:-1]
        return ast.Call(
            self.word(tree),
            tuple(self.argument(a, names=True) for a in arguments if a.data != "keyword"),
            self.keywords([a for a in arguments if a.data == "keyword"]),
            span=self.span(tree),
        )

    def keywords(self, trees: list[Syntax]) -> tuple[ast.Keyword, ...]:
        found: dict[str, ast.Keyword] = {}
        for tree in trees:
            key, value = self.text(tree.children[0].children[0]), tree.children[1]
            if key in found:
                raise self.error(tree, f"{quote(key)} is given twice", "keep one")
            found[key] = ast.Keyword(key, self.argument(value, names=False), span=self.span(tree))
        return tuple(found.values())

    def argument(self, tree: Syntax, names: bool) -> ast.Argument:
        span = self.span(tree)
        match tree.data, tree.children:
            case "name" | "call", _ if names:
                return self.source(tree)
            case "name", _:
                return ast.Text(self.text(tree.children[0]), span=span)
            case "list", [_, *items, _]:
                return ast.List(tuple(self.argument(item, names) for item in items), span=span)
            case "percent", [minus, token]:
                number = self.number(token).value
                return ast.Percent(number.copy_negate() if minus else number, span=span)
            case "number" | "infinity" | "duration" | "negate_value", _:
                if isinstance(amount := self.value(tree), ast.Amount):
                    return amount
        hint = "write a name, a number, a duration, text or a list"
        raise self.error(tree, "this cannot stand here", hint)

    def variable(self, part: Syntax) -> str:
        token = part.children[0] if part.data == "name" else part
        if token.data != "NAME" or "." in (word := self.word(token)):
            raise self.error(part, "a variable should come here", "a word with no dot, such as u")
        return str(word)

    def name(self, tree: Syntax) -> ast.Name:
        return ast.Name(self.text(tree.children[0]), span=self.span(tree))

    def text(self, token: Tree) -> str:
        """A name or a text, without its quotes."""
        word = self._words[token.first]
        try:
            return json.loads(word, strict=False) if token.data == "STRING" else word
        except json.JSONDecodeError:
            raise self.error(token, "a bad escape in quotes", r"write \\ for a backslash") from None

    def number(self, token: Tree) -> ast.Number:
        digits = self.short(token).rstrip("% ")
        exponent = digits.lower().partition("e")[2]
        if exponent and abs(int(exponent)) > limits.NUMBER_EXPONENT:
            hint = f"an exponent may be {limits.NUMBER_EXPONENT} at most"
            raise RuleError("limit", "this number is out of range", self.span(token), hint)
        return ast.Number(Decimal(digits), span=self.span(token))

    def duration(self, token: Tree) -> ast.Duration:
        return ast.Duration(read_seconds(self.short(token)), span=self.span(token))

    def short(self, token: Tree) -> str:
        if len(word := self._words[token.first]) > limits.NUMBER_CHARACTERS:
            hint = f"the limit is {limits.NUMBER_CHARACTERS} characters"
            raise RuleError("limit", "this number is too long", self.span(token), hint)
        return word

    def word(self, part: Tree) -> Any:
        """The first that it has."""
        return self._words[part.first]

    def span(self, part: Tree) -> Span:
        # Every node has one, and `Span(...)` would take twice as long.
        start, stop = self._matches[part.first].start(), self._matches[part.last].end()
        return tuple.__new__(Span, (self._document, start, stop))

    def error(self, part: Syntax, message: str, hint: str) -> RuleError:
        return RuleError("syntax", message, self.span(part), hint)
