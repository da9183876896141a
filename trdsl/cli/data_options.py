"""The options that say how to read data, for every command that takes some."""

import argparse
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import attrs

from trdsl.data.options import Options, flag

if TYPE_CHECKING:
    from trdsl.data.dataset import Dataset
    from trdsl.language.rules import Rule


def add_data_argument(parser: argparse.ArgumentParser, nargs: str = "+") -> None:
    parser.add_argument("data", metavar="DATA", nargs=nargs, help="data files; - is standard input")


def add_data_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading data")
    for field in attrs.fields(Options):
        if field.metadata:
            group.add_argument(flag(field.name), dest=field.name, **field.metadata)


def data_keywords(args: argparse.Namespace) -> dict[str, Any]:
    """The parsed options as keywords of `trdsl.load`."""
    return {name: getattr(args, name, None) for name in attrs.fields_dict(Options)}


def load_data(
    paths: Sequence[str], args: argparse.Namespace, rules: "Iterable[Rule] | None" = None
) -> "Dataset":
    """Given `rules`, only what they read."""
    from trdsl.data.loading import load
    from trdsl.data.wanted import read_by

    only = None if rules is None else read_by(rules)
    return load(paths, **data_keywords(args) | {"only": only})
