"""A rule in plain English."""

from collections import Counter
from collections.abc import Iterable

from trdsl.language import ast
from trdsl.language.rules import Rule
from trdsl.language.scopes import anchor_of
from trdsl.language.spelling import quote
from trdsl.language.time_words import TimeWords
from trdsl.language.types import Kind, kind_of

_SIGNS = {
    Kind.VALUE: ("below", "at most", "above", "at least", "equal to", "not equal to"),
    Kind.DURATION: ("less than", "at most", "more than", "at least", "exactly", "not exactly"),
    Kind.TIME: ("before", "no later than", "after", "no earlier than", "at", "not at"),
}
_SIGN_ORDER = ("<", "<=", ">", ">=", "==", "!=")
_OPERATORS = {"+": "plus", "-": "minus", "*": "times", "/": "divided by"}
_AGGREGATES = {
    "sum": "the sum",
    "mean": "the mean",
    "min": "the lowest value",
    "max": "the highest value",
    "std": "the standard deviation",
}
_RELATIONS = {
    "before": "{a} ends before {b} starts",
    "after": "{a} starts after {b} ends",
    "meets": "{a} ends just as {b} starts",
    "met_by": "{a} starts just as {b} ends",
    "overlaps": "{a} starts before {b} and ends during it",
    "overlapped_by": "{a} starts during {b} and outlasts it",
    "starts": "{a} starts with {b} and ends first",
    "started_by": "{a} starts with {b} and outlasts it",
    "during": "{a} lies wholly inside {b}",
    "contains": "{a} wholly contains {b}",
    "finishes": "{a} starts after {b} and ends with it",
    "finished_by": "{a} starts before {b} and ends with it",
    "equals": "{a} starts and ends with {b}",
}


def in_english(rule: Rule) -> str:
    words, anchor = RuleWords(rule), anchor_of(rule)
    sampled = len(anchor.rest) == len(ast.conjuncts(rule.body))
    opening = words.source(anchor.source) + words.tag(anchor.variable)
    opening += " is measured" if sampled else " occurs"
    body = ", and ".join([opening, *map(words.condition, anchor.rest)])
    head, confidence = words.condition(rule.head), rule.confidence
    if confidence is None or confidence.percent == 100:
        return f"Whenever {body}, then {head}."
    share = f"{'at least' if confidence.at_least else 'about'} {ast.Percent(confidence.percent)}"
    return f"When {body}, then {share} of the time {head}."


class RuleWords:
    """Words for the parts of one rule. A record is called by its source: "that order"."""

    def __init__(self, rule: Rule) -> None:
        anchor = anchor_of(rule)
        self._sources = {anchor.variable: anchor.source}
        for part in rule.walk():
            if isinstance(part, ast.Match) and part.variable:
                self._sources[part.variable] = part.window.source
        self._nouns = Counter(map(_noun, self._sources.values()))
        self.time = TimeWords(rule.preamble.unit, self._name_time, len(self._sources) == 1)

    def record(self, variable: str) -> str:
        return f"that {_noun(self._sources[variable])}{self.tag(variable)}"

    def tag(self, variable: str) -> str:
        """The variable's own name, where its source alone would not tell it from another."""
        return f" ({variable})" * (self._nouns[_noun(self._sources[variable])] > 1)

    def _name_time(self, edge: ast.Edge) -> str:
        return "the end of " * edge.end + self.record(edge.variable)

    def condition(self, condition: ast.Condition) -> str:
        match condition:
            case ast.Match(window, variable, pick):
                subject = self.source(window.source)
                if variable is not None:
                    self._sources[variable] = window.source
                    subject += self.tag(variable)
                taking = f" (taking the {pick} one)" * bool(pick)
                return f"{subject} occurs {self.time.window(window)}{taking}"
            case ast.Not(ast.Match(window, _, None)):
                return f"{self.source(window.source)} does not occur {self.time.window(window)}"
            case ast.Active(window) | ast.Not(ast.Active(window)):
                verb = "is" if isinstance(condition, ast.Active) else "is not"
                return f"{self.source(window.source)} {verb} active {self.time.window(window)}"
            case ast.Not(inner):
                return f"it is not the case that {self._grouped(inner)}"
            case ast.And(parts):
                return ", and ".join(map(self.condition, parts))
            case ast.Or(parts):
                return "either " + " or ".join(map(self._grouped, parts))
            case ast.Relation(relation, a, b):
                return _RELATIONS[relation].format(a=self.record(a), b=self.record(b))
            case ast.Compare(sign, left, right):
                return f"{self._side(left, right)} is {self._against(sign, right, left)}"
        assert isinstance(condition, ast.InRange)
        low = self._against(">" if condition.low_open else ">=", condition.low, condition.value)
        high = self._against("<" if condition.high_open else "<=", condition.high, condition.value)
        return f"{self._side(condition.value, condition.low)} is {low} and {high}"

    def _grouped(self, condition: ast.Condition) -> str:
        text = self.condition(condition)
        return f"({text})" if isinstance(condition, ast.And | ast.Or) else text

    def _against(self, sign: str, value: ast.Value, other: ast.Value) -> str:
        kinds = {kind_of(value), kind_of(other)}
        kind = next((kind for kind in (Kind.TIME, Kind.DURATION) if kind in kinds), Kind.VALUE)
        return f"{_SIGNS[kind][_SIGN_ORDER.index(sign)]} {self._side(value, other)}"

    def _side(self, value: ast.Value, other: ast.Value) -> str:
        return self.value(value, timed=kind_of(other) in (Kind.TIME, Kind.DURATION))

    def value(self, value: ast.Value, timed: bool = False) -> str:
        match value:
            case ast.Number() | ast.Duration() if timed or isinstance(value, ast.Duration):
                return "minus " * (ast.magnitude(value) < 0) + self.time.length(value)
            case ast.Sample(source, at):
                return f"{self.source(source)} {self.time.at(at)}"
            case ast.Part(variable, field) | ast.Cell(variable, field):
                return f"the {quote(field)} of {self.record(variable)}"
            case ast.Aggregate(function, window):
                what, when = self.source(window.source), self.time.window(window)
                if function == "count":
                    return f"the number of times that {what} occurs {when}"
                if function == "duration":
                    return f"the time for which {what} is active {when}"
                return f"{_AGGREGATES[function]} of {what} {when}"
            case ast.Function("hour", time):
                return f"the hour of the day at {self.value(time)}"
            case ast.Function("weekday", time):
                return f"the day of the week (Monday is 1) at {self.value(time)}"
            case ast.Function(function, argument):
                words = "minus" if function == "-" else "the size of"
                return f"{words} {self._operand(argument, timed)}"
            case ast.Member(argument, (a, b, c, d)):
                shape = f"from {b} to {c}, fading out at {a} and {d}"
                return f"the degree to which {self._operand(argument, False)} lies {shape},"
            case ast.Arithmetic("-", left, right) if kind_of(right) is Kind.TIME:
                return f"the time from {self._operand(right, True)} to {self._operand(left, True)}"
            case ast.Arithmetic(sign, left, right):
                kind = kind_of(value)
                timed = timed if kind is Kind.NUMBER else sign in "+-" and kind is not Kind.VALUE
                second = self._operand(right, timed and sign in "+-")
                return f"{self._operand(left, timed)} {_OPERATORS[sign]} {second}"
        return str(value)

    def _operand(self, value: ast.Value, timed: bool) -> str:
        text = self.value(value, timed)
        return f"({text})" if isinstance(value, ast.Arithmetic) else text

    def source(self, source: ast.Argument) -> str:
        if isinstance(source, ast.List):
            together = " together" * (len(source.items) > 1)
            return _listed(map(self.source, source.items), "and") + together
        if not isinstance(source, ast.Call):
            return str(source)
        inputs = [self.source(argument) for argument in source.arguments]
        given = {keyword.key: keyword.value for keyword in source.keywords}

        def stated(key: str, form: str, timed: bool = True) -> list[str]:
            amount = given.get(key)
            return (
                [form.format(self.value(amount, timed))] if isinstance(amount, ast.Amount) else []
            )

        match source.function, inputs:
            case "any", _:
                return f"any of {_listed(inputs, 'or')}" if inputs else "any event"
            case "first", [only]:
                return f"the first {only.removeprefix('any ')}"
            case "ends", [only]:
                return f"the end of {only}"
            case "all", _:
                return f"a stretch with {_listed(inputs, 'and')} active together"
            case "episode", _:
                details = stated("within", "within {}") + stated("resolution", "in bins of {}")
                return f"the sequence ({', '.join([', then '.join(inputs), *details])})"
            case "state", [only]:
                limits = stated("min", "at least {}", False) + stated("max", "below {}", False)
                lasting = "".join(stated("lasting", " for {} or more"))
                return f"a stretch with {only} {' and '.join(limits) or 'known'}{lasting}"
        return str(source)


def _noun(source: ast.Source) -> str:
    if isinstance(source, ast.Name):
        return str(source)
    nouns = {"any": "event", "first": "first one", "ends": "end", "episode": "sequence"}
    return (nouns | {"all": "stretch", "state": "stretch"}).get(source.function, source.function)


def _listed(items: Iterable[str], last: str) -> str:
    *others, final = [*items] or ["nothing"]
    return f"{', '.join(others)} {last} {final}" if others else final
