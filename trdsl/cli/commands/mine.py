import argparse
import inspect
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import attrs

from trdsl.cli.data_options import add_data_argument, add_data_options, data_keywords
from trdsl.cli.main import INTERRUPTED
from trdsl.cli.part_options import add_scheduler_option
from trdsl.errors import TrdslError, counted, notices
from trdsl.files import write_atomically
from trdsl.host.installed import installed
from trdsl.host.miner import configure, is_streaming, miner_named, traits_of
from trdsl.host.mining_options import SharedOptions, flag, option_types

if TYPE_CHECKING:
    from trdsl.engine.results import Results
    from trdsl.mining.outcome import Outcome


def run(parser: argparse.ArgumentParser, argv: list[str]) -> int:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    if not argv or argv[0].startswith("-"):
        parser.usage = "trdsl mine MINER DATA... [options]"
        parser.epilog = _overview()
        parser.parse_known_args(argv)
        raise TrdslError(f"name a miner first, as in 'trdsl mine titarl log.csv'\n\n{_overview()}")
    kind = miner_named(argv[0])
    _add_arguments(parser, argv[0], kind)
    args = parser.parse_intermixed_args(argv[1:])
    given = {key.removeprefix("miner_"): v for key, v in vars(args).items() if key[:6] == "miner_"}
    miner, options = configure(kind, given)
    if args.output and args.format != "rules":
        raise TrdslError(f"-o writes a rule file; for {args.format}, redirect the output instead")
    args.unit = options.unit

    from trdsl.cli.results import print_results, print_unmeasured

    outcome, results = _mined(miner, options, args)
    text = f"{outcome.rules}\n" if outcome.rules else ""
    if args.output:
        write_atomically(args.output, text)
        notices.info(f"wrote {counted(len(outcome.rules), 'rule')} to {args.output}")
    elif args.format == "rules":
        print(text, end="")
    elif results is None:
        print_unmeasured(outcome.rules, args.format)
    else:
        print_results(results, args.format)
    return INTERRUPTED if outcome.interrupted else 0


def _mined(
    miner: Any, options: SharedOptions, args: argparse.Namespace
) -> tuple["Outcome", "Results | None"]:
    """The outcome, and its rules' measures if they are wanted and the data was no stream."""
    from trdsl.mining.judge import Judge
    from trdsl.mining.placement import placed, usable
    from trdsl.mining.run import run_miner
    from trdsl.parts.scan import scan

    client = usable(args.scheduler, miner)
    if is_streaming(miner):
        from trdsl.mining.streaming import StreamRun

        return StreamRun(miner, options, data_keywords(args)).read(args.data), None
    with placed(scan(args.data, **data_keywords(args)), miner, options, client) as where:
        outcome = run_miner(miner, options, where, _show_progress if sys.stderr.isatty() else None)
        wanted = args.format != "rules"
        judge = Judge(where.data, options.seed)
        return outcome, judge.measures(outcome.rules, options.jobs) if wanted else None


def _overview() -> str:
    miners = installed().provided("miners")
    lines = "".join(f"  {name:<13}{provided.summary}\n" for name, provided in miners.items())
    return f"miners:\n{lines}\n'trdsl mine MINER --help' lists a miner's options."


def _add_arguments(parser: argparse.ArgumentParser, name: str, kind: type) -> None:
    parser.prog, parser.usage = f"trdsl mine {name}", "%(prog)s DATA... [options]"
    parser.description = inspect.getdoc(kind)
    add_data_argument(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help="write the rules to this file")
    parser.add_argument(
        "--format",
        choices=["rules", "table", "json", "csv"],
        default="rules",
        help="a rule file, or the measures as 'trdsl eval' prints them",
    )
    traits = traits_of(kind)
    own = parser.add_argument_group(f"options of {name}")
    shared = parser.add_argument_group("options of every miner")
    _add_fields(shared, SharedOptions, traits.defaults, {"min_support": f": {traits.support}"})
    add_scheduler_option(parser)
    add_data_options(parser)
    try:
        _add_fields(own, kind, {}, {})
    except argparse.ArgumentError as error:
        raise TrdslError(f"the miner {name!r} must rename a field: {error}") from None


def _add_fields(
    group: Any, kind: type, defaults: Mapping[str, Any], additions: Mapping[str, str]
) -> None:
    types = option_types(kind)
    for field in (each for each in attrs.fields(kind) if each.init):
        about, default = field.metadata, defaults.get(field.name, field.default)
        text = about.get("help", "") + additions.get(field.name, "")
        if isinstance(default, str | int | float) and not isinstance(default, bool):
            text += f" (default: {default})"
        settings = {"dest": f"miner_{field.name}", "help": text.strip().replace("%", "%%")}
        if types.get(field.name) is bool:
            settings["action"] = argparse.BooleanOptionalAction if default is True else "store_true"
        else:
            choices = "|".join(about.get("choices", ()))
            settings["metavar"] = about.get("metavar") or choices or field.name.upper()
            settings["action"] = "append" if default == () else "store"
        group.add_argument(flag(field.name), default=None, **settings)


def _show_progress(done: int, total: int, what: str) -> None:
    """One line that is rewritten in place, and wiped at the end."""
    line = f"{done:,} of {total:,} {what}" if done < total else ""
    print(f"\x1b[K{line}", end="\r", file=sys.stderr, flush=True)
