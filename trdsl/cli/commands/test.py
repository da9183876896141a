import argparse
import os

from trdsl.cli.data_options import add_data_argument, add_data_options
from trdsl.cli.part_options import add_part_options, open_evaluator
from trdsl.cli.rule_options import add_engine_options, add_rule_arguments, count, load_rules
from trdsl.errors import TrdslError


def run(parser: argparse.ArgumentParser, argv: list[str]) -> int:
    add_rule_arguments(parser, "a rule file, a folder of them, or a rule in quotes")
    add_data_argument(parser)
    parser.add_argument("--strict", action="store_true", help="fail on an untested rule too")
    parser.add_argument("--show", type=count, default=3, metavar="N", help="misses to show")
    parser.add_argument(
        "--format", choices=["text", "json", "junit"], default="text", help="the result's form"
    )
    add_engine_options(parser)
    add_part_options(parser)
    add_data_options(parser)
    args = parser.parse_intermixed_args(argv)

    from trdsl.check.paths import rule_files, shared_unit
    from trdsl.check.settings import SettingsFinder

    sources = rule_files([args.rules], SettingsFinder()) if os.path.isdir(args.rules) else [None]
    rules = [rule for source in sources for rule in load_rules(args, source)]
    if not rules:
        raise TrdslError(f"{args.rules}: no rules to test")
    if os.path.isdir(args.rules):
        args.unit = args.unit or shared_unit([args.rules])

    from trdsl.audit import reports
    from trdsl.audit.outcomes import outcomes_of, run_passes
    from trdsl.check.wording import without_commands
    from trdsl.cli.tables import print_json

    with open_evaluator(rules, args) as evaluator:
        outcomes = outcomes_of(rules, evaluator, args.show)
        if args.format == "json":
            print_json([reports.as_json(outcome) for outcome in outcomes])
        elif args.format == "junit":
            print(without_commands(reports.as_junit(outcomes, args.strict)))
        else:
            print(without_commands("\n".join(reports.as_text(outcomes))))
    return 0 if run_passes(outcomes, args.strict) else 1
