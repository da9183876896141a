import argparse

from trdsl.cli.data_options import add_data_options, load_data
from trdsl.cli.rule_options import add_engine_options, add_rule_arguments, load_rules
from trdsl.cli.tables import add_format_option


def run(parser: argparse.ArgumentParser, argv: list[str]) -> int:
    add_rule_arguments(parser)
    parser.add_argument("data", metavar="DATA", nargs="+", help="data files; - is standard input")
    view = parser.add_mutually_exclusive_group()
    view.add_argument("--activations", action="store_true", help="list the rows behind the counts")
    view.add_argument(
        "--by", metavar="COLUMN", help="split the results by a column, or by entity, and compare"
    )
    add_format_option(parser)
    add_engine_options(parser)
    add_data_options(parser)
    args = parser.parse_intermixed_args(argv)
    rules = load_rules(args)
    data = load_data(args.data, args, rules if args.by is None else None)

    from trdsl.cli.results import print_activations, print_results
    from trdsl.engine.evaluator import Evaluator
    from trdsl.engine.evidence import evidence

    evaluator = Evaluator(data, args.jobs, args.budget)
    if args.activations:
        print_activations([(r, evidence(evaluator.verdicts(r))) for r in rules], args.format)
    elif args.by is not None:
        from trdsl.cli.comparisons import print_groups
        from trdsl.predict.comparing import compare_by

        groups = compare_by(rules, data, args.by, jobs=args.jobs, budget=args.budget)
        print_groups(groups, args.by, args.format)
    else:
        print_results(evaluator.evaluate(rules), args.format)
    return 0
