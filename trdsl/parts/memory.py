"""How much memory a process may use."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from trdsl.errors import TrdslError

_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?([kmgt]?)i?b?", re.IGNORECASE)
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# `ulimit` also counts what is reserved and never used, such as threads' stacks.
_RESERVED = 256 * 2**20
_ASSUMED_ON_WINDOWS = 8 * 2**30


class TooLarge(TrdslError):
    """A part that does not fit in memory."""


def available_memory() -> int:
    """The machine's, or less if this process's control group or `ulimit` caps it."""
    if sys.platform == "win32":
        return _ASSUMED_ON_WINDOWS
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for kind in (resource.RLIMIT_DATA, resource.RLIMIT_AS):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            limits.append(max(limit - _RESERVED, 1))
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            limits += _caps(*line.split(":", 2)[1:])
    return min(limits)


def _caps(controllers: str, group: str) -> Iterator[int]:
    names = {"": ("memory.max", "memory.high"), "memory": ("memory.limit_in_bytes",)}
    path = Path(group.lstrip("/"))
    for folder in (path, *path.parents):
        for name in names.get(controllers, ()):
            with suppress(OSError, ValueError):
                yield int(Path(_GROUPS, controllers, folder, name).read_text())


def in_bytes(size: int | str | None) -> int | None:
    """A size such as 2GB."""
    if size is None:
        return None
    if not (found := _SIZE.fullmatch(str(size).strip())):
        raise TrdslError(f"--memory takes a size such as 2GB or 500MB, not {size!r}")
    return int(float(found[1]) * 1024 ** " kmgt".index(found[2].lower() or " ")) or 1
