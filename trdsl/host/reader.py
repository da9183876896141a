"""The contract of a file reader: from a file to tables whose columns trdsl then gives roles."""

from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import attrs

if TYPE_CHECKING:
    import polars as pl

# Optional columns of a batch: each row's line in the file, and why it is bad (null if it is not).
# A batch of bad rows needs no other columns.
LINE = "__line__"
FAULT = "__fault__"


@attrs.frozen
class Input:
    """A file or folder to read. Standard input has been copied to a file by now."""

    # As the user gave it, for messages.
    name: str
    path: Path
    # The content, decompressed: all of it as a stream, and its first bytes.
    open: Callable[[], BinaryIO]
    head: bytes
    # The keywords of `trdsl.load`, as attributes.
    options: Any


@attrs.frozen
class Table:
    """Rows in batches that all have the same columns. Cells may be typed, or text as written."""

    batches: Iterable["pl.DataFrame"]
    # What the format itself says about `time`, `event`, `end`, `duration`, `entity` or `value`:
    # a column, or None for none. A table with no time holds constant facts about entities.
    roles: Mapping[str, str | None] = attrs.field(factory=dict)
    # Columns that are labels, however much they look like numbers.
    text: Collection[str] = ()
    # The decimal mark to assume where no cell settles it. None asks the user.
    decimal: str | None = "."
    # Whether entities are only positions in this file, and so differ from another file's.
    numbered: bool = False
    # What `LINE` counts, and how the file was understood, for messages.
    place: str = "line"
    form: str = ""
    # Filled in while the table is read: text columns that later batches may give with these types.
    types: dict[str, "pl.DataType"] = attrs.field(factory=dict)


@attrs.frozen
class Reader:
    """Of the readers that recognise a file, the one with the highest priority reads it."""

    summary: str
    recognises: Callable[[Input], bool]
    read: Callable[[Input], Iterable[Table]]
    priority: int = 0
