"""The Polars script that `from_file` races: from a file to activations, hits and covered.

python polars_from_file.py FILE

It is the quickest form found. It knows the file's types, reads the file once, converts only the
rows that the rule reads, and sorts only what is out of order. It puts the entities end to end on
one line of time, which beats `by=`.
"""

import sys

import polars as pl

path = sys.argv[1]
t = pl.col("time")
if path.endswith(".csv"):
    scan = pl.scan_csv(path, schema_overrides={"value": pl.Float64}).cache()
else:
    scan = pl.scan_parquet(path).cache()
schema, seconds, last = scan.collect_schema(), t, t.max()
if schema["time"] == pl.String:
    seconds, last = (e.str.to_datetime("%Y-%m-%d %H:%M:%S") for e in (t, last))
if not schema["time"].is_integer():
    seconds, last = seconds.dt.epoch("s"), last.dt.epoch("s")
line = seconds
if "entity" in schema:
    entity = pl.col("entity")
    if schema["entity"] == pl.String:
        entity = entity.cast(pl.Categorical).to_physical()
    line = entity.cast(pl.Int64) * 2**40 + seconds
*tables, end = pl.collect_all(
    [
        scan.filter(pl.col("event") == name).select(line.alias("time"), *["value"] * (name == "E"))
        for name in "ABCE"
    ]
    + [scan.select(last)],
    engine="streaming",
)
a, b, c, e = (
    (table.set_sorted("time") if table["time"].is_sorted() else table.sort("time")).lazy()
    for table in tables
)


def nearest(left, shift, right, column, **how):
    keyed = left.with_columns(key=(t + shift).set_sorted())
    places = right.select(t.alias("key")).with_row_index(column)
    return keyed.join_asof(places, on="key", check_sortedness=False, **how)


cool = a.join_asof(e, on="time", tolerance=2**39, check_sortedness=False)
cool = cool.filter(pl.col("value") < 0.5).select(t)
quiet = nearest(cool, -2000, b, "b", strategy="forward", tolerance=4000)
body = quiet.filter(pl.col("b").is_null() & (t % 2**40 + 2000 <= end.item())).select(t)
firsts = nearest(body, 5000, c, "first", strategy="forward", tolerance=5000)
firsts = firsts.select(t, "first").collect(engine="streaming")
hits = nearest(firsts.lazy().drop_nulls(), 10000, c, "last", strategy="backward")
stop = pl.col("last") + 1
newly_covered = stop - pl.max_horizontal("first", stop.shift())
print(len(firsts), *hits.select(pl.len(), newly_covered.sum()).collect(engine="streaming").row(0))
