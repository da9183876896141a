"""Carrying notices from the workers to the user, who hears each of them once."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from trdsl.errors import notices

# Each notice's level and text.
Heard = list[tuple[int, str]]

_holder: ContextVar[Heard | None] = ContextVar("holder", default=None)


@contextmanager
def notices_held() -> Iterator[Heard]:
    """This thread's notices go into the list, and nowhere else."""
    notices.addFilter(_is_not_held)
    if not notices.isEnabledFor(logging.INFO):
        notices.setLevel(logging.INFO)
    token = _holder.set(heard := Heard())
    try:
        yield heard
    finally:
        _holder.reset(token)


def _is_not_held(record: logging.LogRecord) -> bool:
    if (heard := _holder.get()) is not None:
        heard.append((record.levelno, record.getMessage()))
    return heard is None


class Relay:
    """As a filter of the client's notices, it knows what has been said there too."""

    def __init__(self) -> None:
        self._said, self._relayed = set[str](), set[str]()

    def pass_on(self, heard: Heard) -> None:
        for level, message in heard:
            if message not in self._said:
                notices.log(level, message)
                self._relayed.add(message)

    def filter(self, record: logging.LogRecord) -> bool:
        # A worker may be a thread of this process.
        if _holder.get() is None:
            self._said.add(record.getMessage())
        return record.getMessage() not in self._relayed
