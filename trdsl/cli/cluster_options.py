"""The option that moves a command's work to a cluster."""

import argparse


def add_scheduler_option(parser: argparse.ArgumentParser) -> None:
    """`args.scheduler` is then what `trdsl.cluster.connection.connected` takes."""
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="run on the Dask cluster with this scheduler; 'local' starts one on this machine",
    )
