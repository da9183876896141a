"""Following an input to its end: alerts out, checkpoints saved, and a replay passed over."""

import time
import zlib
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import attrs

from trdsl.data.times import unit_seconds
from trdsl.engine.monitor.alerts import Alerts
from trdsl.engine.monitor.intake import Intake, Sign
from trdsl.engine.monitor.lines import Lines
from trdsl.engine.monitor.monitor import Monitor
from trdsl.errors import TrdslError, notices

# A row takes a moment to arrive, so the wall clock is followed from this far behind.
_GRACE = timedelta(seconds=1)
_SAVE_SECONDS = 1.0
# Saving takes at most one part in this many of the time.
_SAVE_SHARE = 10
_BYTES_A_ROW = 32


@attrs.frozen
class Mark:
    """The start of an input: its length in bytes, and their checksum."""

    size: int = 0
    crc32: int = 0

    def after(self, block: bytes) -> "Mark":
        return Mark(self.size + len(block), zlib.crc32(block, self.crc32))


class Follower:
    """`emit` must have made its alerts safe when it returns, since a checkpoint may follow."""

    def __init__(
        self, monitor: Monitor, intake: Intake, emit: Callable[[Alerts], None], live: bool
    ) -> None:
        self._monitor, self._intake, self._emit, self._live = monitor, intake, emit, live
        self._begin()
        # What the checkpoint has read: up to its first row, which identifies the input, and all.
        position = monitor.position if isinstance(monitor.position, dict) else {}
        self._replay = [Mark(*position[key]) for key in ("opening", "read") if key in position]
        self._held = b""
        self._next_save, self._unsaved = 0.0, False
        # Set this to save and return at the next chance, without ending the data.
        self.stopping = False

    def run(self) -> None:
        for item in self._intake:
            if isinstance(item, bytes):
                self._take(self._past_replay(item) if self._replay else item)
            elif item is Sign.REPLACED:
                notices.info(f"{self._intake.name}: {item.value}")
                self._take_rest()
                self._begin()
            elif self._live and self._monitor.reading.readings and not self._replay:
                self._emit(alerts := self._monitor.advance(self._wall_clock()))
                self._unsaved |= bool(alerts)
            if self.stopping:
                break
            if time.monotonic() >= self._next_save:
                self._save()
        self._save()
        if self.stopping:
            return
        # A last line with no end may be incomplete, so no checkpoint has it.
        self._take_rest()
        self._emit(self._monitor.close())
        if self._monitor.bad and not self._monitor.reading.readings:
            raise TrdslError(f"{self._intake.name}: no row could be read")

    def _begin(self) -> None:
        self._lines = Lines(self._monitor, self._intake.name)
        self._opening: Mark | None = None
        self._read = Mark()

    def _take(self, block: bytes) -> None:
        if block:
            if self._opening is None:
                self._opening = self._opening_in(block)
            self._emit(self._lines.push(block))
            self._intake.appetite = _BYTES_A_ROW * self._monitor.carried
            if self._live and self._monitor.reading.readings:
                # Times that have no wall clock are refused now, and not at the first pause.
                self._wall_clock()
            self._read, self._unsaved = self._read.after(block), True

    def _opening_in(self, block: bytes) -> Mark | None:
        """The first line if it is JSON, or else the first two."""
        wanted = 1 if block.startswith(b"{") else 2 - self._lines.count
        *lines, _ = block.split(b"\n", wanted)
        return self._read.after(b"\n".join([*lines, b""])) if len(lines) == wanted else None

    def _take_rest(self) -> None:
        self._end_replay()
        rest, self._intake.rest = self._intake.rest, b""
        self._take(self._held + (rest and rest + b"\n"))
        self._held, self._replay = b"", []

    def _past_replay(self, block: bytes) -> bytes:
        """The part of a block that the checkpoint has not had."""
        if len(self._replay) == 2:
            opening, block, self._held = self._replay[0], self._held + block, b""
            if len(block) < opening.size and block.count(b"\n") < 2 - block.startswith(b"{"):
                self._held = block
                return b""
            if Mark().after(block[: opening.size]) != opening:
                notices.info(f"{self._intake.name}: new input, which goes on from the checkpoint")
                self._replay = []
                return block
            self._opening = self._replay.pop(0)
        [read] = self._replay
        old, new = block[: read.size - self._read.size], block[read.size - self._read.size :]
        self._lines.skip(old)
        self._read = self._read.after(old)
        if self._read.size == read.size:
            if self._read != read:
                raise self._changed()
            notices.info(f"{self._intake.name}: going on after line {self._lines.count:,}")
            self._replay = []
        return new

    def _end_replay(self) -> None:
        if len(self._replay) == 1:
            raise self._changed()

    def _changed(self) -> TrdslError:
        return TrdslError(
            f"{self._intake.name}: it starts as the input of {self._monitor.checkpoint} did, but "
            "then differs or ends early; give the same input, or delete the checkpoint"
        )

    def _save(self) -> None:
        if self._monitor.checkpoint and self._unsaved and self._opening:
            began = time.monotonic()
            marks = {"opening": self._opening, "read": self._read}
            self._monitor.save({key: attrs.astuple(mark) for key, mark in marks.items()})
            took, self._unsaved = time.monotonic() - began, False
            self._next_save = began + max(_SAVE_SECONDS, _SAVE_SHARE * took)

    def _wall_clock(self) -> datetime | Decimal:
        reading, now = self._monitor.reading, datetime.now(UTC) - _GRACE
        options, unit = reading.setup.options, reading.setup.rules.preamble.unit
        if not reading.dated:
            if not (seconds := unit_seconds(unit)):
                raise TrdslError(
                    "--live needs dates, or numbers that count from 1970 in a unit, as --unit 1s"
                )
            return Decimal(now.timestamp()) // seconds
        if reading.local.offset is not None or options.time_format == "epoch":
            return now
        zone = ZoneInfo(options.timezone) if options.timezone else None
        return now.astimezone(zone).replace(tzinfo=None)
