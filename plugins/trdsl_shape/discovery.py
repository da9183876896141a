"""Rule discovery from time series.

Das, Lin, Mannila, Renganathan and Smyth, "Rule discovery from time series", 1998; Dafas and
Garcez, "Applied temporal rule mining to time series", 2005.
"""

import itertools
from collections.abc import Iterator

import attrs
import numpy as np
from threadpoolctl import threadpool_limits

import trdsl
from trdsl_shape.alphabet import Shape, shapes_of
from trdsl_shape.chance import Chance
from trdsl_shape.links import Lags, Link
from trdsl_shape.options import Shapes
from trdsl_shape.ranking import Ranking
from trdsl_shape.scales import Scale, chosen_series, scales
from trdsl_shape.selection import Attempt, most_informative, significant
from trdsl_shape.writing import Writer

MOST_LAGS = 1000
_WINDOWS_AHEAD = 5
_FRAMES_AHEAD = 3


def discover(miner: Shapes, search: trdsl.Search) -> Iterator[trdsl.Rule]:
    # The products are small, and BLAS's own threads would only wait for each other.
    with threadpool_limits(1, "blas"):
        return iter(_discover(miner, search))


def _discover(miner: Shapes, search: trdsl.Search) -> list[trdsl.Rule]:
    series, options = chosen_series(miner, search), search.options
    lengths, attempts = scales(miner, series, search), []
    looked_at = {scale: _lags(scale, miner, search) for scale in lengths}
    symbols, targets = _discretise(looked_at, miner, search), options.target or series
    for number, (scale, lags) in enumerate(looked_at.items()):
        shapes = [shape for of, shape in symbols if of == number]
        heads = [index for index, shape in enumerate(shapes) if shape.series in targets]
        tune = miner.match is None and not lags.in_frames
        ranking = Ranking(lags, float(options.min_confidence), tune)
        links = ranking.links(shapes, heads, search)
        search.tried(tried := ranking.tried(len(shapes) * len(heads)))
        # Each length gets an equal share of the risk of a false rule.
        tried *= len(lengths)
        tools = Writer(scale, search), Chance(scale, shapes, options.seed)
        attempts.append(Attempt(scale, lags, shapes, links, tried, *tools, search))
        if search.stopped:
            break
    attempt = most_informative(attempts, search)
    _report(attempt, miner, series, search)
    rules = _every_rule(attempt, search) if options.all else significant(attempt, search)
    return sorted(rules, key=lambda rule: -rule.plain_notes()["j"])


def _lags(scale: Scale, miner: Shapes, search: trdsl.Search) -> Lags:
    """A head starts no sooner than its body ends."""
    layout, horizon = scale.layout, search.options.horizon
    least = layout.points // layout.stride
    if horizon is None:
        ahead = _WINDOWS_AHEAD if layout.phase is None else _FRAMES_AHEAD
        return Lags(
            least, min(least * ahead, least + MOST_LAGS - 1), miner.timing, layout.phase is not None
        )
    most = search.ticks("horizon", horizon) // (scale.step * layout.stride)
    if most < least:
        raise trdsl.TrdslError(
            f"--horizon {horizon} is shorter than the window, so a head would overlap its body; "
            "it counts from the body's start"
        )
    if most - least >= MOST_LAGS:
        raise trdsl.TrdslError(
            f"--horizon {horizon} spans over {MOST_LAGS:,} steps of "
            f"{search.timeline.amount(scale.step)}; lower it, or raise --window or --step"
        )
    return Lags(least, most, miner.timing, layout.phase is not None)


def _discretise(
    looked_at: dict[Scale, Lags], miner: Shapes, search: trdsl.Search
) -> list[tuple[int, Shape]]:
    """Cluster each series' windows of each length. A shape comes with the number of its length."""
    span, seed = search.timeline.latest - search.timeline.earliest, search.options.seed

    def symbols(task: tuple[int, Scale, int]) -> list[tuple[int, Shape]]:
        number, scale, room = task
        return [(number, each) for each in shapes_of(scale, miner, seed, room)]

    tasks = [
        (
            number,
            attrs.evolve(scale, tracks={name: track}),
            span // scale.step + 4 * (lags.most + MOST_LAGS),
        )
        for number, (scale, lags) in enumerate(looked_at.items())
        for name, track in scale.tracks.items()
    ]
    return search.each(symbols, tasks, "clusterings", forks=True)


def _every_rule(attempt: Attempt, search: trdsl.Search) -> Iterator[trdsl.Rule]:
    tuned = {shape.name: shape for shape in attempt.shapes}
    tuned |= {shape.name: shape for link in attempt.links for shape in link.shapes}
    targets = search.options.target
    heads = [shape for shape in tuned.values() if not targets or shape.series in targets]
    for body, head in itertools.product(tuned.values(), heads):
        if search.stopped:
            return
        for low, high in attempt.lags.of_the_papers():
            if (link := Link(body, head, low, high)).hits().sum() >= search.options.min_count:
                yield attempt.writer.rule(link)
            else:
                search.removed("--min-count")


def _report(
    attempt: Attempt, miner: Shapes, series: dict[str, trdsl.Records], search: trdsl.Search
) -> None:
    scale, timeline = attempt.scale, search.timeline
    chosen: dict[str, object] = {}
    if miner.window is None or timeline.ticks(miner.window) != scale.window:
        chosen["window"] = timeline.amount(scale.window)
    if miner.step is None:
        chosen["step"] = timeline.amount(scale.step)
    if miner.clusters is None:
        chosen["clusters"] = scale.clusters
    if miner.align == "auto":
        chosen["align"] = "free" if scale.layout.phase is None else "frames"
    if search.options.horizon is None:
        chosen["horizon"] = timeline.amount(attempt.lags.most * scale.layout.stride * scale.step)
    search.chose(**chosen)
    shaped = {shape.series for shape in attempt.shapes}
    for name in (name for name in series if name not in shaped and not search.stopped):
        if name not in scale.tracks:
            cause = "it is shorter than the window, or each window has a gap"
        elif np.nanmin(scale.tracks[name].mean) == np.nanmax(scale.tracks[name].mean):
            cause = "it is flat"
        else:
            cause = "no window of it recurs"
        trdsl.notices.warning(f"{name!r} has no shapes: {cause}")
