"""How TITARL's time changes with the cores, the entities and the horizon, and its memory on Dask.

python -m tests.benchmarks.titarl_scaling

All the data is simulated, but for the microwave alarms.
"""

import logging
import sys
import tempfile
from pathlib import Path

import numpy as np

import trdsl
from tests.benchmarks.measuring import TRDSL, run, timed
from tests.benchmarks.titarl_speed import events
from tests.conftest import PUBLIC_DATA
from trdsl.testing import as_table

NAMES = 50
RECORDS = 1_000_000

# The peak of the client alone, and of each worker.
ON_A_CLUSTER = """
import sys, trdsl
from distributed import Client
from tests.benchmarks.measuring import peak_megabytes
from trdsl.cluster.local import local_cluster
with local_cluster(workers=2) as local, Client(local.address) as client:
    print(trdsl.mine("titarl", trdsl.scan(sys.argv[1]), target=["A", "H"], client=client))
    peaks = peak_megabytes(), *client.run(peak_megabytes).values()
    print("client {:.0f} MB, workers {:.0f} and {:.0f} MB".format(*peaks), file=sys.stderr)
"""


def follows(entities):
    """Names at random times, 10 apart within each entity. 70% of the first are followed by H."""
    rng, count = np.random.default_rng(0), RECORDS // NAMES

    def drawn():
        entity = rng.integers(0, entities, count, np.int32)
        return trdsl.Records(entities, entity, rng.integers(0, 10 * RECORDS // entities, count))

    own = {f"N{number}": drawn().sorted() for number in range(NAMES - 1)}
    causes = own["N0"].take(rng.random(count) < 0.7)
    delays = rng.integers(5, 20, len(causes), endpoint=True)
    own["H"] = trdsl.Records(entities, causes.entity, causes.start + delays).sorted()
    return trdsl.Dataset.from_records(own, [str(number) for number in range(entities)])


def seconds(data, **options):
    rules, taken, _ = timed(lambda: trdsl.mine("titarl", data, target="H", **options), repeats=2)
    assert str(rules[0]).startswith("N0[t] -> H[t+5,t+20]"), rules
    return taken


def two_cores(what, data, **options):
    one, two = (timed(lambda j=j: trdsl.mine("titarl", data, jobs=j, **options)) for j in (1, 2))
    assert str(one.answer) == str(two.answer) != ""
    ratio = one.seconds / two.seconds
    print(f"{what}: {one.seconds:.2f} s on one core, {two.seconds:.2f} s on two", end="")
    print(f", {ratio:.2f}x (target 1.7)")


def on_a_cluster(data):
    with tempfile.TemporaryDirectory() as folder:
        as_table(data).write_parquet(path := Path(folder, "events.parquet"))
        alone = run(*TRDSL, "mine", "titarl", path, "--target", "A", "--target", "H")
        spread = run(sys.executable, "-c", ON_A_CLUSTER, path)
    assert spread.output == alone.output
    print(f"10 million from Parquet, two targets: {alone.seconds:.1f} s, {alone.megabytes:.0f} MB")
    print(f"    on two workers: {spread.seconds:.1f} s, {spread.errors.splitlines()[-1]}")


def main():
    logging.getLogger("trdsl").setLevel(logging.ERROR)
    million, large = events(RECORDS), events(10 * RECORDS)
    trdsl.mine("titarl", million, target=["A", "H"], jobs=1)
    two_cores("a million events, one target", million, target="H")
    two_cores("10 million events, one target", large, target="H")
    two_cores("a million events, all targets", million)
    if (path := PUBLIC_DATA / "alarms-microwave/24V_439N_Microwave/Alarm.csv").is_file():
        two_cores("64,598 microwave alarms", trdsl.load(path, event="alarm_id", entity="device_id"))
    single = follows(1)
    for what, few, many in [
        ("1 and 1,000 entities", seconds(single), seconds(follows(1_000))),
        ("100 and 100,000 entities", seconds(follows(100)), seconds(follows(100_000))),
        ("horizons of 100 and 100,000", *(seconds(single, horizon=h) for h in (100, 100_000))),
    ]:
        print(f"{what}: {few:.2f} s and {many:.2f} s, {many / few:.1f}x (target 2)")
    on_a_cluster(large)


if __name__ == "__main__":
    main()
