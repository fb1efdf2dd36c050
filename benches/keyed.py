"""Looks up and changes the rows of a `KeyedTable`, beside SQLite and DuckDB in memory, and checks that all agree.

SQLite is called from Rust with prepared statements, and DuckDB from Python. It needs Linux.
"""

import argparse
import subprocess
import sys
import time

import duckdb
import numpy
import pyarrow

from engines import ROOT
from markdown import table

# Each with its title and its number of operations, as in keyed-runner. A batch is a tenth of the rows.
JOBS = {
    "key": ("a row by its key", 10_000),
    "index": ("the total of ten rows, by an index", 2000),
    "upsert": ("an upsert", 2000),
    "remove": ("a removal", 2000),
    "batch": ("an upsert in a batch of a million", None),
    "mixed": ("200 upserts, 900 lookups and a report on all rows", 5),
}
UPSERT = "insert into accounts {} on conflict do update set region = excluded.region, cents = excluded.cents"


def ids(count, salt, rows):
    return (numpy.arange(count) * 829_348_951 + salt * 1_000_003) % rows


def accounts(keys, version):
    first, latest = ((keys * 2_654_435_761 + salt * 40_503) % 2**32 for salt in [0, version])
    regions = pyarrow.array([f"region {number}" for number in range(20)]).take(latest % 20)
    return pyarrow.table({"id": keys, "customer": first % 1_000_000, "region": regions, "cents": latest % 100_000})


def in_duckdb(rows):
    database = duckdb.connect()
    database.register("first", accounts(numpy.arange(rows), 0))
    database.execute("create table accounts (id bigint primary key, customer bigint, region text, cents bigint)")
    database.execute("insert into accounts from first; create index by_customer on accounts (customer)")

    def total(sql, keys):
        return sum(cents or 0 for key in keys.tolist() for (cents,) in database.execute(sql, [key]).fetchall())

    def by_key(count, salt):
        return total("select cents from accounts where id = ?", ids(count, salt, rows))

    def by_index(count, salt):
        return total("select sum(cents) from accounts where customer = ?", ids(count, salt, 1_000_000))

    def report():
        return database.execute("select sum(cents) from accounts group by region order by 1 desc limit 1").fetchall()[0][0]

    def each(sql, parameters):
        database.executemany(sql, parameters).fetchall()
        return 0

    def upsert(count, salt):
        changed = accounts(ids(count, salt, rows + rows // 10), salt).to_pylist()
        return each(UPSERT.format("values (?, ?, ?, ?)"), [list(row.values()) for row in changed])

    def batch():
        database.register("batch", accounts(ids(rows // 10, 5, rows + rows // 10), 5))
        database.execute(UPSERT.format("from batch")).fetchall()
        return 0

    jobs = {
        "key": lambda: by_key(10_000, 1),
        "index": lambda: by_index(2000, 2),
        "upsert": lambda: upsert(2000, 3),
        "remove": lambda: each("delete from accounts where id = ?", [[key] for key in ids(2000, 4, rows).tolist()]),
        "batch": batch,
        "mixed": lambda: sum(upsert(200, salt) + by_key(800, salt + 10) + by_index(100, salt) + report() for salt in range(10, 15)),
    }
    measured = {}
    for name, job in jobs.items():
        start = time.perf_counter()
        checksum = job()
        measured[name] = (time.perf_counter() - start, checksum + database.execute("select sum(cents) from accounts").fetchall()[0][0])
    return measured


def runner(mode, rows):
    return subprocess.run([ROOT / "target/release/keyed-runner", mode, str(rows)], check=True, capture_output=True, text=True).stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    rows = parser.parse_args().rows
    subprocess.run(["cargo", "build", "--quiet", "--release", "--features", "sqlite", "--bin", "keyed-runner"], cwd=ROOT, check=True)
    lines = [map(str.split, runner(engine, rows).splitlines()) for engine in ["pipewright", "sqlite"]]
    engines = [{name: (float(seconds), int(checksum)) for name, seconds, checksum in own} for own in lines] + [in_duckdb(rows)]
    figures = []
    for name, (title, count) in JOBS.items():
        if len({engine[name][1] for engine in engines}) > 1:
            sys.exit(f"the answers to {name} differ")
        micros = [engine[name][0] * 1e6 / (count or rows // 10) for engine in engines]
        figures.append([title, *(f"{time:.2f}" if time < 100 else f"{time:.0f}" for time in micros), f"{min(micros[1:]) / micros[0]:.1f}"])
    print(table(["job, µs", "pipewright", "SQLite", "DuckDB", "ratio"], figures), runner("alone", rows), runner("churn", rows), sep="\n")


if __name__ == "__main__":
    main()
