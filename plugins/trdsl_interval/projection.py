"""What follows a prefix, and what would by chance.

The intervals after each instance are tallied on a grid of name, duration and delay. By chance, an
interval could have started anywhere in its sequence that leaves room for it, within two horizons.
"""

import functools

import numpy as np

import trdsl
from trdsl.arrays import Flags, Floats, Ids, Ints, MutableFlags, MutableFloats, MutableInts
from trdsl.parallel import in_threads
from trdsl_interval.density import DELAYS, DURATIONS
from trdsl_interval.patterns import Instances
from trdsl_interval.sequences import Sequences

_MOST_PAIRS = 10_000_000_000
# The most intervals in all the instances of one signature, unless the data itself is larger.
_MOST_MEMBERS = 50_000_000


class Grid:
    """Delay bins widen with the delay. Duration bins are each name's own quantiles.

    Each of the `names` has a layer of cells, and all the others share one more.
    """

    def __init__(self, sequences: Sequences, names: list[int], jobs: int | None = None) -> None:
        self.sequences, self.names = sequences, names
        edges = np.linspace(0, 1, DELAYS + 1) ** 2 * (sequences.horizon + 1)
        self.edges: Ints = np.ceil(edges).astype(np.int64)
        self.edges[-1] = sequences.horizon + 1
        self.row = np.full(len(sequences.name), len(names) * DURATIONS)

        def bin_durations(layer: int) -> Ints:
            durations = sequences.duration.take(intervals := sequences.of_name[names[layer]])
            cuts = np.sort(durations)[np.arange(1, DURATIONS) * len(durations) // DURATIONS]
            bins = (durations > cuts[:, None]).sum(axis=0, dtype=np.int8)
            self.row[intervals] = bins + np.int64(layer * DURATIONS)
            return np.bincount(bins, minlength=DURATIONS)

        counts = np.reshape(in_threads(bin_durations, range(len(names)), jobs), (-1, DURATIONS, 1))
        # Each name's and duration's share of the intervals, in the shape of a tally.
        self.shares = counts / len(self.row)
        firsts = sequences.offsets[:-1]
        first = sequences.start[firsts]
        last = np.maximum.reduceat(sequences.start + sequences.duration, firsts)
        # A sequence is taken to have begun and ended one mean gap outside its intervals.
        margin = (last - first) // np.maximum(np.diff(sequences.offsets) - 1, 1) + 1
        self._opens, self._closes = first - margin, last + margin
        near = functools.partial(sequences.places, slice(None), slice(None))
        reach = 2 * sequences.horizon
        self._near, self._far = in_threads(near, [-reach, reach + 1], jobs)
        if (pairs := int(self._far.sum() - self._near.sum())) > _MOST_PAIRS:
            raise _too_crowded(
                f"{pairs:,} pairs of intervals lie near each other; the limit is {_MOST_PAIRS:,}"
            )

    def tally(self, prefix: Instances) -> tuple[Floats, Floats]:
        """The intervals seen in each cell, and those expected, but for the last layer."""
        s = self.sequences
        seen, expected, reaching = np.zeros((3, (len(self.names) + 1) * DURATIONS * DELAYS))
        flat, size, latest = prefix.intervals.ravel(), len(prefix.signature), self._latest(prefix)
        _tally(
            *(flat, size, latest, s.name, s.start, s.duration, s.sequence, self.row, self.edges),
            *(self._near, self._far, self._opens, self._closes, seen, expected, reaching),
        )
        shape = (-1, DURATIONS, DELAYS)
        beyond = reaching.reshape(shape)[..., :0:-1].cumsum(axis=2)[..., ::-1]
        expected.reshape(shape)[..., :-1] += beyond * np.diff(self.edges)[:-1]
        return seen.reshape(shape), expected.reshape(shape)[:-1]

    def extended(self, prefix: Instances, name: int, cells: Flags) -> tuple[Instances, Flags]:
        """Each instance with each interval of that name within the horizon, and which of those
        intervals lie in the cells.

        Jitter may put an interval before one that it starts with. So if the dense cells begin at no
        delay, intervals may be early by twice what those cells reach, or by the first's duration.
        """
        s, size = self.sequences, len(prefix.signature)
        sparse = ~cells.any(axis=0) & (np.diff(self.edges) > 0)
        reach = max(int(self.edges[np.append(sparse, True).argmax()]) - 1, 0)
        usual = int(s.duration[prefix.intervals[:, 0]].mean()) if reach else 0
        early = min(2 * reach, usual or s.horizon, s.horizon)

        known = prefix.intervals.ravel(), size, int(self._latest(prefix)[name]), s.of_name[name]
        grid = s.start, self._near, self._far, self.row, self.edges, early, cells.ravel()
        arguments, room, count = (*known, *grid), 0, 4 * len(prefix.intervals) + 1
        while count > room:
            intervals, dense = np.empty((count, size + 1), np.int64), np.empty(count, bool)
            room, count = count, _extend(*arguments, intervals.ravel(), dense)
            if count * (size + 1) > max(_MOST_MEMBERS, 100 * len(s.start)):
                raise _too_crowded(f"a pattern would have {count:,} instances, too many to hold")
        return Instances((*prefix.signature, name), intervals[:count]), dense[:count]

    def column(self, delay: Ints | int) -> Ints:
        return np.asarray(np.searchsorted(self.edges, delay, "right") - 1)

    def _latest(self, prefix: Instances) -> Ints:
        """For each name, the prefix's last member that has it, or -1. A repeat comes after that."""
        latest = np.full(len(self.sequences.names) + 1, -1)
        for member, name in enumerate(prefix.signature):
            latest[name] = member
        return latest


def _too_crowded(why: str) -> trdsl.TrdslError:
    return trdsl.TrdslError(f"{why}; give a shorter --horizon, or cut the sequences with --gap")


@trdsl.helper
def _column(delay: int, scale: float, edges: Ints) -> int:
    column = min(int(np.sqrt(delay * scale)), DELAYS - 1)
    # The root may be a rounding error off.
    while edges[column] > delay:
        column -= 1
    while edges[column + 1] <= delay:
        column += 1
    return column


@trdsl.kernel
def _extend(
    instances: Ints,
    size: int,
    namesake: int,
    named: Ints,
    start: Ints,
    near: Ints,
    far: Ints,
    row: Ints,
    edges: Ints,
    early: int,
    cells: Flags,
    longer: MutableInts,
    dense: MutableFlags,
) -> int:
    """Gives the number of longer instances, and writes as many as there is room for."""
    horizon, low, count = edges[DELAYS] - 1, 0, 0
    scale = DELAYS * DELAYS / (horizon + 1)
    for base in range(0, len(instances), size):
        first = instances[base]
        soonest = start[first] - early
        if namesake >= 0:
            soonest = max(soonest, start[instances[base + namesake]] + 1)
        while low < len(named) and named[low] < near[first]:
            low += 1
        for at in range(low, len(named)):
            other = named[at]
            if other >= far[first] or start[other] > start[first] + horizon:
                break
            if start[other] >= soonest:
                if count < len(dense):
                    for member in range(size):
                        longer[count * (size + 1) + member] = instances[base + member]
                    longer[count * (size + 1) + size] = other
                    column = _column(abs(start[other] - start[first]), scale, edges)
                    dense[count] = cells[row[other] % DURATIONS * DELAYS + column]
                count += 1
    return count


@trdsl.kernel
def _tally(
    instances: Ints,
    size: int,
    latest: Ints,
    name: Ints,
    start: Ints,
    duration: Ints,
    sequence: Ids,
    row: Ints,
    edges: Ints,
    near: Ints,
    far: Ints,
    opens: Ints,
    closes: Ints,
    seen: MutableFloats,
    expected: MutableFloats,
    reaching: MutableFloats,
) -> None:
    """An interval's chance goes to `expected` for the last cell that it could have started in.

    `reaching` gets its chance for each grain, which holds in all the cells before that one.
    """
    horizon = edges[DELAYS] - 1
    scale = DELAYS * DELAYS / (horizon + 1)
    for base in range(0, len(instances), size):
        first = instances[base]
        time = start[first]
        back = min(time - opens[sequence[first]], 2 * horizon + 1)
        room = closes[sequence[first]] - time
        for other in range(near[first], far[first]):
            same, free = latest[name[other]], True
            if same >= 0:
                if other == instances[base + same]:
                    continue
                free = start[other] > start[instances[base + same]]
            cells, delay = row[other] * DELAYS, start[other] - time
            if free and 0 <= delay <= horizon:
                seen[cells + _column(delay, scale, edges)] += 1
            ahead = min(room - duration[other], 2 * horizon + 1)
            if ahead >= 0:
                chance, top = 1 / (back + ahead + 1), min(ahead, horizon)
                column = _column(top, scale, edges)
                expected[cells + column] += chance * (top - edges[column] + 1)
                reaching[cells + column] += chance
