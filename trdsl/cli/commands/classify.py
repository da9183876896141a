import argparse

from trdsl.cli.data_options import add_data_argument, add_data_options, load_data
from trdsl.cli.rule_options import add_engine_options, add_rule_arguments, load_rules
from trdsl.cli.tables import add_format_option, print_csv, print_json, print_table


def run(parser: argparse.ArgumentParser, argv: list[str]) -> int:
    add_rule_arguments(parser)
    add_data_argument(parser)
    add_format_option(parser)
    add_engine_options(parser)
    add_data_options(parser)
    args = parser.parse_intermixed_args(argv)
    rules = load_rules(args)
    data = load_data(args.data, args, rules)

    from trdsl.predict.classify import classify

    found = classify(rules, data, jobs=args.jobs, budget=args.budget)
    header = ("entity", "label", "margin")
    if args.format == "json":
        print_json(each._asdict() for each in found)
    elif args.format == "csv":
        print_csv(header, (each[:3] for each in found))
    else:
        print_table(header, ((e.entity, e.label or "-", f"{e.margin:.2f}") for e in found))
    return 0
