"""Write, check, evaluate and mine temporal rules."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trdsl.audit.explanation import explain as explain
    from trdsl.audit.outcomes import verify as verify
    from trdsl.check.runner import Diagnostic as Diagnostic
    from trdsl.check.runner import check_rules as check_rules
    from trdsl.data.dataset import Dataset as Dataset
    from trdsl.data.loading import load as load
    from trdsl.data.records import Records as Records
    from trdsl.engine.evaluator import Evaluator as Evaluator
    from trdsl.engine.monitor.alerts import Alert as Alert
    from trdsl.engine.monitor.monitor import Monitor as Monitor
    from trdsl.engine.results import Result as Result
    from trdsl.engine.results import Results as Results
    from trdsl.errors import TrdslError as TrdslError
    from trdsl.errors import notices as notices
    from trdsl.host.check import Check as Check
    from trdsl.host.check import Finding as Finding
    from trdsl.host.check import RuleFile as RuleFile
    from trdsl.host.drawing import Band as Band
    from trdsl.host.drawing import Bar as Bar
    from trdsl.host.drawing import Figure as Figure
    from trdsl.host.drawing import Lane as Lane
    from trdsl.host.drawing import Line as Line
    from trdsl.host.hooks import hookimpl as hookimpl
    from trdsl.host.miner import Traits as Traits
    from trdsl.host.mining_options import option as option
    from trdsl.host.reader import Input as Input
    from trdsl.host.reader import Reader as Reader
    from trdsl.host.reader import Table as Table
    from trdsl.host.source import Progress as Progress
    from trdsl.host.source import Source as Source
    from trdsl.host.source import Takes as Takes
    from trdsl.jit import helper as helper
    from trdsl.jit import kernel as kernel
    from trdsl.language.formatter import format_rules as format_rules
    from trdsl.language.parser import parse as parse
    from trdsl.language.rules import Rule as Rule
    from trdsl.language.rules import RuleSet as RuleSet
    from trdsl.language.spans import RuleError as RuleError
    from trdsl.language.spelling import quote as quote
    from trdsl.mining.binning import Bins as Bins
    from trdsl.mining.implied import without_implied as without_implied
    from trdsl.mining.itemsets import ItemsetSearch as ItemsetSearch
    from trdsl.mining.run import mine as mine
    from trdsl.mining.search import Search as Search
    from trdsl.mining.streaming import StreamMiner as StreamMiner
    from trdsl.parts.evaluating import activations as activations
    from trdsl.parts.evaluating import evaluate as evaluate
    from trdsl.parts.scan import scan as scan
    from trdsl.predict.backtesting import backtest as backtest
    from trdsl.predict.classify import classify as classify
    from trdsl.predict.comparing import compare as compare
    from trdsl.predict.comparing import compare_by as compare_by
    from trdsl.predict.forecasting import forecast as forecast
    from trdsl.predict.planning import plan as plan
    from trdsl.report.page import write_report as write_report

# Names load on first use, so that work on rule files alone never imports numba or Polars.
_HOMES = {
    "Alert": "trdsl.engine.monitor.alerts",
    "Band": "trdsl.host.drawing",
    "Bar": "trdsl.host.drawing",
    "Bins": "trdsl.mining.binning",
    "Check": "trdsl.host.check",
    "Dataset": "trdsl.data.dataset",
    "Diagnostic": "trdsl.check.runner",
    "Evaluator": "trdsl.engine.evaluator",
    "Figure": "trdsl.host.drawing",
    "Finding": "trdsl.host.check",
    "Input": "trdsl.host.reader",
    "ItemsetSearch": "trdsl.mining.itemsets",
    "Lane": "trdsl.host.drawing",
    "Line": "trdsl.host.drawing",
    "Monitor": "trdsl.engine.monitor.monitor",
    "Reader": "trdsl.host.reader",
    "Progress": "trdsl.host.source",
    "Records": "trdsl.data.records",
    "Result": "trdsl.engine.results",
    "Results": "trdsl.engine.results",
    "Rule": "trdsl.language.rules",
    "RuleError": "trdsl.language.spans",
    "RuleFile": "trdsl.host.check",
    "RuleSet": "trdsl.language.rules",
    "Search": "trdsl.mining.search",
    "Source": "trdsl.host.source",
    "Table": "trdsl.host.reader",
    "StreamMiner": "trdsl.mining.streaming",
    "Takes": "trdsl.host.source",
    "Traits": "trdsl.host.miner",
    "TrdslError": "trdsl.errors",
    "activations": "trdsl.parts.evaluating",
    "backtest": "trdsl.predict.backtesting",
    "check_rules": "trdsl.check.runner",
    "classify": "trdsl.predict.classify",
    "compare": "trdsl.predict.comparing",
    "compare_by": "trdsl.predict.comparing",
    "evaluate": "trdsl.parts.evaluating",
    "explain": "trdsl.audit.explanation",
    "forecast": "trdsl.predict.forecasting",
    "format_rules": "trdsl.language.formatter",
    "helper": "trdsl.jit",
    "hookimpl": "trdsl.host.hooks",
    "kernel": "trdsl.jit",
    "load": "trdsl.data.loading",
    "mine": "trdsl.mining.run",
    "notices": "trdsl.errors",
    "option": "trdsl.host.mining_options",
    "parse": "trdsl.language.parser",
    "plan": "trdsl.predict.planning",
    "quote": "trdsl.language.spelling",
    "scan": "trdsl.parts.scan",
    "verify": "trdsl.audit.outcomes",
    "without_implied": "trdsl.mining.implied",
    "write_report": "trdsl.report.page",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'trdsl' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return sorted(_HOMES)
