"""The best link of each pair of shapes, by the J-measure."""

import functools
from collections.abc import Sequence

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Floats, Ints
from trdsl_shape.alphabet import Shape
from trdsl_shape.j_measure import DIVERGENCE, FIGURES, FIRST, MORE, SCORE, best_windows
from trdsl_shape.links import Lags, Link, base_rates

MATCHES = (0.6, 0.7, 0.8, 0.9, 0.95, 0.98)


@attrs.frozen(eq=False)
class _Heads:
    """Shapes as `best_windows` takes them."""

    keys: Ints
    ends: Ints
    base_rates: Floats

    @classmethod
    def of(cls, shapes: Sequence[Shape], lags: Lags) -> "_Heads":
        keys = [shape.found.key for shape in shapes]
        rates = np.concatenate([base_rates(shape, lags.count) for shape in shapes])
        return cls(np.concatenate(keys), np.cumsum([*map(len, keys)]), rates)


@attrs.frozen
class Ranking:
    """Finds each pair's best window, among those with that confidence.

    With `tune`, a shape takes the match that suits its best link, which sheds chance look-alikes.
    """

    lags: Lags
    least_confidence: float
    tune: bool

    def tried(self, pairs: int) -> int:
        return pairs * int(self.lags.widths.sum()) * (len(MATCHES) ** 2 if self.tune else 1)

    def links(
        self, shapes: Sequence[Shape], heads: Sequence[int], search: trdsl.Search
    ) -> dict[Link, float]:
        """From each shape to those at `heads`, best first, with the most evidence that each has."""
        if not heads:
            return {}
        best = self._of_all(shapes, heads, search)
        if self.tune:
            shapes = self._tuned(shapes, [*self._best_first(best, heads)])
            best = self._of_all(shapes, heads, search)
        links, least = {}, self.lags.least
        for (body, head), row in self._best_first(best, heads).items():
            if row[SCORE]:
                low = least + int(row[FIRST])
                link = Link(shapes[body], shapes[head], low, low + int(row[MORE]))
                links[link] = len(link.body.found) * row[DIVERGENCE]
        return links

    def _of_all(
        self, shapes: Sequence[Shape], heads: Sequence[int], search: trdsl.Search
    ) -> Floats:
        joined = _Heads.of([shapes[head] for head in heads], self.lags)
        rows = search.map(lambda body: self._of_body(body, joined), shapes, "pairs of shapes")
        return np.concatenate(rows)

    def _of_body(self, body: Shape, heads: _Heads) -> Floats:
        lags, best = self.lags, np.zeros((len(heads.ends), FIGURES))
        best_windows(
            body.found.key,
            len(body.found) / body.places,
            heads.keys,
            heads.ends,
            heads.base_rates,
            lags.least,
            lags.widths,
            lags.in_frames,
            self.least_confidence,
            np.zeros((lags.count + 3) * lags.count, np.int64),
            best.ravel(),
        )
        return best

    @staticmethod
    def _best_first(best: Floats, heads: Sequence[int]) -> dict[tuple[int, int], list[float]]:
        order = np.argsort(-best[:, SCORE], kind="stable")
        pairs = zip(order.tolist(), best[order].tolist(), strict=True)
        return {(pair // len(heads), heads[pair % len(heads)]): row for pair, row in pairs}

    def _tuned(self, shapes: Sequence[Shape], pairs: Sequence[tuple[int, int]]) -> list[Shape]:
        current, settled = [*shapes], set[int]()

        def worth(shape: Shape, own: int, pair: tuple[int, int]) -> tuple[float, float]:
            body, head = (shape if each == own else current[each] for each in pair)
            return self._of_body(body, _Heads.of([head], self.lags))[0, SCORE], shape.match

        for pair in pairs:
            for own in (each for each in pair if each not in settled):
                trials = map(current[own].at, MATCHES)
                current[own] = max(trials, key=functools.partial(worth, own=own, pair=pair))
                settled.add(own)
        return current
