"""What trdsl tells its user: errors that stop the work, and notices that do not."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

# The command line shows INFO and above. A Python program sees warnings unless it asks for more.
notices = logging.getLogger("trdsl")


class TrdslError(ValueError):
    """Input that cannot be used. The message says where, what, and what to do."""


@contextmanager
def in_file(name: str) -> Iterator[None]:
    """Puts a file's name before the errors of code that does not know it."""
    try:
        yield
    except TrdslError as error:
        raise TrdslError(f"{name}: {error}") from None


def suggest(word: str, choices: Iterable[str]) -> str:
    """A question that offers the nearest choice, or nothing when none is near."""
    import difflib

    by_folded = {choice.casefold(): choice for choice in choices}
    folded = word.casefold()
    nearest = difflib.get_close_matches(folded, by_folded, n=1) or [
        choice for choice in by_folded if choice.endswith("." + folded)
    ]
    return f"did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def counted(count: object, noun: str) -> str:
    """As in "1 rule" and "2,000 rules". A count that is no `int` is written as it prints."""
    shown = f"{count:,}" if isinstance(count, int) else str(count)
    return f"{shown} {noun}{'s' * (shown != '1')}"


def first_few(names: Sequence[str], most: int = 12) -> str:
    """With commas between them, and dots for any that are left out."""
    return ", ".join(names[:most]) + ", ..." * (len(names) > most) or "none"


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
