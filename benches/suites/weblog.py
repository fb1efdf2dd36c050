"""A web log of our own."""

import numpy as np
import pyarrow as pa

from .suite import Suite, write_table

HITS, USERS, PAGES, HOSTS, DEPLOYS = 5_000_000, 500_000, 200_000, 64, 20_000
MONTH_MICROS = 30 * 86_400 * 10**6


class Weblog(Suite):
    """
    Five million hits of our own making, with what TPC-H lacks: sparse and string keys, skew, missing values, sorts and
    windows. A `Table` gives the columns of text dictionaries, so each peer holds them both plain and with a dictionary, and
    takes the faster for each query. DuckDB and Polars always have dictionaries for the three columns with few values.
    """

    title = "A web log"
    runner, data = "weblog-runner", "weblog"
    tables = ["hits", "users", "pages", "deploys"]
    enums = categoricals = ["country", "tier", "section"]
    dictionaries = [*enums, "url", "referrer"]
    result = "any"
    most_runs = 3
    texts = {
        "by-user": "select visitor, count(*) as n, sum(size) as total from hits group by visitor order by total desc, visitor limit 10",
        "by-url": "select url, count(*) as n, avg(millis::float8) as mean from hits group by url",
        "by-referrer": "select referrer, count(*) as n, max(millis) as slowest from hits group by referrer",
        "distinct": "select country, count(distinct visitor) as visitors from hits group by country",
        "like": "select status, count(*) as n from hits where url like '%/search/%7%' and referrer like '%example%' group by status",
        "top": "select id, url, size from hits order by size desc, id limit 100",
        "sort": "select visitor, id, size from hits order by size, id",
        "sessions": """select count(*) as n from (select micros - lag(micros) over (partition by visitor order by micros) as gap from hits) gaps
            where gap is null or gap > 1800000000""",
        "rolling": """select host, max(total) as most from (select host, sum(size) over (partition by host order by micros
            rows between 99 preceding and current row) as total from hits) totals group by host""",
        "join-user": "select tier, count(*) as n, sum(size) as total from hits join users using (visitor) group by tier",
        "join-url": "select section, count(*) as n, sum(size) as total from hits join pages using (url) group by section",
        "as-of": "select version, count(*) as n from hits h asof join deploys d on d.host = h.host and h.micros >= d.micros group by version",
    }
    # For the engines without an as-of join. Versions only rise, so a running maximum gives the latest.
    spans = """select version, count(*) as n from (select max(version) over (partition by host order by micros) as version, is_hit
        from (select host, micros, null as version, 1 as is_hit from hits union all select host, micros, version, 0 from deploys) events) filled
        where is_hit = 1 and version is not null group by version"""
    ordered, unprofiled = ["by-user", "top", "sort"], ["sort"]
    names = list(texts)

    def generate(self, directory):
        random = np.random.default_rng(7)
        hits = int(HITS * self.scale)

        def skewed(values):
            """The nth value comes about as often as 1/n."""
            return values.take(pa.array((len(values) ** random.random(hits)).astype(np.int64) - 1))

        def missing(values, share):
            return pa.array(values.to_numpy(zero_copy_only=False), mask=random.random(len(values)) < share)

        def write(table, **columns):
            write_table(directory, table, columns)

        sections = random.choice(["docs", "search", "shop", "blog", "api", "static"], PAGES)
        urls = pa.array(f"https://www.example.com/{section}/{number:x}/page-{number % 977}" for section, number in zip(sections, random.permutation(PAGES) * 7919))
        referrers = pa.array(f"https://{['example', 'sample', 'test'][number % 3]}-{number}.org/" for number in range(20_000))
        visitors = pa.array(random.integers(-(2**63), 2**63, USERS))
        write("users", visitor=visitors.take(pa.array(random.permutation(USERS))), tier=random.choice(["free", "team", "business"], USERS))
        write("pages", url=urls, section=sections)
        micros = np.sort(random.choice(MONTH_MICROS, DEPLOYS, replace=False))
        write("deploys", host=random.integers(0, HOSTS, DEPLOYS, dtype=np.int32), micros=micros, version=np.arange(DEPLOYS, dtype=np.int32) // 40)
        write(
            "hits",
            id=np.arange(hits),
            micros=np.cumsum(random.integers(1, 2 * MONTH_MICROS // hits, hits)),
            visitor=skewed(visitors),
            url=skewed(urls),
            referrer=missing(skewed(referrers), 0.4),
            country=skewed(pa.array(f"{a}{b}" for a in "ABCDEFGHIJKLMN" for b in "ABCDEFGHIJKLMN")),
            host=random.integers(0, HOSTS, hits, dtype=np.int32),
            status=random.choice(np.array([200, 304, 404, 500], dtype=np.int32), hits, p=[0.8, 0.12, 0.07, 0.01]),
            size=random.lognormal(9, 2, hits).astype(np.int64),
            millis=missing(pa.array(random.lognormal(4, 1, hits).astype(np.int32)), 0.1),
        )

    def sql(self, name, engine):
        return self.spans if name == "as-of" and engine != "duckdb" else self.texts[name]

    def polars(self, name, frames):
        import polars as pl
        from polars import col

        hits, users, pages, deploys = frames.values()
        gap, is_search = col("micros").diff().over("visitor", order_by="micros"), col("url").cast(pl.String).str.contains("/search/.*7")
        return {
            "by-user": lambda: hits.group_by("visitor").agg(pl.len(), pl.sum("size")).sort("size", "visitor", descending=[True, False]).head(10),
            "by-url": lambda: hits.group_by("url").agg(pl.len(), pl.mean("millis")),
            "by-referrer": lambda: hits.group_by("referrer").agg(pl.len(), pl.max("millis")),
            "distinct": lambda: hits.group_by("country").agg(col("visitor").n_unique()),
            "like": lambda: hits.filter(is_search, col("referrer").cast(pl.String).str.contains("example", literal=True)).group_by("status").len(),
            "top": lambda: hits.select("id", "url", "size").sort("size", "id", descending=[True, False]).head(100),
            "sort": lambda: hits.select("visitor", "id", "size").sort("size", "id"),
            "sessions": lambda: hits.select((gap.is_null() | (gap > 1_800_000_000)).sum()),
            "rolling": lambda: hits.group_by("host").agg(col("size").sort_by("micros").rolling_sum(100, min_samples=1).max()),
            "join-user": lambda: hits.join(users, on="visitor").group_by("tier").agg(pl.len(), pl.sum("size")),
            "join-url": lambda: hits.join(pages, on="url").group_by("section").agg(pl.len(), pl.sum("size")),
            "as-of": lambda: hits.join_asof(deploys, on="micros", by="host", check_sortedness=False).drop_nulls("version").group_by("version").len(),
        }[name]()
