"""`trdsl.evaluate` and `trdsl.activations`, on loaded or scanned data, here or on a cluster."""

from typing import Any

import polars as pl

from trdsl.data.dataset import Dataset
from trdsl.engine.activations import activation_table
from trdsl.engine.evaluator import Evaluator
from trdsl.engine.results import Results
from trdsl.language.parser import Rules, as_rules
from trdsl.parts.choice import evaluator_for, evidence_of
from trdsl.parts.scan import Scan


def evaluate(
    rules: Rules,
    data: Dataset | Scan,
    *,
    jobs: int | None = None,
    budget: int | None = None,
    client: Any = None,
) -> Results:
    """Measure rules, given as objects, as text, or as the `Path` of a file.

    `client` is a `distributed.Client`, a scheduler's address, or "local".
    """
    rules = as_rules(rules)
    with evaluator_for(rules, data, jobs, budget, client) as evaluator:
        results = evaluator.evaluate(rules)
        return results if isinstance(evaluator, Evaluator) else results.detached()


def activations(
    rules: Rules,
    data: Dataset | Scan,
    *,
    jobs: int | None = None,
    budget: int | None = None,
    client: Any = None,
) -> pl.DataFrame:
    """One row for each activation: `name`, `rule`, `entity`, `anchor`, `verdict` and `matched`."""
    rules = as_rules(rules)
    with evaluator_for(rules, data, jobs, budget, client) as evaluator:
        tables = [
            activation_table(rule, found, evaluator.data.clock)
            for rule in rules
            for found in evidence_of(rule, evaluator)
        ]
    return pl.concat(tables, how="vertical_relaxed") if tables else pl.DataFrame()
