"""What a job needs of each worker, and what a worker lacks."""

import functools
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path

import attrs

from trdsl.data.options import Options
from trdsl.host.installed import installed
from trdsl.language import ast
from trdsl.language.rules import Rule


@attrs.frozen
class Needs:
    # The version of each plugin, by what it must provide: ("sources", "state").
    plugins: Mapping[tuple[str, str], str | None] = attrs.field(factory=dict)
    # Each file's size, by its absolute path. A folder has none.
    files: Mapping[str, int | None] = attrs.field(factory=dict)

    def __or__(self, other: "Needs") -> "Needs":
        return Needs({**self.plugins, **other.plugins}, {**self.files, **other.files})

    def unmet(self) -> Iterator[str]:
        """What this process lacks, and what to do about it."""
        for (kind, name), version in self.plugins.items():
            what = f"the {kind.removesuffix('s')} {name!r}"
            if name not in installed().provided(kind):
                yield f"lacks {what}; install its plugin on every worker"
            elif version and (found := _version(kind, name)) not in (None, version):
                yield f"has version {found} of {what}, not {version}; install the same everywhere"
        for path, size in self.files.items():
            if not os.access(file := Path(path), os.R_OK):
                yield f"cannot see {path}; put the data where every worker may read it by that path"
            elif _size(file) != size:
                yield f"sees another file at {path}; every worker needs the same one"


def plugins(kind: str, names: Iterable[str]) -> Needs:
    """Those of the named `miners`, `sources` or `readers` that are installed here."""
    provided = installed().provided(kind)
    return Needs({(kind, name): _version(kind, name) for name in names if name in provided})


def miner(kind: type) -> Needs:
    """The miner, if a plugin provides it, and that plugin's sources."""
    miners, sources = installed().provided("miners"), installed().provided("sources")
    names = [name for name in miners if miners[name].item is kind]
    homes = {miners[name].plugin for name in names}
    own = [name for name in sources if sources[name].plugin in homes]
    return plugins("miners", names) | plugins("sources", own)


def sources_of(rules: Iterable[Rule]) -> Needs:
    """The derived sources that the rules call."""
    sides = {rule.preamble.expanded(side) for rule in rules for side in (rule.body, rule.head)}
    calls = {part.function for side in sides for part in side.walk() if isinstance(part, ast.Call)}
    return plugins("sources", sorted(calls))


def files(paths: Iterable[str | Path]) -> Needs:
    """Files or folders, under their absolute paths."""
    absolute = (Path(path).expanduser().absolute() for path in paths)
    return Needs(files={str(path): _size(path) for path in absolute})


def readers_of(paths: Iterable[str | Path], options: Options) -> Needs:
    """The readers that `trdsl.load` would choose for the files."""
    from trdsl.data.inputs import explained, gather, reader_for

    chosen = []
    with ExitStack() as cleanup:
        for given in gather(paths, cleanup):
            with explained(given.name):
                chosen.append(reader_for(given.input(options)))
    readers = installed().provided("readers")
    return plugins("readers", [name for name in readers if readers[name].item in chosen])


def _size(path: Path) -> int | None:
    return path.stat().st_size if path.is_file() else None


def _version(kind: str, name: str) -> str | None:
    return _versions().get(installed().provided(kind)[name].plugin)


@functools.cache
def _versions() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.value: point.dist.version for point in entry_points(group="trdsl") if point.dist}
