"""TPC-H, in several set-ups. These are not audited TPC results."""

import copy
import datetime
import re
import subprocess
from pathlib import Path

import duckdb

from .suite import Suite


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
    title = "TPC-H, scale 1"
    runner = "tpch-runner"
    tables = "region nation supplier customer part partsupp orders lineitem".split()
    names = [str(number) for number in range(1, 23)]
    texts = dict(re.findall(r"^-- (\d+)\n(.*?);", Path(__file__).with_suffix(".sql").read_text(), re.M | re.S))

    def generate(self, directory):
        subprocess.run(["tpchgen-cli", "parquet", "--quiet", "--scale-factor", str(self.scale), "--output-dir", directory], check=True)

    def sql(self, name, engine):
        sql = self.texts[name].replace("{fraction}", f"{0.0001 / self.scale:.10f}")
        return for_sqlite(sql) if engine == "sqlite" else sql

    def polars(self, name, frames):
        from .tpch_polars import Queries

        return getattr(Queries(frames, self.scale), f"q{name}")()

    def arranged(self, name, rows):
        # Rows that tie may come in any order.
        return sorted(rows, key=lambda row: int(row[0])) if name == "11" else rows


class Shuffled(Tpch):
    title = "TPC-H, scale 1, rows shuffled"

    def generate(self, directory):
        super().generate(directory)
        for path in (f"{directory}/{table}.parquet" for table in self.tables):
            rows = f"select * exclude (file_row_number) from read_parquet('{path}', file_row_number = true)"
            duckdb.sql(f"copy ({rows} order by hash(file_row_number)) to '{path}.shuffled' (format parquet)")
            Path(f"{path}.shuffled").replace(path)


class JoinOrder(Tpch):
    title = "TPC-H, scale 1, joins in other orders"
    names = "2 3 5 7 8 9 10 11 12 14 16 17 18 19 20 21".split()
    peers = ["duckdb"]
    is_charted = False

    def contenders(self, threads, peers):
        def written(runner):
            variant = copy.copy(self)
            variant.runner = runner
            return variant

        ours, *theirs = super().contenders(threads, peers)
        others = [(label, "pipewright", written(f"{label}-runner"), threads) for label in ["smallest-first", "largest-first"]]
        return [ours, *others, *theirs]


class Scale10(Tpch):
    title = "TPC-H, scale 10"
    scale = 10
    # Polars takes 23 GB. DataFusion would need more than 16, and is the fastest peer on no query at scale 1.
    peers = ["duckdb", "hyper", "polars"]
    most_runs = 2
    runs_alone = reports_memory = True


class Parquet(Tpch):
    title = "TPC-H, scale 1, from Parquet"
    runner = "parquet-runner"
    in_memory = False
    most_runs = 3


class Threads(Tpch):
    title = "TPC-H, scale 1, against one thread"
    is_charted, reports_serial = False, True

    def contenders(self, threads, _peers):
        return [("pipewright", "pipewright", self, threads), ("one thread", "pipewright", self, 1)]


class Sqlite(Tpch):
    title = "TPC-H, scale 1, against SQLite"
    peers = ["sqlite"]
    is_charted, runs_alone = False, True
