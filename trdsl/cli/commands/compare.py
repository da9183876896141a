import argparse

from trdsl.cli.data_options import add_data_options, load_data
from trdsl.cli.rule_options import add_engine_options, add_rule_arguments, load_rules
from trdsl.cli.tables import add_format_option
from trdsl.errors import notices


def run(parser: argparse.ArgumentParser, argv: list[str]) -> int:
    add_rule_arguments(parser)
    parser.add_argument("a", metavar="DATA_A", help="one system or period")
    parser.add_argument("b", metavar="DATA_B", help="the other")
    parser.add_argument("--all", action="store_true", help="also list rules that do not differ")
    add_format_option(parser)
    add_engine_options(parser)
    add_data_options(parser)
    args = parser.parse_intermixed_args(argv)
    rules = load_rules(args)
    a, b = (load_data([path], args, rules) for path in (args.a, args.b))

    from trdsl.cli.comparisons import print_comparisons
    from trdsl.predict.comparing import compare

    found = compare(rules, a, b, all=args.all, jobs=args.jobs, budget=args.budget)
    print_comparisons(found, (args.a, args.b), args.format)
    differing = sum(bool(each.differs) for each in found)
    notices.info(f"rules that differ beyond chance: {differing:,} of {len(rules):,}")
    return 0
