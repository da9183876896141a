"""The values of a run's options, chosen from the data where the user gave none."""

import math
from fractions import Fraction

import attrs

import trdsl
from trdsl_evolution.clusters import Thresholds
from trdsl_evolution.options import Evolution
from trdsl_evolution.panel import Panel

_PAPERS_DENSITY = 2
# Each number of bins, with the fewest rows for which it is worth a search.
_GRIDS = {4: 0, 10: 1_000, 25: 20_000, 100: 2_000_000}
_MOST_CUBES_A_SPACE = 1000
_FEWEST_IN_A_CUBE = 5
_SETS_OF_TRACKS = 300
_MANY_ATTRIBUTES = 12
# At the default density every pair has dense cubes, and these pass the limit on spaces.
_MOST_TRACKS = 500


@attrs.frozen
class Settings:
    bins: tuple[int, ...]
    length: int
    attributes: int
    density: Fraction
    thresholds: Thresholds

    @classmethod
    def chosen(cls, given: Evolution, panel: Panel, count: int, search: trdsl.Search) -> "Settings":
        """For that many attributes."""
        shared, tracks_each = search.options, 2 if given.follow == "both" else 1
        if count * tracks_each > (most := _MOST_TRACKS * (3 if given.density else 1)):
            raise trdsl.TrdslError(
                f"{count:,} attributes make too many pairs, and {most // tracks_each:,} are the "
                "most; --ignore some, or try 'trdsl mine lagged', which takes thousands"
            )
        grids = tuple(bins for bins, rows in _GRIDS.items() if panel.size >= rows)
        bins = given.bins or (grids[:2][-1:] if shared.all else grids)
        length = given.length or (2 if count > _MANY_ATTRIBUTES or shared.all else 3)
        if shared.horizon is not None:
            length = min(length, search.ticks("horizon", shared.horizon) + 1)
        fewest = max(panel.size / _MOST_CUBES_A_SPACE, _FEWEST_IN_A_CUBE)
        density = _PAPERS_DENSITY if shared.all else f"{fewest * max(bins) / panel.objects:.1g}"
        support = max(math.ceil(shared.min_support * panel.objects), shared.min_count)
        settings = cls(
            bins,
            min(length, panel.snapshots),
            given.attributes or _affordable(count, tracks_each),
            given.density or Fraction(density),
            Thresholds(support, given.strength, shared.min_confidence),
        )
        shown = {
            "bins": ",".join(map(str, bins)),
            "length": settings.length,
            "attributes": settings.attributes,
            "density": f"{float(settings.density):g}",
        }
        search.chose(**{name: value for name, value in shown.items() if not getattr(given, name)})
        return settings


def _affordable(count: int, tracks_each: int) -> int:
    """The most attributes in a rule that leave few enough sets of them to search."""
    most = 2
    while most < count:
        sets = sum(math.comb(count, size) * tracks_each**size for size in range(2, most + 2))
        if sets > _SETS_OF_TRACKS:
            break
        most += 1
    return most
