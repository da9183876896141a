"""What is known of the conditions that rules keep repeating, from one rule to the next."""

from collections.abc import Callable, Hashable

from trdsl.arrays import Flags
from trdsl.bits import Bits, packed

_MOST_BYTES = 64_000_000
_MOST_KEYS = 100_000


class Recall:
    """For each condition, a bit for each anchor. Threads at worst work one out twice."""

    def __init__(self) -> None:
        self._seen: set[Hashable] = set()
        self._bits: dict[Hashable, Bits] = {}
        self._bytes = 0

    def bits(self, key: Hashable, judge: Callable[[], Flags]) -> Bits | None:
        """None on first sight, since a condition costs less on the anchors that others leave."""
        if key not in self._bits and key in self._seen and self._bytes < _MOST_BYTES:
            self._bits[key] = packed(judge())
            self._bytes += self._bits[key].nbytes
        if len(self._seen) < _MOST_KEYS:
            self._seen.add(key)
        return self._bits.get(key)
