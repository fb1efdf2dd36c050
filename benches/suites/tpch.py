"""TPC-H, in several set-ups. These are not audited TPC results."""

import copy
import datetime
import re
import subprocess
from pathlib import Path

import duckdb
import pyarrow.parquet as pq

from .suite import Suite

PRIME = 1_000_000_007


def tpchgen(scale, directory, *options):
    subprocess.run(["tpchgen-cli", "parquet", "--quiet", "--scale-factor", str(scale), "--output-dir", directory, *options], check=True)


def for_sqlite(sql):
    def day(match):
        date, sign, count, unit = datetime.date.fromisoformat(match[1]), match[2], int(match[3] or 0), match[4]
        count *= -1 if sign == "-" else 1
        months = date.year * 12 + date.month - 1 + count * {"year": 12, "month": 1}.get(unit, 0)
        return f"'{date.replace(year=months // 12, month=months % 12 + 1) + datetime.timedelta(count * (unit == 'day'))}'"

    sql = re.sub(r"date '(\S+)'(?: ([+-]) interval '(\d+)' (\w+))?", day, " ".join(sql.split()))
    sql = re.sub(r"extract\(year from (\w+)\)", r"cast(substr(\1, 1, 4) as integer)", sql)
    sql = re.sub(r"substring\((\w+) from 1 for 2\)", r"substr(\1, 1, 2)", sql)
    # Only a `with` can name the columns of a subquery.
    sql = re.sub(r"^(.*? from )(\(.*\)) as (\w+) (\([\w, ]+\))", r"with \3\4 as \2 \1\3", sql)
    return sql.replace("0.06 - 0.01", "0.05").replace("0.06 + 0.01", "0.07")


class Tpch(Suite):
    """
    The 22 queries at scale 1, on tables that each engine has [loaded](load.md) before. Ours follow the SQL's order and
    conditions. Polars' join orders are written by hand.
    """

    title = "TPC-H in `Table`s"
    runner, data = "tpch-runner", "tpch"
    tables = "region nation supplier customer part partsupp orders lineitem".split()
    names = [str(number) for number in range(1, 23)]
    texts = dict(re.findall(r"^-- (\d+)\n(.*?);", Path(__file__).with_suffix(".sql").read_text(), re.M | re.S))

    def generate(self, directory):
        tpchgen(self.scale, directory)

    def sql(self, name, engine):
        sql = self.texts[name].replace("{fraction}", f"{0.0001 / self.scale:.10f}")
        return for_sqlite(sql) if engine == "sqlite" else sql

    def polars(self, name, frames):
        from .tpch_polars import Queries

        return getattr(Queries(frames, self.scale), f"q{name}")()

    def arranged(self, name, rows):
        # Rows that tie may come in any order.
        return sorted(rows, key=lambda row: int(row[0])) if name == "11" else rows


class Structs(Tpch):
    """
    [TPC-H](tpch.md), where we read a `Vec` of structs for each table, with a `String` for each text, and so load nothing.
    The peers have their own tables as before.

    The *floor* is what memory bandwidth allows: the time to read one number from each struct of the tables that the query
    names, once, on all threads. A query that reads more fields, or follows a `String` to its text, cannot reach it.
    """

    title = "TPC-H in `Vec`s of structs"
    runner = "structs-runner"
    most_runs = 3

    def floor_jobs(self, name):
        return [table for table in self.tables if re.search(rf"\b{table}\b", self.texts[name])]


class Rewritten(Tpch):
    """Its tables are the `rows` of the usual ones."""

    is_in_readme = False

    def generate(self, directory):
        super().generate(directory)
        for path in self.files(directory).values():
            duckdb.sql(f"copy ({self.rows(path)}) to '{path}.new' (format parquet)")
            Path(f"{path}.new").replace(path)


class Sparse(Rewritten):
    """[TPC-H](tpch.md) with each key multiplied by 1,000,000,007, for all engines, so that none can index an array by a key."""

    title = "TPC-H in `Table`s, sparse keys"
    data = "tpch-sparse"
    most_runs = 3

    def rows(self, path):
        keys = [f"{name}::bigint * {PRIME} as {name}" for name in pq.read_schema(path).names if name.endswith("key")]
        return f"select * replace ({', '.join(keys)}) from '{path}'"


class Shuffled(Rewritten):
    """[TPC-H](tpch.md) with the rows of each table in a random order, for all engines."""

    title = "TPC-H in `Table`s, rows shuffled"
    data = "tpch-shuffled"

    def rows(self, path):
        return f"select * exclude (file_row_number) from read_parquet('{path}', file_row_number = true) order by hash(file_row_number)"


class JoinOrder(Tpch):
    """The queries of [TPC-H](tpch.md) as they are written, with their smallest table first, and with their largest."""

    title = "TPC-H, against our joins in other orders"
    names = "2 3 5 7 8 9 10 11 12 14 16 17 18 19 20 21".split()
    peers = ["duckdb"]
    is_charted = is_in_readme = False
    others = ["smallest-first", "largest-first"]

    def targets(self, names):
        return [*super().targets(names), *(f"--bin={label}-runner" for label in self.others)]

    def contenders(self, threads, peers):
        def written(runner):
            variant = copy.copy(self)
            variant.runner = runner
            return variant

        ours, *theirs = super().contenders(threads, peers)
        others = [(label, "pipewright", written(f"{label}-runner"), threads) for label in self.others]
        return [ours, *others, *theirs]


class Scale10(Tpch):
    """
    [TPC-H](tpch.md) with ten times the rows. The engines run one after another. Polars takes nearly all of the memory,
    which may slow it. DataFusion would need more than 16 GB, and is the fastest peer on no query at scale 1, so it is left out.
    """

    title = "TPC-H in `Table`s, scale 10"
    scale = 10
    peers = ["duckdb", "hyper", "polars"]
    most_runs = 2
    runs_alone = reports_memory = True
    is_in_readme = False


class Parquet(Tpch):
    """[TPC-H](tpch.md), where each run of each engine reads the files that `tpchgen-cli` writes, from the page cache."""

    title = "TPC-H from Parquet"
    runner = "parquet-runner"
    source = "files"
    most_runs = 3


class Threads(Tpch):
    """[TPC-H](tpch.md) on all threads, and on one."""

    title = "TPC-H, against one thread"
    is_charted = is_in_readme = False

    def contenders(self, threads, _peers):
        return [("pipewright", "pipewright", self, threads), ("one thread", "pipewright", self, 1)]


class Sqlite(Tpch):
    """
    [TPC-H](tpch.md), where SQLite has one thread, no warm-up, its tables in memory and an index on each key. A blank is a
    query that passed the cap of five seconds.
    """

    title = "TPC-H, against SQLite"
    peers = ["sqlite"]
    is_charted = is_in_readme = False
    runs_alone, most_runs = True, 1
