"""LossyDL and TLT: one pass over a stream, with rules at any moment."""

import copy
import math
from decimal import Decimal
from fractions import Fraction

import attrs
import numpy as np

import trdsl
from trdsl.arrays import Ints
from trdsl.language import ast
from trdsl.language.rules import Confidence
from trdsl.mining.search import BY_CHANCE
from trdsl_episode.blocks import BLOCK_ROWS, Block, Blocks
from trdsl_episode.items import kin_of, targets_among
from trdsl_episode.links import significant_links, sound_rules
from trdsl_episode.lossy import Tree
from trdsl_episode.lossydl import LossyDL
from trdsl_episode.options import Episodes
from trdsl_episode.pairing import Support, Thresholds
from trdsl_episode.scale import Scale, choose_scale, grid_of
from trdsl_episode.tlt import TLT, with_block
from trdsl_episode.writing import Lagged, Writer, percent

# A shorter block would count nearly every episode that occurs in it.
_BUCKETS_IN_A_BLOCK = 4
# With no --min-support: the share of the events that a rule must have, and the most items in an
# episode, which are one fewer for each of `_CROWDS` that the events within its bound pass.
_USUAL_SHARE = 0.005
_MOST_USUAL_SUPPORT = 0.02
_USUAL_ITEMS = 4
_CROWDS = 6, 12


@attrs.frozen(eq=False)
class _Counts:
    """All that is remembered of the blocks so far."""

    scale: Scale
    support: Fraction
    epsilon: Fraction
    tree: Tree
    # LossyDL has time-lag tables only to judge significance.
    tables: Ints | None
    # The first time, since all the others must be whole steps from it unless time is binned.
    anchor: int

    def plus(self, block: Block, least: int, search: trdsl.Search) -> "_Counts":
        tables = None if self.tables is None else with_block(self.tables, block)
        notable = math.ceil(self.support * block.step_count / 2)
        return attrs.evolve(
            self, tree=self.tree.counted(block, least, notable, search), tables=tables
        )


class Stream:
    def __init__(self, miner: Episodes) -> None:
        self._miner, self._blocks = miner, Blocks(miner.levels)
        self._counts: _Counts | None = None
        self._block_rows = BLOCK_ROWS

    def update(self, batch: trdsl.Dataset, search: trdsl.Search) -> None:
        """Count each block that is complete, and then forget what Lossy Counting allows."""
        finer = self._blocks.add(batch)
        if counts := self._counts:
            scale = counts.scale.finer(finer)
            self._counts = attrs.evolve(counts, scale=scale, anchor=counts.anchor * finer)
        while (cut := self._next_cut(search)) is not None:
            assert self._counts
            counts, block = _take(self._blocks, cut, self._counts)
            buckets = math.floor(counts.epsilon * block.step_count)
            counts = counts.plus(block, buckets + 1, search)
            self._counts = attrs.evolve(counts, tree=counts.tree.aged(buckets))

    def rules(self, search: trdsl.Search) -> list[trdsl.Rule]:
        """Count the rows that wait, on a copy, and pair the episodes that may be frequent."""
        blocks, options = copy.deepcopy(self._blocks), search.options
        if not blocks.waiting:
            return []
        counts = self._counts or self._begin(blocks.rows, search)
        cut = int(blocks.rows["time"][-1]) // counts.scale.resolution + 1
        counts, block = _take(blocks, cut, counts)
        least = math.ceil(counts.support * block.step_count)
        thresholds = Thresholds(max(least, options.min_count), options.min_confidence)
        counts = counts.plus(block, thresholds.count, search)
        tree, tables, scale = counts.tree, counts.tables, counts.scale
        if not tree.nodes:
            search.removed("--min-support or --min-count", len(blocks.items))
            return []

        summary: LossyDL | TLT
        if tree.keeps_occurrences:
            summary = LossyDL(tree, len(blocks.items), scale)
        else:
            assert tables is not None
            summary = TLT(tree, tables, scale)
        targets = targets_among(blocks.items, search)
        if options.all:
            found = list(summary.every_rule(thresholds, targets, search))
            found.sort(key=lambda pair: -(pair[1].estimate ** 2) / tree.nodes[pair[0].body].seen)
            search.removed("--min-confidence or --min-support", len(tree.nodes))
        else:
            assert tables is not None
            links = significant_links(tables, block.step_count, scale.lags, kin_of(blocks.items))
            found = list(sound_rules(links, tree.nodes, summary, thresholds, targets))
            reason = "--min-support or --min-confidence" if links else BY_CHANCE
            search.removed(reason, len(links) or len(tree.nodes))
        writer = Writer(blocks.items, scale, search)
        return [_written(writer, rule, support, tree) for rule, support in found]

    def _next_cut(self, search: trdsl.Search) -> int | None:
        """The step at which a block ends, once its rules are all decided. Batches do not matter."""
        blocks = self._blocks
        while blocks.waiting > self._block_rows:
            times = blocks.rows["time"]
            last, latest = int(times[self._block_rows]), int(times[-1])
            if last == latest:
                break
            self._counts = self._counts or self._begin(blocks.before(last + 1), search)
            scale = self._counts.scale
            cut = last // scale.resolution + 1
            if latest // scale.resolution < cut + scale.reach:
                break
            steps = blocks.steps_in(blocks.before(cut * scale.resolution), scale)
            if steps * self._counts.epsilon >= _BUCKETS_IN_A_BLOCK:
                return cut
            self._block_rows *= 2
        return None

    def _begin(self, rows: np.ndarray, search: trdsl.Search) -> _Counts:
        """The first rows settle the options that were not given."""
        miner, options, time = self._miner, search.options, rows["time"]
        entity, starts = self._blocks.preview(rows)
        scale, chosen = choose_scale(miner, search, grid_of(time), entity, starts)
        support, most_items = options.min_support, miner.max_items
        if not support:
            density = max(len(starts), 1) / self._blocks.steps_in(rows, scale)
            support = Fraction(f"{min(_USUAL_SHARE * density, _MOST_USUAL_SUPPORT):.1g}")
            if miner.epsilon:
                support = min(10 * miner.epsilon, Fraction(1))
            chosen["min_support"] = _as_option(support)
            if not most_items:
                crowded = sum(density * (scale.within_steps + 1) > crowd for crowd in _CROWDS)
                most_items = chosen["max_items"] = _USUAL_ITEMS - crowded
        if (epsilon := miner.epsilon) is None:
            chosen["epsilon"] = _as_option(epsilon := support / 10)
        if not 0 < epsilon < support:
            raise trdsl.TrdslError("--epsilon must be above 0, and below --min-support")
        search.chose(**chosen)
        tree = Tree(scale.within_steps, most_items, miner.algorithm == "lossydl", scale.lags)
        needs_tables = not (tree.keeps_occurrences and options.all)
        tables = np.zeros((0, 0, scale.reach + 1), np.int64) if needs_tables else None
        return _Counts(scale, support, epsilon, tree, tables, int(time[0]))


def _take(blocks: Blocks, cut: int, counts: _Counts) -> tuple[_Counts, Block]:
    """Once a time lies off the grid of the first ones, rules need the windows of binned time."""
    scale = counts.scale
    if ((blocks.before(cut * scale.resolution)["time"] - counts.anchor) % scale.resolution).any():
        counts = attrs.evolve(counts, scale=attrs.evolve(scale, binned=True))
    return counts, blocks.take(cut, scale)


def _as_option(share: Fraction) -> str:
    return f"{Decimal(100 * share.numerator) / share.denominator:f}%"


def _written(writer: Writer, rule: Lagged, support: Support, tree: Tree) -> trdsl.Rule:
    body = tree.nodes[rule.body]
    notes: dict[str, ast.Argument] = {}
    if support.least is not None:
        notes["hits_at_least"] = ast.Number(support.least)
    notes["hits_at_most"] = ast.Number(support.most)
    if support.least is not None:
        notes["confidence_at_least"] = percent(Fraction(support.least, body.most), math.floor)
    notes["confidence_at_most"] = percent(
        Fraction(min(support.most, body.seen), body.seen), math.ceil
    )
    occurrences = body.most - tree.buckets if body.kept else body.seen
    estimate = percent(Fraction(min(support.estimate, occurrences), occurrences))
    return attrs.evolve(writer.rule(rule, notes), confidence=Confidence(estimate.percent))
