"""A suite's page in docs/performance. It is the only record of the suite's figures, and `summary.py` reads them there."""

import inspect
import math
import platform
import re
import statistics
from pathlib import Path

from engines import ROOT
from markdown import table

DIRECTORY = ROOT / "docs/performance"
PREDICTED_THREADS = [16, 64]


def geometric_mean(ratios):
    ratios = list(ratios)
    return statistics.geometric_mean(ratios) if ratios else math.nan


def time(millis):
    return f"{millis:.{int(millis < 100)}f}"


def ratio(value, digits=1):
    """A loss gets two digits, so that none is rounded to 1.0 or 0.0."""
    return "" if math.isnan(value) else f"{value:.{max(digits, 2 * (value < 1))}f}"


def amdahl(share, threads, more):
    """The speedup on `more` threads over one, if one thread worked alone for `share` of a run on `threads`."""
    serial = share / (share + threads * (1 - share))
    return 1 / (serial + (1 - serial) / more)


def scaling(share, held, threads):
    """`held` is `None` for jobs without a profile, whose serial share includes the waiting for locks."""
    most = (share + threads * (1 - share)) / held if held else math.inf
    speedups = [f"{min(amdahl(share, threads, more), most):.0f}x" for more in PREDICTED_THREADS]
    header = ["shares", "serial", "under locks", *(f"{more} threads, predicted" for more in PREDICTED_THREADS)]
    return table(header, [["median", f"{share:.1%}", "" if held is None else f"{held:.1%}", *speedups]])


def processor():
    info = Path("/proc/cpuinfo")
    found = re.search(r"^model name\s*: (.*)", info.read_text(), re.M) if info.exists() else None
    return re.sub(r"\((R|TM)\)| Processor", "", found[1]) if found else platform.machine()


def figures(measured):
    """The tables of a `Measurement`."""
    ours, *rivals = labels = measured.labels
    times = {name: {label: cell for label, cell in row.items() if not isinstance(cell, str)} for name, row in measured.outcomes.items()}
    ranked = {name: row for name, row in times.items() if ours in row}
    best = {name: min(row[rival] for rival in rivals if rival in row) for name, row in ranked.items() if len(row) > 1}
    ratios = {name: millis / times[name][ours] for name, millis in best.items()}
    notes = {"floor": {name: time(millis) for name, millis in measured.floors.items()}}
    notes["serial"] = {name: f"{share:.0%}" for name, share in measured.serial.items()}
    notes = {heading: cells for heading, cells in notes.items() if cells}

    rows = []
    for name, row in times.items():
        cells = [time(row[label]) if label in row else measured.outcomes[name].get(label, "") for label in labels]
        rows.append([name, *cells, ratio(ratios.get(name, math.nan)), *(note.get(name, "") for note in notes.values())])
    # A mean without our failures flatters us, so it says what it covers.
    covered = "" if len(ranked) == len(times) else f"of {len(ranked)}"
    means = [ratio(geometric_mean(row[rival] / row[ours] for row in ranked.values() if rival in row), 2) for rival in rivals]
    rows.append(["mean ratio", covered, *means, f"**{geometric_mean(ratios.values()):.2f}**", *("" for _ in notes)])
    if measured.peaks:
        rows.append(["peak MB", *(f"{measured.peaks[label]:.0f}" if measured.peaks[label] else "" for label in labels), "", *("" for _ in notes)])
    blocks = [table(["query", *labels, "ratio", *notes], rows)]

    if measured.floors and "duckdb" in rivals:
        to_duckdb = geometric_mean(times[name]["duckdb"] / floor for name, floor in measured.floors.items())
        to_best = geometric_mean(best[name] / floor for name, floor in measured.floors.items())
        blocks.append(f"At the floor, the mean ratio would be {to_best:.2f}, and {to_duckdb:.2f} against DuckDB.\n")
    if measured.megabytes:
        sizes = [[name, *(f"{row[label]:.1f}" if label in row else "" for label in labels)] for name, row in measured.megabytes.items()]
        blocks.append(table(["file, MB", *labels], sizes))
    if measured.serial and measured.options.threads > 1:
        held = statistics.median(measured.held.values()) if measured.held else None
        blocks.append(scaling(statistics.median(measured.serial.values()), held, measured.options.threads))
    if measured.suite.result == "any" and measured.ways:
        choosers = [label for label in labels if any(label in row for row in measured.ways.values())]
        blocks.append(table(["fastest way", *choosers], [[name, *(row.get(label, "") for label in choosers)] for name, row in measured.ways.items()]))
    return "\n".join(blocks)


def path(key):
    return DIRECTORY / f"{key}.md"


def write(key, suite, body):
    DIRECTORY.mkdir(exist_ok=True)
    method = inspect.cleandoc(type(suite).__doc__)
    origin = f"`benches/run compare {key}` writes this page. [Performance](../performance.md#method) has the method."
    path(key).write_text(f"# {suite.title}\n\n{method}\n\n{origin}\n\n{body}")


def publish(key, measured):
    runs = "one run" if measured.runs == 1 else f"the median of up to {measured.runs} runs"
    write(key, measured.suite, f"Milliseconds on {measured.options.threads} threads ({processor()}): {runs}.\n\n{figures(measured)}")
