import argparse
import os

from trdsl.cli.data_options import add_data_argument, add_data_options, load_data
from trdsl.cli.rule_options import add_engine_options, add_rule_arguments, is_inline, load_rules
from trdsl.errors import TrdslError, notices


def run(parser: argparse.ArgumentParser, argv: list[str]) -> int:
    add_rule_arguments(parser)
    add_data_argument(parser)
    parser.add_argument("-o", "--output", metavar="FILE", required=True, help="the page to write")
    parser.add_argument("--title", help="the page's heading; by default the rule file's name")
    add_engine_options(parser)
    add_data_options(parser)
    args = parser.parse_intermixed_args(argv)
    if os.path.realpath(args.output) in map(os.path.realpath, [args.rules, *args.data]):
        raise TrdslError(f"{args.output} is one of the inputs; write the page to another file")
    rules = load_rules(args)
    data = load_data(args.data, args)

    from trdsl.report.page import write_report

    title = args.title or ("A rule" if is_inline(args.rules) else os.path.basename(args.rules))
    write_report(rules, data, args.output, title=title, jobs=args.jobs, budget=args.budget)
    notices.info(f"wrote {args.output}")
    return 0
