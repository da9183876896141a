"""Times that no data could give a meaning to."""

from collections.abc import Iterator

from trdsl.host.check import RuleFile
from trdsl.host.source import keyword_amounts
from trdsl.language import ast
from trdsl.language.spans import RuleError
from trdsl.language.types import time_amounts


def unit_faults(file: RuleFile) -> Iterator[RuleError]:
    if (file.preamble.unit and not file.preamble.in_steps) or not file.nodes(ast.Duration):
        return
    amounts = [a for a in _amounts(file) if 0 < abs(ast.magnitude(a)) < float("inf")]
    durations = [amount for amount in amounts if isinstance(amount, ast.Duration)]
    numbers = [amount for amount in amounts if isinstance(amount, ast.Number)]
    if file.preamble.in_steps:
        for duration in durations:
            message = "under 'unit step', time has no other unit"
            yield RuleError("unit", message, duration.span, "write a number of steps")
    elif len(numbers) <= len(durations):
        for number in numbers:
            size = ast.Number(abs(number.value))
            hint = f"write {size}s, {size}m, {size}h or {size}d, or add the line 'unit 1m'"
            message = f"{size} has no unit, though other times here have one"
            yield RuleError("unit", message, number.span, hint)
    else:
        for duration in durations:
            message = "this time has a unit, though the others here are bare numbers"
            hint = "say what 1 means: add a line such as 'unit 1m'"
            yield RuleError("unit", message, duration.span, hint)


def _amounts(file: RuleFile) -> Iterator[ast.Amount]:
    for rule in file.rules:
        yield from time_amounts(rule)
    yield from keyword_amounts(file.nodes(ast.Call))
