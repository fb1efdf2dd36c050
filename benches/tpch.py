"""Runs TPC-H on Pipewright and its peers, which take turns, and checks that all answers agree."""

import argparse
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile

from engines import PEERS, ROOT, Pipewright

SMALLEST_FIRST = "5-smallest-first"


def agree(ours, theirs):
    """Engines round quotients differently, so numbers may differ by a cent."""
    try:
        return math.isclose(float(ours), float(theirs), rel_tol=1e-9, abs_tol=0.011)
    except (TypeError, ValueError):
        return ours.strip() == str(theirs).strip()


def check(name, results):
    # Rows that tie may come in any order.
    def arranged(rows):
        return sorted(rows, key=lambda row: int(row[0])) if name == "11" else rows

    ours = arranged(results.pop("pipewright"))
    for peer, theirs in results.items():
        pairs = zip(ours, arranged(theirs))
        if len(ours) != len(theirs) or not all(len(a) == len(b) and all(map(agree, a, b)) for a, b in pairs):
            sys.exit(f"Q{name}: the answer of {peer} differs")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--runs", type=int, default=9, help="timed runs after one to warm up; the median counts")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--queries", nargs="+", default=[*map(str, range(1, 23)), SMALLEST_FIRST])
    options = parser.parse_args()

    text = (ROOT / "benches/tpch.sql").read_text().replace("{fraction}", f"{0.0001 / options.scale:.10f}")
    sql = dict(re.findall(r"^-- (\d+)\n(.*?);", text, re.M | re.S))
    engines = {"pipewright": Pipewright(options.scale, options.threads)}
    with tempfile.TemporaryDirectory() as directory:
        generate = ["tpchgen-cli", "parquet", "--quiet", "--scale-factor", str(options.scale), "--output-dir", directory]
        subprocess.run(generate, check=True)
        engines |= {peer: PEERS[peer](directory, options.threads) for peer in options.peers}

    print(f"| query | {' | '.join(engines)} | best peer / ours |\n| --- |{' ---: |' * (len(engines) + 1)}")
    medians = {}
    for name in options.queries:
        rounds = [
            {engine: engines[engine].run(name, sql[name.split("-")[0]]) for engine in engines}
            for _ in range(options.runs + 1)
        ]
        check(name, {engine: rows() for engine, (_, rows) in rounds[-1].items()})
        ours, *theirs = times = [statistics.median(runs[engine][0] for runs in rounds[1:]) for engine in engines]
        medians[name] = [*times, min(theirs)]
        print(f"| {name} | {' | '.join(f'{time:.1f}' for time in times)} | {min(theirs) / ours:.1f} |", flush=True)

    rows = [times for name, times in medians.items() if name != SMALLEST_FIRST]
    if rows:
        ours, *means, best = map(statistics.geometric_mean, zip(*rows))
        print(f"| geometric mean | {ours:.1f} | {' | '.join(f'{mean:.1f}' for mean in means)} | {best / ours:.1f} |")


if __name__ == "__main__":
    main()
