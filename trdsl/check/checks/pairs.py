"""Rules that follow from another, or that cannot hold beside another."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice

from trdsl.check.checks.duplicates import originals
from trdsl.check.checks.logic import flaws
from trdsl.check.checks.windows import with_empty_windows
from trdsl.check.forms import proofs
from trdsl.check.neighbours import Entry, Neighbours
from trdsl.check.ranges import may_clash, may_imply
from trdsl.host.check import Check, Finding, RuleFile
from trdsl.language.ast import span_of
from trdsl.language.normal import Form

# The proofs that may be tried for a file's rules in all, and for each of them at the least.
_PROOFS, _PROOFS_EACH = 5000, 2
# An estimate is rounded, and leaves out its own undecided activations.
_SLACK = Decimal(5)


def implied_rule(file: RuleFile) -> Iterator[Finding]:
    neighbours, proof = file.once(_neighbours), file.once(proofs)
    sources: dict[int, Form] = {}

    def worth_trying(entry: Entry, other: Entry) -> bool:
        floor, wanted = _floor(other.form), _floor(entry.form)
        return (
            (floor == 100 or (wanted is not None and (floor or -1) >= wanted))
            and may_imply(other.head, entry.head, all_needed=False)
            and may_imply(entry.body, other.body)
            and not _rests_on(other.form, entry.form, sources)
        )

    if all(_floor(entry.form) is None for entry in neighbours.entries):
        return
    # Of two rules that imply each other, the later is reported.
    for entry in reversed(neighbours.entries):
        form = entry.form
        others = (other.form for other in neighbours.of(entry) if worth_trying(entry, other))
        for other in islice(others, _allowance(neighbours)):
            if proof.misses_too(form, other) and (
                _floor(other) == 100 or proof.hits_too(other, form)
            ):
                sources[id(form)] = other
                message = f"this rule follows from the one on line {span_of(other.rule).line}"
                yield Finding(form.rule, message, "data that keeps that rule cannot break this one")
                break


def contradictory_rules(file: RuleFile) -> Iterator[Finding]:
    neighbours, proof = file.once(_neighbours), file.once(proofs)
    reported = set()

    def worth_trying(entry: Entry, other: Entry) -> bool:
        return (
            may_clash(entry.head, other.head)
            and may_imply(entry.body, other.body)
            and _share(entry.form) + _share(other.form) > 100
            and (_floor(other.form) == 100 or may_imply(other.body, entry.body))
        )

    for entry in neighbours.entries:
        form = entry.form
        others = (other.form for other in neighbours.of(entry) if worth_trying(entry, other))
        for other in islice(others, _allowance(neighbours)):
            first, last = sorted((form.rule, other.rule), key=lambda rule: span_of(rule).start)
            if (
                id(last) not in reported
                and proof.never_both_hit(form, other)
                and proof.fires_too(form, other)
                and (_floor(other) == 100 or proof.fires_too(other, form))
            ):
                reported.add(id(last))
                message = f"this rule contradicts the one on line {span_of(first).line}"
                yield Finding(last, message, "they fire together, and no activation can hit both")


def _neighbours(file: RuleFile) -> Neighbours:
    settled = {id(flaw.form.rule) for flaw in file.once(flaws) if "holds" in flaw.check}
    settled |= file.once(with_empty_windows)
    forms = [form for form in file.once(originals).values() if id(form.rule) not in settled]
    anchors = Counter(form.anchor for form in forms)
    return Neighbours(form for form in forms if anchors[form.anchor] > 1)


def _allowance(neighbours: Neighbours) -> int:
    return max(_PROOFS_EACH, _PROOFS // len(neighbours.entries))


def _floor(form: Form) -> Decimal | None:
    """The confidence that a rule demands. An estimate demands none."""
    if (confidence := form.rule.confidence) is None:
        return Decimal(100)
    return confidence.percent if confidence.at_least else None


def _share(form: Form) -> Decimal:
    """The least confidence that a rule may be taken to claim."""
    stated = form.rule.confidence
    return stated.percent - _SLACK * (not stated.at_least) if stated else Decimal(100)


def _rests_on(form: Form | None, base: Form, sources: dict[int, Form]) -> bool:
    for _ in range(50):
        if (form := sources.get(id(form))) is None or form is base:
            break
    return form is base


CHECKS = {
    "implied-rule": Check("A rule that follows from another.", implied_rule),
    "contradictory-rules": Check("Two rules that cannot both hold.", contradictory_rules, "error"),
}
