"""The whole search: from the data's sources to each head's rules."""

from collections.abc import Iterator
from contextlib import closing

import trdsl
from trdsl.errors import notices
from trdsl_titarl.learner import Learner
from trdsl_titarl.neighbours import Learned, without_echoes
from trdsl_titarl.options import Titarl
from trdsl_titarl.sources import Survey
from trdsl_titarl.space import Space


def mine(miner: Titarl, search: trdsl.Search) -> Iterator[trdsl.Rule]:
    if not (survey := Survey(search)).sources:
        return
    if not search.timeline.data.events:
        notices.info(
            "the data has only series, so its events are the times when one turns high or low; "
            "'trdsl mine' lists miners made for series"
        )
    with closing(Space(survey, miner, search)) as space:
        if space.horizon < 1:
            search.removed("--horizon" if search.options.horizon else "the lack of any delay")
            return
        _announce(space)
        learned = _learned(space)
        # Windows that open at the anchor are nested, so each doubling is one more candidate.
        nested = len(space.heads) * len(space.streams) * space.horizon.bit_length()
        for each in learned if search.options.all else without_echoes(space, learned):
            yield each.rule
            if len(each.window) == 1 and each.window[0][0] in (0, 1):
                search.favoured(each.rule, nested)


def _announce(space: Space) -> None:
    chosen: dict[str, object] = {}
    if space.search.options.horizon is None:
        chosen["horizon"] = space.amount(space.horizon)
    if space.miner.grid is None:
        chosen["grid"] = ",".join(str(space.amount(lag)) for lag in space.grid)
    space.search.chose(**chosen)


def _learned(space: Space) -> list[Learned]:
    search, heads = space.search, space.heads
    # Threads end together if the longest work comes first. A cluster deals out runs of heads.
    if search.holder.is_local:
        heads = sorted(heads, key=lambda head: -head.source.size)
    learned = search.each(lambda head: Learner(space, head).learned(), heads, "heads", forks=True)
    return sorted(learned, key=lambda each: each.head)
