"""The same counts as `polars_from_file`, in the script that Polars' own guide would lead to.

python polars_as_usual.py FILE
"""

import sys

import polars as pl

path, t = sys.argv[1], pl.col("time")
if path.endswith(".csv"):
    scan = pl.scan_csv(path, try_parse_dates=True, schema_overrides={"value": pl.Float64})
else:
    scan = pl.scan_parquet(path)
schema = scan.collect_schema()
by = ["entity"] * ("entity" in schema)
scan = scan if schema["time"].is_integer() else scan.with_columns(t.dt.epoch("s"))
log, end = pl.collect_all([scan.filter(pl.col("event").is_in(list("ABCE"))), scan.select(t.max())])
a, b, c, e = (log.lazy().filter(pl.col("event") == name).sort(t) for name in "ABCE")
how = {"by": by or None, "check_sortedness": False}

body = (
    a.select(*by, t, since=t - 2000)
    .join_asof(e.select(*by, t, "value"), on="time", **how)
    .filter(pl.col("value") < 0.5, t + 2000 <= end.item())
    .join_asof(b.select(*by, b=t), left_on="since", right_on="b", strategy="forward", **how)
    .filter(pl.col("b").is_null() | (pl.col("b") > t + 2000))
    .select(*by, low=t + 5000, high=t + 10000)
    .collect()
)
hits = body.lazy().join_asof(
    c.select(*by, t), left_on="low", right_on="time", strategy="forward", **how
)
covered = c.join_asof(body.lazy(), left_on="time", right_on="low", **how)
counts = (rows.filter(t <= pl.col("high")).select(pl.len()) for rows in (hits, covered))
print(len(body), *(count.item() for count in pl.collect_all(counts)))
