"""The abstractions of interest: the user's own, or six for each series."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

import trdsl
from trdsl import Search
from trdsl.language import ast
from trdsl.language.rules import Preamble
from trdsl.mining.rounding import usual_gap
from trdsl_abstraction.deriving import MOST_ABSTRACTIONS, derive, too_many

if TYPE_CHECKING:
    from trdsl_abstraction.options import Abstraction


@attrs.frozen(eq=False)
class Interest:
    """An abstraction. A rule's head has none of its body's `subjects`, or it would be trivial."""

    name: ast.Name
    subjects: frozenset[str]
    episodes: trdsl.Records
    # The data's names behind it, and the usual time between the samples of those that are series.
    made_of: frozenset[str]
    spacing: int
    # Whether it only says that nothing is happening.
    uneventful: bool
    # How long after a series begins it can first be seen: trends need a window of samples.
    warm_up: int


def abstractions_of_interest(
    miner: "Abstraction", search: Search
) -> tuple[Preamble, list[Interest]]:
    """The `let`s, and an abstraction for each of them and for each of the data's intervals."""
    if miner.abstractions:
        preamble = _from_file(Path(miner.abstractions), search)
        lets = preamble.definitions
        # A complex abstraction always comes with its own parts.
        subjects = {name: _parts(ast.Name(name), preamble) for name in lets}
    else:
        derived = derive(miner, search)
        preamble = Preamble(search.unit, lets=tuple(let for each in derived for let in each.lets))
        subjects = {let.name.text: {each.series} for each in derived for let in each.lets}
    data = search.timeline.data
    intervals = [*data.events, *(name for name in data.series if data[name].end is not None)]
    subjects |= {name: {name} for name in intervals if name not in subjects}
    spacings = functools.cache(lambda name: usual_gap(data[name].entity, data[name].start))
    sampled = {*data.series} - {*intervals}

    def interest(name: ast.Name) -> Interest:
        source = preamble.expanded(name)
        made_of = frozenset(part.text for part in source.walk() if isinstance(part, ast.Name))
        spacing = max(map(spacings, made_of & sampled), default=0)
        derived = name.text in preamble.definitions and not miner.abstractions
        uneventful = derived and name.text.rstrip("_").endswith((".steady", ".normal"))
        about = frozenset(subjects[name.text])
        warm_up = max(_windows(source, search), default=0) + spacing
        return Interest(name, about, search.records(source), made_of, spacing, uneventful, warm_up)

    if len(subjects) > MOST_ABSTRACTIONS:
        raise too_many(f"{len(subjects):,}")
    if not subjects:
        raise trdsl.TrdslError("the data has no intervals, and no series that changes")
    return preamble, search.map(interest, list(map(ast.Name, subjects)), "abstractions")


def _windows(source: ast.Node, search: Search) -> Iterator[int]:
    for part in source.walk():
        match part:
            case ast.Keyword("over", ast.Number() | ast.Duration() as over):
                yield search.timeline.offset(over)


def _from_file(path: Path, search: Search) -> Preamble:
    preamble = trdsl.parse(path).preamble
    if not preamble.lets:
        example = "let hot = state(Temp, min=30, lasting=5m)"
        raise trdsl.TrdslError(f"{path} names no abstraction; add a line such as '{example}'")
    search.adopt(preamble.unit)
    preamble = attrs.evolve(preamble, unit=search.unit)
    # Evaluating a rule on each reports an unknown name or a missing unit at its place in the file.
    evaluator = trdsl.Evaluator(search.timeline.data)
    for let in preamble.lets:
        occurs = ast.anchor(let.name)
        evaluator.evaluate([trdsl.Rule(occurs, occurs, preamble=preamble)])
    return preamble


def _parts(source: ast.Node, preamble: Preamble) -> set[str]:
    """The abstractions that a source is made of, itself included. A series is none."""
    if isinstance(source, ast.Name):
        definition = preamble.definitions.get(source.text)
        return {source.text} | (_parts(definition, preamble) if definition else set())
    if isinstance(source, ast.Call) and source.function in ("state", "trend"):
        return {str(source)}
    return {name for child in source.children() for name in _parts(child, preamble)}
