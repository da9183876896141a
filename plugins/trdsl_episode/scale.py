"""The length of a time step and the paper's two bounds, as given or as the data suggests."""

import functools
import math

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Ids, Ints
from trdsl.data.ordering import sort_together
from trdsl.language import ast
from trdsl.mining.rounding import Lengths, common_step, usual_gap
from trdsl_episode.options import Episodes

MOST_LAGS = 2_000
# Times with no coarser grid than their tick are binned if the horizon has more steps than this.
_LAGS_ON_GRID = 400
_LAGS_IN_BINS = 300
# The defaults, in usual gaps between events and in steps, whichever is longer.
_WITHIN = 2, 4
_HORIZON = 10, 20


@attrs.frozen
class Scale:
    """Lengths in ticks. Unless the time is `binned`, all events are whole steps apart."""

    resolution: int
    within: int
    horizon: int
    binned: bool

    @property
    def within_steps(self) -> int:
        return self.within // self.resolution

    @property
    def lags(self) -> int:
        return self.horizon // self.resolution

    @property
    def reach(self) -> int:
        """The most steps from the start of a body to the end of its head."""
        return self.lags + self.within_steps

    def finer(self, parts: int) -> "Scale":
        """The same lengths, with each tick cut into that many."""
        return Scale(
            self.resolution * parts, self.within * parts, self.horizon * parts, self.binned
        )


def grid_of(times: Ints) -> int:
    """The step of the coarsest even grid that holds the times, or 0 if they are all the same."""
    return common_step(times, int(times[0])) if len(times) else 0


def _usual_gap(entity: Ids, time: Ints) -> int:
    if not entity.any():
        return usual_gap(entity, np.sort(time))
    sort_together(entity := entity.copy(), time := time.copy())
    return usual_gap(entity, time)


def choose_scale(
    miner: Episodes, search: trdsl.Search, grid: int, entity: Ids, time: Ints
) -> tuple[Scale, dict[str, object]]:
    """The scale, and the options that were chosen for it from the events' entities and times."""
    timeline, grid = search.timeline, max(grid, 1)
    lengths, gap = Lengths(timeline), functools.cache(lambda: _usual_gap(entity, time))
    given = {
        "resolution": miner.resolution,
        "within": miner.within,
        "horizon": search.options.horizon,
    }
    resolution, within, horizon = (_ticks(search, *each) for each in given.items())
    if miner.resolution and (not resolution or timeline.ticks(miner.resolution) % 1):
        raise trdsl.TrdslError(
            f"--resolution cannot be {miner.resolution}; "
            f"give a multiple of {timeline.amount(1)}, the finest time in the data"
        )

    def usual(gaps: int, steps: int, step: int) -> int:
        least = gaps * gap()
        return steps * step if steps * step >= least else lengths.between(least, least * 3 // 2)

    longest = horizon
    if longest is None:
        longest = max(usual(*_HORIZON, resolution or grid), 2 * (within or 0))
    if resolution is None:
        resolution = grid
        keeps_grid = grid > 1 or (horizon and search.options.all)
        if longest > grid * (MOST_LAGS if keeps_grid else _LAGS_ON_GRID):
            wanted = min(longest // _LAGS_IN_BINS, within // 2 if within else longest)
            fitting = (step for step in lengths.steps[::-1] if step >= wanted and not step % grid)
            if (resolution := next(fitting, 0)) > 5 * wanted or not resolution:
                resolution = grid * max(wanted // grid, 1)
            if within and resolution > within:
                resolution = grid * max(within // grid, 1)
    if horizon is None:
        horizon = min(longest, MOST_LAGS * resolution)
    if within is None:
        within = min(usual(*_WITHIN, resolution), horizon // 2) // resolution * resolution
    scale = Scale(resolution, within, horizon, bool(grid % resolution))
    if not 1 <= scale.lags <= MOST_LAGS:
        raise trdsl.TrdslError(
            f"--horizon {timeline.amount(horizon)} is {scale.lags:,} steps of "
            f"{timeline.amount(resolution)}, and must be from 1 to {MOST_LAGS:,}; "
            "change --horizon or --resolution"
        )
    unset = (name for name, amount in given.items() if amount is None)
    return scale, {name: timeline.amount(getattr(scale, name)) for name in unset}


def _ticks(search: trdsl.Search, option: str, amount: ast.Amount | None) -> int | None:
    if amount is None:
        return None
    # This explains a missing unit, but stops at the data's length, which a stream outgrows.
    search.ticks(option, amount)
    return min(math.floor(search.timeline.ticks(amount)), 2**60)
