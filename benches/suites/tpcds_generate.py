"""Writes TPC-DS's tables as Parquet, and the SQL of some queries: `tpcds_generate.py DIRECTORY SCALE QUERY..`.

An extension loads only into the DuckDB that it was built for, so this runs in an environment of its own.
"""

import sys
from pathlib import Path

import duckdb
import duckdb_extension_tpcds

directory, scale, *numbers = sys.argv[1:]
connection = duckdb.connect()
connection.execute("set enable_progress_bar = false")
connection.load_extension(str(next(Path(duckdb_extension_tpcds.__path__[0]).rglob("tpcds.duckdb_extension"))))
connection.execute(f"call dsdgen(sf = {scale})")
for (table,) in connection.execute("show tables").fetchall():
    connection.execute(f"copy {table} to '{directory}/{table}.parquet'")
for number in numbers:
    (sql,) = connection.execute("select query from tpcds_queries() where query_nr = ?", [int(number)]).fetchone()
    Path(directory, f"{number}.sql").write_text(sql)
