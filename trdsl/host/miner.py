"""The contract of a miner.

A miner is an attrs class. Its docstring is its help, and each field is an option. Its method
`mine(data)`, or `mine(data, search)`, yields rules. It may describe itself further in a class
attribute `traits`.
"""

from collections.abc import Mapping
from typing import Any

import attrs

from trdsl.errors import TrdslError, suggest
from trdsl.host.installed import available
from trdsl.host.mining_options import SharedOptions, configured, flag


@attrs.frozen(kw_only=True)
class Traits:
    """How the framework treats a miner."""

    # It calls `search.tried`, and so gets all the data. Otherwise half is held out for the tests.
    counts_candidates: bool = False
    # Its rules are tested whole and keep all their conditions. None is dropped as redundant,
    # unless the miner's method `distinct(rules)` leaves it out.
    descriptive: bool = False
    # Its rules need a null of its own. It yields them tested, distinct and best first, with a `p`
    # note. They get no `lift`, which is measured against the framework's null.
    tests_itself: bool = False
    # It works through `search.holder`, and reads few names at a time. On a cluster no worker then
    # gets all the data. It must count its candidates.
    in_parts: bool = False
    # The shared options that it applies itself, as its paper defines them.
    applies: tuple[str, ...] = ()
    # Its own defaults for shared options, as a user would write them.
    defaults: Mapping[str, Any] = attrs.field(factory=dict)
    # What `--min-support` counts, for the help.
    support: str = "the share of the head's records that a rule explains"


def traits_of(miner: object) -> Traits:
    traits: Traits = getattr(miner, "traits", Traits())
    return traits


def is_streaming(miner: object) -> bool:
    """A miner that also has `mine` says in its attribute `streams` which its options ask for."""
    takes_batches = hasattr(miner, "update") and hasattr(miner, "rules")
    return takes_batches and bool(getattr(miner, "streams", True))


def miner_named(name: str) -> type:
    miners: dict[str, type] = available("miners")
    if name not in miners:
        hint = suggest(name, miners) or f"the miners are {', '.join(miners)}"
        raise TrdslError(f"unknown miner {name!r}; {hint}")
    return checked(miners[name])


def checked(miner: type) -> type:
    """The class, once it is known to keep the contract."""
    mines = hasattr(miner, "mine") or is_streaming(miner)
    if not (isinstance(miner, type) and attrs.has(miner) and mines):
        raise TrdslError(
            f"{miner!r} is no miner; a miner is an attrs class with a method 'mine', "
            "or with 'update' and 'rules'"
        )
    for name in sorted(attrs.fields_dict(miner).keys() & attrs.fields_dict(SharedOptions).keys()):
        raise TrdslError(
            f"{miner.__name__} has a field for the shared option {flag(name)}; "
            f"remove it, and read search.options.{name}"
        )
    return miner


def configure(miner: type, keywords: Mapping[str, Any]) -> tuple[Any, SharedOptions]:
    """The miner's instance and the shared options, from one set of keywords."""
    own = {field.name: field for field in attrs.fields(miner) if field.init}
    shared = attrs.fields_dict(SharedOptions)
    for key in sorted(keywords.keys() - own.keys() - shared.keys()):
        hint = suggest(key, [*own, *shared]) or f"it takes {', '.join([*own, *shared])}"
        raise TrdslError(f"this miner has no option {key!r}; {hint}")
    given = {**traits_of(miner).defaults, **{k: v for k, v in keywords.items() if v is not None}}
    return (
        configured(miner, {key: value for key, value in given.items() if key in own}),
        configured(SharedOptions, {key: value for key, value in given.items() if key in shared}),
    )
