"""From associations between samples to rules: the tests that they must pass, and their text."""

import functools
import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

import attrs
import numpy as np

from trdsl.bits import Bits, unpacked
from trdsl.language import ast
from trdsl.language.parser import parse
from trdsl.language.rules import Rule
from trdsl.mining.bitsets import cells
from trdsl.mining.itemsets import MOST_FOUND, Association, Associations, room_for
from trdsl.mining.notes import p_note
from trdsl.mining.run import MOST_RULES
from trdsl.mining.samples import Samples
from trdsl.mining.search import BY_CHANCE, REDUNDANT, Search
from trdsl.stats.rates import Rate, clumping, evidence, evidence_needed
from trdsl.stats.rhythm import period

T = TypeVar("T")

# Bins are coarse, so an indirect rule keeps a little evidence once the direct one is set aside.
_LEAST_LEFT = 0.25
_ENOUGH_FOR_A_PERIOD = 256
_CYCLES = (-4, -3, -2, -1, 1, 2, 3, 4)


@attrs.frozen(eq=False, kw_only=True)
class Lead:
    """A rule as bitsets of the places of `t`. Its head is known at the places `among`."""

    body: Bits
    head: Bits
    among: Bits
    # The body without each condition that must earn its place, and how many could have had it.
    wider: Sequence[Bits]
    rivals: int
    # Rules with one subject compete. `about` holds the steps after `t` that the head speaks of.
    subject: Hashable
    about: range
    # How many candidates it was picked from.
    tried: float


class Leads:
    """Writes rules and tests them. Offer them from the best down."""

    def __init__(self, samples: Samples, search: Search) -> None:
        self._samples, self._search = samples, search
        self._explained: dict[Hashable, Bits] = {}
        # Where no kept rule speaks of a subject at some steps.
        self._silent: dict[tuple[Hashable, range], Bits] = {}
        self._parsed: dict[str, ast.Condition] = {}

    def rule(
        self, body: Iterable[str], head: Iterable[str], notes: Mapping[str, float | str]
    ) -> Rule:
        """From the text of its conditions. A number among the notes is a share."""
        sides = [ast.conjunction(*map(self._condition, side)) for side in (body, head)]
        written = tuple(_note(key, value) for key, value in notes.items())
        return Rule(sides[0], sides[1], notes=written, preamble=self._samples.preamble)

    def is_new(self, lead: Lead) -> bool:
        """Whether it earns its conditions, and holds where the rules kept so far are silent."""
        new = self._unexplained(lead) and all(self._earns(lead, wider) for wider in lead.wider)
        self._search.removed(REDUNDANT, not new)
        return new

    def is_only_rhythm(self, lead: Lead) -> bool:
        """Whether its head recurs, and follows the body about as often whole cycles away."""
        times = np.flatnonzero(unpacked(lead.head[:_ENOUGH_FOR_A_PERIOD]))
        if not (cycle := period(times, ())):
            return False
        later = self._samples.later
        away = [(later(lead.head, n * cycle), later(lead.among, n * cycle)) for n in _CYCLES]
        here = _rate(*cells(lead.body, lead.head, lead.among)[:2])
        elsewhere = _rate(*np.sum([cells(lead.body, *each)[:2] for each in away], 0).tolist())
        return bool(elsewhere.size) and evidence(here, elsewhere) < evidence_needed(lead.tried)

    def tested(self, lead: Lead, rule: Rule) -> Rule | None:
        """The rule with its `p` note if it beats chance, and then it is kept."""
        needed = evidence_needed(lead.tried)
        if (found := self._search.evidence(rule, needed)) < needed:
            self._search.removed(BY_CHANCE)
            return None
        self.keep(lead)
        return attrs.evolve(rule, notes=(p_note(lead.tried * math.exp(-found)), *rule.notes))

    def keep(self, lead: Lead) -> None:
        foretold = self._samples.later(lead.body, -lead.about[-1])
        self._explained[lead.subject] = foretold | self._explained.get(lead.subject, np.uint64(0))
        self._silent.clear()

    def _condition(self, text: str) -> ast.Condition:
        if text not in self._parsed:
            self._parsed[text] = parse(f"_[t] -> {text}")[0].head
        return self._parsed[text]

    def _unexplained(self, lead: Lead) -> bool:
        if (explained := self._explained.get(lead.subject)) is None:
            return True
        if (rest := self._silent.get(key := (lead.subject, lead.about))) is None:
            later = (self._samples.later(explained, steps) for steps in lead.about)
            rest = self._silent[key] = ~functools.reduce(np.bitwise_or, later)
        whole = contrast(lead.body, lead.head, lead.among)
        needed = max(evidence_needed(lead.tried), _LEAST_LEFT * whole)
        return contrast(lead.body, lead.head, rest & lead.among) >= needed

    def _earns(self, lead: Lead, wider: Bits) -> bool:
        among, needed = wider & lead.among, evidence_needed(lead.rivals)
        if (gain := contrast(lead.body, lead.head, among)) < needed:
            return False
        return gain / clumping(unpacked(lead.head).compress(unpacked(among))) >= needed


def contrast(body: Bits, head: Bits, among: Bits) -> float:
    """The evidence that, among some places, the head is likelier with the body than without."""
    hits, bodies, heads, total = cells(body, head, among)
    return evidence(_rate(hits, bodies), _rate(heads - hits, total - bodies))


def _rate(hits: int, size: int) -> Rate:
    return Rate(hits / max(size, 1), size)


def best_first(
    run: Callable[[int, Search | None], Associations],
    searches: int,
    large: bool,
    tried: float,
    search: Search,
) -> Iterator[tuple[int, Association]]:
    """The rules of so many searches by their evidence, each with the number of its search.

    `large` searches run in turn, and are given `search` to share out their own work.
    """
    options = search.options
    all_printed = options.all and (options.top or math.inf) > MOST_RULES
    room = room_for(most := MOST_RULES if all_printed else MOST_FOUND)

    def numbered(number: int) -> list[tuple[int, Associations]]:
        room.spend(len(part := run(number, search if large else None)))
        return [(number, part)] if len(part) else []

    if large:
        found = [each for n in range(searches) if not search.stopped for each in numbered(n)]
    else:
        found = search.each(numbered, range(searches), "itemsets")
    parts = [part for _, part in found]
    sizes = [len(part) for part in parts]
    room_for(most).spend(sum(sizes))
    reasons = ["--min-support", "--min-confidence" * bool(options.min_confidence)]
    reasons = [*filter(None, reasons if options.all else [reasons[1], BY_CHANCE])]
    search.removed(" or ".join(reasons), 0 if any(sizes) else int(tried))
    scores = np.concatenate([np.empty(0), *(part.evidence for part in parts)])
    owner, begins = np.repeat(np.arange(len(parts)), sizes), np.cumsum([0, *sizes])
    for index in np.argsort(-scores.round(9), kind="stable"):
        number = int(owner[index])
        yield found[number][0], parts[number][index - begins[number]]


def sifted(
    ranked: Iterable[T],
    group_of: Callable[[T], Hashable],
    passing: Callable[[], Callable[[T], Rule | None]],
    search: Search,
) -> list[Rule]:
    """The first `--top` rules that pass. Each group, in its order, goes to a test of its own."""
    groups: dict[Hashable, list[tuple[int, T]]] = {}
    for rank, candidate in enumerate(ranked):
        groups.setdefault(group_of(candidate), []).append((rank, candidate))
    top, pending, kept = search.options.top, [*groups.values()], list[tuple[int, Rule]]()

    def sift(group: list[tuple[int, T]]) -> list[tuple[int, Rule]]:
        test = passing()
        rules = ((rank, rule) for rank, candidate in group if (rule := test(candidate)))
        return [*itertools.islice(rules, top)]

    while pending:
        turn = max(top, search.threads) if top else len(pending)
        found = search.map(sift, pending[:turn], "testing rules", forks=True)
        kept, pending = sorted(itertools.chain(kept, *found))[:top], pending[turn:]
        if len(kept) == top:
            pending = [group for group in pending if group[0][0] < kept[-1][0]]
    return [rule for _, rule in kept]


def _note(key: str, value: float | str) -> ast.Keyword:
    if isinstance(value, str):
        return ast.Keyword(key, ast.Text(value))
    return ast.Keyword(key, ast.Percent(f"{100 * value:.3g}"))
