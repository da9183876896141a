"""Formatting all the files that a user names."""

import sys
from collections.abc import Sequence

from trdsl.check.paths import STANDARD_INPUT, document_at, rule_files
from trdsl.check.settings import SettingsFinder
from trdsl.check.wording import without_commands
from trdsl.errors import TrdslError, counted, notices, printable
from trdsl.files import write_atomically
from trdsl.language.formatter import format_document


def format_paths(paths: Sequence[str], write: bool, diff: bool) -> int:
    """Gives the exit status. A file that cannot be parsed is left as it is, and the rest go on."""
    finder = SettingsFinder()
    files = rule_files(paths, finder)
    changed = failed = 0
    for path in files:
        line_length = finder.for_file(path).line_length
        try:
            document = document_at(path)
            formatted = format_document(document, line_length)
            if write and path == STANDARD_INPUT:
                sys.stdout.buffer.write(formatted.encode())
            elif write and formatted != document.raw:
                write_atomically(path, formatted)
        except TrdslError as error:
            notices.error(without_commands(str(error)))
            failed += 1
            continue
        if formatted != document.raw:
            changed += 1
            if diff:
                _print_diff(document.path, document.raw, formatted)
            elif not write:
                print(without_commands(f"would reformat {printable(document.path)}"))
    counts = {
        "reformatted" if write else "to reformat": changed,
        "unchanged": len(files) - changed - failed,
        "not formatted": failed,
    }
    notices.info(", ".join(f"{counted(n, 'file')} {what}" for what, n in counts.items() if n))
    return 2 if failed else int(changed > 0 and not write)


def _print_diff(path: str, old: str, new: str) -> None:
    import difflib

    before, after = (text.removesuffix("\n").split("\n") for text in (old, new))
    lines = [*difflib.unified_diff(before, after, path, path, lineterm="")]
    for line in lines or [f"{path}: no line break at the end"]:
        shown = "\t".join(map(printable, line.removesuffix("\r").split("\t")))
        print(without_commands(shown))
