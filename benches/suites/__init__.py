"""The suites of the comparison, by name."""

from . import db_benchmark, tpcds, tpch, weblog

SUITES = {
    "tpch": tpch.Tpch(),
    "shuffled": tpch.Shuffled(),
    "join-order": tpch.JoinOrder(),
    "scale-10": tpch.Scale10(),
    "parquet": tpch.Parquet(),
    "tpcds": tpcds.Tpcds(),
    "group-by": db_benchmark.GroupBy(),
    "join": db_benchmark.Join(),
    "weblog": weblog.Weblog(),
    "threads": tpch.Threads(),
    "sqlite": tpch.Sqlite(),
}
