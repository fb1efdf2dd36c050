"""Runs the suites on Pipewright and its peers, checks that all answers agree, and writes tables and a chart."""

import argparse
import multiprocessing
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import chart
from answers import are_same, digest
from engines import ENGINES, ROOT
from suites import SUITES


def serve(connection, kind, suite, directory, threads):
    engine, fetch = ENGINES[kind](suite, directory, threads), None
    connection.send(None)
    while request := connection.recv():
        verb, name = request
        if verb == "run":
            # The last result goes first, and outside the time.
            fetch = None
            reply, fetch = engine.run(name) or (None, None)
        elif verb == "answer":
            reply = digest(fetch(), name in suite.orders) if suite.is_large else suite.arranged(name, fetch())
            reply, fetch = [[str(cell) for cell in row] for row in reply], None
        else:
            reply = engine.peak() if verb == "peak" else engine.profile(name)
        connection.send(reply)
    engine.close()


class Remote:
    """An engine in a process of its own, which has its own memory and threads."""

    def __init__(self, *arguments):
        self.connection, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.get_context("spawn").Process(target=serve, args=(theirs, *arguments), daemon=True)
        self.process.start()
        theirs.close()
        self.connection.recv()

    def ask(self, verb, name=None):
        self.connection.send((verb, name))
        return self.connection.recv()

    def close(self):
        self.connection.send(None)
        self.process.join()


def measure(suite, directory, options):
    """By query and engine, the median time; and further figures, by their name."""
    names = [name for name in suite.names if not options.queries or name in options.queries]
    contenders = suite.contenders(options.threads, options.peers)
    times, answers, notes = {name: {} for name in names}, {}, {}
    # Engines take turns by query, so that the machine's moods hit all alike, unless their tables do not fit its memory together.
    for group in [[one] for one in contenders] if suite.runs_alone else [contenders]:
        engines = {label: Remote(kind, variant, directory, threads) for label, kind, variant, threads in group}
        for name in names:
            rounds = 1 if "sqlite" in engines else 1 + min(options.runs, suite.most_runs)
            # An engine's runs follow each other at once. A virtual machine takes back memory that has been free for
            # some seconds, so one that waited for a slow peer would not be warm.
            runs = {label: [engine.ask("run", name) for _ in range(rounds)] for label, engine in engines.items()}
            for label in (label for label, millis in runs.items() if None not in millis):
                times[name][label] = statistics.median(runs[label][1:] or runs[label])
                answer = engines[label].ask("answer", name)
                if not are_same(answers.setdefault(name, answer), answer):
                    sys.exit(f"{suite.title}, {name}: {label} differs\n{answer[:3]}\n{answers[name][:3]}")
            if "pipewright" in engines and (options.profile or suite.reports_serial):
                profiles = [engines["pipewright"].ask("profile", name) for _ in range(rounds)]
                shares = [int((re.search(r"\d+(?=% serial)", profile) or [100])[0]) for profile in profiles]
                notes[name] = f"{statistics.median(shares):.0f}%"
                print(f"{name}: {profiles[-1]}" if options.profile else "", end="", file=sys.stderr)
        notes |= {label: engine.ask("peak") for label, engine in engines.items()}
        [engine.close() for engine in engines.values()]
    return [label for label, *_ in contenders], times, notes


def report(suite, labels, times, notes):
    """A Markdown table, and by rival how many times as long it takes."""
    ours, *rivals = labels
    best = {name: min(row[rival] for rival in rivals if rival in row) for name, row in times.items() if len(row) > 1}
    ratio = {name: millis / times[name][ours] for name, millis in best.items()}
    ratios = {rival: statistics.geometric_mean(row[rival] / row[ours] for row in times.values() if rival in row) for rival in rivals}
    serial = ["serial"] if suite.reports_serial else []
    rows = [["query", *labels, "ratio", *serial], ["---", *["---:"] * (len(labels) + 1 + len(serial))]]
    for name, row in times.items():
        cells = [f"{row[label]:.{int(row[label] < 100)}f}" if label in row else "" for label in labels]
        rows.append([name, *cells, f"{ratio[name]:.1f}" if name in ratio else "", *(notes[name] for _ in serial)])
    mean = statistics.geometric_mean(ratio.values())
    rows.append(["mean ratio", "", *(f"{ratios[rival]:.2f}" for rival in rivals), f"**{mean:.2f}**", *("" for _ in serial)])
    if suite.reports_memory:
        rows.append(["peak MB", *(f"{notes[label]:.0f}" if notes[label] else "" for label in labels), ""])
    return f"### {suite.title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows), ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"all by default: {', '.join(SUITES)}")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--runs", type=int, default=7, help="timed runs after one to warm up; the median counts")
    parser.add_argument("--peers", nargs="*", choices=list(ENGINES)[1:], help="only these")
    parser.add_argument("--queries", nargs="+", help="only these")
    parser.add_argument("--profile", action="store_true", help="print our profile of each query too")
    parser.add_argument("--output", type=Path, default=ROOT / "target/comparison", help="for tables.md and chart.svg")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()}")

    subprocess.run(["cargo", "build", "--quiet", "--release", "--package", "pipewright-benches"], cwd=ROOT, check=True)
    tables, bars = [], {}
    options.output.mkdir(parents=True, exist_ok=True)
    for suite in (SUITES[name] for name in options.suites or SUITES):
        with tempfile.TemporaryDirectory() as directory:
            suite.generate(directory)
            table, ratios = report(suite, *measure(suite, directory, options))
        print(table, flush=True)
        tables.append(table)
        bars |= {suite.title: ratios} if suite.is_charted else {}
        (options.output / "tables.md").write_text("\n".join(tables))
        (options.output / "chart.svg").write_text(chart.draw(bars))


if __name__ == "__main__":
    main()
