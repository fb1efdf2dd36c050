"""The engines of the comparison. Each loads a suite's files, or reads them in place, and materializes its results.

An answer is rows of cells, or for a suite with large results an Arrow table.
"""

import os
import subprocess
import time
from functools import partial
from pathlib import Path
from typing import Callable, NamedTuple

import pyarrow as pa
import pyarrow.csv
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


def sql_type(field):
    if pa.types.is_decimal(field.type):
        return f"decimal({field.type.precision}, {field.type.scale})"
    return {pa.int32(): "integer", pa.int64(): "bigint", pa.date32(): "date"}.get(field.type, "text")


class Way(NamedTuple):
    """To a query's result. `run` is timed, and `fetch` makes the answer of what it gave."""

    run: Callable
    fetch: Callable


class Engine:
    """`warm` tries each of a query's `ways`, and `run` then takes the fastest."""

    def __init__(self, suite, directory, threads):
        self.suite, self.directory, self.files = suite, directory, suite.files(directory)
        # Text files have no types, so every engine is told them.
        self.schema = suite.typed_as and pq.read_schema(f"{directory}/{suite.typed_as}.parquet")
        self.way = self.result = self.written = None
        self.open(threads)

    def encoded(self):
        """The columns that have a dictionary in every form."""
        return []

    def forms(self, name=None):
        """The forms of the tables that make a difference to a query, or to any, each with the columns that have a dictionary."""
        always = set(self.encoded())
        optional = set(self.suite.dictionaries) - always
        if any(name is None or column in self.suite.sql(name, "duckdb") for column in optional):
            return {"plain": always, "dictionary": always | optional}
        return {"": always}

    def warm(self, name):
        """Gives the label of the fastest way."""
        ways = self.ways(name)

        def attempt(label):
            self.way = ways[label]
            return self.run(name)

        times = {label: attempt(label) for label in ways}
        if len(ways) > 1:
            # A first run is cold, which can decide a close or a short race. The favourite goes last, and so stays warm.
            close = [label for label in ways if times[label] < 1.5 * min(times.values()) + 50]
            times = {label: min(times[label], attempt(label)) for label in sorted(close, key=times.get, reverse=True)}
        label = min(times, key=times.get)
        self.way = ways[label]
        return ", ".join(filter(None, label))

    def run(self, _name):
        """Gives the milliseconds of one run. The last result goes first, and outside the time."""
        self.clear()
        millis, self.result = timed(self.way.run)
        return millis

    def answer(self, _name):
        return self.way.fetch(self.result)

    def clear(self, _name=None):
        self.result = None
        if self.written:
            self.written.unlink(missing_ok=True)

    def from_arrow(self, table):
        return table if self.suite.is_large else arrow_rows(table)

    def writing(self, name, write):
        """The way of a function that writes a file in the format `name`."""
        path = self.written = Path(self.directory, f"{type(self).__name__}.{name}")
        return Way(lambda: write(str(path)), lambda _: self.read_back(path))

    def read_back(self, path):
        if path.suffix == ".csv":
            types = {field.name: pa.string() if field.type == pa.string_view() else field.type for field in self.schema}
            return pyarrow.csv.read_csv(path, convert_options=pyarrow.csv.ConvertOptions(column_types=types))
        return pq.read_table(path)

    def megabytes(self, _name):
        """Of the file that the last run wrote."""
        return self.written.stat().st_size / 1e6

    def peak(self, _name):
        return peak_megabytes()

    def close(self):
        pass


class Pipewright(Engine):
    def open(self, threads):
        self.threads, self.runner, self.process, self.lap = threads, None, None, None

    def ask(self, verb, name):
        if (runner := self.suite.programs / self.suite.runner.format(name=name)) != self.runner:
            self.close()
            self.runner, arguments = runner, [self.directory, str(self.threads), str(self.suite.scale)]
            self.process = subprocess.Popen([runner, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            self.process.stdout.readline()
        print(verb, self.suite.job.format(name=name), file=self.process.stdin, flush=True)
        return [self.process.stdout.readline() for _ in range(int(self.process.stdout.readline()))]

    def warm(self, name):
        self.run(name)

    def run(self, name):
        self.lap = [float(millis) for millis in self.ask("time", name)[0].split()]
        return self.lap[0]

    def answer(self, name):
        lines = self.ask("answer", name)
        if not self.suite.is_large:
            return [line.split(" | ") for line in lines[2:]]
        self.written = Path(lines[0].strip())
        return self.read_back(self.written)

    def explain(self, name):
        return "".join(self.ask("explain", name))

    def profile(self, name):
        return "".join(self.ask("profile", name))

    def serial(self, _name):
        """The serial share of the last run that would explain its CPU time."""
        millis, cpu = self.lap
        return min(max((self.threads - cpu / millis) / (self.threads - 1), 0), 1)

    def peak(self, _name):
        return self.process and peak_megabytes(self.process.pid)

    def close(self):
        if self.process:
            self.process.communicate()


class DuckDB(Engine):
    def open(self, threads):
        import duckdb

        database = duckdb.connect(config={"threads": threads})
        self.connections = {form: database.cursor() for form in self.forms()}
        for form, columns in self.forms().items():
            self.connections[form].execute(f"set enable_progress_bar = false; create schema form_{form}; use form_{form}")
            self.create(self.connections[form], columns)
        self.connections[""] = next(iter(self.connections.values()))

    def encoded(self):
        return self.suite.enums

    def create(self, connection, enums):
        held = {file: enums.intersection(pq.read_schema(file).names) if enums else [] for file in self.files.values()}
        for column in enums:
            values = " union all ".join(f"select {column} from '{file}'" for file in held if column in held[file])
            connection.execute(f"create type {column}_enum as enum (select distinct * from ({values}) where {column} is not null order by 1)")
        for table, file in self.files.items():
            if self.suite.source == "arrow":
                connection.register(table, pq.read_table(file))
                continue
            casts = ", ".join(f"{name}::{name}_enum as {name}" for name in held[file])
            rows = f"select * {casts and f'replace ({casts})'} from {self.scan(file)}"
            connection.execute(f"create {'table' if self.suite.source == 'tables' else 'view'} {table} as {rows}")

    def scan(self, file):
        if file.endswith(".parquet"):
            return f"'{file}'"
        columns = {field.name: sql_type(field) for field in self.schema}
        if file.endswith(".csv"):
            return f"read_csv('{file}', columns = {columns}, header = true, auto_detect = false)"
        return f"read_ndjson('{file}', columns = {columns})"

    def ways(self, name):
        if self.suite.is_large:
            self.connections[""].execute(f"set preserve_insertion_order = {name in self.suite.ordered}")
        ways = {form: self.ways_on(self.connections[form], name) for form in self.forms(name)}
        return {(form, label): way for form in ways for label, way in ways[form].items()}

    def ways_on(self, connection, name):
        sql = self.suite.sql(name, "duckdb")
        if self.suite.result == "file":
            return {"": self.writing(name, lambda path: connection.execute(f"copy ({sql}) to '{path}'"))}
        arrow = Way(lambda: connection.sql(sql).to_arrow_table(), self.from_arrow)
        table = Way(lambda: connection.execute(f"create temporary table answer as {sql}"), lambda _: connection.sql("from answer").to_arrow_table())
        kept = Way(lambda: connection.sql(sql).materialize(), lambda rows: rows.to_arrow_table())
        return {"rows": {"": arrow}, "table": {"": table}, "any": {"table": table, "Arrow": arrow, "result": kept}}[self.suite.result]

    def clear(self, _name=None):
        super().clear()
        if self.suite.is_large:
            for connection in self.connections.values():
                connection.execute("drop table if exists answer")


class DataFusion(Engine):
    def open(self, threads):
        import datafusion

        self.contexts = {form: datafusion.SessionContext(datafusion.SessionConfig().with_target_partitions(threads)) for form in self.forms()}
        for form, columns in self.forms().items():
            for table, file in self.files.items():
                self.register(self.contexts[form], table, file, columns)
        self.contexts[""] = next(iter(self.contexts.values()))

    def register(self, context, table, file, dictionaries):
        from datafusion import col

        if self.suite.source == "tables":
            rows = context.read_parquet(file)
            for name in dictionaries.intersection(rows.schema().names):
                rows = rows.with_column(name, col(name).cast(pa.dictionary(pa.int32(), pa.string())))
            context.register_record_batches(table, [batches for batches in rows.collect_partitioned() if batches])
        elif file.endswith(".csv"):
            context.register_csv(table, file, schema=self.schema)
        elif file.endswith(".ndjson"):
            context.register_json(table, file, schema=self.schema, file_extension=".ndjson")
        else:
            context.register_parquet(table, file)

    def ways(self, name):
        return {(form,): self.way_on(self.contexts[form], name) for form in self.forms(name)}

    def way_on(self, context, name):
        sql = self.suite.sql(name, "datafusion")
        if self.suite.result != "file":
            return Way(lambda: context.sql(sql).to_arrow_table(), self.from_arrow)
        if name == "csv":
            return self.writing(name, lambda path: context.sql(sql).write_csv(path, with_header=True))
        return self.writing(name, lambda path: context.sql(sql).write_parquet(path, compression="snappy"))


class Hyper(Engine):
    """It has no type of text with a dictionary, so its tables have one form."""

    def open(self, threads):
        import tableauhyperapi as hyper

        settings = {"log_config": "", "hard_concurrent_query_thread_limit": str(threads)}
        self.process = hyper.HyperProcess(hyper.Telemetry.DO_NOT_SEND_USAGE_DATA_TO_TABLEAU, parameters=settings)
        self.connection = hyper.Connection(self.process.endpoint)
        self.execute, self.texts = self.connection.execute_command, {}
        for table, file in self.files.items():
            if self.suite.source == "tables":
                self.execute(f"create temporary table {table} as select * from external('{file}')")
            elif file.endswith(".parquet"):
                self.execute(f"create temporary external table {table} for '{file}'")
            else:
                self.texts[table] = self.text_rows(file)

    def text_rows(self, file):
        if file.endswith(".csv"):
            columns = ", ".join(f"{field.name} {sql_type(field)}" for field in self.schema)
            return f"select * from external('{file}', columns => descriptor({columns}), format => 'csv', header => true)"
        columns = ", ".join(f"(line ->> '{field.name}')::{sql_type(field)} as {field.name}" for field in self.schema)
        return f"select {columns} from external('{file}', columns => descriptor(line json), format => 'json')"

    def ways(self, name):
        sql = self.suite.sql(name, "hyper")
        # It has no views.
        for table, rows in self.texts.items():
            sql = sql.replace(table, f"({rows}) {table}")
        if self.suite.result == "rows":
            # Its Python client converts rows slowly, so that is left out: the result has arrived by then.
            return {(): Way(lambda: self.connection.execute_query(sql), list)}
        if self.suite.result == "file":
            options = "header => true" if name == "csv" else "codec => 'snappy'"
            return {(): self.writing(name, lambda path: self.execute(f"copy ({sql}) to '{path}' with (format => '{name}', {options})"))}
        path = self.written = Path(self.directory, "Hyper.arrows")

        def export(rows):
            self.execute(f"copy ({rows}) to '{path}' with (format => 'arrowstream')")

        def read(_):
            return pa.ipc.open_stream(pa.memory_map(str(path))).read_all()

        if self.suite.result == "table":
            return {(): Way(lambda: self.execute(f"create temporary table answer as {sql}"), lambda _: read(export("select * from answer")))}
        # An Arrow file, which stays in the page cache, costs it a fraction of a table.
        return {(): Way(partial(export, sql), read)}

    def clear(self, _name=None):
        if self.suite.result == "rows" and self.result is not None:
            self.result.close()
        if self.suite.result == "table":
            self.execute("drop table if exists answer")
        super().clear()

    def peak(self, _name):
        return None

    def close(self):
        self.connection.close()
        self.process.close()


class Polars(Engine):
    def open(self, threads):
        os.environ["POLARS_MAX_THREADS"] = str(threads)
        self.frames = {form: {table: self.frame(file, columns) for table, file in self.files.items()} for form, columns in self.forms().items()}
        self.frames[""] = next(iter(self.frames.values()))

    def encoded(self):
        return self.suite.categoricals

    def frame(self, file, dictionaries):
        import polars as pl

        if file.endswith(".parquet"):
            frame = pl.scan_parquet(file)
            # Floats are its fastest numbers.
            frame = frame if self.suite.keeps_decimals else frame.with_columns(pl.selectors.decimal().cast(pl.Float64))
        else:
            schema = pl.from_arrow(self.schema.empty_table()).cast({pl.selectors.decimal(): pl.Float64}).schema
            frame = (pl.scan_csv if file.endswith(".csv") else pl.scan_ndjson)(file, schema=schema)
        if dictionaries:
            frame = frame.with_columns(pl.selectors.by_name(sorted(dictionaries), require_all=False).as_expr().cast(pl.Categorical))
        return frame.collect().rechunk().lazy() if self.suite.source == "tables" else frame

    def ways(self, name):
        return {(form, engine): self.way_on(self.frames[form], name, engine) for form in self.forms(name) for engine in ["streaming", "in-memory"]}

    def way_on(self, frames, name, engine):
        query = partial(self.suite.polars, name, frames)
        if self.suite.result != "file":
            return Way(lambda: query().collect(engine=engine), lambda frame: frame.to_arrow() if self.suite.is_large else frame.rows())
        if name == "csv":
            return self.writing(name, lambda path: query().sink_csv(path, maintain_order=False, engine=engine))
        return self.writing(name, lambda path: query().sink_parquet(path, compression="snappy", maintain_order=False, engine=engine))


class SQLite(Engine):
    """The row-at-a-time interpreter, with an index on each key. A query that passes the cap has no time."""

    CAP_SECONDS = 5

    def open(self, _threads):
        import sqlite3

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

    def warm(self, name):
        """Without a run, which would take long and change little."""
        self.way = Way(lambda: self.connection.execute(self.suite.sql(name, "sqlite")).fetchall(), list)

    def run(self, name):
        import sqlite3

        deadline = time.monotonic() + self.CAP_SECONDS
        self.connection.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
        try:
            return super().run(name)
        except sqlite3.OperationalError as error:
            if "interrupted" not in str(error):
                raise


ENGINES = {"pipewright": Pipewright, "duckdb": DuckDB, "hyper": Hyper, "polars": Polars, "datafusion": DataFusion, "sqlite": SQLite}
