"""Keeping the best of a level's episodes, where all of them would be too many."""

import attrs
import numpy as np

from trdsl import Search
from trdsl.arrays import Flags
from trdsl_episode.growth import Children
from trdsl_episode.scale import Scale
from trdsl_episode.screening import CELLS_AN_EVENT
from trdsl_episode.steps import Steps

# A level keeps its most frequent episodes and its most surprising, up to so many of each.
_EPISODES = 1_500
_OCCURRENCES = 8_000_000
# It keeps fewer occurrences where following each takes longer than tallying this many events.
_USUAL_WORK = 128
# With a least support given, only a level larger than this is cut down so.
_LEVEL_EPISODES = 20_000
_LEVEL_OCCURRENCES = 50_000_000


@attrs.frozen
class Beam:
    steps: Steps
    step_count: int
    scale: Scale
    search: Search
    has_least_support: bool

    def choose(self, children: Children) -> Flags:
        count = children.count
        if self.has_least_support:
            if len(count) <= _LEVEL_EPISODES and count.sum() <= _LEVEL_OCCURRENCES:
                return np.ones(len(count), bool)
            self.search.cut_short(
                f"episodes of one size passed the limit of {_LEVEL_EPISODES:,}, or "
                f"{_LEVEL_OCCURRENCES:,} occurrences; raise --min-support or --min-count"
            )
        # A child is surprising if its item has more of its parent's children than of the stream.
        family = 2 * children.parent + children.move % 2
        share = self.steps.counts[children.move // 2] / len(self.steps)
        expected = share * np.maximum(np.bincount(family, count)[family], count + 1)
        surprise = count * np.log(count / expected) - count + expected
        kept, room = np.zeros(len(count), bool), _OCCURRENCES / max(self._work() / _USUAL_WORK, 1)
        for merit in (count, np.where(count > expected, surprise, 0)):
            order = np.argsort(-merit, kind="stable")[:_EPISODES]
            kept[order[count[order].cumsum() <= room]] = True
        return kept

    def _work(self) -> float:
        """An occurrence is screened over the horizon, and scanned four times for its children."""
        density = len(self.steps) / self.step_count
        screening = min(density, (1 << self.steps.bits) / CELLS_AN_EVENT) * self.scale.lags
        return screening + 4 * density * (self.scale.within_steps + 1)
