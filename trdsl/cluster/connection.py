"""From what the user gave as `--scheduler` or `client=` to a cluster that is ready for tasks."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from trdsl.errors import TrdslError

if TYPE_CHECKING:
    from trdsl.cluster.tasks import Cluster

LOCAL = "local"
CONNECT_SECONDS = 4.0


@contextmanager
def connected(client: Any) -> Iterator["Cluster | None"]:
    """The cluster of a `distributed.Client`, of a scheduler's address, or of "local".

    Its workers have this version of trdsl. None gives None, and a `Cluster` gives itself.
    """
    if client is None:
        yield None
        return
    if not find_spec("distributed"):
        raise TrdslError("a cluster needs Dask; install it with: pip install distributed")
    with ExitStack() as cleanup:
        if client == LOCAL:
            from trdsl.cluster.local import local_cluster

            client = cleanup.enter_context(local_cluster()).address

        from distributed import Client

        from trdsl.cluster.tasks import Cluster

        if isinstance(client, str):
            cleanup.enter_context(dask_silenced())
            client = cleanup.enter_context(_client_of(client))
        if isinstance(client, Client):
            client = Cluster(client)
            cleanup.callback(client.close)
        if not isinstance(client, Cluster):
            raise TrdslError(
                f"client takes a distributed.Client, a scheduler's address or {LOCAL!r}, "
                f"not a {type(client).__name__}"
            )
        yield client


@contextmanager
def dask_silenced() -> Iterator[None]:
    """Dask logs each connection and each loss of one. Those that matter become errors here."""
    loggers = [
        logging.getLogger(name)
        for name in list(logging.root.manager.loggerDict)
        if name.partition(".")[0] in ("distributed", "tornado", "asyncio")
    ]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


def _client_of(address: str) -> Any:
    from distributed import Client
    from distributed.comm import get_address_host_port
    from distributed.versions import VersionMismatchWarning

    try:
        if not get_address_host_port(address)[1]:
            raise ValueError(address)
    except (ValueError, NotImplementedError):
        raise TrdslError(
            f"--scheduler takes an address such as tcp://HOST:8786, or {LOCAL!r}, not {address!r}"
        ) from None
    try:
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
            return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        reason = str(error.__cause__ or error).partition("\n")[0].rpartition(">: ")[2]
        secure = " and Dask's TLS settings" if address.startswith("tls") else ""
        raise TrdslError(
            f"cannot reach a Dask scheduler at {address}; check the address{secure}, "
            f"and that 'dask scheduler' runs there ({reason or 'no answer'})"
        ) from None
