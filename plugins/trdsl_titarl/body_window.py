"""Step 3 for bodies: moving each edge and bound to where it has the most entropy gain."""

import math
from collections.abc import Callable

import attrs
import numpy as np

from trdsl.arrays import Flags, Floats, Ints
from trdsl.mining.rounding import roundest_number, roundest_time
from trdsl_titarl.conditions import Anchors, Condition, Count, Occurs, Threshold
from trdsl_titarl.entropy import Cut, best_cut
from trdsl_titarl.space import Space, Stream
from trdsl_titarl.windows import any_in, joined, places_from, spans_in

# Finds the best cut, given a feature of each position and whether low values make it hold.
Cutter = Callable[[Floats, bool], Cut | None]

_MOST_MATCHES_EACH = 30


def refined(condition: Condition, anchors: Anchors, pool: Flags, head: Stream) -> Condition:
    """The condition at its best among the anchors in `pool`, which the others let through."""
    positions, hits = anchors.positions[pool], anchors.hits[pool]

    def cutter(values: Floats, below: bool) -> Cut | None:
        return best_cut(values, hits, below, anchors.totals)

    match condition:
        case Occurs():
            return _occurs(anchors, condition, positions, cutter, (anchors.stream, head))
        case Count():
            return _count(anchors, condition, positions, cutter)
        case Threshold() if cut := cutter(condition.sums(anchors)[pool], condition.below):
            return attrs.evolve(condition, bound=roundest_number(cut.low, cut.high, cut.best))
    return condition


def _occurs(
    anchors: Anchors, node: Occurs, at: Ints, cutter: Cutter, strict: tuple[Stream, ...]
) -> Occurs:
    space, records, pieces = anchors.space, node.matches(), list(node.pieces)
    earliest, latest = -anchors.reach, anchors.reach if space.miner.both_directions else 0
    for place, (low, high) in enumerate(pieces if len(records) else ()):
        if node.stream in strict:
            # The window must keep to its side of the record that it hangs on.
            earliest, latest = (1, anchors.reach) if low > 0 else (-anchors.reach, -1)
        elsewhere = any_in(records, at, tuple(pieces[:place] + pieces[place + 1 :]))
        for _ in range(2):
            last = _nearest(records, at, high, -1, elsewhere)
            low = -_edge(space, last, -high, -earliest, -low, not node.negated, cutter)
            first = _nearest(records, at, low, 1, elsewhere)
            before, high = high, _edge(space, first, low, latest, high, not node.negated, cutter)
            if high == before:
                break
        pieces[place] = low, high
    node = attrs.evolve(node, pieces=joined(pieces))
    for place, child in enumerate(node.children):
        others = node.children[:place] + node.children[place + 1 :]
        parents = attrs.evolve(node, children=others).matches()
        if through := _through(node, parents, at, cutter):
            child = _occurs(anchors, child, parents, through, (node.stream, *strict))
            node = attrs.evolve(node, children=(*others[:place], child, *others[place:]))
    return node


def _nearest(records: Ints, at: Ints, start: int, way: int, settled: Flags) -> Floats:
    """How far along `way` each position's first record lies, from the offset `start` on."""
    place = places_from(records, at, start + (way < 0)) - (way < 0)
    found = way * (records.take(place, mode="clip") - at)
    return np.where(settled, -np.inf, np.where(found >= way * start, found, np.inf))


def _edge(
    space: Space, needed: Floats, least: int, most: int, now: int, below: bool, cutter: Cutter
) -> int:
    """The best outer edge, given the edge that each position needs to have a match."""
    cut = cutter(np.where(needed > most, np.inf, needed), below)
    if cut is None or cut.gain <= 0 or least > most:
        return now
    low, best, high = (int(np.clip(x, least, most)) for x in (cut.low, cut.best, cut.high - 1))
    # Where no record tells, an edge stays close to those that do.
    high = min(high, best + max(best - least, abs(best) // 2))
    return roundest_time(low, high, best, space.round_steps)


def _through(node: Occurs, parents: Ints, at: Ints, cutter: Cutter) -> Cutter | None:
    """A cutter for a feature of the node's records. It is enough for one match to pass."""
    spans = [spans_in(parents, at, *piece) for piece in node.pieces]
    if sum(int((ends - begins).sum()) for begins, ends in spans) > _MOST_MATCHES_EACH * len(at):
        return None

    def cut(values: Floats, below: bool) -> Cut | None:
        best, nothing = (np.minimum, np.inf) if below else (np.maximum, -np.inf)
        padded, found = np.append(values, nothing), np.full(len(at), nothing)
        for begins, ends in spans:
            each = best.reduceat(padded, np.stack([begins, ends], axis=1).ravel())[::2]
            found = best(found, np.where(ends > begins, each, nothing))
        return cutter(found, below != node.negated)

    return cut if len(at) else None


def _count(anchors: Anchors, count: Count, at: Ints, cutter: Cutter) -> Count:
    records = count.stream.positions
    latest = places_from(records, at, 1)
    for _ in range(2):
        if cut := cutter(count.counts(at).astype(float), count.negated):
            count = attrs.evolve(count, least=max(2, math.floor(cut.best) + 1))
        place = latest - count.least
        needed = np.where(place >= 0, at - records.take(place, mode="clip"), np.inf)
        reach = _edge(
            anchors.space, needed, 0, anchors.reach, count.reach, not count.negated, cutter
        )
        count = attrs.evolve(count, reach=reach)
    return count
