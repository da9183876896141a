import argparse

from trdsl.cli.data_options import add_data_argument, add_data_options, load_data
from trdsl.cli.part_options import add_part_options, open_evaluator
from trdsl.cli.rule_options import add_engine_options, add_rule_arguments, load_rules
from trdsl.cli.tables import add_format_option
from trdsl.errors import TrdslError
from trdsl.language.rules import RuleSet


def run(parser: argparse.ArgumentParser, argv: list[str]) -> int:
    add_rule_arguments(parser)
    add_data_argument(parser)
    view = parser.add_mutually_exclusive_group()
    view.add_argument("--activations", action="store_true", help="list the rows behind the counts")
    view.add_argument(
        "--by", metavar="COLUMN", help="split the results by a column, or by entity, and compare"
    )
    add_format_option(parser)
    add_engine_options(parser)
    add_part_options(parser)
    add_data_options(parser)
    args = parser.parse_intermixed_args(argv)
    rules = load_rules(args)
    if args.by is not None:
        return _compare_groups(rules, args)

    from trdsl.cli.results import print_activations, print_results
    from trdsl.parts.choice import evidence_of

    with open_evaluator(rules, args) as evaluator:
        if args.activations:
            print_activations([(r, evidence_of(r, evaluator)) for r in rules], args.format)
        else:
            print_results(evaluator.evaluate(rules), args.format)
    return 0


def _compare_groups(rules: RuleSet, args: argparse.Namespace) -> int:
    if args.scheduler or args.part_size or args.memory:
        raise TrdslError(
            "--by loads the data whole; leave out --scheduler, --memory and --part-size"
        )

    from trdsl.cli.comparisons import print_groups
    from trdsl.predict.comparing import compare_by

    data = load_data(args.data, args)
    groups = compare_by(rules, data, args.by, jobs=args.jobs, budget=args.budget)
    print_groups(groups, args.by, args.format)
    return 0
