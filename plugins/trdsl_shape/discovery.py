"""Rule discovery from time series.

Das, Lin, Mannila, Renganathan and Smyth, "Rule discovery from time series", 1998; Dafas and
Garcez, "Applied temporal rule mining to time series", 2005.
"""

import itertools
import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np
from threadpoolctl import threadpool_limits

import trdsl
from trdsl.arrays import Flags
from trdsl.mining.notes import p_note
from trdsl.mining.search import BY_CHANCE, REDUNDANT
from trdsl.parallel import in_threads
from trdsl.stats.rates import evidence_needed
from trdsl_shape.alphabet import Shape, shapes_of
from trdsl_shape.chance import Chance, evidence
from trdsl_shape.links import Lags, Link
from trdsl_shape.options import Shapes
from trdsl_shape.ranking import Ranking
from trdsl_shape.scales import Scale, chosen_series, scales
from trdsl_shape.writing import Writer

MOST_LAGS = 1000
_WINDOWS_AHEAD = 5
_FRAMES_AHEAD = 3
# A rule must explain this share of its heads anew, beyond what better rules explain.
_LEAST_NEW = 0.25
# Short windows also find the halves of a long shape, so a longer one wins with this share of J.
_NEARLY = 0.5


@attrs.frozen(eq=False)
class Attempt:
    """What one length of window gives. Its rules pay for `tried` candidates."""

    scale: Scale
    lags: Lags
    shapes: list[Shape]
    # With the most evidence that each can have.
    links: dict[Link, float]
    tried: int
    writer: Writer
    chance: Chance
    search: trdsl.Search
    _evidence: dict[Link, float] = attrs.field(factory=dict)

    @property
    def needed(self) -> float:
        return evidence_needed(self.tried)

    @property
    def promising(self) -> list[Link]:
        least = self.needed - 1e-6
        return [link for link, most in self.links.items() if most >= least]

    def evidence(self, link: Link) -> float:
        if link not in self._evidence:
            self._evidence[link] = self._tested(link)
        return self._evidence[link]

    def _tested(self, link: Link) -> float:
        """Against the strictest null. The cheap ones go first, and a failure ends the work."""
        if (found := evidence(link, link.base_rate)) < self.needed:
            return found
        found = evidence(link, self.chance.expected(link))
        # An order of frames that repeats is what the papers look for, and no rhythm to discount.
        if found < self.needed or self.lags.in_frames:
            return found
        return min(found, self.search.evidence(self.writer.rule(link), self.needed))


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
        tools = Writer(scale, search), Chance(scale, options.seed)
        attempts.append(Attempt(scale, lags, shapes, links, tried, *tools, search))
        if search.stopped:
            break
    attempt = _most_informative(attempts, search)
    _report(attempt, miner, series, search)
    rules = _every_rule(attempt, search) if options.all else _significant(attempt, search)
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


def _most_informative(attempts: Sequence[Attempt], search: trdsl.Search) -> Attempt:
    """The attempt that has rules in frames, or whose best rule says the most."""
    if len(attempts) == 1:
        return attempts[0]

    def worth(attempt: Attempt) -> float:
        passed = (link for link in attempt.promising if attempt.evidence(link) >= attempt.needed)
        if best := next(passed, None):
            return evidence(best, best.base_rate)
        search.removed(BY_CHANCE, len(attempt.links))
        return 0

    worths = in_threads(worth, attempts, search.options.jobs)
    if not any(worths):
        return attempts[len(attempts) // 2]
    led = [(each, own) for each, own in zip(attempts, worths, strict=True) if own]
    framed = [each for each, _ in led if each.lags.in_frames]
    return (framed[:1] or [each for each, own in led if own >= _NEARLY * max(worths)])[-1]


def _significant(attempt: Attempt, search: trdsl.Search) -> Iterator[trdsl.Rule]:
    """The links that beat chance and explain heads that better ones do not, best first."""
    links, needed = attempt.promising, attempt.needed
    found = zip(links, in_threads(attempt.evidence, links, search.options.jobs), strict=True)
    passed = {link: own for link, own in found if own >= needed}
    search.removed(BY_CHANCE, len(attempt.links) - len(passed))
    explained: dict[Shape, Flags] = {}
    for link, own in passed.items():
        covered = link.covered()
        known = explained.setdefault(link.head, np.zeros(len(covered), bool))
        rest = attrs.evolve(link, head=link.head.only(~known))
        if (covered & ~known).sum() < _LEAST_NEW * covered.sum() or (
            (covered & known).any() and evidence(rest, rest.base_rate) < needed
        ):
            search.removed(REDUNDANT)
            continue
        known |= covered
        rule = attempt.writer.rule(link)
        yield attrs.evolve(rule, notes=(p_note(attempt.tried * math.exp(-own)), *rule.notes))


def _every_rule(attempt: Attempt, search: trdsl.Search) -> Iterator[trdsl.Rule]:
    tuned = {shape.name: shape for shape in attempt.shapes}
    tuned |= {shape.name: shape for link in attempt.links for shape in (link.body, link.head)}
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
