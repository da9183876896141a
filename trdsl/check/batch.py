"""Checking all the files that a user names."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from trdsl.check.paths import document_at, rule_files
from trdsl.check.runner import Diagnostic, check_document
from trdsl.check.settings import SettingsFinder
from trdsl.errors import TrdslError, counted
from trdsl.host.check import SEVERITIES
from trdsl.language.rules import Unit
from trdsl.language.spans import Document, Span

if TYPE_CHECKING:
    from trdsl.data.dataset import Dataset


class Outcome(NamedTuple):
    diagnostics: list[Diagnostic]
    summary: str
    status: int


def check_paths(
    paths: Sequence[str], strict: bool, data: "Dataset | None", unit: Unit | None
) -> Outcome:
    finder = SettingsFinder()
    files = rule_files(paths, finder)
    diagnostics, status = [], 0
    for path in files:
        try:
            document = document_at(path)
        except TrdslError as error:
            message = str(error).removeprefix(f"{path}: ")
            span = Span(Document(str(path), ""), 0, 0)
            diagnostics.append(Diagnostic("unreadable", "error", message, "", span))
            status = 2
            continue
        settings = finder.for_file(path)
        found = check_document(document, settings, data, unit)
        failing = ("error", "warning") if strict or settings.strict else ("error",)
        status = max(status, any(diagnostic.severity in failing for diagnostic in found))
        diagnostics += found
    counts = Counter(diagnostic.severity for diagnostic in diagnostics)
    tally = ", ".join(counted(counts[s], s) for s in SEVERITIES if counts[s])
    summary = f"{counted(len(files), 'file')}: {tally or 'no faults'}"
    return Outcome(diagnostics, summary, int(status))
