"""trdsl check"""

import argparse

from trdsl.errors import notices


def run(parser: argparse.ArgumentParser, argv: list[str]) -> int:
    parser.add_argument("paths", metavar="PATH", nargs="*", help="a rule file, a folder, or -")
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    parser.add_argument(
        "--format", choices=["text", "json", "github", "sarif"], default="text", help="the form"
    )
    parser.add_argument("--list", action="store_true", help="list the checks, and stop")
    parser.add_argument("--unit", help="what the number 1 means as a time: 1m, 1d, or step")
    parser.add_argument(
        "--data", nargs="+", action="extend", help="check names, columns and units against it too"
    )
    if any(word.startswith(("--data", "--help", "-h")) for word in argv):
        from trdsl.cli.data_options import add_data_options, load_data

        add_data_options(parser)
    args = parser.parse_intermixed_args(argv)
    if args.list:
        return _list_checks()
    if not args.paths:
        parser.error("name a rule file or a folder, before any --data")

    from trdsl.check.batch import check_paths
    from trdsl.check.paths import shared_unit
    from trdsl.check.reports import report
    from trdsl.language.parser import unit_option

    unit = args.unit and unit_option(args.unit).unit
    data = None
    if args.data:
        args.unit = args.unit or shared_unit(args.paths)
        data = load_data(args.data, args)
    outcome = check_paths(args.paths, args.strict, data, unit)
    print(report(outcome.diagnostics, args.format), end="")
    notices.info(outcome.summary)
    return outcome.status


def _list_checks() -> int:
    from trdsl.cli.tables import print_table
    from trdsl.host.installed import available

    rows = [(name, check.severity, check.summary) for name, check in available("checks").items()]
    print_table(["check", "severity", "finds"], rows)
    return 0
