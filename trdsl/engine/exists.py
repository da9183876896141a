"""A window that binds a variable, with the conditions that depend on that variable."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from trdsl.arrays import Bytes, Flags, Ints
from trdsl.data.records import ONGOING, Records
from trdsl.engine.candidates import Candidates
from trdsl.engine.choosing import Chosen, chosen_records
from trdsl.engine.frames import Frame, chunks
from trdsl.engine.limits import Limit, Limits, limits_at
from trdsl.engine.logic import FALSE, TRUE, UNKNOWN, Condition, all_of, truth_of
from trdsl.engine.pairs import Ends, batches, raise_to
from trdsl.engine.search import seek
from trdsl.engine.windows import Ranges, Shifted, Window, combined
from trdsl.language import ast
from trdsl.language.spans import RuleError
from trdsl.parallel import in_threads

_NOWHERE = np.iinfo(np.int64).max
# With more records than this for each row, it pays to search for what limits on ends imply.
_WORTH_NARROWING = 12
# A bit that no truth has.
_TIED = 4


class Exists:
    """`own` conditions use this variable alone, so each record is judged once, up front.

    `joint` ones also use another variable, so each pair must be tried, within a budget.
    """

    def __init__(
        self,
        match: ast.Match,
        window: Window,
        own: Sequence[Condition],
        joint: Sequence[Condition],
        budget: int,
        jobs: int | None,
    ) -> None:
        self.match, self.variable, self.window = match, match.variable or "", window
        self.own, self.joint, self.scans = own, joint, bool(joint)
        self._budget, self._jobs = budget, jobs
        # Limits narrow the search, which must not come before a pick.
        limits = {test: None if match.pick else Limit.of(test, self.variable) for test in joint}
        self._limits = [limit for limit in limits.values() if limit]
        self._tests = [test for test, limit in limits.items() if not limit]
        self.prepare()

    def prepare(self) -> None:
        """Start afresh from the records that the stream has now."""
        self.records, self._tried = self.window.stream.records, 0
        self.own_truth: Bytes | None = None
        vars(self).pop("_candidates", None)
        if self.own:
            judged = in_threads(self._judged, chunks(len(self.records)), self._jobs)
            truths, sieves = zip(*judged, strict=True)
            self.own_truth = np.concatenate(truths)
            self._sieves = [
                chosen_records(self.records, parts, self._jobs)
                for parts in zip(*sieves, strict=True)
            ]
        if self.match.pick and (self.own or self.joint):
            # One look then gives both a picked record's own truth and whether it has rivals.
            own = np.int8(TRUE) if self.own_truth is None else self.own_truth
            self._own_or_tied = np.broadcast_to(own, len(self.records)).copy()
            self._own_or_tied[self.window.stream.tied] |= _TIED

    def _judged(self, part: slice) -> tuple[Bytes, list[tuple[Records, Chosen]]]:
        """Some records' own truth. If it decides alone: the true records, and the unknown ones."""
        frame = Frame.of(self.variable, self.records, part)
        truth = all_of(self.own, frame)
        bare = Records(self.records.entity_count, frame.entity, self.records.start[part])
        decides = not (self.joint or self.match.pick)
        return truth, [(bare, Chosen(truth == wanted)) for wanted in (TRUE, UNKNOWN) if decides]

    @property
    def is_plain(self) -> bool:
        """Whether any record in the window will do."""
        return not (self.own or self.joint or self.match.pick)

    def truth(self, frame: Frame) -> Bytes:
        if not (self.own or self.joint or self.match.pick == "last"):
            return self.window.occurs(frame)
        if self.match.pick:
            _, best, tied, unfinished = self._try_picked(frame)
            if len(tied := tied.compress(best.take(tied) != TRUE)):
                best[tied] = self._try_pairs(frame.take(tied))[0]
        elif self.joint:
            best, unfinished = self._try_pairs(frame)
        else:
            (sure, doubtful), placed = self._sieves, self.window.placed(frame)
            best, unfinished = truth_of(self.window.finds(frame, placed, sure)), placed.unfinished
            if len(doubtful):
                best = np.maximum(best, self.window.finds(frame, placed, doubtful).view(np.int8))
        if len(awaited := np.flatnonzero(unfinished & (best == FALSE))):
            unseen = frame.take(awaited).awaiting(self.variable)
            best[awaited] = np.minimum(all_of([*self.own, *self.joint], unseen), UNKNOWN)
        return best

    def _try_picked(self, frame: Frame) -> tuple[Frame, Bytes, Ints, Flags]:
        """Each row with one record that it picks, their truth, and the rows that pick more."""
        place, found, unfinished = self._picked(frame)
        truth, tied = truth_of(found), place[:0]
        if not len(self.records) or not (self.own or self.joint):
            return frame, truth, tied, unfinished
        own = self._own_or_tied.take(place, mode="clip")
        tied = np.flatnonzero((own >= _TIED) & found)
        pairs = frame.binding(self.variable, self.records, place)
        return pairs, all_of(self.joint, pairs, np.minimum(truth, own & ~_TIED)), tied, unfinished

    def _try_pairs(self, frame: Frame) -> tuple[Bytes, Flags]:
        best, (ranges, limits) = np.zeros(len(frame), np.int8), self._search(frame)
        for _ in self._pairs(frame, ranges, limits, best):
            pass
        return best, ranges.unfinished

    def bind(self, frame: Frame, ties: bool) -> Frame:
        """For rows where this is true: its earliest record that makes it so, or all that tie."""
        places, best = np.full(len(frame), _NOWHERE), np.zeros(len(frame), np.int8)
        ranges, limits = self._search(frame)
        for rows, tried, truth in self._pairs(frame, ranges, limits, best):
            np.minimum.at(places, rows[truth == TRUE], tried[truth == TRUE])
        rows = np.arange(len(frame))
        if ties and len(frame):
            tied = Ranges(places[None], self._beyond_ties(frame, places, 1)[None], rows < 0)
            found = [(r[t == TRUE], p[t == TRUE]) for r, p, t in self._pairs(frame, tied, limits)]
            rows, places = map(np.concatenate, zip(*found, strict=True))
            order = np.lexsort((places, rows))
            rows, places = rows[order], places[order]
        frame = frame.take(rows).binding(self.variable, self.records, places)
        return bind_all([*self.own, *self.joint], frame, ties)

    def true_pairs(self, frame: Frame) -> Iterator[Frame]:
        """For rows where this is true: every record that makes it so."""
        if self.match.pick:
            pairs, _, tied, _ = self._try_picked(frame)
            yield pairs.take(np.delete(np.arange(len(frame)), tied))
            frame = frame.take(tied)
        for rows, places, truth in self._pairs(frame, *self._search(frame)):
            pairs = frame.take(rows).binding(self.variable, self.records, places)
            yield pairs.where(truth == TRUE)

    def mark(self, frame: Frame, rows: Ints, marks: Flags) -> None:
        """For some such rows: flag those records, and perhaps others that fail the `own` tests."""
        if not (self.joint or self.match.pick):
            self.window.mark(frame, rows, marks)
            return
        ranges, limits = self._search(frame := frame.take(rows))
        on_ends = limits.ends_from or limits.ends_by
        if not (on_ends or self._tests):
            ranges.mark(marks)
        elif on_ends or not self._candidates.mark_by_key(frame, ranges, marks):
            for _, places, truth in self._pairs(frame, ranges, limits):
                marks[places.compress(truth == TRUE)] = True

    def _search(self, frame: Frame) -> tuple[Ranges, Limits]:
        """The records that the variable may stand for. `unfinished` adds one not seen yet."""
        limits = limits_at(self._limits, frame, points=self.records.end is None)
        if self.match.pick:
            place, found, unfinished = self._picked(frame)
            low = high = place * found
            if len(self.records):
                low, high = (self._beyond_ties(frame, low, side) for side in (0, 1))
            return Ranges(low[None], (low + (high - low) * found)[None], unfinished), limits
        since, until = limits.starts_from, limits.starts_by
        ranges = self.window.ranges(frame, since, until)
        wide = self._limits and ranges.sizes().sum() > _WORTH_NARROWING * len(frame)
        if wide and (longest := self.window.stream.longest) is not None:
            since = since + [Shifted(times, by - longest) for times, by in limits.ends_from]
            ranges = self.window.ranges(frame, since, until + limits.ends_by)
        return ranges, limits

    def _picked(self, frame: Frame) -> tuple[Ints, Flags, Flags]:
        """The place of `as first` or `as last`, whether it is settled, and if it is awaited."""
        place, found, unfinished = self.window.outermost(frame, self.match.pick == "last")
        if self.match.pick == "last":
            return place, found & ~unfinished, unfinished
        if (frontier := self.window.stream.frontier) is not None and len(self.records):
            found = found & (
                self.records.start.take(place, mode="clip") < frame.of_entity(frontier)
            )
        return place, found, unfinished & ~found

    def _beyond_ties(self, frame: Frame, places: Ints, side: int) -> Ints:
        """The first of the records that tie with each, or for side 1 the one after the last."""
        if not len(self.window.stream.tied):
            return places + side
        return seek(self.records, frame.entity, self.records.start.take(places), side)

    def _pairs(
        self, frame: Frame, ranges: Ranges, limits: Limits, best: Bytes | None = None
    ) -> Iterator[tuple[Ints, Ints, Bytes]]:
        """Batches of rows, places and truths.

        `best` gathers each row's greatest truth, and a row stops once that cannot rise. Without
        it, only the pairs that may be true are tried.
        """
        ends = self._ends(limits)
        for run in self._candidates.runs(frame, ranges):
            if best is None and run.best != TRUE:
                continue
            for rows, places, scanned in batches(run, ends, best, limits.unknown):
                self._spend(scanned)
                truth = np.full(len(rows), TRUE, np.int8)
                if self.own_truth is not None:
                    truth = self.own_truth.take(places)
                if limits.unknown is not None:
                    truth[limits.unknown.take(rows)] = UNKNOWN
                if len(ends.of_records) and self.window.stream.has_ongoing:
                    truth[ends.of_records.take(places) == ONGOING] = UNKNOWN
                if self._tests:
                    pairs = frame.take(rows).binding(self.variable, self.records, places)
                    truth = all_of(self._tests, pairs, truth)
                if best is not None:
                    raise_to(best, rows, truth)
                yield rows, places, truth

    def _ends(self, limits: Limits) -> Ends:
        ends = Ends(self.records.ends) if limits.ends_from or limits.ends_by else Ends()
        if limits.ends_from:
            ends = ends._replace(least=np.add(*combined(np.maximum, limits.ends_from)))
        if limits.ends_by:
            ends = ends._replace(greatest=np.add(*combined(np.minimum, limits.ends_by)))
        return ends

    def _spend(self, pairs: int) -> None:
        self._tried += pairs
        if self._tried > self._budget:
            message = f"trying these records against others takes over {self._budget:,} pairs"
            hint = "narrow the window, use 'as first' or 'as last', or raise --budget"
            raise RuleError("budget", message, self.match.span, hint)

    @cached_property
    def _candidates(self) -> Candidates:
        stream, own = self.window.stream, self.own_truth
        if self.match.pick and 100 * len(stream.tied) <= len(stream.records):
            # Few rows have more than one record to try, so an index would not pay.
            own = None
        return Candidates(self.variable, stream, own, self._tests)


def bind_all(conditions: Sequence[Condition], frame: Frame, ties: bool) -> Frame:
    """For rows where all the conditions are true: their variables too."""
    for condition in conditions:
        if isinstance(condition, Exists):
            frame = condition.bind(frame, ties)
    return frame
