"""The column names that have a role by default."""

import functools
import re
from collections.abc import Iterable, Sequence

# For each role, tiers of names: a column of an earlier tier wins over one of a later.
KNOWN = {
    "time": (
        ("time",),
        ("start", "start_time", "start_timestamp"),
        ("timestamp", "datetime", "time:timestamp", "complete_timestamp"),
        ("date", "start_date"),
    ),
    "event": (("event",), ("concept:name",), ("activity",)),
    "end": (("end", "end_time", "end_timestamp"),),
    "entity": (("entity",), ("case:concept:name",), ("case", "case_id")),
    "value": (("value",),),
}
# Beside a start, these are the end.
COMPLETIONS = ("time:timestamp", "complete_timestamp")
TRANSITION = "lifecycle:transition"
# A time may have a column for each of these, down to the day at least.
TIME_PARTS = ("year", "month", "day", "hour", "minute", "second")
# XES defines these as text.
STANDARD_TEXT = ("org:resource", "org:role", "org:group", "concept:instance")
ROW_NUMBERS = ("row", "rownames", "row_number", "row_id", "index", "Unnamed: 0")

_THINGS = (
    "machine|patient|device|user|customer|client|subject|session|host|hostname|server|node|asset"
    "|vehicle|engine|turbine|station|account|person|participant|trace|sequence|serial|player"
)
_THING = re.compile(rf"(?:{_THINGS})(?:id|no|nr|num|number|name|key|code)?")
_ID = re.compile(r"(?:.*[\W_])?(?i:u?u?id)|.*[a-z0-9](?:ID|Id)|(?i:id)[\W_].*")


@functools.lru_cache(1 << 16)
def fold(header: str) -> str:
    """A header without what varies as it is retyped: letter case, spaces and underscores."""
    return "".join(header.casefold().replace("_", "").split())


def matching(names: Iterable[str], headers: Sequence[str]) -> list[str]:
    """The headers that those names stand for. An exact match hides looser ones."""
    found = []
    for name in names:
        folded = fold(name)
        found += [name] if name in headers else [h for h in headers if fold(h) == folded]
    return list(dict.fromkeys(found))


def is_transition(header: str) -> bool:
    return fold(header) == TRANSITION


def entity_likeness(header: str) -> int:
    """2 for `machineID` or `patient`, 1 for any other id, and 0 for the rest."""
    return 2 if _THING.fullmatch(fold(header)) else 1 if _ID.fullmatch(header) else 0


def distinct(headers: Iterable[str]) -> list[str]:
    """Headers trimmed, with a name for each that has none and a number on each repeat."""
    names: dict[str, None] = {}
    for place, header in enumerate(headers, 1):
        name = base = " ".join(header.split()) or ("row" if place == 1 else f"column{place}")
        copy = 1
        while name in names:
            copy += 1
            name = f"{base}_{copy}"
        names[name] = None
    return list(names)


def is_made_up(header: str) -> bool:
    """Whether `distinct` may have given the name to a column that had none."""
    return bool(re.fullmatch(r"row|column\d+", header))
