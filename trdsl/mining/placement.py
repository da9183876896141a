"""Where a miner's data lies: here, here and whole on every worker, or spread over the workers."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import attrs

from trdsl.cluster import needs
from trdsl.cluster.connection import connected
from trdsl.cluster.spread import Spread, held_in_groups, spread
from trdsl.data.dataset import Dataset
from trdsl.errors import TrdslError, notices
from trdsl.host.miner import is_streaming, traits_of
from trdsl.host.mining_options import SharedOptions
from trdsl.language.parser import unit_option
from trdsl.parts.scan import Scan

if TYPE_CHECKING:
    from trdsl.cluster.tasks import Cluster
    from trdsl.cluster.worker import Shared


@attrs.frozen
class Placed:
    data: Dataset
    # A cluster, and the data as its tasks get it.
    remote: "tuple[Cluster, Shared[Dataset]] | None" = None


@contextmanager
def placed(
    data: Dataset | Scan, miner: object, options: SharedOptions, client: Any
) -> Iterator[Placed]:
    """The workers are checked before anything is read."""
    if not isinstance(data, Dataset | Scan):
        raise TrdslError("the data must be a Dataset; trdsl.load makes one from files or tables")
    with connected(usable(client, miner)) as cluster, ExitStack() as cleanup:
        if not cluster:
            yield Placed(_loaded(data))
            return

        from trdsl.cluster.datasets import files_for, share

        cluster.require(needs.miner(type(miner)))
        files = None
        if _works_in_parts(miner, options):
            data = _spread(data, cluster, cleanup)
        elif isinstance(data, Scan):
            files = files_for(cluster, data.sources, data.options)
        data = _loaded(data)
        yield Placed(data, (cluster, share(cluster, data, files)))


def usable(client: Any, miner: object) -> Any:
    """The client, or None if the miner has no use for one."""
    if client is not None and is_streaming(miner):
        notices.warning("a stream is mined in order, on this machine; the cluster is not used")
        return None
    return client


def _loaded(data: Dataset | Scan) -> Dataset:
    return data.loaded() if isinstance(data, Scan) else data


def _works_in_parts(miner: object, options: SharedOptions) -> bool:
    """Counting steps takes the times of all names together."""
    traits = traits_of(miner)
    in_steps = options.unit and unit_option(options.unit).in_steps
    return traits.in_parts and traits.counts_candidates and not in_steps


def _spread(data: Dataset | Scan, cluster: "Cluster", cleanup: ExitStack) -> Spread:
    from trdsl.mining.scanned import spread_from

    data = spread_from(data, cluster, cleanup) if isinstance(data, Scan) else data
    if isinstance(data, Spread):
        return data
    return spread(cluster.holder, held_in_groups(cluster.holder, data))
