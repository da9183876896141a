"""Whole lines from standard input or a growing file, as they arrive."""

import os
import queue
import stat
import sys
import threading
import time
from collections.abc import Iterator
from enum import Enum
from typing import BinaryIO, cast

from trdsl.data.inputs import explained
from trdsl.data.readers.text import LONGEST_LINE
from trdsl.errors import TrdslError

_BLOCK = 1 << 20
_WAITING_BLOCKS = 16
_POLL_SECONDS = 0.02
_IDLE_SECONDS = 0.1


class Sign(Enum):
    IDLE = "nothing has come for a moment"
    REPLACED = "the file was truncated or replaced, and what follows is its new start"
    END = "the input has ended"


class Intake:
    """A thread does the reading, so that time can pass while nothing comes."""

    def __init__(self, path: str, follow: bool) -> None:
        self.name = "stdin" if path == "-" else path
        self._path = os.path.expanduser(path)
        with explained(self.name):
            self._file = _standard_input() if path == "-" else self._open()
            self.follows = follow and path != "-" and stat.S_ISREG(os.stat(self._path).st_mode)
        self._blocks: queue.Queue[bytes | Sign | TrdslError] = queue.Queue(_WAITING_BLOCKS)
        # The start of a line whose end has not come.
        self.rest = b""
        # If this many bytes are waiting, they are given together.
        self.appetite = 0

    def __iter__(self) -> Iterator[bytes | Sign]:
        threading.Thread(target=self._read, daemon=True).start()
        pieces: list[bytes] = []
        while True:
            try:
                item = self._blocks.get(timeout=_IDLE_SECONDS)
            except queue.Empty:
                item = Sign.IDLE
            if isinstance(item, bytes):
                pieces.append(item)
                wants_more = sum(map(len, pieces)) < max(_BLOCK, self.appetite)
                if wants_more and not self._blocks.empty():
                    continue
            if pieces:
                whole, newline, self.rest = b"".join([self.rest, *pieces]).rpartition(b"\n")
                pieces = []
                if len(self.rest) > LONGEST_LINE:
                    raise TrdslError(f"{self.name}: a line is longer than {LONGEST_LINE >> 20} MB")
                if newline:
                    yield whole + newline
            if isinstance(item, TrdslError):
                raise item
            if item is Sign.END:
                return
            if isinstance(item, Sign):
                yield item

    def _open(self) -> BinaryIO:
        return open(self._path, "rb", buffering=0)

    def _read(self) -> None:
        try:
            with explained(self.name):
                while (block := self._file.read(_BLOCK)) or self.follows:
                    if block:
                        self._blocks.put(block)
                    elif self._was_replaced():
                        # Lines may have been added between the last read and the replacement.
                        self._blocks.put(self._file.read())
                        self._file.close()
                        self._file = self._open()
                        self._blocks.put(Sign.REPLACED)
                    else:
                        time.sleep(_POLL_SECONDS)
                self._file.close()
            self._blocks.put(Sign.END)
        except TrdslError as error:
            self._blocks.put(error)

    def _was_replaced(self) -> bool:
        try:
            now = os.stat(self._path)
        except FileNotFoundError:
            return False
        same = os.path.samestat(now, os.fstat(self._file.fileno()))
        # A writer may go on with the old file until it has begun the new one.
        return now.st_size < self._file.tell() if same else now.st_size > 0


def _standard_input() -> BinaryIO:
    """Unbuffered, since Python cannot exit while a thread waits on a buffered reader."""
    return cast(BinaryIO, getattr(sys.stdin.buffer, "raw", sys.stdin.buffer))
