"""Holding back the notices of a piece of work, to drop them or to pass each of them on once."""

import functools
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from trdsl.errors import notices

# Each notice's level and text.
Heard = list[tuple[int, str]]

# The lists of this thread, the innermost first, each with the least level that it takes.
_holders: ContextVar[tuple[tuple[int, Heard], ...]] = ContextVar("holders", default=())


@contextmanager
def notices_held(least: int = logging.INFO) -> Iterator[Heard]:
    """This thread's notices of that level or more go into the list, and nowhere else."""
    notices.addFilter(_is_not_held)
    if least == logging.INFO and not notices.isEnabledFor(least):
        notices.setLevel(least)
    token = _holders.set(((least, heard := Heard()), *_holders.get()))
    try:
        yield heard
    finally:
        _holders.reset(token)


# For a part of a data set, which would warn as if it were all of it.
no_warnings = functools.partial(notices_held, logging.WARNING)


def pass_on(heard: Heard) -> None:
    for level, message in heard:
        notices.log(level, message)


@contextmanager
def each_notice_once() -> Iterator[None]:
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        # A worker may be a thread of this process, and what it holds has not been said.
        new = _is_not_held(record) and record.getMessage() not in said
        said.update([record.getMessage()] * new)
        return new

    notices.addFilter(is_new)
    try:
        yield
    finally:
        notices.removeFilter(is_new)


def _is_not_held(record: logging.LogRecord) -> bool:
    for least, heard in _holders.get():
        if record.levelno >= least:
            heard.append((record.levelno, record.getMessage()))
            return False
    return True
