"""Choosing a command, and turning what goes wrong into a message and an exit status."""

import argparse
import atexit
import gc
import io
import logging
import os
import sys
import threading
from collections.abc import Sequence
from importlib import import_module

from trdsl.errors import TrdslError, notices, printable, suggest

COMMANDS = {
    "mine": "Find rules in data.",
    "eval": "Measure rules on data.",
    "test": "Fail when data breaks a rule.",
    "explain": "Say rules in plain English, with a hit and a miss from data.",
    "watch": "Follow a stream, and print each alert as soon as it is certain.",
    "forecast": "Give the chance of an event within a horizon, or score such forecasts.",
    "classify": "Label each entity by weighted fuzzy rules.",
    "compare": "Show which rules hold differently in two data sets.",
    "plan": "Find the timed actions that make a goal likeliest.",
    "report": "Draw rules and their results on one HTML page.",
    "check": "Find faults in rule files.",
    "fmt": "Rewrite rule files in canonical form.",
    "describe": "Show how data is read.",
    "lsp": "Serve an editor, over standard input and output.",
    "plugins": "List the installed miners, sources and other plugins.",
}

UNUSABLE_INPUT = 2
INTERRUPTED = 130
PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Rule files are UTF-8 wherever they are redirected.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    if argv is None:
        _tune_process()
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainText())
    notices.addHandler(handler)
    notices.setLevel(logging.INFO)
    try:
        status = _run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return status
    except TrdslError as error:
        notices.error(str(error))
        return UNUSABLE_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    finally:
        notices.removeHandler(handler)


def _tune_process() -> None:
    """Settings that only a process of our own may change."""
    # numpy's idle BLAS threads would otherwise spin through the imports, on cores in use.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    # Looking for garbage among the imports, and on the way out, is a good part of a short run.
    atexit.register(gc.freeze)
    if sys.argv[1:2] in (["check"], ["fmt"]):
        gc.set_threshold(200_000)
    else:
        gc.disable()
        after_imports = threading.Timer(1, gc.enable)
        after_imports.daemon = True
        after_imports.start()


def _run(argv: list[str]) -> int:
    command = argv[0] if argv else "--help"
    if command in ("-h", "--help"):
        print(_overview())
        return 0
    if command == "--version":
        from importlib.metadata import version

        print("trdsl", version("trdsl"))
        return 0
    if command not in COMMANDS:
        hint = suggest(command, COMMANDS) or "see 'trdsl --help'"
        raise TrdslError(f"unknown command {command!r}; {hint}")
    parser = argparse.ArgumentParser(
        f"trdsl {command}", description=COMMANDS[command], allow_abbrev=False
    )
    status: int = import_module(f"trdsl.cli.commands.{command}").run(parser, argv[1:])
    return status


def _overview() -> str:
    commands = "\n".join(f"  {name:<10}{summary}" for name, summary in COMMANDS.items())
    return (
        "usage: trdsl COMMAND ...\n\n"
        "Write, check, evaluate and mine temporal rules, such as\n"
        "  order[t] & !cancelled[t,t+1h] -> shipped[t,t+3d] 99%\n\n"
        f"commands:\n{commands}\n\n"
        "'trdsl COMMAND --help' lists a command's options; 'trdsl --version' gives the version."
    )


class _PlainText(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(map(printable, record.getMessage().split("\n")))
