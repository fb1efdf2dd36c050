"""The engines of the TPC-H comparison. Each holds the tables in memory, and materializes its result."""

import atexit
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TABLES = "region nation supplier customer part partsupp orders lineitem".split()


def timed(run):
    start = time.perf_counter()
    result = run()
    return (time.perf_counter() - start) * 1e3, result


def arrow_rows(table):
    return list(zip(*(column.to_pylist() for column in table.columns)))


class Pipewright:
    def __init__(self, scale, threads):
        build = ["cargo", "build", "--quiet", "--release", "--bin", "tpch-runner"]
        subprocess.run(build, cwd=ROOT, check=True)
        command = [ROOT / "target/release/tpch-runner", str(scale), str(threads)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def run(self, name, _sql):
        print(name, file=self.process.stdin, flush=True)
        millis, lines = self.process.stdout.readline().split()
        table = [self.process.stdout.readline() for _ in range(int(lines))]
        return float(millis), lambda: [line.split(" | ") for line in table[2:]]


class DuckDB:
    def __init__(self, directory, threads):
        import duckdb

        self.connection = duckdb.connect(config={"threads": threads})
        for table in TABLES:
            self.connection.execute(f"create table {table} as from read_parquet(?)", [f"{directory}/{table}.parquet"])

    def run(self, _name, sql):
        millis, table = timed(lambda: self.connection.sql(sql).to_arrow_table())
        return millis, lambda: arrow_rows(table)


class DataFusion:
    def __init__(self, directory, threads):
        import datafusion

        self.context = datafusion.SessionContext(datafusion.SessionConfig().with_target_partitions(threads))
        for table in TABLES:
            partitions = self.context.read_parquet(f"{directory}/{table}.parquet").collect_partitioned()
            self.context.register_record_batches(table, [batches for batches in partitions if batches])

    def run(self, _name, sql):
        millis, table = timed(lambda: self.context.sql(sql).to_arrow_table())
        return millis, lambda: arrow_rows(table)


class Hyper:
    def __init__(self, directory, threads):
        import tableauhyperapi as hyper

        settings = {"log_config": "", "hard_concurrent_query_thread_limit": str(threads)}
        self.process = hyper.HyperProcess(hyper.Telemetry.DO_NOT_SEND_USAGE_DATA_TO_TABLEAU, parameters=settings)
        self.connection = hyper.Connection(self.process.endpoint)
        atexit.register(self.process.close)
        atexit.register(self.connection.close)
        for table in TABLES:
            path = hyper.escape_string_literal(f"{directory}/{table}.parquet")
            self.connection.execute_command(f"create temporary table {table} as select * from external({path})")

    def run(self, _name, sql):
        # Its Python client converts rows slowly, so that is left out: the result has arrived by then.
        millis, result = timed(lambda: self.connection.execute_query(sql))
        with result:
            rows = list(result)
        return millis, lambda: rows


PEERS = {"duckdb": DuckDB, "hyper": Hyper, "datafusion": DataFusion}
