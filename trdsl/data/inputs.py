"""Opening what the user gave, and choosing its reader."""

import bz2
import gzip
import lzma
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import attrs
import polars as pl

from trdsl.data.fixed_offsets import offsets_as_text
from trdsl.data.frames import as_frame, in_batches, plain
from trdsl.data.options import Options
from trdsl.errors import TrdslError, suggest
from trdsl.host.installed import available
from trdsl.host.reader import Input, Reader, Table

_HEAD = 1 << 20
_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ\x00": lzma.open,
}
_SUFFIXES = {
    *(".gz", ".bz2", ".xz", ".csv", ".tsv", ".txt", ".dat", ".log", ".parquet", ".arrow"),
    *(".feather", ".json", ".jsonl", ".ndjson", ".xlsx", ".xls", ".ods", ".xes"),
}


@attrs.frozen(eq=False)
class Given:
    """One source of data, which can be read more than once."""

    name: str
    content: Path | pl.DataFrame | pl.LazyFrame

    @property
    def is_file(self) -> bool:
        return isinstance(self.content, Path)

    def tables(self, options: Options) -> Iterator[Table]:
        if isinstance(self.content, Path):
            source = self.input(options)
            tables = reader_for(source).read(source)
        else:
            tables = [Table(in_batches(self.content))]
        for table in tables:
            yield attrs.evolve(table, batches=map(offsets_as_text, map(plain, table.batches)))

    def input(self, options: Options) -> Input:
        path = self.content
        assert isinstance(path, Path)
        if path.is_dir():
            return Input(self.name, path, lambda: path.open("rb"), b"", options)
        with path.open("rb") as file:
            magic = file.read(8)
        opener: Any = next((o for start, o in _OPENERS.items() if magic.startswith(start)), open)
        with opener(path, "rb") as file:
            head = file.read(_HEAD)
        if not head:
            raise TrdslError(f"{self.name}: the file is empty")
        return Input(self.name, path, lambda: opener(path, "rb"), head, options)


def gather(sources: Iterable[Any], cleanup: ExitStack) -> list[Given]:
    """Paths and tables, however they are nested in lists."""
    given = []
    for place, source in enumerate(flat(sources), 1):
        if isinstance(source, Given):
            given.append(source)
        elif isinstance(source, str | os.PathLike):
            name = os.fspath(source)
            with explained(name):
                path = _seekable(name, cleanup)
            given.append(Given("stdin" if name == "-" else name, path))
        else:
            with explained(f"table{place}"):
                given.append(Given(f"table{place}", as_frame(source)))
    return given


def stems(given: Sequence[Given]) -> list[str]:
    """A short name for each source that tells it from the others."""
    paths = [Path(source.name) for source in given]
    for depth in range(1, max(len(path.parts) for path in paths) + 1):
        short = [".".join([*path.parts[-depth:-1], _bare(path)]) for path in paths]
        if len(set(short)) == len(short):
            return short
    return [f"{_bare(path)}{place}" for place, path in enumerate(paths, 1)]


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turns what libraries raise for a file that cannot be read into a message that names it."""
    try:
        yield
    except FileNotFoundError:
        folder = Path(name).parent
        hint = suggest(Path(name).name, os.listdir(folder)) if folder.is_dir() else ""
        raise TrdslError(f"{name}: there is no such file" + (hint and f"; {hint}")) from None
    except (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError) as error:
        raise TrdslError(f"{name}: the file is truncated or damaged: {error}") from None
    except MemoryError:
        raise TrdslError(f"{name}: there is not enough memory to read it") from None
    except UnicodeError as error:
        raise TrdslError(f"{name}: its text is not valid Unicode: {error}") from None
    except OSError as error:
        raise TrdslError(f"{name}: cannot read it: {error.strerror or error}") from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise TrdslError(f"{name}: cannot read it; it may be damaged: {reason}") from error


def flat(sources: Iterable[Any]) -> Iterator[Any]:
    for source in sources:
        if isinstance(source, list | tuple | Iterator) and not hasattr(source, "read"):
            yield from flat(source)
        else:
            yield source


def _bare(path: Path) -> str:
    while path.suffix.lower() in _SUFFIXES:
        path = path.with_suffix("")
    return path.name


def _seekable(name: str, cleanup: ExitStack) -> Path:
    path = Path(name).expanduser().absolute()
    if name != "-" and not path.is_fifo():
        path.stat()
        return path
    copy = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="trdsl-"))) / "input"
    stream = sys.stdin.buffer if name == "-" else cleanup.enter_context(path.open("rb"))
    with copy.open("wb") as file:
        shutil.copyfileobj(stream, file)
    return copy


def reader_for(source: Input) -> Reader:
    readers: dict[str, Reader] = available("readers")
    if (chosen := source.options.reader) is not None:
        if chosen not in readers:
            raise TrdslError(f"--reader takes one of {', '.join(readers)}, not {chosen!r}")
        return readers[chosen]
    for reader in sorted(readers.values(), key=lambda reader: -reader.priority):
        if reader.recognises(source):
            return reader
    raise TrdslError(f"{source.name}: no installed reader knows this kind of file")
