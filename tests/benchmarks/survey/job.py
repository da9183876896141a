"""What the survey times: a job, on an input of some size and shape, one way or the other."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import attrs

SIZES = "small", "large", "tenfold"
SHAPES = {
    "plain": "5 names, narrow windows, and a thousandth of the entities of `crowd`",
    "single": "one entity",
    "crowd": "an entity for every few records: a million, for ten million events",
    "names": "5,000 names",
    "sparse": "records far apart, or series mostly empty",
    "bursty": "records in bursts",
    "tied": "all records at one time, or all rules on one anchor and head",
    "wide": "`plain`, with windows and horizons 1,000 times as wide",
}
WAYS = "python", "command"


class Given(NamedTuple):
    """A written input. Its folder holds `data.parquet` or `rules.trl`, or both."""

    folder: Path
    shape: str
    facts: dict

    @property
    def data(self):
        return self.folder / "data.parquet"

    @property
    def rules(self):
        return self.folder / "rules.trl"


@attrs.frozen
class Job:
    name: str
    # (count, shape, folder): writes the input, and gives the facts that `right` needs.
    write: Callable
    # The records, or rules, of the large input.
    large: int
    # (given): the words after `trdsl`.
    words: Callable
    # (output, given): the command's answer, as plain values.
    read: Callable
    # (loaded data, given): the same answer through Python.
    call: Callable | None
    # (answer, given): whether it has what was planted.
    right: Callable
    shapes: tuple[str, ...] = tuple(SHAPES)
    sizes: tuple[str, ...] = SIZES
    small: int = attrs.Factory(lambda job: job.large // 100, takes_self=True)
    # Whether two cores should be 1.7 times as fast as one.
    threaded: bool = False
    # The exit statuses of a command that ran to its end.
    statuses: tuple[int, ...] = (0,)

    def count(self, size):
        return {"small": self.small, "large": self.large, "tenfold": 10 * self.large}[size]


class Case(NamedTuple):
    job: str
    size: str
    shape: str = "plain"
    way: str = "python"
    one_core: bool = False


def width(shape):
    return 1000 if shape == "wide" else 1


def entities(records, shape, each):
    """A crowd's entities have `each` records."""
    return {"single": 1, "crowd": max(1, records // each)}.get(shape, records // each // 1000 or 1)
