"""The timed actions that make a goal likeliest, taking the rules as causes."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import attrs
import numpy as np

from trdsl.data.clock import Clock
from trdsl.engine.binding import whole_amounts
from trdsl.engine.timeline import missing_unit
from trdsl.errors import TrdslError, first_few, suggest
from trdsl.host.mining_options import read_amount
from trdsl.host.source import call_faults
from trdsl.language import ast
from trdsl.language.parser import Rules, as_rules
from trdsl.language.rules import RuleSet, Unit
from trdsl.predict.causes import Cause, causes_of, names_in
from trdsl.predict.chaining import Chainer, Way
from trdsl.predict.claims import read_option
from trdsl.predict.climbing import Search
from trdsl.predict.world import NEVER, World
from trdsl.stats.intervals import wilson
from trdsl.stats.rates import Rate

# Delays are drawn on ticks this much finer than the rules' own durations.
_FINENESS = 4096


@attrs.frozen
class Step:
    """`time` counts from the first action, as a rule would write it."""

    time: str
    action: str


@attrs.frozen
class Plan:
    """`chance` is that of the goal by the deadline, and `interval` the simulation's 95% one."""

    goal: str
    deadline: str
    steps: tuple[Step, ...]
    chance: float
    interval: tuple[float, float]
    # The median time of the goal, where it comes.
    arrival: str


def plan(
    rules: Rules,
    goal: str,
    actions: str | Iterable[str],
    *,
    deadline: Any = None,
    given: Mapping[str, float] | None = None,
    repeats: int = 1,
    seed: int = 0,
) -> Plan:
    """The likeliest schedule found that takes no action more than `repeats` times.

    `given` holds each series at a value. With no deadline, each way to the goal has time to finish.
    """
    listed = RuleSet.of(as_rules(rules))
    given = {name: float(value) for name, value in (given or {}).items()}
    actions = list(dict.fromkeys(actions.split(",") if isinstance(actions, str) else actions))
    _check_names(listed, goal, actions, given)
    causes = causes_of(goal, listed, given)
    limit = None if deadline is None else read_option("--deadline", deadline, read_amount)
    clock, unit, grain = _clock(causes, listed.preamble.unit, limit)
    world = World(causes, given, clock, unit)
    # Half steps serve where whole ones fall only on edges that are left out.
    for step in dict.fromkeys((grain, max(grain // 2, 1))):
        if not (ways := Chainer(world, actions, step).ways(goal)):
            raise TrdslError(
                f"no chain of rules leads from {', '.join(actions)} to {goal}; "
                "every event that a rule needs must be an action, or follow from one"
            )
        due = _time_enough(ways) if limit is None else world.timeline.offset(limit)
        schedule, trials = Search(world, goal, actions, ways, due, step, repeats, seed).best()
        if len(arrivals := trials[trials != NEVER]):
            rate, amount = Rate(len(arrivals) / len(trials), len(trials)), world.timeline.amount
            steps = tuple(Step(_show(amount(time)), name) for time, name in schedule)
            arrival = _show(amount(round(np.median(arrivals) / step) * step))
            return Plan(goal, _show(amount(due)), steps, rate.share, wilson(rate), arrival)
    needed = min(max(Counter(name for _, name in way.steps).values()) for way in ways)
    hint = "a later --deadline may help, unless a rule's other conditions stand in the way"
    raise TrdslError(
        f"found no schedule that reaches {goal} within {_show(world.timeline.amount(due))}; "
        + (f"the rules may need --repeats {needed}" if needed > repeats else hint)
    )


def _time_enough(ways: list[Way]) -> int:
    """For the likeliest way with each set of actions to finish."""
    likeliest = {frozenset(name for _, name in way.steps): way for way in reversed(ways)}
    return max(way.lead + way.slack for way in likeliest.values())


def _show(amount: ast.Amount) -> str:
    return str(amount) if ast.magnitude(amount) else "0"


def _check_names(rules: RuleSet, goal: str, actions: list[str], given: Mapping[str, float]) -> None:
    sides = [rules.preamble.expanded(side) for rule in rules for side in (rule.body, rule.head)]
    for call in (part for side in sides for part in side.walk() if isinstance(part, ast.Call)):
        for fault in call_faults(call):
            raise fault
    known = sorted(names_in(*sides) | rules.preamble.declared.keys())
    for option, names in (("--goal", [goal]), ("--actions", actions), ("--given", given)):
        for name in (name for name in names if name not in known):
            hint = suggest(name, known) or f"they name {first_few(known, 20)}"
            raise TrdslError(f"{option}: no rule names {name!r}; {hint}")
    for name in set(actions) & {goal, *given}:
        role = "the goal" if name == goal else "given"
        raise TrdslError(f"{name} is {role}, and so cannot be one of the --actions")


def _clock(
    causes: Sequence[Cause], unit: Unit | None, deadline: ast.Amount | None
) -> tuple[Clock, Unit | None, int]:
    """A clock for the simulation, its unit, and the ticks in the grid that all durations lie on."""
    amounts = [deadline, *(amount for cause in causes for amount in whole_amounts(cause.rule))]
    finite = [a for a in amounts if a and ast.magnitude(a) and ast.magnitude(a).is_finite()]
    timed = [amount for amount in finite if isinstance(amount, ast.Duration)]
    scale = Fraction(unit.duration.seconds) if unit and unit.duration else None
    if timed and len(timed) < len(finite) and not scale:
        bare = next(amount for amount in finite if amount not in timed)
        raise missing_unit(f"{timed[0]} has one", bare)
    sizes = [
        Fraction(ast.magnitude(a)) * (1 if isinstance(a, ast.Duration) else scale or 1)
        for a in finite
    ]
    common = math.lcm(*(size.denominator for size in sizes))
    grain = Fraction(math.gcd(*(int(size * common) for size in sizes)), common) or Fraction(1)
    if max(map(abs, sizes), default=0) > grain * 2**36:
        raise TrdslError("the durations differ too much in size to simulate; round the finest")
    if unit and not scale:
        return Clock(Fraction(1, common)), None, 1
    return Clock(grain / _FINENESS, dated=bool(timed or scale)), unit, _FINENESS
