"""The questions of duckdblabs/db-benchmark, on data made to its recipe: 1e7 rows, K = 100, no missing values, unsorted."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .suite import Suite, write_table

ROWS, K = 10**7, 100


def ids(numbers, digits=0):
    return pc.binary_join_element_wise("id", pc.utf8_lpad(pa.array(numbers).cast(pa.string()), digits, "0"), "")


def values(random, rows):
    return random.uniform(0, 100, rows).round(6)


class DbBenchmark(Suite):
    runner = "db-benchmark-runner"
    result = "any"
    most_runs = 3

    @property
    def rows(self):
        return int(ROWS * self.scale)


class GroupBy(DbBenchmark):
    """
    The questions and the recipe for their data are those of [db-benchmark](https://github.com/duckdblabs/db-benchmark), at
    ten million rows. DuckDB has `ENUM` and Polars categorical columns where their own entries there do. Each peer may also
    hold all three columns of text with a dictionary, as a `Table` does.
    """

    title = "db-benchmark, group by"
    data, tables = "group-by", ["g"]
    dictionaries, unprofiled = ["id1", "id2", "id3"], ["g10"]
    enums, categoricals = ["id1", "id2"], ["id1", "id2", "id3"]
    texts = {
        "g1": "select id1, sum(v1) as v1 from g group by id1",
        "g2": "select id1, id2, sum(v1) as v1 from g group by id1, id2",
        "g3": "select id3, sum(v1) as v1, avg(v3) as v3 from g group by id3",
        "g4": "select id4, avg(v1::float8) as v1, avg(v2::float8) as v2, avg(v3) as v3 from g group by id4",
        "g5": "select id6, sum(v1) as v1, sum(v2) as v2, sum(v3) as v3 from g group by id6",
        "g6": "select id4, id5, median(v3) as median_v3, stddev(v3) as sd_v3 from g group by id4, id5",
        "g7": "select id3, max(v1) - min(v2) as spread from g group by id3",
        "g8": "select id6, v3 from (select id6, v3, row_number() over (partition by id6 order by v3 desc) as n from g) ranked where n <= 2",
        "g9": "select id2, id4, power(corr(v1, v2), 2) as r2 from g group by id2, id4",
        "g10": "select id1, id2, id3, id4, id5, id6, sum(v3) as v3, count(*) as n from g group by id1, id2, id3, id4, id5, id6",
    }
    dialects = {
        ("g4", "duckdb"): "select id4, avg(v1) as v1, avg(v2) as v2, avg(v3) as v3 from g group by id4",
        ("g6", "hyper"): "select id4, id5, percentile_cont(0.5) within group (order by v3) as m, stddev(v3) as s from g group by id4, id5",
        ("g8", "duckdb"): "select id6, unnest(max(v3, 2)) as v3 from g group by id6",
    }
    names = list(texts)

    def generate(self, directory):
        random, rows = np.random.default_rng(108), self.rows

        def draw(most):
            return random.integers(1, most + 1, rows, dtype=np.int32)

        columns = {"id1": ids(draw(K), 3), "id2": ids(draw(K), 3), "id3": ids(draw(rows // K), 10), "id4": draw(K), "id5": draw(K)}
        columns |= {"id6": draw(rows // K), "v1": draw(5), "v2": draw(15), "v3": values(random, rows)}
        write_table(directory, "g", columns)

    def sql(self, name, engine):
        return self.dialects.get((name, engine), self.texts[name])

    def polars(self, name, frames):
        import polars as pl

        keys, *aggregates = {
            "g1": [["id1"], pl.sum("v1")],
            "g2": [["id1", "id2"], pl.sum("v1")],
            "g3": [["id3"], pl.sum("v1"), pl.mean("v3")],
            "g4": [["id4"], pl.mean("v1", "v2", "v3")],
            "g5": [["id6"], pl.sum("v1", "v2", "v3")],
            "g6": [["id4", "id5"], pl.median("v3"), pl.std("v3").alias("sd")],
            "g7": [["id3"], pl.max("v1") - pl.min("v2")],
            "g8": [["id6"], pl.col("v3").top_k(2)],
            "g9": [["id2", "id4"], pl.corr("v1", "v2") ** 2],
            "g10": [[f"id{n}" for n in range(1, 7)], pl.sum("v3"), pl.len()],
        }[name]
        groups = frames["g"].group_by(keys).agg(aggregates)
        return groups.explode("v3") if name == "g8" else groups


class Join(DbBenchmark):
    """
    The joins of [db-benchmark](https://github.com/duckdblabs/db-benchmark), at ten million rows. DuckDB has `ENUM` and
    Polars categorical columns where their own entries there do, and DataFusion may have dictionaries too.

    Our result is a `Table` that shares with its sources. No text is copied: a column of it holds indexes into the source's
    strings. A column whose rows all come once and in order, as those of `x` do in j3, is shared whole. Other numbers are
    copied at their narrow width. DuckDB and Hyper copy every value into their results.
    """

    title = "db-benchmark, join"
    data, tables = "join", ["x", "small", "medium", "big"]
    enums, categoricals = ["id4", "id5"], ["id4", "id5", "id6"]
    dictionaries = enums
    # The other table, the key, the kind of join, and the other table's columns.
    joins = {
        "j1": ("small", "id1", "inner", "id4 v2"),
        "j2": ("medium", "id2", "inner", "id1 id4 id5 v2"),
        "j3": ("medium", "id2", "left", "id1 id4 id5 v2"),
        "j4": ("medium", "id5", "inner", "id1 id2 id4 v2"),
        "j5": ("big", "id3", "inner", "id1 id2 id4 id5 id6 v2"),
    }
    names = unprofiled = list(joins)

    def generate(self, directory):
        random, sizes = np.random.default_rng(108), [10, max(self.rows // 10**3, 10), self.rows]
        # Nine tenths of each key's values are on both sides.
        keys = [random.permutation(size * 11 // 10).astype(np.int32) + 1 for size in sizes]
        left = [key[:size] for key, size in zip(keys, sizes)]
        right = [np.concatenate([key[: size * 9 // 10], key[size:]]) for key, size in zip(keys, sizes)]

        def write(table, keys, rows, value):
            drawn = [random.permutation(np.concatenate([key, random.choice(key, rows - len(key))])) for key in keys]
            columns = {f"id{n + 1}": key for n, key in enumerate(drawn)} | {f"id{n + 4}": ids(key) for n, key in enumerate(drawn)}
            write_table(directory, table, columns | {value: values(random, rows)})

        write("x", left, self.rows, "v1")
        for count, table in enumerate(self.tables[1:]):
            write(table, right[: count + 1], sizes[count], "v2")

    def sql(self, name, _engine):
        table, key, kind, columns = self.joins[name]
        columns = ", ".join(f"y.{column} as y_{column}" for column in columns.split())
        return f"select x.*, {columns} from x {kind} join {table} y on y.{key} = x.{key}"

    def polars(self, name, frames):
        table, key, kind, _ = self.joins[name]
        return frames["x"].join(frames[table], on=key, how=kind)
