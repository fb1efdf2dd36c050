"""Getting TPC-H's rows into tables, and out to files."""

import duckdb

from .suite import Suite
from .tpch import Tpch, tpchgen


class Transfer(Suite):
    runner = "io-runner"
    data, generate = Tpch.data, Tpch.generate
    is_in_cents = keeps_decimals = True
    most_runs = 3

    @property
    def unprofiled(self):
        return self.names

    def sql(self, name, _engine):
        return f"select * from {name}"

    def polars(self, name, frames):
        import polars as pl

        return pl.SQLContext(frames).execute(self.sql(name, "polars"))


class Load(Transfer):
    """
    `Table::load` of each of the five large tables of TPC-H at scale 1, with all their columns. DuckDB and Hyper create a
    table in memory, in any order. Polars and DataFusion collect their frames, which need no encoding.
    """

    title = "Loading TPC-H from Parquet into `Table`s"
    job = "load {name}"
    tables = names = ["lineitem", "orders", "partsupp", "part", "customer"]
    source, result = "files", "table"


class Collect(Transfer):
    """
    `rows.into_iter().collect::<Table<_>>()` on a `Vec` of TPC-H's structs at scale 1, which includes freeing their strings.
    No peer takes rows from Python at its own speed, so DuckDB creates its table from an Arrow table in memory, which is
    the easier input. Polars and DataFusion would keep that table as it is, and so are left out.
    """

    title = "Collecting a `Table` from rows"
    job = "collect {name}"
    tables = names = ["lineitem", "orders"]
    source, result = "arrow", "table"
    peers = ["duckdb"]
    is_in_readme = False


class Write(Transfer):
    """
    TPC-H's six million line items, from each engine's table in memory to one file: Parquet with Snappy, and CSV with a
    header. pyarrow reads each file back for the check. The peers may write the rows in any order, and leave the file in
    the page cache. We keep the order, and wait until the file is on the disk.
    """

    title = "Writing Parquet and CSV"
    job = "write {name}"
    tables, names = ["lineitem"], ["parquet", "csv"]
    result, typed_as = "file", "lineitem"

    def sql(self, _name, engine):
        return super().sql("lineitem", engine)


class Text(Transfer):
    """
    TPC-H's 1.5 million orders, in one file of each format that DuckDB wrote. *Load* reads all nine columns into the
    engine's own table, and *group* filters and groups by three of them. Every engine is given the types, and Polars
    reads the prices as floats, which are its fastest numbers.
    """

    title = "Reading CSV and NDJSON"
    data = "orders-as-text"
    names = ["csv-load", "csv-group", "ndjson-load", "ndjson-group"]
    unprofiled = ["csv-load", "ndjson-load"]
    source, result, typed_as = "files", "table", "orders"

    def generate(self, directory):
        tpchgen(self.scale, directory, "--tables", "orders")
        for kind, form in [("csv", "csv"), ("ndjson", "json")]:
            duckdb.sql(f"copy (from '{directory}/orders.parquet') to '{directory}/orders.{kind}' (format {form})")

    def files(self, directory):
        return {f"orders_{kind}": f"{directory}/orders.{kind}" for kind in ["csv", "ndjson"]}

    def sql(self, name, engine):
        kind, job = name.split("-")
        if job == "load":
            return super().sql(f"orders_{kind}", engine)
        return f"""select o_orderpriority, count(*) as n, max(o_totalprice) as most from orders_{kind}
            where o_orderdate >= date '1995-01-01' group by o_orderpriority"""
