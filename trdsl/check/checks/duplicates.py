"""Rules that are written twice."""

from collections.abc import Hashable, Iterator

from trdsl.check.forms import forms
from trdsl.host.check import Check, Finding, RuleFile
from trdsl.language.ast import span_of
from trdsl.language.normal import Form


def originals(file: RuleFile) -> dict[Hashable, Form]:
    """The first rule of each identity."""
    firsts: dict[Hashable, Form] = {}
    for form in file.once(forms):
        firsts.setdefault(form.identity, form)
    return firsts


def duplicate_rule(file: RuleFile) -> Iterator[Finding]:
    firsts = file.once(originals)
    for form in file.once(forms):
        if (first := firsts[form.identity].rule) is not form.rule:
            message = f"this rule repeats the one on line {span_of(first).line}"
            if first.confidence != form.rule.confidence:
                message += ", with another confidence"
            yield Finding(form.rule, message, "delete one of them")


CHECKS = {"duplicate-rule": Check("A rule that is written twice.", duplicate_rule)}
