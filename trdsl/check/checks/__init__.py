"""The built-in checks. They register as any plugin's do."""

from importlib import import_module
from typing import TYPE_CHECKING

from trdsl.host.hooks import hookimpl

if TYPE_CHECKING:
    from trdsl.host.check import Check


@hookimpl
def trdsl_checks() -> dict[str, "Check"]:
    # In the order of `check --list`. No other command waits for them to be imported.
    order = ["faults", "names", "labels", "unused", "windows", "logic", "duplicates", "pairs"]
    order += ["ignores", "series", "early_head", "quadratic"]
    modules = (import_module(f"{__name__}.{name}") for name in order)
    return {name: check for module in modules for name, check in module.CHECKS.items()}
