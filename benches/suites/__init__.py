"""The suites of the comparison, by name, in the order of the summary."""

from . import corners, db_benchmark, nested, s3, tpcds, tpch, transfer, weblog

SUITES = {
    "tpch": tpch.Tpch(),
    "structs": tpch.Structs(),
    "sparse": tpch.Sparse(),
    "shuffled": tpch.Shuffled(),
    "scale-10": tpch.Scale10(),
    "parquet": tpch.Parquet(),
    "tpcds": tpcds.Tpcds(),
    "tpcds-parquet": tpcds.Parquet(),
    "group-by": db_benchmark.GroupBy(),
    "join": db_benchmark.Join(),
    "weblog": weblog.Weblog(),
    "corners": corners.Corners(),
    "load": transfer.Load(),
    "collect": transfer.Collect(),
    "text": transfer.Text(),
    "nested": nested.Nested(),
    "s3": s3.S3(),
    "write": transfer.Write(),
    "join-order": tpch.JoinOrder(),
    "threads": tpch.Threads(),
    "sqlite": tpch.Sqlite(),
}
