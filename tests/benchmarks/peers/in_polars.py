"""Each workload in the quickest form found for Polars: a sorted table a name, and as-of joins."""

import polars as pl

from tests.benchmarks.peers.workloads import Near

t = pl.col("time")


def nearest(left, shift, right, strategy, tolerance=None, key=t):
    """`left` beside the row of `right` that is nearest to each of its keys plus the shift."""
    return left.with_columns(key=(key + shift).set_sorted()).join_asof(
        right.rename({"time": "key"}),
        on="key",
        strategy=strategy,
        tolerance=tolerance,
        check_sortedness=False,
    )


def newly_covered(first, last):
    return (last + 1 - pl.max_horizontal(first, last.shift() + 1)).sum()


class InPolars:
    """Each workload's method gives the activations, the hits and the covered records."""

    def __init__(self, tables, engine):
        self.engine = engine
        self.A, self.B, self.C, self.E, self.I, self.J = (
            tables[name].drop("entity").set_sorted("time").lazy() for name in "ABCEIJ"
        )

    def places(self, name, column):
        return getattr(self, name).select(t).with_row_index(column)

    def measured(self, body):
        firsts = nearest(body.select(t), 5000, self.places("C", "first"), "forward", 5000)
        firsts = firsts.select(t, "first").collect(engine=self.engine)
        hits = nearest(firsts.lazy().drop_nulls(), 10000, self.places("C", "last"), "backward")
        totals = hits.select(pl.len(), newly_covered(pl.col("first"), pl.col("last")))
        return len(firsts), *totals.collect(engine=self.engine).row(0)

    def one_rule(self):
        cool = nearest(self.A, 0, self.E, "backward").filter(pl.col("value") < 0.5)
        quiet = nearest(cool.select(t), -2000, self.places("B", "b"), "forward", 4000)
        return self.measured(quiet.filter(pl.col("b").is_null()))

    def tree(self):
        parents = nearest(self.B, 0, self.places("I", "i"), "backward", 10000).drop_nulls()
        parents = parents.select(t, "i")
        return self.measured(nearest(self.A, 0, parents, "backward", 20000).drop_nulls())

    def count(self):
        # The fifth latest B must lie in the window.
        fifths = self.B.with_columns(fifth=t.shift(4))
        return self.measured(
            nearest(self.A, 0, fifths, "backward").filter(pl.col("fifth") >= t - 100000)
        )

    def mean(self):
        above = self.E.select(t, upto=(pl.col("value") - 0.5).cum_sum())
        both = nearest(
            nearest(self.A, 0, above, "backward"),
            -100001,
            above.rename({"upto": "before"}),
            "backward",
        )
        return self.measured(both.filter(pl.col("upto") > pl.col("before").fill_null(0)))

    def max(self):
        # A greatest value above a bound is any value above it, which beats a rolling maximum.
        high = self.E.filter(pl.col("value") > 0.9)
        return self.measured(nearest(self.A, 0, high, "backward", 100000).drop_nulls())

    def as_last(self):
        at_b = nearest(self.B, 0, self.E, "backward").select(t, "value")
        return self.measured(nearest(self.A, 0, at_b, "backward").filter(pl.col("value") < 0.5))

    def allen(self):
        j = self.J.collect()
        rows = nearest(self.I.with_row_index("i"), 1, self.places("J", "low"), "forward")
        high = pl.lit(j["time"]).search_sorted(pl.col("end"), "left")
        pairs = (
            rows.with_columns(high=high)
            .filter(pl.col("low") < pl.col("high"))
            .select("i", "end", j=pl.int_ranges("low", "high", dtype=pl.UInt32))
            .explode("j")
            .filter(pl.lit(j["end"]).gather(pl.col("j")) > pl.col("end"))
        )
        totals = pairs.select(pl.col("i").set_sorted().n_unique(), pl.col("j").n_unique())
        return len(self.I.collect()), *totals.collect(engine=self.engine).row(0)

    def episode(self):
        starts = self.A.with_columns(start=t)
        found = nearest(self.B, -1, starts, "backward", 19999).drop_nulls().select(time="start")
        return self.measured(found.filter(t.ne_missing(t.shift())))

    def related(self, rules):
        """Each distinct search is made once, and each rule only combines its columns."""
        columns = nearest(self.A, 0, self.E, "backward")
        parts = {part for rule in rules for part in rule.body}
        for name in {part.name for part in parts if isinstance(part, Near)}:
            latest = getattr(self, name).select(t, t.alias(name))
            columns = nearest(columns, 0, latest, "backward")
        heads = {rule.head for rule in rules}
        for low in {head.low for head in heads}:
            columns = nearest(columns, low, self.places("C", f"from {low}"), "forward")
        for high in {head.high for head in heads}:
            columns = nearest(columns, high, self.places("C", f"to {high}"), "backward")

        def holds(part):
            if isinstance(part, Near):
                return (pl.col(part.name) >= t + part.low).fill_null(False) == part.holds
            below = pl.col("value") < part.bound
            return (below if part.operator == "<" else ~below).fill_null(False)

        flags = [holds(part).alias(str(part)) for part in parts]
        columns = columns.select(*flags, pl.col("^(from|to) .*$")).collect(engine=self.engine)
        hits = {h: columns.filter(pl.col(f"from {h.low}") <= pl.col(f"to {h.high}")) for h in heads}
        bodies = [pl.all_horizontal(map(str, rule.body)) for rule in rules]
        activations = columns.select(body.sum().alias(str(n)) for n, body in enumerate(bodies))
        totals = [
            hits[head]
            .lazy()
            .filter(body)
            .select(pl.len(), newly_covered(pl.col(f"from {head.low}"), pl.col(f"to {head.high}")))
            for body, (_, head) in zip(bodies, rules, strict=True)
        ]
        totals = pl.collect_all(totals, engine=self.engine)
        return [(a, *rest.row(0)) for a, rest in zip(activations.row(0), totals, strict=True)]

    def related_one_by_one(self, rules):
        return [counts for rule in rules for counts in self.related([rule])]
