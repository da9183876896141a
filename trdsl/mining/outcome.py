"""What a run of a miner ends with: a rule file, and word of what was left out."""

from collections.abc import Iterable

import attrs

from trdsl.errors import notices
from trdsl.language import ast
from trdsl.language.rules import Preamble, Rule, RuleSet
from trdsl.mining.tally import Tally


@attrs.frozen
class Outcome:
    rules: RuleSet
    interrupted: bool


def report(tally: Tally, printed: int) -> None:
    for why in sorted(tally.shortcuts):
        notices.warning(f"the search was cut short: {why}")
    if printed:
        return
    removals = sorted((-count, reason) for reason, count in tally.removals.items() if count)
    if removals:
        count, reason = removals[0]
        notices.warning(f"no rules found; {reason} removed the most candidates ({-count:,})")
    else:
        notices.warning("no rules found; the data gave the miner no candidates")


def as_file(rules: list[Rule], known_series: Iterable[str]) -> RuleSet:
    """The rules under a preamble that declares the names and `let`s they use, and no others."""
    merged = RuleSet.of(rules).preamble
    names: set[str] = set()
    pending: list[ast.Node] = [side for rule in rules for side in (rule.body, rule.head)]
    while pending:
        for part in pending.pop().walk():
            if isinstance(part, ast.Name) and part.text not in names:
                names.add(part.text)
                pending += filter(None, [merged.definitions.get(part.text)])
    plain = sorted(names - merged.definitions.keys())
    series = {*known_series, *(name.text for name in merged.series)}
    preamble = Preamble(
        merged.unit,
        tuple(ast.Name(name) for name in plain if name not in series),
        tuple(ast.Name(name) for name in plain if name in series),
        tuple(let for let in merged.lets if let.name.text in names),
    )
    return RuleSet(tuple(attrs.evolve(rule, preamble=preamble) for rule in rules), preamble)
