import argparse
import json

import attrs

from trdsl.cli.rule_options import add_rule_arguments, count, load_rules
from trdsl.cli.tables import add_format_option, print_csv, print_table
from trdsl.errors import notices, printable
from trdsl.host.mining_options import whole_number


def run(parser: argparse.ArgumentParser, argv: list[str]) -> int:
    add_rule_arguments(parser)
    option = parser.add_argument
    option("--goal", metavar="NAME", required=True, help="the event to bring about")
    option("--actions", metavar="A,B", required=True, action="append", help="events you control")
    option("--deadline", metavar="D", help="how soon after the first action the goal must come")
    about = "hold a series at a value; may be repeated"
    option("--given", metavar="NAME=NUMBER", type=_given, action="append", default=[], help=about)
    option("--repeats", metavar="N", type=count, default=1, help="the most times for each action")
    option("--seed", metavar="N", type=whole_number(0), default=0, help="for the simulation")
    add_format_option(parser)
    args = parser.parse_intermixed_args(argv)
    rules = load_rules(args)

    from trdsl.engine.results import percentage
    from trdsl.predict.planning import plan

    actions = [name.strip() for names in args.actions for name in names.split(",")]
    options = {"deadline": args.deadline, "repeats": args.repeats, "seed": args.seed}
    found = plan(rules, args.goal, actions, given=dict(args.given), **options)
    rows = [(step.time, step.action) for step in found.steps]
    if args.format == "json":
        print(json.dumps(attrs.asdict(found)))
    elif args.format == "csv":
        print_csv(("time", "action", "chance"), ((*row, found.chance) for row in rows))
    else:
        print_table(("time", "action"), rows)
        low, high = map(percentage, found.interval)
        print(
            f"{printable(found.goal)} within {found.deadline}: {percentage(found.chance)} "
            f"(simulated: {low} to {high}), typically at {found.arrival}"
        )
    notices.info("this takes the rules as causes; a rule found in data may be only a correlation")
    return 0


def _given(text: str) -> tuple[str, float]:
    name, _, number = text.rpartition("=")
    try:
        return name, float(number)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=NUMBER") from None
