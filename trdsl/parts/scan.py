"""`trdsl.scan`: data that is read only when rules are evaluated, and then as far as they need."""

from typing import Any

import attrs

from trdsl.data.dataset import Dataset
from trdsl.data.inputs import flat
from trdsl.data.loading import load_with
from trdsl.data.options import Options
from trdsl.errors import TrdslError
from trdsl.parts.memory import in_bytes


@attrs.frozen(eq=False)
class Scan:
    sources: tuple[Any, ...]
    options: Options
    memory: int | None
    part_size: int | None

    def loaded(self) -> Dataset:
        return load_with(self.sources, self.options)


def scan(
    *sources: Any, memory: int | str | None = None, part_size: int | None = None, **options: Any
) -> Scan:
    """What `load` takes, for `evaluate`, `verify`, `activations` and `mine` to read themselves.

    `memory` is how much they may use, as in "2GB". `part_size` asks for parts of that many records.
    """
    if part_size is not None and (not isinstance(part_size, int) or part_size < 1):
        raise TrdslError(f"part_size takes a whole number of 1 or more, not {part_size!r}")
    return Scan(tuple(flat(sources)), Options.from_keywords(options), in_bytes(memory), part_size)
