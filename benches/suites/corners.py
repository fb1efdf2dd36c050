"""Inputs that are hard for one operator."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .suite import Suite, write_table

EVENTS = 3_000_000


class Corners(Suite):
    """
    Three million rows, made to be hard for one operator each.

    | case | what is hard |
    | --- | --- |
    | sort-words | All rows are sorted by text of 6 to 16 random letters. |
    | sort-urls | The same words, after one of four prefixes of about 30 bytes. |
    | top-10, top-10000 | The greatest of a column that rises, so each row displaces one that was kept. |
    | medians | A million groups of about three rows, which lie apart. |
    | moving-sum, lag | A window with one partition, ordered by a shuffled key. |
    """

    title = "Hard cases of sorts, top-N, `median` and windows"
    runner = "corners-runner"
    data, tables = "corners", ["events"]
    result, may_fail = "any", True
    most_runs = 3
    texts = {
        "sort-words": "select id, word from events order by word, id",
        "sort-urls": "select id, url from events order by url, id",
        "top-10": "select id, size from events order by micros desc limit 10",
        "top-10000": "select id, size from events order by micros desc limit 10000",
        "medians": "select basket, median(size::float8) as middle from events group by basket",
        "moving-sum": "select max(total) as most from (select sum(size) over (order by place rows between 99 preceding and current row) as total from events) totals",
        "lag": "select max(step) as most from (select size - lag(size) over (order by place) as step from events) steps",
    }
    dialects = {
        ("medians", "duckdb"): "select basket, median(size) as middle from events group by basket",
        ("medians", "hyper"): "select basket, percentile_cont(0.5) within group (order by size::float8) as middle from events group by basket",
    }
    names = list(texts)
    ordered = ["sort-words", "sort-urls", "top-10", "top-10000"]
    unprofiled = ["sort-words", "sort-urls"]

    def generate(self, directory):
        random, rows = np.random.default_rng(14), int(EVENTS * self.scale)
        ends = np.concatenate([[0], np.cumsum(random.integers(6, 17, rows))]).astype(np.int32)
        letters = random.integers(ord("a"), ord("z") + 1, ends[-1], dtype=np.uint8)
        words = pa.StringArray.from_buffers(rows, pa.py_buffer(ends), pa.py_buffer(letters))
        prefixes = pa.array(random.choice([f"https://www.example.com/{section}/" for section in ["docs", "search", "shop", "blog"]], rows))
        columns = {"id": np.arange(rows), "micros": np.cumsum(random.integers(1, 10**6, rows))}
        columns |= {"word": words, "url": pc.binary_join_element_wise(prefixes, words, "")}
        columns |= {"basket": random.integers(0, rows // 3, rows), "place": random.permutation(rows)}
        write_table(directory, "events", columns | {"size": random.lognormal(9, 2, rows).astype(np.int64)})

    def sql(self, name, engine):
        return self.dialects.get((name, engine), self.texts[name])

    def polars(self, name, frames):
        import polars as pl

        events, sizes = frames["events"], pl.col("size").sort_by("place")
        return {
            "sort-words": lambda: events.select("id", "word").sort("word", "id"),
            "sort-urls": lambda: events.select("id", "url").sort("url", "id"),
            "top-10": lambda: events.sort("micros", descending=True).head(10).select("id", "size"),
            "top-10000": lambda: events.sort("micros", descending=True).head(10_000).select("id", "size"),
            "medians": lambda: events.group_by("basket").agg(pl.median("size")),
            "moving-sum": lambda: events.select(sizes.rolling_sum(100, min_samples=1).max()),
            "lag": lambda: events.select(sizes.diff().max()),
        }[name]()
