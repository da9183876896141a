"""Labels that do not tell rules apart."""

from collections.abc import Iterator

from trdsl.host.check import Check, Finding, RuleFile
from trdsl.language.ast import span_of
from trdsl.language.rules import Rule


def repeated_label(file: RuleFile) -> Iterator[Finding]:
    firsts: dict[str, Rule] = {}
    for rule in file.statements:
        if isinstance(rule, Rule) and rule.label is not None:
            first, span = firsts.setdefault(rule.label, rule), span_of(rule)
            if first is not rule:
                label = span._replace(
                    stop=span.document.text.rindex(":", 0, span_of(rule.body).start)
                )
                message = f"the label {rule.label!r} is used on line {span_of(first).line} too"
                yield Finding(label, message, "give each rule a label of its own")


CHECKS = {"repeated-label": Check("Two rules with one label.", repeated_label, "error")}
