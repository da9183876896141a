"""A rule's measures on some data."""

import copy
import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, overload

import attrs

from trdsl.engine.tallies import Counts
from trdsl.language.rules import Rule

if TYPE_CHECKING:
    import polars as pl

_COUNTS = ("activations", "hits", "misses", "undecided", "skipped", "covered", "entities")
_SHARES = ("confidence", "support", "base_rate", "lift")
FIELDS = ("name", "rule", "notes", *_COUNTS, *_SHARES)


@attrs.frozen(eq=False, slots=False, repr=False)
class Result(Counts):
    """Shares run from 0 to 1, and are None where there is nothing to take a share of."""

    rule: Rule
    # Costs a pass of its own, so it is computed only if it is read.
    _base_rate: Callable[[], float | None]

    @property
    def name(self) -> str | None:
        return self.rule.label

    @property
    def activations(self) -> int:
        return self.hits + self.misses + self.undecided

    @property
    def confidence(self) -> float | None:
        return _share(self.hits, self.hits + self.misses)

    @property
    def confidence_range(self) -> tuple[float, float] | None:
        """The least and the most that the confidence may be once every activation is decided."""
        if not self.activations:
            return None
        return self.hits / self.activations, (self.hits + self.undecided) / self.activations

    @property
    def support(self) -> float | None:
        return _share(self.covered, self.targets)

    @property
    def base_rate(self) -> float | None:
        return self._base_rate() if self.activations else None

    @property
    def lift(self) -> float | None:
        return _share(self.confidence, self.base_rate)

    def to_dict(self) -> dict[str, Any]:
        """What `trdsl eval --format json` prints."""
        measures = {measure: getattr(self, measure) for measure in (*_COUNTS, *_SHARES)}
        notes = self.rule.plain_notes()
        return {"name": self.name, "rule": str(self.rule), "notes": notes, **measures}

    def to_row(self) -> list[Any]:
        """`FIELDS` as a table has them, with the notes as JSON text."""
        fields = self.to_dict()
        return list((fields | {"notes": json.dumps(fields["notes"], ensure_ascii=False)}).values())

    def to_text(self) -> dict[str, str]:
        """The figures as tables show them. With many undecided, the confidence is a range."""
        counts = ("activations", "hits", "misses", "undecided", "skipped")
        confidence = percentage(self.confidence)
        if self.confidence_range and 10 * self.undecided > self.activations:
            confidence = "-".join(map(percentage, self.confidence_range))
        lift = "-" if self.lift is None else f"{self.lift:,.{2 if self.lift < 10 else 0}f}"
        shares = {"confidence": confidence, "support": percentage(self.support), "lift": lift}
        return {count: f"{getattr(self, count):,}" for count in counts} | shares

    def __reduce__(self) -> tuple[Any, ...]:
        """The data stays behind, so the base rate is computed first."""
        counts = (getattr(self, field.name) for field in attrs.fields(Counts))
        return Result, (*counts, self.rule, partial(_known, self.base_rate))

    def _repr_html_(self) -> str:
        return Results((self,))._repr_html_()

    def __repr__(self) -> str:
        return f"<Result {self.rule}: {self.hits:,} hits of {self.activations:,} activations>"


@attrs.frozen(eq=False, repr=False)
class Results(Sequence[Result]):
    """One result for each rule, in order."""

    _results: tuple[Result, ...]

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> "Results": ...
    def __getitem__(self, index: int | slice) -> "Result | Results":
        return Results(self._results[index]) if isinstance(index, slice) else self._results[index]

    def __len__(self) -> int:
        return len(self._results)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self)) or "<Results of no rules>"

    def _repr_html_(self) -> str:
        from trdsl.report.notebook import results_html

        return results_html(self)

    def detached(self) -> "Results":
        """With the base rates computed, so that the data may go."""
        return Results(tuple(map(copy.copy, self)))

    def to_polars(self) -> "pl.DataFrame":
        import polars as pl

        kinds = [pl.String] * 3 + [pl.Int64] * len(_COUNTS) + [pl.Float64] * len(_SHARES)
        schema = dict(zip(FIELDS, kinds, strict=True))
        return pl.DataFrame([result.to_row() for result in self], schema, orient="row")

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame([result.to_row() for result in self], columns=list(FIELDS))


def percentage(share: float | None) -> str:
    """Rounded, but never to all or none."""
    if share is None:
        return "-"
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"


def _share(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


def _known(share: float | None) -> float | None:
    return share
