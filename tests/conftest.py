from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from trdsl.cli.main import main

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which is not part of the project."""
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return PUBLIC_DATA


@pytest.fixture(scope="session")
def scheduler():
    """The address of a real Dask scheduler with two worker processes. Do not kill these."""
    from trdsl.cluster.local import local_cluster

    with local_cluster(workers=2) as local:
        yield local.address


@pytest.fixture(scope="session")
def client(scheduler):
    """A `distributed.Client` of that scheduler."""
    from distributed import Client

    with Client(scheduler, set_as_default=False) as client:
        yield client


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process runs all the tests that use the cluster, so that it starts once."""
    for item in items:
        if "scheduler" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.xdist_group("cluster"))


@pytest.fixture
def cli(capsys):
    """Runs a trdsl command in this process, and gives its `status`, `out` and `err`."""

    def run(*arguments):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
