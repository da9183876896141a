"""The TAR algorithm.

W. Wang, J. Yang and R. Muntz, "TAR: Temporal Association Rules on Evolving Numerical Attributes",
ICDE 2001.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import trdsl
from trdsl.parallel import in_threads
from trdsl_evolution import screening
from trdsl_evolution.candidates import Candidates, candidates
from trdsl_evolution.chance import Chance
from trdsl_evolution.clusters import Clusters, clusters_of
from trdsl_evolution.dense import DenseCubes
from trdsl_evolution.options import Evolution
from trdsl_evolution.panel import Attribute, Panel
from trdsl_evolution.rule_sets import Budget, every_rule_set, rule_set_of
from trdsl_evolution.selection import sound
from trdsl_evolution.settings import Settings
from trdsl_evolution.space import Space
from trdsl_evolution.tracks import Cutter, Track, tracks_of
from trdsl_evolution.writing import Writer

T = TypeVar("T")

# The share of a bin by which an edge may move to become round.
_SLACK = 1 / 6
# With fewer cubes in a space, threads would only take turns at the interpreter.
_WORTH_THREADS = 500


def tar(options: Evolution, search: trdsl.Search) -> Iterator[trdsl.Rule]:
    if not search.timeline.in_steps:
        raise trdsl.TrdslError("evolutions count snapshots, so leave out --unit")
    panel, everything = Panel.of(search.timeline.data), search.options.all
    attributes = screening.informative(panel, search.options)
    settings = Settings.chosen(options, panel, len(attributes), search)
    grids = base_intervals(attributes, panel, options, settings, search)

    writer, untested = Writer(search), list[tuple[float, trdsl.Rule]]()
    found: list[Candidates] = []
    bins_of: dict[Chance, int] = {}
    for bins, tracks in zip(settings.bins, grids, strict=True):
        # Phase 1: the dense base cubes, bottom up.
        average_density = panel.objects / bins
        least = math.ceil(settings.density * panel.objects / bins)
        may_join = _joinable(tracks, settings, everything)
        dense = DenseCubes(tracks, least, settings.length, may_join, search)
        spaces = [space for space in dense.spaces if len(space.tracks) > 1]
        if not spaces:
            search.removed("--density")

        # Phase 2: the rule sets of each cluster.
        if everything:
            work = functools.partial(every_rule_set, budget=Budget())
            sets = _from_clusters(work, spaces, dense, settings, search)
            Budget().rule_sets.spend(sum(len(each.widest) for each in sets))
            untested += [(each.excess, writer.rule(each, average_density)) for each in sets]
        else:
            chance = Chance(panel, dense)
            bins_of[chance] = bins
            tried = len(spaces) * len(grids)
            pick = functools.partial(candidates, chance=chance, spaces=tried)
            found += _from_clusters(pick, spaces, dense, settings, search)

    for _, rule in sorted(
        untested, key=lambda each: (-each[0], f"{each[1].body} -> {each[1].head}")
    ):
        yield rule
    for chance, cluster, box, p in sound(found, len(panel), search):
        average_density = panel.objects / bins_of[chance]
        yield writer.rule(rule_set_of(cluster, box), average_density, p)


def base_intervals(
    attributes: Sequence[Attribute],
    panel: Panel,
    options: Evolution,
    settings: Settings,
    search: trdsl.Search,
) -> list[list[Track]]:
    """For each number of bins, the tracks of all the attributes."""
    cutter = Cutter(options.binning, 0 if search.options.all else _SLACK)

    def cut(followed: tuple[Attribute, bool]) -> list[Track]:
        return [] if search.stopped else tracks_of(*followed, panel, settings.bins, cutter)

    changes = {"levels": [False], "changes": [True], "both": [False, True]}[options.follow]
    followed = [(each, own) for each in attributes for own in ([False] if each.events else changes)]
    tracks = [*filter(None, in_threads(cut, followed, search.options.jobs))]
    return [[each[grid] for each in tracks] for grid in range(len(settings.bins))]


def _joinable(
    tracks: Sequence[Track], settings: Settings, everything: bool
) -> Callable[[tuple[Track, ...]], bool]:
    """The test of whether the last of some tracks may stand in a rule with the others."""
    flags = {t.attribute: t.codes == 1 for t in tracks if t.ordered and t.only_values == (0, 1)}
    apart = set() if everything else screening.exclusive(flags)

    def may_join(joined: tuple[Track, ...]) -> bool:
        *others, new = (track.attribute for track in joined)
        trivial = any(other is new or frozenset((other, new)) in apart for other in others)
        return len(joined) <= settings.attributes and (everything or not trivial)

    return may_join


def _from_clusters(
    work: Callable[[list[Clusters]], Iterator[T]],
    spaces: Sequence[Space],
    dense: DenseCubes,
    settings: Settings,
    search: trdsl.Search,
) -> list[T]:
    targets = set(search.options.target)

    def of_space(space: Space) -> list[T]:
        names = {track: {track.attribute.name, *track.attribute.events} for track in space.tracks}
        heads = [track for track in space.tracks if not targets or targets & names[track]]
        clusters = list(clusters_of(space, heads, dense, settings.thresholds))
        search.removed("--strength or --min-support", not clusters)
        return list(work(clusters))

    if sum(len(dense.spaces[space].counts) for space in spaces) > _WORTH_THREADS * len(spaces):
        return search.each(of_space, spaces, "finding rule sets")
    return [each for space in spaces if not search.stopped for each in of_space(space)]
