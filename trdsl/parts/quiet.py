"""Keeping the parts of a data set from warning as if each were all of it."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from trdsl.errors import notices

_thread = threading.local()


@contextmanager
def no_warnings() -> Iterator[None]:
    """Drops those of this thread."""
    notices.addFilter(_is_heard)
    _thread.is_quiet = True
    try:
        yield
    finally:
        _thread.is_quiet = False


def _is_heard(record: logging.LogRecord) -> bool:
    return record.levelno < logging.WARNING or not getattr(_thread, "is_quiet", False)


@contextmanager
def each_notice_once() -> Iterator[None]:
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        new = record.getMessage() not in said
        said.add(record.getMessage())
        return new

    notices.addFilter(is_new)
    try:
        yield
    finally:
        notices.removeFilter(is_new)
