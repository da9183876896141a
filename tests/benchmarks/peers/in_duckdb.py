"""Each workload in DuckDB, on tables that are loaded and numbered beforehand."""

import duckdb

_MEASURED = """
WITH body AS MATERIALIZED ({body}),
firsts AS (
    SELECT body.time, C.place AS first FROM body ASOF JOIN C ON body.time + 5000 <= C.time
    WHERE C.time <= body.time + 10000),
hits AS (SELECT first, C.place AS last FROM firsts ASOF JOIN C ON firsts.time + 10000 >= C.time)
SELECT (SELECT count(*) FROM body), (SELECT count(*) FROM hits),
    (SELECT count(DISTINCT place) FROM (SELECT unnest(range(first, last + 1)) AS place FROM hits))
"""

_BODIES = {
    "one_rule": """
        SELECT cool.time FROM (
            SELECT A.time FROM A ASOF JOIN E ON A.time >= E.time WHERE value < 0.5) cool
        ASOF LEFT JOIN B ON cool.time - 2000 <= B.time
        WHERE B.time IS NULL OR B.time > cool.time + 2000""",
    "tree": """
        SELECT A.time FROM A ASOF JOIN (
            SELECT B.time FROM B ASOF JOIN I ON B.time >= I.time WHERE I.time >= B.time - 10000) u
        ON A.time >= u.time WHERE u.time >= A.time - 20000""",
    "count": """
        SELECT A.time FROM A ASOF JOIN (
            SELECT DISTINCT ON (time) time, lag(time, 4) OVER (ORDER BY place) AS fifth
            FROM B ORDER BY time, place DESC) u
        ON A.time >= u.time WHERE fifth >= A.time - 100000""",
    "mean": """
        WITH above AS MATERIALIZED (
            SELECT time, last(upto ORDER BY place) AS upto FROM (
                SELECT *, sum(value - 0.5) OVER (ORDER BY place ROWS UNBOUNDED PRECEDING) AS upto
                FROM E) GROUP BY time)
        SELECT A.time FROM A ASOF JOIN above ON A.time >= above.time
        ASOF LEFT JOIN above earlier ON A.time - 100000 > earlier.time
        WHERE above.upto > coalesce(earlier.upto, 0)""",
    "max": """
        SELECT A.time FROM A ASOF JOIN (SELECT time FROM E WHERE value > 0.9) high
        ON A.time >= high.time WHERE high.time >= A.time - 100000""",
    "as_last": """
        SELECT A.time FROM A ASOF JOIN (
            SELECT B.time, value FROM B ASOF JOIN E ON B.time >= E.time) u
        ON A.time >= u.time WHERE value < 0.5""",
    "episode": """
        SELECT DISTINCT A.time FROM B ASOF JOIN A ON B.time > A.time
        WHERE B.time - A.time <= 20000""",
}

# An inequality join alone is far slower than joining on buckets as long as the longest interval.
_ALLEN = """
SELECT (SELECT count(*) FROM I), count(DISTINCT t.place), count(DISTINCT J.place)
FROM (SELECT *, unnest(range(time // 40000, "end" // 40000 + 1)) AS bucket FROM I) t
JOIN J ON J.time // 40000 = t.bucket AND t.time < J.time AND J.time < t.end AND t.end < J.end
"""


class InDuckDB:
    def __init__(self, tables):
        self._database = duckdb.connect()
        for name, table in tables.items():
            numbered = table.drop("entity").with_row_index("place")
            self._database.from_arrow(numbered.to_arrow()).create(name)

    def counts(self, work):
        query = _ALLEN if work == "allen" else _MEASURED.format(body=_BODIES[work])
        return self._database.sql(query).fetchall()[0]
