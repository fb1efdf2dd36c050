"""Runs the suites on Pipewright and its peers, checks that all answers agree, and writes tables and a chart."""

import argparse
import math
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import chart
from answers import difference
from engines import ENGINES, ROOT
from remote import Failure, Remote
from suites import SUITES


def take_turns(suite, name, engines, rounds, reference):
    """By engine, the median time or a word for its failure. `reference` keeps each query's first answer, or DuckDB's."""
    outcomes, answers = {}, {}
    for label, engine in engines.items():
        try:
            # An engine's runs follow each other at once. A virtual machine takes back memory that has been free for
            # some seconds, so one that waited for a slow peer would not be warm.
            millis = [engine.ask("run", name) for _ in range(rounds)]
            if None not in millis:
                outcomes[label], answers[label] = statistics.median(millis[1:] or millis), engine.ask("answer", name)
        except Failure as failure:
            outcomes[label], reason = failure.args
            print(f"{suite.title}, {name}: {label}: {outcomes[label]}: {reason}", file=sys.stderr)
            if not suite.may_fail or label == "duckdb":
                sys.exit(1)
    for label, answer in answers.items():
        expected = reference.setdefault(name, answers.get("duckdb", answer))
        if rows := difference(answer, expected, suite.our_slack if label == "pipewright" else suite.slack):
            outcomes[label] = "differs"
            print(f"{suite.title}, {name}: {label} differs: {rows}", file=sys.stderr)
            if not suite.may_fail:
                sys.exit(1)
    return outcomes


def measure(suite, names, directory, options):
    """By query and engine, the median time or a word for its failure; and further figures, by their name."""
    contenders = suite.contenders(options.threads, options.peers)
    timeout = options.timeout if suite.may_fail else None
    outcomes, reference, notes = {name: {} for name in names}, {}, {}
    # Engines take turns by query, so that the machine's moods hit all alike, unless their tables do not fit its memory together.
    for group in [[one] for one in contenders] if suite.runs_alone else [contenders]:
        engines = {label: Remote(timeout, kind, variant, directory, threads) for label, kind, variant, threads in group}
        for name in names:
            if options.explain and "pipewright" in engines:
                print(f"{name}: {engines['pipewright'].ask('explain', name)}", file=sys.stderr)
            rounds = 1 if "sqlite" in engines else 1 + min(options.runs, suite.most_runs)
            outcomes[name] |= take_turns(suite, name, engines, rounds, reference)
            has_run = "pipewright" in engines and outcomes[name]["pipewright"] not in ["timeout", "fails"]
            if has_run and (options.profile or suite.reports_serial):
                profiles = [engines["pipewright"].ask("profile", name) for _ in range(rounds)]
                shares = [int((re.search(r"\d+(?=% serial)", profile) or [100])[0]) for profile in profiles]
                notes[name] = f"{statistics.median(shares):.0f}%"
                print(f"{name}: {profiles[-1]}" if options.profile else "", end="", file=sys.stderr)
        notes |= {label: engine.ask("peak") for label, engine in engines.items() if suite.reports_memory}
        [engine.close() for engine in engines.values()]
    return [label for label, *_ in contenders], outcomes, notes


def geometric_mean(ratios):
    return statistics.geometric_mean(ratios) if ratios else math.nan


def report(suite, labels, outcomes, notes):
    """A Markdown table, and by rival how many times as long it takes."""
    ours, *rivals = labels
    times = {name: {label: cell for label, cell in row.items() if not isinstance(cell, str)} for name, row in outcomes.items()}
    ranked = {name: row for name, row in times.items() if ours in row}
    best = {name: min(row[rival] for rival in rivals if rival in row) for name, row in ranked.items() if len(row) > 1}
    ratio = {name: millis / times[name][ours] for name, millis in best.items()}
    ratios = {rival: geometric_mean([row[rival] / row[ours] for row in ranked.values() if rival in row]) for rival in rivals}
    serial = ["serial"] if suite.reports_serial else []
    rows = [["query", *labels, "ratio", *serial], ["---", *["---:"] * (len(labels) + 1 + len(serial))]]
    for name, row in times.items():
        cells = [f"{row[label]:.{int(row[label] < 100)}f}" if label in row else outcomes[name].get(label, "") for label in labels]
        rows.append([name, *cells, f"{ratio[name]:.1f}" if name in ratio else "", *(notes[name] for _ in serial)])
    mean = geometric_mean(ratio.values())
    # A mean without our failures flatters us, so it says what it covers.
    covered = "" if len(ranked) == len(times) else f"of {len(ranked)}"
    rows.append(["mean ratio", covered, *(f"{ratios[rival]:.2f}" for rival in rivals), f"**{mean:.2f}**", *("" for _ in serial)])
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
    parser.add_argument("--explain", action="store_true", help="print our plan of each query before it runs")
    parser.add_argument("--debug", action="store_true", help="build without --release: for answers and plans, not times")
    parser.add_argument("--scale", type=float, default=1, help="of TPC-DS")
    parser.add_argument("--timeout", type=float, default=60, help="the seconds that a run of TPC-DS may take")
    parser.add_argument("--output", type=Path, default=ROOT / "target/comparison", help="for tables.md and chart.svg")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()}")

    # The engines have sessions of their own, which these signals do not reach. An orderly exit ends them.
    for number in [signal.SIGTERM, signal.SIGHUP]:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    SUITES["tpcds"].scale = options.scale
    build = ["cargo", "build", "--quiet", *([] if options.debug else ["--release"])]
    tables, bars, faults = [], {}, []
    options.output.mkdir(parents=True, exist_ok=True)
    for suite in (SUITES[name] for name in options.suites or SUITES):
        names = [name for name in suite.names if not options.queries or name in options.queries]
        if not names:
            continue
        subprocess.run([*build, *suite.targets(names)], cwd=ROOT, check=True)
        suite.programs = ROOT / "target" / ("debug" if options.debug else "release")
        with tempfile.TemporaryDirectory() as directory:
            suite.generate(directory)
            labels, outcomes, notes = measure(suite, names, directory, options)
        table, ratios = report(suite, labels, outcomes, notes)
        faults += [f"{suite.title}, {name}" for name, row in outcomes.items() if isinstance(row["pipewright"], str)]
        print(table, flush=True)
        tables.append(table)
        bars |= {suite.title: ratios} if suite.is_charted and not any(map(math.isnan, ratios.values())) else {}
        (options.output / "tables.md").write_text("\n".join(tables))
        (options.output / "chart.svg").write_text(chart.draw(bars))
    if faults:
        sys.exit(f"Pipewright gave no answer, or a wrong one: {'; '.join(faults)}")


if __name__ == "__main__":
    main()
