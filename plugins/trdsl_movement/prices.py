"""A series as changes: their categories, and what counts as an increase or a decrease."""

import math
from collections.abc import Sequence
from fractions import Fraction

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Floats
from trdsl.language import ast
from trdsl.mining.itemsets import Bits, packed
from trdsl.mining.samples import Samples, listed, small_change
from trdsl.parallel import in_threads
from trdsl_movement.options import Movement

CALLS = ("INCREASE", "DECREASE", "UNCHANGED")
USUAL_CATEGORIES = (3, 7)


@attrs.frozen(eq=False)
class Price:
    """Changes are ratios, or differences where a ratio would have no meaning."""

    name: str
    values: Floats
    by_ratio: bool
    samples: Samples

    @property
    def no_change(self) -> int:
        return int(self.by_ratio)

    def changes(self, steps: int) -> Floats:
        """From each place to the one so many steps later."""
        later = self.samples.values_later(self.values, steps)
        with np.errstate(invalid="ignore", over="ignore"):
            return (np.divide if self.by_ratio else np.subtract)(later, self.values, out=later)

    def text(self, start: int, end: int) -> str:
        sign = "/" if self.by_ratio else "-"
        return f"{self.samples.at(self.name, end)}{sign}{self.samples.at(self.name, start)}"

    def is_scatter(self, steps: int) -> bool:
        """Whether samples are as far from their neighbours as from any others.

        In such noise every fall is followed by a rise, only because the two share a sample.
        """
        sizes, allowed = [], 0.0
        for apart in (steps, *range(1, steps)):
            changes = self.changes(apart)
            with np.errstate(divide="ignore"):
                changes = np.log(changes, out=changes) if self.by_ratio else changes
            finite = np.isfinite(changes)
            if (known := np.count_nonzero(finite)) < 20:
                return False
            sizes.append(np.abs(changes, out=changes).sum(where=finite) / known)
            allowed = allowed or 1 + 4 / math.sqrt(known)
            if not max(sizes) < min(sizes) * allowed:
                return False
        return True


def prices_of(
    names: Sequence[str], samples: Samples, options: Movement, search: trdsl.Search
) -> list[Price]:
    """The series that are worth mining. Notices name the others."""

    def looked_at(name: str) -> tuple[Price, str | None]:
        values = samples.values(name)
        price = Price(name, values, not (values <= 0).any(), samples)
        return price, None if search.stopped else _fault(price, options, search)

    prices, unfit, left_out = [], [], dict[str, list[str]]()
    for price, why in in_threads(looked_at, names, search.options.jobs):
        if why:
            left_out.setdefault(why, []).append(price.name)
        else:
            prices.append(price)
            unfit += [price] * (not price.by_ratio)
    if unfit:
        values, first = unfit[0].values, int((unfit[0].values <= 0).argmax())
        cause = f"{unfit[0].name!r} is {values[first]:g} {samples.where(first)}"
        if options.cuts or options.increase is not None or options.decrease is not None:
            raise trdsl.TrdslError(
                f"{cause}, and a change in percent needs prices above zero; "
                "empty such cells, or --ignore the column"
            )
        whose = listed([price.name for price in unfit])
        trdsl.notices.warning(f"{cause}, so the changes of {whose} are differences, not ratios")
    for why, which in left_out.items():
        trdsl.notices.info(f"left out {listed(which)}: {why}")
    return prices


def _fault(price: Price, options: Movement, search: trdsl.Search) -> str | None:
    changes = price.changes(1)
    changes[np.isinf(changes)] = np.nan
    if np.isnan(least := np.fmin.reduce(changes)):
        return "it has no two samples in a row"
    if least == np.fmax.reduce(changes):
        return "it is flat" if least == price.no_change else "all its changes are the same"
    if not search.options.all and price.is_scatter(max(options.max_length, 5)):
        return "its values scatter at random, so any fall is followed by a rise"
    return None


def categorisations(changes: Floats, options: Movement) -> Sequence[trdsl.Bins]:
    if options.cuts:
        return [trdsl.Bins(float(1 + cut) for cut in options.cuts)]
    counts = options.categories or USUAL_CATEGORIES
    every = (trdsl.Bins.quantiles(changes, count) for count in counts)
    return [*dict.fromkeys(bins for bins in every if len(bins) > 1)]


@attrs.frozen
class Calls:
    """An INCREASE reaches `high`, and a DECREASE `low`. No change at all is neither."""

    low: float
    high: float
    no_change: int

    @classmethod
    def of(cls, price: Price, changes: Floats, options: Movement) -> "Calls":
        given = [size for size in (options.increase, options.decrease) if size is not None]
        sizes = given or [Fraction(str(small_change(changes - price.no_change)))]
        rise, fall = sizes[0], sizes[-1]
        return cls(float(price.no_change - fall), float(price.no_change + rise), price.no_change)

    @property
    def size(self) -> str:
        """The least increase, as a user would write it."""
        return f"{100 * (self.high - 1):g}%" if self.no_change else f"{self.high:g}"

    def places(self, changes: Floats) -> Bits:
        """A row for each of `CALLS`."""
        up = packed(changes >= self.high if self.high > self.no_change else changes > self.high)
        down = packed(changes <= self.low if self.low < self.no_change else changes < self.low)
        return np.stack([up, down, packed(changes == changes) & ~up & ~down])

    def tests(self) -> tuple[str, str, str]:
        low, high = ast.Number(self.low), ast.Number(self.high)
        falls, rises = self.low < self.no_change, self.high > self.no_change
        between = f" in [{'>' * falls}{low},{'<' * rises}{high}]" if low != high else f"=={low}"
        return f">{'=' * rises}{high}", f"<{'=' * falls}{low}", between
