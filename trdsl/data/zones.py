"""Turning times as written into instants, and remembering the local clock."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np
import polars as pl

from trdsl.arrays import Flags, Ints
from trdsl.data.dates import Written
from trdsl.data.options import Options
from trdsl.data.ticks import MISSING, Ticks
from trdsl.errors import TrdslError, notices

_DAY = 86_400
# An instant and its offset share one integer, so that sorting and `unique` take them together.
_OFFSETS = 2**18


class Zones:
    """The offsets of all the files of one dataset."""

    def __init__(self, options: Options) -> None:
        self._given = options.timezone and str(options.timezone)
        self._wall_clock = options.wall_clock
        self._named: set[str | None] = set()
        self._written: list[Ints] = []
        self._repeated = 0
        # Where a time with an offset, and one without, was first seen.
        self._seen: dict[bool, str] = {}
        if self._given:
            try:
                _ahead(np.zeros(1, np.int64), self._given)
            except pl.exceptions.PolarsError:
                raise TrdslError(
                    f"--timezone {self._given!r} is not a zone such as Europe/Rome or UTC"
                ) from None

    @property
    def zoned(self) -> bool:
        """Whether the ticks are instants, and not readings of a wall clock."""
        return not self._wall_clock and (bool(self._given) or True in self._seen)

    def place(self, written: Written, where: Callable[[int], str]) -> tuple[Ticks, Flags | None]:
        """The instants, and which times do not exist in the zone because its clocks skip them."""
        local, offsets = written.local, written.offsets
        if self._wall_clock and (offsets is None or not self._given):
            return local, None
        if offsets is None and not self._given and list(self._seen) == [False]:
            return local, None
        known = ~local.missing
        has_offset = known & (offsets is not None and offsets.is_not_null().to_numpy())
        bare = known & ~has_offset
        if not self._given:
            self._refuse_mixing(has_offset, bare, where)
            if offsets is None:
                return local, None
        seconds = np.where(known, local.at(0).values, 0)
        ahead = (
            np.zeros_like(seconds) if offsets is None else offsets.fill_null(0).to_numpy().copy()
        )
        skipped = None
        if not self._given:
            self._named.add(written.zone)
            packed = (seconds - ahead) * _OFFSETS + ahead + _OFFSETS // 2
            self._written.append(_thinned(_sorted_set(packed[has_offset])))
        elif self._wall_clock:
            ahead -= np.where(has_offset, _ahead(seconds - ahead, self._given), 0)
        elif bare.any():
            ahead[bare] = self._localise(seconds[bare], self._given)
            skipped = ahead == MISSING
        return local.plus(Ticks(np.where(ahead == MISSING, MISSING, -ahead))), skipped

    def absorb(self, other: "Zones") -> None:
        """Add what was learnt from other rows of the same dataset."""
        self._named |= other._named
        self._written += other._written
        self._repeated += other._repeated
        self._seen = other._seen | self._seen
        self._check_unmixed()

    def moment(self, written: Written, option: str, epoch: bool = False) -> Fraction:
        """One time given as an option. With no offset, it is on the data's local clock."""
        local = Fraction(int(written.local.values[0]), 10**written.local.decimals)
        second = math.floor(local)
        if written.offsets is not None and (epoch or not self._wall_clock):
            if not (self.zoned or epoch):
                raise TrdslError(
                    f"{option} has an offset from UTC, and the data's times have none; "
                    "leave it out, or pass --timezone"
                )
            return local - int(written.offsets[0])
        if not self.zoned:
            return local
        changes, ahead = self._changes(second, second)
        passed = np.flatnonzero(changes + ahead <= second)
        return local - int(ahead[passed[-1] if len(passed) else 0])

    def local_clock(self, earliest: int, latest: int) -> tuple[Ints, Ints] | None:
        """The seconds at which the local offset changes within that span, and each new offset."""
        if not self.zoned:
            return None
        if self._repeated:
            notices.warning(
                f"times in an hour that {self._given} repeats are taken as its first pass: "
                f"{self._repeated:,}"
            )
        changes, ahead = self._changes(earliest, latest)
        if (changes[2:] - changes[:-2] < _DAY).any() or (changes[1:] == changes[:-1]).any():
            notices.warning(
                "the times come from several zones at once, so hour(t) and weekday(t) may use "
                "another record's offset; pass --timezone for one clock, or --wall-clock"
            )
        return changes, ahead

    def _all_written(self) -> Ints:
        if len(self._written) > 1:
            self._written = [_sorted_set(np.concatenate(self._written))]
        return self._written[0]

    def _changes(self, earliest: int, latest: int) -> tuple[Ints, Ints]:
        if zone := self._given or (next(iter(self._named)) if len(self._named) == 1 else None):
            days = np.arange(earliest // _DAY - 1, latest // _DAY + 2) * _DAY
            changing = days[:-1][np.diff(_ahead(days, zone)) != 0]
            minutes = changing[:, None] + np.arange(0, _DAY + 1, 300)
            seconds = np.append(days[0], minutes)
            ahead = _ahead(seconds, zone)
        else:
            seconds, ahead = np.divmod(self._all_written(), _OFFSETS)
            ahead -= _OFFSETS // 2
        changes = np.append(True, np.diff(ahead) != 0)
        return seconds[changes], ahead[changes]

    def _localise(self, seconds: Ints, zone: str) -> Ints:
        local = pl.Series(seconds * 1000).cast(pl.Datetime("ms"))
        first, second = (
            local.dt.replace_time_zone(zone, ambiguous=which, non_existent="null").to_physical()
            for which in ("earliest", "latest")
        )
        self._repeated += int((first != second).sum())
        return ((local.to_physical() - first) // 1000).fill_null(MISSING).to_numpy()

    def _refuse_mixing(self, has_offset: Flags, bare: Flags, where: Callable[[int], str]) -> None:
        for zoned, rows in ((True, has_offset), (False, bare)):
            if zoned not in self._seen and rows.any():
                self._seen[zoned] = where(int(rows.argmax()))
        self._check_unmixed()

    def _check_unmixed(self) -> None:
        if len(self._seen) == 2:
            raise TrdslError(
                f"{self._seen[False]} has no offset from UTC, and {self._seen[True]} has one; "
                "pass --timezone ZONE to place the times without, or --wall-clock to ignore offsets"
            )


def _ahead(seconds: Ints, zone: str) -> Ints:
    instants = pl.Series(seconds * 1000).cast(pl.Datetime("ms", "UTC"))
    local = instants.dt.convert_time_zone(zone).dt.replace_time_zone(None)
    return (local.to_physical() // 1000 - pl.Series(seconds)).to_numpy()


def _sorted_set(values: Ints) -> Ints:
    values.sort()
    return np.asarray(values[np.append(True, values[1:] != values[:-1])[: len(values)]])


def _thinned(packed: Ints) -> Ints:
    """Of many instants, the first and the last of each stretch of one day and one offset."""
    if len(packed) < 10_000:
        return packed
    stretch = packed // (_OFFSETS * _DAY) * _OFFSETS + (packed & (_OFFSETS - 1))
    edge = stretch[1:] != stretch[:-1]
    return np.asarray(packed[np.append(True, edge) | np.append(edge, True)])
