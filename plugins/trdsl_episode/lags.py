"""Counting what follows an episode at each lag, and finding the lags at which it is unusual."""

import math
from typing import Any

import numpy as np

import trdsl
from trdsl.arrays import Bytes, Floats, Ids, Ints, MutableFloats, MutableInts
from trdsl_episode.steps import Steps

FIGURES = 6
# A window is sought for each of these ratios of hits to what chance gives.
_RATIOS = (1.1, 1.6, 3.0, 8.0, 30.0, 200.0)
# Where events keep apart or come together, every item is a little likelier at some lags. So the
# rate of an item is raised as far as that of the others is, up to this factor.
MOST_CROWDING = 2.0
_LAGS_FOR_FLOOR = 12
_RUN = 64
# So many items are searched side by side.
_LANES = 16
# So many bytes cannot overflow 16 bits.
_GRID_RUN = 256
# Clearing and adding up so many cells costs what tallying one event twice does.
_EMPTY_CELLS = 32

# The events in a step; how many times that there are at each lag after any event, as a running sum;
# and the least hits and log-likelihood ratio of a window.
_Bar = tuple[float, Floats, int, float]


def lag_table(steps: Steps, starts: Ids, longest: int) -> Ints:
    """How often each item is each lag from a start. At lag 0, only the later items count."""
    table = np.zeros((longest + 1, 1 << steps.bits), np.int64)
    _tally_starts(steps.keys, steps.bits, starts, table.ravel())
    return table[:, : steps.item_count].T


@trdsl.kernel
def _tally_starts(keys: Ints, bits: int, starts: Ids, table: MutableInts) -> int:
    return _tally(keys, bits, starts, starts, 0, table)


@trdsl.kernel
def best_windows(
    table: Ints, trials: Ints, rates: Floats, density: float, needed: float, found: MutableFloats
) -> int:
    """`_best_windows` of a table with a row for each lag."""
    totals, crowd = np.zeros(len(rates), np.int64), np.zeros(len(trials), np.int64)
    _add_up(table, totals, crowd)
    bar = density, np.zeros(len(trials)), 1, needed
    return _best_windows(table, totals, crowd, trials, rates, bar, found)


@trdsl.kernel
def screen(
    keys: Ints,
    grid: Bytes,
    bits: int,
    lags: int,
    bounds: Ints,
    starts: Ids,
    ends: Ids,
    rates: Floats,
    density: float,
    usual: Floats,
    least: int,
    needed: float,
    counts: MutableInts,
    found: MutableFloats,
) -> int:
    """`_best_windows` after each of some bodies, and how many `counts` each has.

    `grid`, unless it is empty, counts the events with each key. The result has no meaning.
    """
    mask, size, rows, fetched = (1 << bits) - 1, (lags + 1) << bits, 0, 0
    table, totals = np.zeros(size, np.int64), np.zeros(mask + 1, np.int64)
    trials, crowd = np.zeros(lags + 1, np.int64), np.zeros(lags + 1, np.int64)
    bar = density, usual, least, needed
    for body in range(len(counts)):
        first, last = starts[bounds[body] : bounds[body + 1]], ends[bounds[body] : bounds[body + 1]]
        # Among thousands of items, a rare body leaves most of the table empty.
        is_rare = len(first) * max(density * lags, 1) * _EMPTY_CELLS < size
        if is_rare:
            _tally_rare(keys, bits, first, last, 1, table, totals, crowd)
        else:
            if len(grid):
                _tally_grid(keys, grid, bits, first, last, table)
            else:
                fetched ^= _tally(keys, bits, first, last, mask, table)
            _add_up(table, totals, crowd)
        # Trials are the occurrences that are over by each lag.
        for lag in range(lags + 1):
            trials[lag] = 0
        for one in range(len(first)):
            span = (keys[last[one]] >> bits) - (keys[first[one]] >> bits)
            if span < lags:
                trials[span + 1] += 1
        for lag in range(lags):
            trials[lag + 1] += trials[lag]
        count = _best_windows(table, totals, crowd, trials, rates, bar, found[FIGURES * rows :])
        counts[body], rows = count, rows + count
        if is_rare:
            _tally_rare(keys, bits, first, last, -1, table, totals, crowd)
        else:
            table[:], totals[:], crowd[:] = 0, 0, 0
    return fetched


@trdsl.helper
def _tally(keys: Ints, bits: int, starts: Ids, ends: Ids, skipped: int, table: MutableInts) -> int:
    """Add the events after each end, by lag from its start and by item.

    With all the item's bits `skipped`, so is the rest of the end's step. The result has no meaning,
    but keeps the early reads.
    """
    size, fetched = len(table), 0
    for first in range(0, len(starts), _RUN):
        run = range(first, min(first + _RUN, len(starts)))
        # A loop with no surprises lets the processor fetch many places of the stream at once.
        for one in run:
            fetched ^= keys[starts[one]] ^ keys[ends[one] + 8] ^ keys[ends[one] + 16]
        for one in run:
            began, after = keys[starts[one]] >> bits << bits, keys[ends[one]] | skipped
            event = np.uintp(ends[one] + 1)
            while keys[event] <= after:
                event += np.uintp(1)
            while keys[event] - began < size:
                table[np.uintp(keys[event] - began)] += 1
                event += np.uintp(1)
    return int(fetched)


@trdsl.helper
def _tally_grid(
    keys: Ints, grid: Bytes, bits: int, starts: Ids, ends: Ids, table: MutableInts
) -> None:
    """The same, by adding whole rows of small numbers, many in one instruction."""
    size = len(table)
    sums = np.zeros(size, np.int16)
    for first in range(0, len(starts), _GRID_RUN):
        for one in range(first, min(first + _GRID_RUN, len(starts))):
            began = keys[starts[one]] >> bits << bits
            skip = min(((keys[ends[one]] >> bits) + 1 << bits) - began, size)
            later, cells = sums[skip:], grid[began + skip :]
            for cell in range(len(later)):
                later[cell] += cells[cell]
        for cell in range(size):
            table[cell], sums[cell] = table[cell] + sums[cell], 0


@trdsl.helper
def _tally_rare(
    keys: Ints,
    bits: int,
    starts: Ids,
    ends: Ids,
    sign: int,
    table: MutableInts,
    totals: MutableInts,
    crowd: MutableInts,
) -> None:
    """The same with `_add_up`, or the reverse, touching no other cell."""
    for one in range(len(starts)):
        began, event = keys[starts[one]] >> bits << bits, ends[one] + 1
        while keys[event] - began < len(table):
            cell = keys[event] - began
            if keys[event] >> bits > keys[ends[one]] >> bits:
                table[cell] += sign
                totals[cell % len(totals)] += sign
                crowd[cell >> bits] += sign
            event += 1


@trdsl.helper
def _add_up(table: Ints, totals: MutableInts, crowd: MutableInts) -> None:
    """The sums for each item and for each lag, without lag 0."""
    for lag in range(1, len(crowd)):
        row, events = table[lag * len(totals) :], 0
        for item in range(len(totals)):
            totals[item] += row[item]
            events += row[item]
        crowd[lag] = events


@trdsl.helper
def _best_windows(
    table: Ints,
    totals: Ints,
    crowd: Ints,
    trials: Ints,
    rates: Floats,
    bar: _Bar,
    found: MutableFloats,
) -> int:
    """For each item, merge neighbouring lags into the window that beats its rate by the most.

    `rates` is each item's share of the steps, or 0 to skip it. A window that passes gets a row in
    `found`: its item, first and last lags, ratio, hits above chance, and hits. Gives their number.
    """
    (_, _, least, needed), width, count, item = bar, len(trials), 0, 0
    items, floors = np.zeros(_LANES, np.int64), np.zeros(_LANES)
    # Running sums over the lags: of the trials, of all the events, and of each item's.
    sums, cells = np.zeros((2 + _LANES) * width, np.int64), np.zeros(_LANES * width, np.float32)
    for lag in range(1, width):
        sums[lag], sums[width + lag] = (
            sums[lag - 1] + trials[lag],
            sums[width + lag - 1] + crowd[lag],
        )
    while item < len(rates):
        lanes = 0
        while item < len(rates) and lanes < _LANES - 1:
            # A lane seeks what stands out from the floor. A second may seek what fills the horizon.
            for turn in range(2 * (totals[item] >= least and rates[item] > 0)):
                column, own, hits = table[item:], sums[(2 + lanes) * width :], 0
                for lag in range(1, width):
                    cell = column[np.uintp(lag * len(totals))]
                    hits += cell
                    own[np.uintp(lag)], cells[np.uintp(lag * _LANES + lanes)] = hits, cell
                floor = max(rates[item], 0.0 if turn else _floor(own, sums, width))
                items[lanes], floors[lanes], lanes = item, floor, lanes + 1
                if floor <= _RATIOS[0] * rates[item]:
                    break
            item += 1
        runs = _greatest_runs(cells, trials, floors)
        for lane in range(lanes):
            rate, entry = rates[items[lane]], found[FIGURES * count :]
            if count and found[FIGURES * (count - 1)] == items[lane]:
                continue
            entry[0], entry[3] = items[lane], needed
            _improve(entry, runs, lane, sums, rate, floors[lane], bar)
            count += entry[3] > needed
            if lane and items[lane - 1] == items[lane]:
                # It ranks below those that stand out.
                entry[3] = needed * (1 + math.log(entry[3] / needed))
            elif entry[3] > needed:
                # Rivals for one item are compared on one footing, the item's own rate.
                entry[3] += entry[4] * math.log(floors[lane] / rate)
    return count


@trdsl.helper
def _floor(hits: Ints, tries: Ints, width: int) -> float:
    """The quietest quarter of the lags shows what bursts that the streams share account for."""
    floor = 1.0 if width > _LAGS_FOR_FLOOR else 0.0
    for quarter in range(4):
        low, high = quarter * (width - 1) // 4, (quarter + 1) * (width - 1) // 4
        if tries[high] > tries[low]:
            floor = min(floor, (hits[high] - hits[low]) / (tries[high] - tries[low]))
    return floor


@trdsl.helper
def _greatest_runs(cells: Any, trials: Ints, rates: Floats) -> Ids:
    """Kadane's algorithm for each ratio and item, many in one instruction.

    Gives each run of lags with the most hits beyond that ratio, as `first * len(trials) + last`.
    """
    size, width = len(_RATIOS) * _LANES, np.int32(len(trials))
    costs, gains = np.zeros(size, np.float32), np.zeros(size, np.float32)
    tops, begins = np.zeros(size, np.float32), np.zeros(size, np.int32)
    runs, zero = np.zeros(size, np.int32), np.float32(0)
    for place in range(size):
        costs[place] = _RATIOS[place // _LANES] * rates[place % _LANES]
    for lag in range(1, width):
        tries, first, last = np.float32(trials[lag]), np.int32(lag * width), np.int32(lag)
        for row in range(len(_RATIOS)):
            for lane in range(_LANES):
                at, cell = np.uintp(row * _LANES + lane), cells[np.uintp(lag * _LANES + lane)]
                begin = begins[at] if gains[at] > zero else first
                gain = max(gains[at], zero) + cell - costs[at] * tries
                runs[at] = np.int32(begin + last) if gain > tops[at] else runs[at]
                gains[at], begins[at], tops[at] = gain, begin, max(gain, tops[at])
    return runs


@trdsl.helper
def _improve(
    entry: MutableFloats, runs: Ids, lane: int, sums: Ints, own_rate: float, rate: float, bar: _Bar
) -> None:
    (density, usual, least, needed), width = bar, len(bar[1])
    for row in range(len(_RATIOS)):
        run = runs[row * _LANES + lane]
        if not run:
            return
        low, high, own = run // width, run % width, (2 + lane) * width
        tries, hits = sums[high] - sums[low - 1], sums[own + high] - sums[own + low - 1]
        others = sums[width + high] - sums[width + low - 1] - hits
        crowding = others / max((density - rate) * tries, 1e-9)
        chance = tries * rate * min(max(crowding, 1.0), MOST_CROWDING)
        score = _likelihood(hits, tries, chance) if hits >= least else 0.0
        if score > entry[3]:
            # In bursts of many names, each would follow each if the names were dealt at random.
            anywhere = tries * (usual[high] - usual[low - 1]) / (high - low + 1)
            dealt = own_rate * min(others / max(density - own_rate, 1e-9), anywhere)
            if dealt <= chance or _likelihood(hits, tries, dealt) > needed / 2:
                entry[1], entry[2], entry[3] = low, high, score
                entry[4], entry[5] = min(hits - chance, sums[high] - sums[high - 1]), hits


@trdsl.helper
def _likelihood(hits: int, tries: int, chance: float) -> float:
    """The log-likelihood ratio that the hits are more than chance gives."""
    if hits <= chance:
        return 0.0
    score = hits * math.log(hits / chance)
    if hits < tries:
        score += (tries - hits) * math.log((tries - hits) / (tries - chance))
    return score
