import argparse

from trdsl.cli.data_options import add_data_argument, add_data_options, load_data
from trdsl.cli.rule_options import add_engine_options, add_rule_arguments, load_rules


def run(parser: argparse.ArgumentParser, argv: list[str]) -> int:
    add_rule_arguments(parser)
    add_data_argument(parser, nargs="*")
    add_engine_options(parser)
    add_data_options(parser)
    args = parser.parse_intermixed_args(argv)
    rules, evaluator = load_rules(args), None
    if args.data:
        from trdsl.engine.evaluator import Evaluator

        evaluator = Evaluator(load_data(args.data, args), args.jobs, args.budget)

    from trdsl.audit.explanation import explain

    print(explain(rules, evaluator))
    return 0
