"""Runs jobs on a file of TPC-H line items, and reports peak memory and time. It needs Linux.

The answers are checked against DuckDB's. Q1 is also timed in DuckDB and Polars.
"""

import argparse
import datetime
import os
import statistics
import subprocess
import sys
import tempfile

import duckdb
import polars as pl

from answers import agree
from engines import ROOT, timed

MONEY = ["l_quantity", "l_extendedprice", "l_discount", "l_tax"]
DISCOUNTED = "l_extendedprice * (1 - l_discount)"
JOBS = {
    "q1": f"""select l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice), sum({DISCOUNTED}),
        sum({DISCOUNTED} * (1 + l_tax)), avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
        from FILE where l_shipdate <= date '1998-09-02' group by all order by all""",
    "join": """select count(*), sum(l_extendedprice), max(l_comment) from FILE
        where l_suppkey <= 50000 and month(l_shipdate) = 3 and l_quantity < 5""",
    "write": "select count(*), sum(l_extendedprice), min(l_orderkey) from FILE where l_shipmode = 'AIR'",
}


def ours(job, path):
    command = [ROOT / "target/release/files-runner", job, path]
    figures, _, _, *rows = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    seconds, kilobytes = map(float, figures.split())
    return seconds, kilobytes / 1024, [row.split(" | ") for row in rows]


def in_duckdb(job, path):
    types = {name: "decimal(15, 2)" for name in MONEY}
    source = f"read_csv('{path}', types = {types})" if path.endswith(".csv") else f"'{path}'"
    return timed(lambda: duckdb.sql(JOBS[job].replace("FILE", source)).fetchall())


def q1_in_polars(path):
    """With floats, which are its fastest way to read these numbers."""
    if path.endswith(".csv"):
        frame = pl.scan_csv(path, schema_overrides={"l_shipdate": pl.Date} | {name: pl.Float64 for name in MONEY})
    else:
        frame = pl.scan_parquet(path).with_columns(pl.col(MONEY).cast(pl.Float64))
    quantity, price, discount, tax = map(pl.col, MONEY)
    sums = [value.sum() for value in (quantity, price, price * (1 - discount), price * (1 - discount) * (1 + tax))]
    columns = [*sums, quantity.mean(), price.mean(), discount.mean(), pl.len()]
    keys = ["l_returnflag", "l_linestatus"]
    frame = frame.filter(pl.col("l_shipdate") <= datetime.date(1998, 9, 2)).group_by(keys)
    frame = frame.agg(column.alias(f"c{n}") for n, column in enumerate(columns)).sort(keys)
    return timed(lambda: frame.collect(engine="streaming").rows())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", default="10", help="at 10, the CSV file takes 8 GB of temporary space")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()

    subprocess.run(["cargo", "build", "--quiet", "--release", "--bin", "files-runner"], cwd=ROOT, check=True)
    print("| file | job | peak MB | seconds | DuckDB | Polars |\n| --- | --- | ---: | ---: | ---: | ---: |")
    for kind in ["parquet", "csv"]:
        with tempfile.TemporaryDirectory() as directory:
            generate = ["tpchgen-cli", kind, "--quiet", "--scale-factor", options.scale, "--tables", "lineitem"]
            subprocess.run([*generate, "--output-dir", directory], check=True)
            os.sync()
            path = f"{directory}/lineitem.{kind}"
            for job in JOBS:
                times, peak = [], 0
                for _ in range(options.runs if job == "q1" else 1):
                    seconds, megabytes, rows = ours(job, path)
                    peers = [in_duckdb(job, path), *([q1_in_polars(path)] if job == "q1" else [])]
                    if not all(len(theirs) == len(rows) and all(all(map(agree, a, b)) for a, b in zip(rows, theirs)) for _, theirs in peers):
                        sys.exit(f"{job} on {kind}: the answers differ")
                    times.append([seconds, *(millis / 1e3 for millis, _ in peers if job == "q1")])
                    peak = max(peak, megabytes)
                medians = [f"{statistics.median(runs):.1f}" for runs in zip(*times)] + ["", ""]
                print(f"| {kind} | {job} | {peak:.0f} | {' | '.join(medians[:3])} |", flush=True)


if __name__ == "__main__":
    main()
