"""Runs `partitioned` queries under memory limits, beside DuckDB under the same, and checks that they agree. It needs Linux.

It rewrites docs/performance/spill.md and its chart. Spill files go to the system's temporary folder.
"""

import argparse
import contextlib
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import duckdb

import chart
from answers import CENT, difference
from engines import ROOT
from markdown import table
from suites.tpch import Tpch, tpchgen

MIB = 1 << 20
ROWS, PARTS, SCALE, TPCH_LIMIT = 16_000_000, [1, 2, 4, 10, 30], 10, 256 * MIB
EVENTS = """select (i * 1000003 + SALT) % ROWS * 7919 as id, (hash(i, SALT) % (ROWS // 2))::bigint * 104729 as "user",
    (hash(i, SALT, 1) % 10000000)::bigint as cents, md5((i + SALT)::text)[:16] as note from range(ROWS) t(i)"""
JOBS = {
    "grouping": """select count(*), max(n), max(cents), min(last) from
        (select count(*) as n, sum(cents) as cents, max(id) as last from EVENTS group by "user")""",
    "join": "select count(*), sum(e.cents - o.cents), sum(strlen(e.note) + strlen(o.note)) from EVENTS e join OTHERS o on e.id = o.id",
    "sort": f'select id, "user", note from EVENTS order by cents, id offset {ROWS - 5}',
    "window": """select sum(running), sum(strlen(note)) from
        (select sum(cents) over (partition by "user" order by id) as running, note from EVENTS)""",
}
# A process of its own, so that its files and its reads are known.
DUCKDB = """import duckdb, json, sys, time
sql, settings, runs = json.loads(sys.argv[1])
database, laps = duckdb.connect(config=settings), []
database.execute("set enable_progress_bar = false")
for _ in range(runs):
    start = time.perf_counter()
    rows = database.execute(sql).fetchall()
    laps.append(time.perf_counter() - start)
print(json.dumps([min(laps), rows], default=str))"""


@dataclass
class Lap:
    seconds: float
    rows: list
    read: int
    peak: int = 0


def evict(process, folder):
    """Drops what the process has spilled from the page cache, until it ends."""
    while process.poll() is None:
        for link in Path(f"/proc/{process.pid}/fd").glob("*"):
            with contextlib.suppress(OSError):
                if str(link.readlink()).startswith(folder):
                    with link.open("rb") as file:
                        os.fdatasync(file.fileno())
                        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        time.sleep(0.01)


def output(command, is_cold):
    """What it prints, and the bytes that it has read from the disk. The first is `None` if it fails."""
    with tempfile.TemporaryDirectory() as folder:
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock
        process = subprocess.Popen(command(folder), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=os.environ | {"TMPDIR": folder})
        if is_cold:
            evict(process, folder)
        printed, error = process.communicate()
    if process.returncode:
        print(error.strip()[-300:], file=sys.stderr)
    return None if process.returncode else printed, (resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock - before) * 512


class Engines:
    def __init__(self, directory, scale, runs):
        self.directory, self.scale, self.runs = directory, scale, runs

    def printed(self, job, limit, runs, is_cold=False):
        command = [ROOT / "target/release/spill-runner", job, self.directory, str(self.scale), str(limit), str(runs)]
        printed, read = output(lambda _: command, is_cold)
        return printed or sys.exit(f"{job} has failed under the limit {limit}"), read

    def ours(self, job, limit, is_cold=False):
        printed, read = self.printed(job, limit, 1 if is_cold else self.runs, is_cold)
        figures, _, _, *rows = printed.splitlines()
        return Lap(float(figures.split()[0]), [row.split(" | ") for row in rows], read, int(figures.split()[1]))

    def need(self, job):
        """The peak of the ordinary query's profile, which is rounded."""
        size, unit = re.search(r"peak (\S+) (\w)iB", self.printed(job, "ordinary", 0)[0]).groups()
        return int((float(size) + 0.1) * 1024 ** (1 + "KMG".index(unit)))

    def duckdb(self, sql, limit, is_cold=False):
        """`None` if it runs out of memory."""
        def command(folder):
            settings = {"memory_limit": f"{limit}B", "temp_directory": folder, "preserve_insertion_order": "offset" in sql}
            return [sys.executable, "-c", DUCKDB, json.dumps([sql, settings, 1 if is_cold else self.runs])]

        printed, read = output(command, is_cold)
        return printed and Lap(*json.loads(printed), read)


def check(name, ours, theirs, arranged=list):
    if found := difference(arranged(ours.rows), arranged([list(map(str, row)) for row in theirs.rows]), CENT):
        sys.exit(f"{name}: {found}")


def cells(ours, theirs, limit):
    ratio = [f"{theirs.seconds:.2f}", f"{theirs.seconds / ours.seconds:.1f}"] if theirs else ["fails", ""]
    return [f"{ours.seconds:.2f}", *ratio, f"{ours.peak / MIB:.0f}", f"{limit / MIB * 1.25 + 16:.0f}"]


def kept(name, generate):
    directory = ROOT / "target/data" / name
    if not directory.exists():
        directory.parent.mkdir(exist_ok=True)
        generate(new := tempfile.mkdtemp(dir=directory.parent))
        os.rename(new, directory)
        os.sync()
    return directory


def operators(runs):
    def generate(directory):
        for salt, name in enumerate(["events", "others"]):
            duckdb.sql(f"copy ({EVENTS.replace('ROWS', str(ROWS)).replace('SALT', str(salt))}) to '{directory}/{name}.parquet'")

    directory = kept("events", generate)
    engines, rows, cold, curves = Engines(directory, ROWS, runs), [], [], {}
    for job, sql in JOBS.items():
        sql = re.sub("EVENTS|OTHERS", lambda name: f"'{directory}/{name[0].lower()}.parquet'", sql)
        ordinary, need, curve = engines.ours(job, "ordinary"), engines.need(job), curves.setdefault(job, {"pipewright": [], "duckdb": []})
        for part in PARTS:
            ours, theirs = engines.ours(job, need // part), engines.duckdb(sql, need // part)
            for other in filter(None, [ordinary, theirs]):
                check(job, ours, other)
            step = f"{ours.seconds / curve['pipewright'][-1]:.2f}" if curve["pipewright"] else ""
            rows.append([f"{job}, 1/{part}", f"{need / part / MIB:.0f}", f"{ours.seconds / ordinary.seconds:.2f}", step, *cells(ours, theirs, need // part)])
            curve["pipewright"].append(ours.seconds)
            curve["duckdb"].append(theirs and theirs.seconds)
            print(*rows[-1], file=sys.stderr)
        ours, theirs = engines.ours(job, need // 4, True), engines.duckdb(sql, need // 4, True)
        check(job, ours, ordinary)
        cold.append([f"{job}, 1/4", *cells(ours, theirs, 0)[:3], f"{ours.read / MIB:.0f}"])
    header = ["job, share of its need", "limit, MiB", "over ordinary", "step", "seconds", "DuckDB", "ratio", "peak, MiB", "allowed"]
    return table(header, rows), table(["job", "seconds", "DuckDB", "ratio", "read from the disk, MiB"], cold), curves


def tpch(runs):
    directory, suite = kept(f"tpch-{SCALE}", lambda directory: tpchgen(SCALE, directory)), Tpch()
    engines, rows, ratios, suite.scale = Engines(directory, SCALE, runs), [], {"limited": [], "fits": []}, SCALE
    views = "".join(f"create or replace view {name} as from '{directory}/{name}.parquet'; " for name in suite.tables)
    for name in suite.names:
        sql, (ordinary, fits, ours) = views + suite.sql(name, "duckdb"), (engines.ours(name, limit) for limit in ["ordinary", "default", TPCH_LIMIT])
        theirs = engines.duckdb(sql, TPCH_LIMIT)
        answer = theirs or engines.duckdb(sql, 1 << 33)
        for own in [fits, ours]:
            check(f"Q{name}", own, answer, lambda rows: suite.arranged(name, rows))
        ratios["fits"].append(fits.seconds / ordinary.seconds)
        ratios["limited"] += [theirs.seconds / ours.seconds] if theirs else []
        rows.append([name, f"{ordinary.seconds:.2f}", f"{ratios['fits'][-1]:.2f}", *cells(ours, theirs, TPCH_LIMIT)[:4]])
        print(*rows[-1], file=sys.stderr)
    fits, limited = (f"**{statistics.geometric_mean(ratios[key]):.2f}**" for key in ["fits", "limited"])
    header = ["query", "ordinary, seconds", "no limit, over ordinary", "in 256 MiB", "DuckDB", "ratio", "peak, MiB"]
    return table(header, [*rows, ["mean", "", fits, "", "", limited, ""]])


PAGE = """# Larger than memory

Written by `benches/run spill`. Each figure is the best of {runs}, in a process of its own. A *ratio* is DuckDB's time over
ours under the same limit, and DuckDB may drop the order of rows where the query gives none. *Peak* is our process's
resident memory, and *allowed* is 1.25 times the limit plus 16 MiB.

## Operators

{rows:,} rows in Parquet, with three integers and a text of 16 bytes: a grouping into {users:,} users at most, a join of
two such files, a sort of which only the last rows are kept, and a running sum per user. A job's *need* is the peak in
the ordinary query's profile. *Step* is our time over that in the row above. The page cache held all spilled data.

![Seconds by the share of its need that each job gets](spill.svg)

{operators}
Here the spill files are flushed and dropped from the page cache every 10 ms, so that reads come from the disk. One run.

{cold}
## TPC-H

Scale {scale} from Parquet. *No limit* is the `partitioned` query with its default limit. The page cache held all data.
These are not audited TPC results.

{tpch}"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2)
    runs = parser.parse_args().runs
    subprocess.run(["cargo", "build", "--quiet", "--release", "--bin", "spill-runner"], cwd=ROOT, check=True)
    limited, cold, curves = operators(runs)
    page = PAGE.format(runs=runs, rows=ROWS, users=ROWS // 2, scale=SCALE, operators=limited, cold=cold, tpch=tpch(runs))
    (ROOT / "docs/performance/spill.md").write_text(page)
    (ROOT / "docs/performance/spill.svg").write_text(chart.curves(curves, [f"1/{part}" for part in PARTS]))
    print(page)


if __name__ == "__main__":
    main()
