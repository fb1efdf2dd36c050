"""Runs suites on Pipewright and its peers, checks that all answers agree, and prints the tables.

A whole run of a suite also rewrites its page in docs/performance, its rows in docs/performance.md and the README, and
the chart. A run with --peers, --queries, --scale, --debug or --print-only does not.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pages
import summary
from engines import ENGINES, ROOT
from measure import Measurement
from remote import Failure
from suites import SUITES


def parse():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"all by default: {', '.join(SUITES)}")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--runs", type=int, default=5, help="the most timed runs after warming up; the median counts")
    parser.add_argument("--peers", nargs="*", choices=list(ENGINES)[1:], help="only these")
    parser.add_argument("--queries", nargs="+", help="only these")
    parser.add_argument("--scale", type=float, default=1, help="a factor on the size of each suite's data")
    parser.add_argument("--print-only", action="store_true", help="leave the documentation as it is")
    parser.add_argument("--profile", action="store_true", help="print our profile of each query too")
    parser.add_argument("--explain", action="store_true", help="print our plan of each query before it runs")
    parser.add_argument("--debug", action="store_true", help="build without --release: for answers and plans, not times")
    parser.add_argument("--timeout", type=float, default=30, help="the seconds that a step of TPC-DS or the hard cases may take")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    options.print_only |= options.debug or options.scale != 1 or options.peers is not None or options.queries is not None
    return options


def build(targets, options):
    subprocess.run(["cargo", "build", "--quiet", *([] if options.debug else ["--release"]), *targets], cwd=ROOT, check=True)


def run(suite, names, options):
    build(suite.targets(names), options)
    suite.programs = ROOT / "target" / ("debug" if options.debug else "release")
    suite.scale *= options.scale
    # The engines write their answers beside their tables.
    with tempfile.TemporaryDirectory() as directory:
        for file in suite.kept().iterdir():
            Path(directory, file.name).symlink_to(file)
        with suite.served(directory) as place:
            return Measurement(suite, names, place, options)


def main():
    options = parse()
    # The engines have sessions of their own, which these signals do not reach. An orderly exit ends them.
    for number in [signal.SIGTERM, signal.SIGHUP]:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    chosen = {key: [name for name in SUITES[key].names if not options.queries or name in options.queries] for key in options.suites or SUITES}
    chosen = {key: names for key, names in chosen.items() if names}
    # One build of several runners keeps all cores busy.
    if targets := [target for key, names in chosen.items() if not SUITES[key].builds_alone for target in SUITES[key].targets(names)]:
        build(targets, options)
    faults = []
    for key, names in chosen.items():
        suite, start = SUITES[key], time.monotonic()
        try:
            measured = run(suite, names, options)
        except Failure as failure:
            faults.append(f"{key} was not finished: {failure.args[1]}")
            print(faults[-1], file=sys.stderr)
            continue
        faults += [f"{suite.title}, {name}: Pipewright: {row['pipewright']}" for name, row in measured.outcomes.items() if isinstance(row["pipewright"], str)]
        print(f"# {suite.title}, measured in {time.monotonic() - start:.0f} s\n\n{pages.figures(measured)}", flush=True)
        if not options.print_only:
            pages.publish(key, measured)
            summary.rewrite()
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
