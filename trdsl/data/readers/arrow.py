"""Arrow files (which Feather also is) and Arrow streams."""

from collections.abc import Iterator

import polars as pl

from trdsl.data.fixed_offsets import admit_offsets
from trdsl.data.frames import in_batches
from trdsl.host.reader import Input, Table

_FILE, _STREAM = b"ARROW1", b"\xff\xff\xff\xff"


def recognises(source: Input) -> bool:
    return source.head.startswith((_FILE, _STREAM))


def read(source: Input) -> Iterator[Table]:
    admit_offsets(source.head)
    with source.open() as file:
        content = file.read()
    frame = pl.read_ipc(content) if content.startswith(_FILE) else pl.read_ipc_stream(content)
    yield Table(in_batches(frame), form="Arrow")
