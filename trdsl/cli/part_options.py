"""The options of commands that can work on data a part at a time."""

import argparse
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from trdsl.cli.data_options import data_keywords
from trdsl.cli.rule_options import count

if TYPE_CHECKING:
    from trdsl.engine.evaluator import Evaluator
    from trdsl.language.rules import Rule
    from trdsl.parts.evaluator import PartEvaluator


def add_part_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--memory", metavar="SIZE", help="how much to use, such as 2GB; by default what there is"
    )
    parser.add_argument(
        "--part-size",
        type=count,
        metavar="RECORDS",
        help="work in parts of this size; by default only large Parquet data is cut",
    )
    add_scheduler_option(parser)


def add_scheduler_option(parser: argparse.ArgumentParser) -> None:
    about = "run on the Dask cluster with this scheduler; 'local' starts one on this machine"
    parser.add_argument("--scheduler", metavar="ADDRESS", help=about)


def open_evaluator(
    rules: Sequence["Rule"], args: argparse.Namespace
) -> AbstractContextManager["Evaluator | PartEvaluator"]:
    from trdsl.parts.choice import evaluator_for
    from trdsl.parts.scan import scan

    data = scan(args.data, memory=args.memory, part_size=args.part_size, **data_keywords(args))
    return evaluator_for(rules, data, args.jobs, args.budget, args.scheduler)
