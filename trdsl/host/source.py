"""The contract of a derived source."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

import attrs

from trdsl.errors import suggest
from trdsl.host.installed import available
from trdsl.language import ast
from trdsl.language.spans import RuleError

if TYPE_CHECKING:
    from trdsl.arrays import Ints
    from trdsl.data.records import Records


class Takes(Enum):
    """What a keyword takes. `build` gets whole ticks, a float, a str, or tuples of floats."""

    DURATION = "a duration of 0 or more"
    NUMBER = "a number"
    TEXT = "text"
    NUMBERS = "a list of numbers"
    ROWS = "a list of lists of numbers"

    def accepts(self, value: ast.Argument) -> bool:
        if self is Takes.DURATION:
            return isinstance(value, ast.Amount) and ast.magnitude(value) >= 0
        if self in (Takes.NUMBERS, Takes.ROWS):
            item = Takes.NUMBER if self is Takes.NUMBERS else Takes.NUMBERS
            return isinstance(value, ast.List) and all(map(item.accepts, value.items))
        return isinstance(value, ast.Text if self is Takes.TEXT else ast.Number)


@attrs.frozen(kw_only=True)
class Source:
    """A derived source's signature, apart from the code that makes its records.

    `build` names a function as "module:function", and is imported only when a rule uses the
    source. It is called as `function(data, *inputs, **keywords)` with the `Dataset` and each
    input's `Records` (a list of them for a list), and returns `Records`.

    `frontier` names the function that does the same on a stream. It is called as
    `function(data, known, *inputs, **keywords)` and returns `Progress`. `known` has a time for each
    entity, and the inputs hold the records that start before it, back to the last `resume`.
    A source with no `frontier` gives its records only when the stream is closed.
    """

    summary: str
    build: str
    least_inputs: int = 1
    most_inputs: int | None = 1
    # Whether an input may be a list of sources, and whether inputs must be series.
    lists: bool = False
    series: bool = False
    keywords: Mapping[str, Takes] = attrs.field(factory=dict)
    required: tuple[str, ...] = ()
    frontier: str | None = None
    # What it does with its inputs' ends. If "read", it also gets inputs that end from `resume` on.
    ends: Literal["read", "passed on", "ignored"] = "read"
    # What it remembers of a stream without limit, unless the keyword `reach` is given and finite.
    keeps: str = ""
    reach: str | None = None

    def builder(self) -> Callable[..., Any]:
        function: Callable[..., Any] = resolve_name(self.build)
        return function


@attrs.frozen(eq=False)
class Progress:
    """What is certain of a derived source so far. The times are arrays with one for each entity.

    `records` has all that start from the last `resume` up to `frontier`; others are ignored. One
    that is still open is `ONGOING`, and must be active at least up to `frontier`.
    """

    records: "Records"
    frontier: "Ints"
    # Where building starts next time: by default at the frontier, and no later than an open record.
    resume: "Ints | None" = None
    # Whether, of the inputs seen so far, only those that start exactly at `resume` matter.
    thin: bool = False
    # For each record, the time that made it certain. By default it is the stream's present time.
    certain: "Ints | None" = None


def keyword_amounts(nodes: Iterable[ast.Node]) -> Iterator[ast.Amount]:
    """The durations in the keywords of those nodes that call an installed source."""
    for call in nodes:
        if isinstance(call, ast.Call) and (source := available("sources").get(call.function)):
            for keyword in call.keywords:
                timed = source.keywords.get(keyword.key) is Takes.DURATION
                if timed and isinstance(keyword.value, ast.Amount):
                    yield keyword.value


def call_faults(call: ast.Call) -> Iterator[RuleError]:
    """Where a call does not fit the signature of an installed source."""
    sources: dict[str, Source] = available("sources")
    if (source := sources.get(call.function)) is None:
        hint = suggest(call.function, sources) or f"the sources are {', '.join(sources)}"
        yield RuleError("unknown-source", f"unknown source {call.function!r}", call.span, hint)
        return
    for part, message, hint in _misfits(call, source):
        yield RuleError("source-argument", f"{call.function}() {message}", part.span, hint)


def _misfits(call: ast.Call, source: Source) -> Iterator[tuple[ast.Node, str, str]]:
    count = len(call.arguments)
    if count < source.least_inputs:
        yield call, "has too few sources", f"give at least {source.least_inputs}"
    if source.most_inputs is not None and count > source.most_inputs:
        yield call, "has too many sources", f"give {source.most_inputs}, and the rest as key=value"
    for argument in call.arguments:
        listed = argument.items if source.lists and isinstance(argument, ast.List) else ()
        if not all(isinstance(item, ast.Source) for item in listed or (argument,)):
            yield argument, "takes a source here", 'a name that is a number is written "12"'
    for keyword in call.keywords:
        if (takes := source.keywords.get(keyword.key)) is None:
            known = f"it takes {', '.join(source.keywords) or 'none'}"
            hint = suggest(keyword.key, source.keywords) or known
            yield keyword, f"has no keyword {keyword.key!r}", hint
        elif not takes.accepts(keyword.value):
            yield keyword, f"cannot take that {keyword.key}", f"give {takes.value}"
    for key in source.required:
        if all(keyword.key != key for keyword in call.keywords):
            yield call, f"needs {key}=", f"give {source.keywords[key].value}"
