"""The folder that holds a store's shards."""

import os
import signal
import sys
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path

from trdsl.cluster.needs import files
from trdsl.errors import TrdslError
from trdsl.parts.workers import Workers


def scratch_folder(workers: Workers, cleanup: ExitStack) -> Path:
    """Every worker sees it. It goes with the `cleanup`, even if the process is told to end."""
    _end_tidily(cleanup)
    # Many systems keep /tmp in memory.
    on_disk = "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK)
    folder = tempfile.TemporaryDirectory(
        prefix="trdsl-", dir="/var/tmp" if on_disk else None, ignore_cleanup_errors=True
    )
    scratch = Path(cleanup.enter_context(folder))
    if workers.cluster:
        try:
            workers.cluster.require(files([scratch]))
        except TrdslError:
            raise TrdslError(
                f"some workers cannot see {scratch}, where the parts would be kept; "
                "set TMPDIR to a folder that they and this machine share"
            ) from None
    return scratch


def _end_tidily(cleanup: ExitStack) -> None:
    if threading.current_thread() is not threading.main_thread():
        return
    # A closed terminal sends SIGHUP, which Windows lacks.
    for ending in (known for known in signal.Signals if known.name in ("SIGTERM", "SIGHUP")):
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, lambda number, _: sys.exit(128 + number))
            cleanup.callback(signal.signal, ending, signal.SIG_DFL)
