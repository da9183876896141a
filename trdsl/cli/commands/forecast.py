import argparse
import json
from typing import TYPE_CHECKING

from trdsl.cli.data_options import add_data_argument, add_data_options, load_data
from trdsl.cli.rule_options import add_engine_options, add_rule_arguments, load_rules
from trdsl.cli.tables import add_format_option, print_csv, print_json, print_table
from trdsl.errors import TrdslError, notices

if TYPE_CHECKING:
    from trdsl.predict.backtesting import Backtest
    from trdsl.predict.forecasting import Forecast

_BACKTEST_OPTIONS = ("split", "every", "threshold")
_REASONS_SHOWN = 3


def run(parser: argparse.ArgumentParser, argv: list[str]) -> int:
    add_rule_arguments(parser)
    add_data_argument(parser)
    option = parser.add_argument
    option("--target", metavar="NAME", required=True, help="a name, or a test such as 'E[t]>30'")
    option("--horizon", metavar="D", required=True, help="how far past the data's end, or --until")
    option = parser.add_argument_group("scoring").add_argument
    option("--backtest", action="store_true", help="fit on the earlier part, score on the later")
    option("--split", metavar="TIME", help="where the later part begins; by default 70%%")
    option("--every", metavar="D", help="the time between forecasts; by default the horizon")
    option("--threshold", metavar="X", help="the chance to warn from; by default the best earlier")
    add_format_option(parser)
    add_engine_options(parser)
    add_data_options(parser)
    args = parser.parse_intermixed_args(argv)
    scoring = {key: vars(args)[key] for key in _BACKTEST_OPTIONS if vars(args)[key] is not None}
    if scoring and not args.backtest:
        raise TrdslError(f"--{next(iter(scoring))} needs --backtest")
    question = load_rules(args), load_data(args.data, args), args.target, args.horizon

    from trdsl.predict.backtesting import backtest
    from trdsl.predict.forecasting import forecast

    if args.backtest:
        scores = backtest(*question, **scoring, jobs=args.jobs, budget=args.budget)
        _print_scores(scores, args.format)
        notices.info(f"mined rules are scored fairly only if mined with --until '{scores.split}'")
    else:
        _print_forecasts(forecast(*question, jobs=args.jobs, budget=args.budget), args.format)
    return 0


def _print_forecasts(found: list["Forecast"], form: str) -> None:
    from trdsl.engine.results import percentage

    def reasons(each: "Forecast") -> str:
        shown = [
            f"{r.name or r.rule} (at {r.anchor}, alone {percentage(r.chance)})"
            for r in each.rules[:_REASONS_SHOWN]
        ]
        more = len(each.rules) - len(shown)
        return "; ".join(shown + [f"and {more} more"] * bool(more))

    header = ("entity", "time", "chance", "rules")
    if form == "json":
        print_json(each.to_dict() for each in found)
    elif form == "csv":
        print_csv(header, ((f.entity, f.time, f.chance, reasons(f)) for f in found))
    else:
        print_table(header, ((f.entity, f.time, percentage(f.chance), reasons(f)) for f in found))


def _print_scores(scores: "Backtest", form: str) -> None:
    from trdsl.engine.results import percentage
    from trdsl.language.lengths import roughly

    fields = scores.to_dict()
    if form == "json":
        print(json.dumps(fields))
    elif form == "csv":
        print_csv(list(fields), [list(fields.values())])
    else:
        base_rate, lead = percentage(scores.base_rate), scores.lead_time
        print(
            f"{scores.moments:,} forecasts, every {scores.every} from {scores.split}; the target "
            f"followed {scores.positives:,}; a warning is {percentage(scores.threshold)} or more"
        )
        rows = [
            ("average precision", percentage(scores.average_precision), base_rate),
            ("precision", percentage(scores.precision), base_rate),
            ("recall", percentage(scores.recall), ""),
            ("median lead time", "-" if lead is None else roughly(lead, scores.timed), ""),
            ("Brier score", f"{scores.brier:.3g}", f"{scores.base_brier:.3g}"),
        ]
        print_table(("score", "rules", "base rate"), rows)
