"""Runs TPC-H from Parquet on clusters of local processes and on Spark, and checks all answers by DuckDB's. It needs Linux and Java.

It rewrites docs/performance/cluster.md, unless it is given only a part to run.
"""

import argparse
import contextlib
import os
import re
import secrets
import socket
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import duckdb

from answers import CENT, difference
from engines import ROOT, timed
from markdown import table
from suites.tpch import Parquet

# Processes, and the threads of each.
SETUPS = [(1, 2), (2, 1), (1, 1), (4, 1), (8, 1)]
MODEL_SCALE, MODEL_HOSTS, MODEL_CORES, LINK_BYTES = 1000, [16, 128], 16, 10e9 / 8


@dataclass
class Lap:
    """Of one query. `cpu` has the seconds of each process, and the bytes are of all."""

    seconds: float
    cpu: list
    read: int = 0
    dealt: float = 0
    broadcast: float = 0


class Cluster:
    def __init__(self, suite, directory, processes, threads):
        with contextlib.ExitStack() as stack:
            ports = [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(processes)]
        shared = os.environ | {"PIPEWRIGHT_HOSTS": ",".join(f"127.0.0.1:{port}" for port in ports), "PIPEWRIGHT_SECRET": secrets.token_hex()}
        command = [ROOT / "target/release/cluster-runner", directory, str(threads), str(suite.scale)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.processes = [subprocess.Popen(command, env=shared | {"PIPEWRIGHT_RANK": str(rank)}, **pipes) for rank in range(processes)]
        [process.stdout.readline() for process in self.processes]

    def ask(self, verb, name):
        """Gives the lines of each process."""
        for process in self.processes:
            print(verb, name, file=process.stdin, flush=True)
        return [[process.stdout.readline() for _ in range(int(process.stdout.readline()))] for process in self.processes]

    def read(self):
        return sum(int(Path(f"/proc/{process.pid}/io").read_text().split()[1]) for process in self.processes)

    def lap(self, name):
        before = self.read()
        times, cpu = zip(*([float(millis) / 1e3 for millis in lines[0].split()] for lines in self.ask("time", name)))
        return Lap(max(times), cpu, self.read() - before)

    def close(self):
        [process.communicate() for process in self.processes]


def traffic(profile):
    """The bytes that were sent to one process each, and those that were sent to all."""
    sums = [0, 0]
    for pipeline in profile.split("\npipeline ")[1:]:
        for size, unit in re.findall(r"rank \d+: sent (\S+) (\w)", pipeline):
            sums["to every process" in pipeline] += float(size) * 1024 ** "BKMG".index(unit)
    return sums


def ours(suite, directory, setup, check, options):
    laps = {}
    with contextlib.closing(Cluster(suite, directory, *setup)) as cluster:
        for name in options.queries:
            for lines in cluster.ask("answer", name):
                check(setup, name, [line.split(" | ") for line in lines[2:]])
            lap = laps[name] = min((cluster.lap(name) for _ in range(options.runs)), key=lambda lap: lap.seconds)
            if setup[0] > 1 or options.profile:
                profile = "".join(cluster.ask("profile", name)[0])
                lap.dealt, lap.broadcast = traffic(profile)
                print(f"Q{name}: {profile}\n" if options.profile else "", end="", file=sys.stderr)
            print(*setup, f"Q{name} {lap.seconds:.2f} s, CPU {sum(lap.cpu):.2f} s, {(lap.dealt + lap.broadcast) / 1e6:.0f} MB", file=sys.stderr)
    return laps


def spark(suite, directory, check, options):
    from pyspark.sql import SparkSession

    times, folder = {}, tempfile.TemporaryDirectory()
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_DIRS": folder.name}
    settings = {
        "spark.executor.memory": "6g",
        "spark.driver.memory": "3g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.locality.wait": "0",
        "spark.sql.shuffle.partitions": "8",
        "spark.sql.join.preferSortMergeJoin": "false",
        "spark.sql.autoBroadcastJoinThreshold": "32m",
        "spark.sql.warehouse.dir": folder.name,
        "spark.executor.extraJavaOptions": "-XX:+UseParallelGC",
    }
    with folder, SparkSession.builder.master("local-cluster[2,1,6144]").config(map=settings).getOrCreate() as session:
        for name, file in suite.files(directory).items():
            session.read.parquet(file).createOrReplaceTempView(name)
        for name in options.queries:
            laps = [timed(lambda: session.sql(suite.sql(name, "spark")).collect()) for _ in range(2)]
            check("Spark", name, laps[0][1])
            times[name] = min(millis for millis, _ in laps) / 1e3
            print(f"Spark Q{name}", *(f"{millis / 1e3:.2f} s" for millis, _ in laps), file=sys.stderr)
    return times


def speed(laps, theirs):
    rows, ratios = [], []
    for name, two in laps[2, 1].items():
        one = laps[1, 2][name].seconds
        ratios.append([two.seconds / one, theirs[name] / two.seconds])
        times = [one, two.seconds, ratios[-1][0], theirs[name]]
        rows.append([name, *(f"{time:.2f}" for time in times), f"{ratios[-1][1]:.1f}", f"{(two.dealt + two.broadcast) / 1e6:.0f}"])
    one, two, other = *(sum(lap.seconds for lap in laps[setup].values()) for setup in SETUPS[:2]), sum(theirs.values())
    over, under = map(statistics.geometric_mean, zip(*ratios))
    rows.append(["all", f"{one:.2f}", f"{two:.2f}", f"{two / one:.2f}", f"{other:.2f}", f"{other / two:.1f}", ""])
    rows.append(["mean", "", "", f"**{over:.2f}**", "", f"**{under:.1f}**", ""])
    return table(["query", "one process", "two processes", "two over one", "Spark", "Spark over two", "sent, MB"], rows)


def balance(laps):
    def row(processes):
        own = laps[processes, 1].values()
        shares, total = [sum(cpu) for cpu in zip(*(lap.cpu for lap in own))], sum(sum(lap.cpu) for lap in own)
        worst = max(max(lap.cpu) / statistics.mean(lap.cpu) for lap in own)
        ratios = [total / sum(lap.cpu[0] for lap in laps[1, 1].values()), max(shares) / statistics.mean(shares), worst]
        return [str(processes), f"{total:.1f}", *(f"{ratio:.2f}" for ratio in ratios), f"{sum(lap.dealt + lap.broadcast for lap in own) / 1e6:.0f}"]

    header = ["processes", "CPU seconds", "over one's", "the busiest, over an even share", "in the worst query", "sent, MB"]
    return table(header, [row(processes) for processes, threads in sorted(SETUPS) if threads == 1])


def model(laps, scale):
    def row(hosts):
        growth, (measured, _) = MODEL_SCALE / scale, SETUPS[-1]
        total = lambda figure: growth * sum(map(figure, laps[SETUPS[-1]].values()))
        parts = [
            total(lambda lap: sum(lap.cpu)) / hosts / MODEL_CORES,
            total(lambda lap: lap.read) / hosts / LINK_BYTES,
            total(lambda lap: lap.dealt) * measured / (measured - 1) * (hosts - 1) / hosts**2 / LINK_BYTES,
            total(lambda lap: lap.broadcast) / (measured - 1) * (hosts - 1) / hosts / LINK_BYTES,
        ]
        return [str(hosts), *(f"{part:.1f}" for part in [*parts, sum(parts)])]

    return table(["hosts", "computing", "reading files", "exchanges", "broadcasts", "sum"], [row(hosts) for hosts in MODEL_HOSTS])


PAGE = """# On a cluster

Written by `benches/run cluster`. TPC-H at scale {scale:g}, from Parquet files in the page cache. All processes share the
machine's two cores, and their traffic is encrypted on loopback, so no figure here is of a real network. Every process's
answers agree with DuckDB's. These are not audited TPC results.

## Two processes

Seconds, the best of {runs} after a warm-up: one process of two threads, which runs the ordinary plan; two processes of one
thread; and Spark {spark} with two executors of one core and 6 GB, as the best of two. Its other settings are in the script.
The last row has geometric means.

{speed}
## More processes

Each has one thread. The CPU time is that of all 22 queries, and includes the network's threads.

{balance}
## A model of many hosts

**This is a model, not a measurement.** It gives the seconds of all 22 queries at scale {model_scale:,}, on hosts with {cores} cores
and 10 Gbit/s each. The CPU time and the bytes of the eight processes above grow with the scale, and are shared evenly
among the hosts, except that each host receives all of a broadcast. The files come over the same link, as from an object
store. The sum assumes that nothing overlaps. [The manual](../cluster.md#what-gives-out-first) says what it shows and
what it leaves out.

{model}"""


def main():
    parser, suite = argparse.ArgumentParser(description=__doc__), Parquet()
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--scale", type=float, default=10)
    parser.add_argument("--queries", nargs="+", default=suite.names)
    parser.add_argument("--only", nargs="+", metavar="PROCESSESxTHREADS|spark", help="runs only these, and prints their times")
    parser.add_argument("--profile", action="store_true")
    options = parser.parse_args()
    build = ["cargo", "build", "--quiet", "--release", "--package=pipewright-benches", "--features=cluster", "--bin=cluster-runner"]
    subprocess.run(build, cwd=ROOT, check=True)
    suite.scale = options.scale
    directory = suite.kept()
    for name, file in suite.files(directory).items():
        duckdb.read_parquet(file).create_view(name)
    answers = {name: duckdb.sql(suite.sql(name, "duckdb")).fetchall() for name in options.queries}

    def check(label, name, rows):
        found, expected = (suite.arranged(name, [list(map(str, row)) for row in rows]) for rows in [rows, answers[name]])
        if rows := difference(found, expected, CENT):
            sys.exit(f"{label}, Q{name}: {rows}")

    setups = [tuple(map(int, only.split("x"))) for only in options.only if only != "spark"] if options.only else SETUPS
    laps = {setup: ours(suite, directory, setup, check, options) for setup in setups}
    theirs = spark(suite, directory, check, options) if "spark" in (options.only or ["spark"]) else None
    if options.only:
        return
    from pyspark import __version__

    tables = {"speed": speed(laps, theirs), "balance": balance(laps), "model": model(laps, suite.scale)}
    page = PAGE.format(scale=suite.scale, runs=options.runs, spark=__version__, model_scale=MODEL_SCALE, cores=MODEL_CORES, **tables)
    if options.queries == suite.names and suite.scale == parser.get_default("scale"):
        (ROOT / "docs/performance/cluster.md").write_text(page)
    print(page)


if __name__ == "__main__":
    main()
