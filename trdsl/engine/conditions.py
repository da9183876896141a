"""The conditions that bind no variable."""

import attrs
import numpy as np

from trdsl.arrays import Bytes
from trdsl.engine.frames import Frame, either
from trdsl.engine.logic import COMPARE, truth_of
from trdsl.engine.values import Value, read
from trdsl.engine.windows import Window


@attrs.frozen(eq=False)
class Occurs:
    """With `least` above 1, the window must have one piece."""

    window: Window
    least: int = 1
    scans = False

    def truth(self, frame: Frame) -> Bytes:
        return self.window.occurs(frame, self.least)


@attrs.frozen(eq=False)
class Active:
    window: Window
    scans = False

    def truth(self, frame: Frame) -> Bytes:
        stream = self.window.stream
        [(low, high)], unknown, late = self.window.placed(frame, active=True)
        # An ongoing record is active to the end of the data, and no further.
        last = np.minimum(high.times + high.offset, self.window.timeline.until(frame))
        owners, before = stream.owners(frame.entity), stream.activity.before
        active = before(owners, last + 1) - before(owners, low.times + low.offset) > 0
        if unknown is not None:
            active &= ~unknown
        return truth_of(active, None if late is None else late & ~active)


@attrs.frozen(eq=False)
class CompareValues:
    operator: str
    left: Value
    right: Value
    scans = False

    def truth(self, frame: Frame) -> Bytes:
        (left, doubt), (right, other_doubt) = read(self.left, frame), read(self.right, frame)
        truth = truth_of(COMPARE[self.operator](left, right), either(doubt, other_doubt))
        return truth if truth.ndim else np.full(len(frame), truth, np.int8)


@attrs.frozen(eq=False)
class Within:
    """`low <= value < high`."""

    value: Value
    low: float
    high: float
    scans = False

    def truth(self, frame: Frame) -> Bytes:
        values, unknown = read(self.value, frame)
        return truth_of((self.low <= values) & (values < self.high), unknown)


@attrs.frozen(eq=False)
class CompareCount:
    """A count against a written number, decided once more records could not change the answer."""

    operator: str
    window: Window
    number: float
    scans = False

    def truth(self, frame: Frame) -> Bytes:
        ranges = self.window.ranges(frame)
        count, number = ranges.sizes(), self.number
        # Comparing with a float would convert every count.
        whole = int(number) if number.is_integer() and abs(number) < 2**62 else number
        may_change = count < whole if self.operator in ("<", ">=") else count <= whole
        if np.isinf(number) or (self.operator in ("==", "!=") and not number.is_integer()):
            may_change[:] = False
        return truth_of(COMPARE[self.operator](count, whole), ranges.unfinished & may_change)
