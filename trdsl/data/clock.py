"""What a dataset's ticks mean."""

from datetime import UTC, datetime, timedelta, timezone
from decimal import Context, Decimal
from fractions import Fraction

import attrs
import numpy as np

from trdsl.arrays import Ints

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EXACT = Context(prec=80)


@attrs.frozen(eq=False)
class Clock:
    """A time is a whole number of ticks, each `tick` long.

    Dated ticks count from 1970 and `tick` is in seconds. Otherwise they count from 0 and `tick`
    is in the time column's own numbers.
    """

    tick: Fraction = Fraction(1)
    dated: bool = False
    # For instants: from `changes[i]` on, local time is `utc_offsets[i]` seconds ahead of UTC.
    # The first offset also holds before its change.
    changes: Ints | None = None
    utc_offsets: Ints | None = None

    def seconds_ahead(self, ticks: Ints) -> Ints:
        """How far local time is ahead of UTC at each of those times."""
        if self.changes is None or self.utc_offsets is None:
            return np.zeros(len(ticks), np.int64)
        return self.utc_offsets[np.maximum(np.searchsorted(self.changes, ticks, "right") - 1, 0)]

    def format(self, ticks: int) -> str:
        """A time as a person would write it, exactly."""
        count, per_one = int(ticks) * self.tick.numerator, self.tick.denominator
        whole, part = divmod(count, per_one)
        if not self.dated:
            return _decimal(count, per_one) if part else str(whole)
        moment, fraction = _EPOCH + timedelta(0, whole), _decimal(part, per_one)[1:] if part else ""
        if self.changes is None:
            return moment.isoformat(" ")[:19] + fraction
        ahead = timedelta(0, int(self.seconds_ahead(np.array([ticks]))[0]))
        text = moment.astimezone(timezone(ahead)).isoformat(" ")
        return text[:19] + fraction + text[19:]


def fits(earliest: int, latest: int) -> bool:
    """Whether such ticks leave room in 64 bits for every window around them."""
    return max(-earliest, latest) + 4 * (latest - earliest + 2) < 2**63


def _decimal(count: int, per_one: int) -> str:
    return f"{_EXACT.divide(Decimal(count), per_one):f}"
