"""Improving the schedules that chaining finds."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property

import attrs
import numpy as np

from trdsl.arrays import Ints
from trdsl.predict.chaining import Way
from trdsl.predict.world import NEVER, Schedule, World

_PROBE_TRIALS, _CLOSE_TRIALS, _FINAL_TRIALS = 100, 4_000, 50_000
_STARTS, _FINALISTS, _MOST_MOVES, _ROUNDS = 3, 10, 300, 12
# Rules that feed each other make trials dear. Then there are fewer, and the climb may stop early.
_CHEAP_TRIAL, _MOST_WORK = 50, 30_000_000


@attrs.frozen(slots=False)
class Search:
    """Hill climbing from the chained schedules, with each neighbour judged by simulation."""

    world: World
    goal: str
    actions: list[str]
    ways: list[Way]
    deadline: int
    step: int
    repeats: int
    seed: int

    def best(self) -> tuple[Schedule, Ints]:
        """With the goal's times in fresh trials, since the search favours luck in its own."""
        close = self._scaled(_CLOSE_TRIALS)
        starts = self._ranked(self._probed[0], close)
        best = self._ranked([self._climb(start) for start in starts[:_STARTS]], 4 * close)[0]
        trials = self._scaled(_FINAL_TRIALS)
        return best, self.world.arrivals(self.goal, [best], self.deadline, trials, self.seed + 1)[0]

    @cached_property
    def _probed(self) -> tuple[list[Schedule], float]:
        """The chained schedules that are worth a close look, and the share of trials to afford."""
        starts = list(dict.fromkeys(s for way in self.ways for s in self._allowed(way.steps)))
        before = self.world.work
        ranked = self._ranked(starts, _PROBE_TRIALS)
        each = (self.world.work - before) / _PROBE_TRIALS / len(starts)
        return (starts, 1) if each <= _CHEAP_TRIAL else (ranked[:_FINALISTS], _CHEAP_TRIAL / each)

    def _scaled(self, count: float) -> int:
        return math.ceil(count * math.sqrt(self._probed[1]))

    def _climb(self, schedule: Schedule) -> Schedule:
        # A rare goal needs more trials to show at all.
        trials = self._scaled(np.clip(30 / max(self.ways[0].chance, 1e-9), 200, 2_000))
        random, close = np.random.default_rng(self.seed), self._scaled(_CLOSE_TRIALS)
        for _ in range(_ROUNDS):
            if self.world.work > _MOST_WORK:
                break
            moves = list(dict.fromkeys(s for m in self._moves(schedule) for s in self._allowed(m)))
            kept = np.sort(random.permutation(len(moves))[: self._scaled(_MOST_MOVES)])
            finalists = self._ranked([schedule, *(moves[i] for i in kept)], trials)[:_FINALISTS]
            if (best := self._ranked([schedule, *finalists], close)[0]) == schedule:
                break
            schedule = best
        return schedule

    def _ranked(self, schedules: list[Schedule], trials: int) -> list[Schedule]:
        """The likeliest first. Of equals, that with fewer actions, and then the one given first."""
        schedules = list(dict.fromkeys(schedules))
        arrivals = self.world.arrivals(self.goal, schedules, self.deadline, trials, self.seed)
        order = np.lexsort((list(map(len, schedules)), (arrivals == NEVER).sum(axis=1)))
        return [schedules[place] for place in order]

    def _moves(self, schedule: Schedule) -> Iterator[Iterable[tuple[int, str]]]:
        """Drop, shift or add an action, shift all from one on, or add another way's actions."""
        steps = max(self.deadline // self.step, 1)
        sizes = np.unique(np.r_[np.geomspace(1, steps, 12), np.linspace(1, steps, 6)].round())
        shifts = [sign * int(size) * self.step for size in sizes for sign in (1, -1)]
        for place in range(len(schedule)):
            before, (time, name), after = schedule[:place], schedule[place], schedule[place + 1 :]
            yield before + after
            for shift in shifts:
                yield (*before, (time + shift, name), *after)
                yield (*before, *((t + shift, n) for t, n in schedule[place:]))
        taken = Counter(name for _, name in schedule)
        useful = set().union(*(cause.inputs for cause in self.world.causes))
        for shift in (0, *shifts):
            for name in self.actions:
                if name in useful and taken[name] < self.repeats:
                    yield (*schedule, (shift, name))
            for way in self.ways[:6]:
                added = sorted(way.moved(way.lead + shift).steps)
                yield (*schedule, *(step for step in added if taken[step[1]] < self.repeats))

    def _allowed(self, steps: Iterable[tuple[int, str]]) -> Iterator[Schedule]:
        """From time 0 to the deadline, with each action's earliest repeats, and with its latest."""
        for backwards in (False, True):
            kept, taken = [], Counter[str]()
            for time, name in sorted(set(steps), reverse=backwards):
                taken[name] += 1
                kept += [(time, name)] * (taken[name] <= self.repeats)
            if kept:
                first = min(kept)[0]
                yield tuple((min(time - first, self.deadline), name) for time, name in sorted(kept))
