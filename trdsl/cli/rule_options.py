"""The RULES argument, and the options of commands that evaluate them."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trdsl.language.rules import RuleSet


def add_rule_arguments(
    parser: argparse.ArgumentParser, rules: str = "a rule file, or a rule in quotes"
) -> None:
    parser.add_argument("rules", metavar="RULES", help=rules)
    parser.add_argument("--unit", help="what the number 1 means as a time: 1m, 1d, or step")


def add_engine_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", type=count, metavar="N", help="threads; by default one a core")
    parser.add_argument(
        "--budget",
        type=count,
        metavar="PAIRS",
        help="the most pairs of records that a condition joining two variables may try",
    )


def count(text: str) -> int:
    if not 1 <= (number := float(text)) < 2**63 or not number.is_integer():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(number)


def load_rules(args: argparse.Namespace, source: str | Path | None = None) -> "RuleSet":
    """The rules of RULES, or of another source."""
    from trdsl.language.parser import parse, unit_option
    from trdsl.language.rules import RuleSet

    given = source or args.rules
    rules = parse(given if is_inline(given) else Path(given))
    if args.unit is not None:
        return RuleSet.of(rules, unit_option(args.unit))
    if source is None and rules.preamble.unit and rules.preamble.unit.duration:
        # The data needs it too, to read a date in --from or --until on numeric time.
        args.unit = str(rules.preamble.unit.duration)
    return rules


def is_inline(source: str | Path) -> bool:
    """Whether an argument is a rule itself. One that lacks its arrow still gets a caret."""
    if not isinstance(source, str):
        return False
    return "->" in source or "→" in source or ("[" in source and not os.path.exists(source))
