"""Episodes and lags, in the rule language."""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction

import attrs

import trdsl
from trdsl.language import ast
from trdsl.language.rules import Let, Preamble
from trdsl_episode.items import Item
from trdsl_episode.scale import Scale
from trdsl_episode.steps import Episode, items_of


@attrs.frozen
class Lagged:
    """The head starts `low` to `high` steps after the body. The body may have a shorter bound."""

    body: Episode
    head: Episode
    low: int
    high: int
    body_within: int | None = None


def percent(share: Fraction, rounded: Callable[[Fraction], int] = round) -> ast.Percent:
    return ast.Percent(Decimal(rounded(1000 * share)) / 10)


class Writer:
    def __init__(self, items: Sequence[Item], scale: Scale, search: trdsl.Search) -> None:
        self._items, self._scale, self._search = items, scale, search

    def source(
        self, episode: Episode, within: int | None = None, named: bool = False
    ) -> ast.Source:
        """`within` is in steps. With `named`, levels go by their labels, which need a `let`."""
        scale, amount = self._scale, self._search.timeline.amount
        steps: list[ast.Argument] = []
        for itemset in episode:
            items = sorted((self._items[item] for item in itemset), key=_alphabetical)
            sources = tuple(ast.Name(item.label) if named else item.source for item in items)
            if len(episode) == len(sources) == 1:
                return sources[0]
            steps.append(ast.List(sources) if len(sources) > 1 else sources[0])
        keywords = []
        if len(episode) > 1:
            ticks = scale.within if within is None else within * scale.resolution
            keywords.append(ast.Keyword("within", amount(ticks)))
        if scale.binned:
            keywords.append(ast.Keyword("resolution", amount(scale.resolution)))
        return ast.Call("episode", tuple(steps), tuple(keywords))

    def rule(self, found: Lagged, notes: Mapping[str, ast.Argument]) -> trdsl.Rule:
        body = ast.anchor(self.source(found.body, found.body_within, True))
        head = ast.Window(self.source(found.head, named=True), (self._window(found),))
        used = (self._items[item] for item in sorted({*items_of(found.body + found.head)}))
        lets = tuple(Let(ast.Name(item.label), item.state) for item in used if item.state)
        return trdsl.Rule(
            body,
            ast.Match(head),
            notes=tuple(ast.Keyword(key, value) for key, value in notes.items()),
            preamble=Preamble(self._search.unit, lets=lets),
        )

    def _window(self, found: Lagged) -> ast.Piece:
        """Times in bins that are L apart lie between L - 1 and L + 1 bins apart."""
        scale, amount = self._scale, self._search.timeline.amount
        low = (found.low - scale.binned) * scale.resolution
        high = (found.high + scale.binned) * scale.resolution
        if not self._search.options.all:
            high = min(high, scale.horizon)
        return ast.Piece(ast.Edge("t", amount(low)), ast.Edge("t", amount(high)), low_open=not low)


def _alphabetical(item: Item) -> tuple[str, str]:
    return item.label.casefold(), item.label.swapcase()
