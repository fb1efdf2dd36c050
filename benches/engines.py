"""The engines of the comparison. Each loads a suite's Parquet files, or reads them in place, and materializes its results.

`run` gives the milliseconds of one run, and a function that fetches its answer: rows of cells, or for a suite with large
results an Arrow table.
"""

import subprocess
import time
from pathlib import Path

import pyarrow.parquet as pq

ROOT = Path(__file__).resolve().parent.parent


def timed(run):
    start = time.perf_counter()
    result = run()
    return (time.perf_counter() - start) * 1e3, result


def arrow_rows(table):
    return list(zip(*(column.to_pylist() for column in table.columns)))


def peak_megabytes(process="self"):
    """`None` where there is no /proc."""
    status = Path(f"/proc/{process}/status")
    return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024 if status.exists() else None


class Engine:
    def __init__(self, suite, directory, threads):
        self.suite, self.directory = suite, directory
        self.files = {table: f"{directory}/{table}.parquet" for table in suite.tables}
        self.open(threads)

    def answer(self, table):
        return table if self.suite.is_large else arrow_rows(table)

    def peak(self):
        return peak_megabytes()

    def close(self):
        pass


class Pipewright(Engine):
    def open(self, threads):
        self.arguments, self.runner, self.process = [self.directory, str(threads), str(self.suite.scale)], None, None

    def ask(self, verb, name):
        if (runner := self.suite.programs / self.suite.runner.format(name=name)) != self.runner:
            self.close()
            self.runner = runner
            self.process = subprocess.Popen([runner, *self.arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            self.process.stdout.readline()
        print(verb, name, file=self.process.stdin, flush=True)
        return [self.process.stdout.readline() for _ in range(int(self.process.stdout.readline()))]

    def run(self, name):
        def answer():
            lines = self.ask("answer", name)
            return pq.read_table(lines[0].strip()) if self.suite.is_large else [line.split(" | ") for line in lines[2:]]

        return float(self.ask("time", name)[0]), answer

    def peak(self):
        return self.process and peak_megabytes(self.process.pid)

    def close(self):
        if self.process:
            self.process.communicate()


class DuckDB(Engine):
    def open(self, threads):
        import duckdb

        self.connection = duckdb.connect(config={"threads": threads})
        execute = self.connection.execute
        execute("set enable_progress_bar = false")
        for column in self.suite.enums:
            values = [f"select {column} from '{file}'" for file in self.files.values() if column in pq.read_schema(file).names]
            execute(f"create type {column}_enum as enum (select distinct * from ({' union all '.join(values)}) order by 1)")
        for table, file in self.files.items():
            casts = [f"{name}::{name}_enum as {name}" for name in self.suite.enums if name in pq.read_schema(file).names]
            replace = f"replace ({', '.join(casts)})" if casts else ""
            execute(f"create {'table' if self.suite.in_memory else 'view'} {table} as select * {replace} from '{file}'")

    def run(self, name):
        sql = self.suite.sql(name, "duckdb")
        if not self.suite.is_large:
            millis, table = timed(lambda: self.connection.sql(sql).to_arrow_table())
            return millis, lambda: arrow_rows(table)
        self.connection.execute("drop table if exists answer")
        millis, _ = timed(lambda: self.connection.execute(f"create temporary table answer as {sql}"))
        return millis, lambda: self.connection.sql("from answer").to_arrow_table()


class DataFusion(Engine):
    def open(self, threads):
        import datafusion

        self.context = datafusion.SessionContext(datafusion.SessionConfig().with_target_partitions(threads))
        for table, file in self.files.items():
            if self.suite.in_memory:
                partitions = self.context.read_parquet(file).collect_partitioned()
                self.context.register_record_batches(table, [batches for batches in partitions if batches])
            else:
                self.context.register_parquet(table, file)

    def run(self, name):
        if sql := self.suite.sql(name, "datafusion"):
            millis, table = timed(lambda: self.context.sql(sql).to_arrow_table())
            return millis, lambda: self.answer(table)


class Hyper(Engine):
    def open(self, threads):
        import tableauhyperapi as hyper

        settings = {"log_config": "", "hard_concurrent_query_thread_limit": str(threads)}
        self.process = hyper.HyperProcess(hyper.Telemetry.DO_NOT_SEND_USAGE_DATA_TO_TABLEAU, parameters=settings)
        self.connection = hyper.Connection(self.process.endpoint)
        for table, file in self.files.items():
            if self.suite.in_memory:
                self.connection.execute_command(f"create temporary table {table} as select * from external('{file}')")
            else:
                self.connection.execute_command(f"create temporary external table {table} for '{file}'")

    def run(self, name):
        sql, execute = self.suite.sql(name, "hyper"), self.connection.execute_command
        if sql and self.suite.is_large:
            execute("drop table if exists answer")
            millis, _ = timed(lambda: execute(f"create temporary table answer as {sql}"))
            path, order = f"{self.directory}/hyper-answer.parquet", self.suite.orders.get(name)
            # Its tables have no order.
            rows = f"(select * from answer {f'order by {order}' if order else ''})"
            return millis, lambda: (execute(f"copy {rows} to '{path}' with (format => 'parquet')"), pq.read_table(path))[1]
        if sql:
            # Its Python client converts rows slowly, so that is left out: the result has arrived by then.
            millis, result = timed(lambda: self.connection.execute_query(sql))
            with result:
                rows = list(result)
            return millis, lambda: rows

    def peak(self):
        return None

    def close(self):
        self.connection.close()
        self.process.close()


class Polars(Engine):
    """It has two engines. The first run of a query tries both, and the later ones take the faster."""

    def open(self, threads):
        import os

        os.environ["POLARS_MAX_THREADS"] = str(threads)
        import polars as pl

        self.frames, self.engines = {}, {}
        for table, file in self.files.items():
            # Floats are its fastest numbers.
            frame = pl.scan_parquet(file).with_columns(pl.selectors.decimal().cast(pl.Float64))
            frame = frame.with_columns(pl.selectors.by_name(self.suite.categoricals, require_all=False).as_expr().cast(pl.Categorical))
            self.frames[table] = frame.collect().rechunk().lazy() if self.suite.in_memory else frame

    def run(self, name):
        def collect(engine):
            return timed(lambda: self.suite.polars(name, self.frames).collect(engine=engine))

        if name not in self.engines:
            self.engines[name] = min(["streaming", "in-memory"], key=lambda engine: collect(engine)[0])
        millis, frame = collect(self.engines[name])
        return millis, lambda: frame.to_arrow() if self.suite.is_large else frame.rows()


class SQLite(Engine):
    """The row-at-a-time interpreter, with an index on each key. A query that passes the cap has no time."""

    CAP_SECONDS = 5

    def open(self, _threads):
        import sqlite3

        import pyarrow as pa
        import pyarrow.parquet as pq

        self.connection = sqlite3.connect(":memory:")
        for table, file in self.files.items():
            rows = pq.ParquetFile(file)
            names = rows.schema_arrow.names
            self.connection.execute(f"create table {table} ({', '.join(names)})")
            for batch in rows.iter_batches():
                # SQLite has neither dates nor decimals. By way of text, a decimal becomes its nearest float.
                columns = [column.cast("string") if pa.types.is_date(column.type) else column for column in batch.columns]
                columns = [column.cast("string").cast("double") if pa.types.is_decimal(column.type) else column for column in columns]
                cells = zip(*(column.to_pylist() for column in columns))
                self.connection.executemany(f"insert into {table} values ({', '.join('?' * len(names))})", cells)
            for key in (name for name in names if name.endswith("key")):
                self.connection.execute(f"create index {key}_index on {table} ({key})")
        self.connection.execute("analyze")

    def run(self, name):
        import sqlite3

        deadline = time.monotonic() + self.CAP_SECONDS
        self.connection.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
        try:
            millis, rows = timed(lambda: self.connection.execute(self.suite.sql(name, "sqlite")).fetchall())
            return millis, lambda: rows
        except sqlite3.OperationalError as error:
            if "interrupted" not in str(error):
                raise


ENGINES = {"pipewright": Pipewright, "duckdb": DuckDB, "hyper": Hyper, "polars": Polars, "datafusion": DataFusion, "sqlite": SQLite}
