"""Giving each worker a whole dataset: it reads the files where it can, or else is sent it."""

import functools
import os
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from trdsl.cluster import needs
from trdsl.cluster.spread import Spread
from trdsl.cluster.tasks import Cluster
from trdsl.cluster.worker import Shared, Unfit
from trdsl.data.dataset import Dataset
from trdsl.data.inputs import Given, stems
from trdsl.data.loading import load_with
from trdsl.data.options import Options
from trdsl.relay import notices_held


@attrs.frozen
class Files:
    """The arguments of `trdsl.load`, with paths that hold in any working directory."""

    paths: Sequence[str]
    options: Options


def files_for(cluster: Cluster, sources: Sequence[Any], options: Options) -> Files | None:
    """The files, once every worker is known to read them. None if only this process can."""
    windows = options.sequences
    every = [*sources, *options.names, *([] if windows is None else [windows])]
    if not sources or not all(map(_can_be_read_again, every)):
        return None
    paths = [*map(_absolute, sources)]
    # Entities and prefixes may be named after the paths as they were written.
    if _stems(sources) != _stems(paths):
        return None
    cluster.require(needs.readers_of(sources, options) | needs.files(every))
    names, windows = tuple(map(_absolute, options.names)), windows and _absolute(windows)
    return Files(paths, attrs.evolve(options, names=names, sequences=windows))


def share(cluster: Cluster, data: Dataset, files: Files | None) -> Shared[Dataset]:
    """The data on each worker. `files` are those that it was loaded from."""
    if files:
        return cluster.share(functools.partial(_loaded, files, _checksum(data)))
    return cluster.share(lambda: data)


def pieces_of(data: Dataset) -> Iterator[object]:
    """The dataset, its records, columns and arrays, in an order that is the same everywhere."""
    yield from (data, data.first, data.last, data.until)
    if isinstance(data, Spread):
        return
    for group in (data.own, data.shared, data.columns, data.facts):
        for name in sorted(group):
            yield group[name]
            fields = attrs.astuple(group[name], recurse=False)
            yield from (field for field in fields if isinstance(field, np.ndarray))


def _loaded(files: Files, checksum: int) -> Dataset:
    # The client has said all that there is to say about these files.
    with notices_held():
        data = load_with(files.paths, files.options)
    if _checksum(data) != checksum:
        raise Unfit(f"reads other data from {files.paths[0]}; every worker needs the same files")
    return data


def _checksum(data: Dataset) -> int:
    total = zlib.crc32(ascii((data.events, data.series, data.clock.tick)).encode())
    for piece in pieces_of(data):
        if isinstance(piece, np.ndarray):
            total = zlib.crc32(np.ascontiguousarray(piece).data, total)
    return total


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())


def _can_be_read_again(source: Any) -> bool:
    if not isinstance(source, str | os.PathLike) or os.fspath(source) == "-":
        return False
    path = _absolute(os.fspath(source))
    return not (Path(path).is_fifo() or path.startswith(("/dev/fd/", "/dev/stdin", "/proc/self/")))


def _stems(paths: Sequence[str]) -> list[str]:
    return stems([Given(str(path), Path(path)) for path in paths])
