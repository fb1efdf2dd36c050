"""Rewrites what is derived from the suites' pages: the table that opens docs/performance.md, the README's, and the chart."""

import re

import chart
import pages
from engines import ROOT
from markdown import table, table_headed
from suites import SUITES

PEERS = {"duckdb": "DuckDB", "hyper": "Hyper", "polars": "Polars", "datafusion": "DataFusion"}
RESULTS = ["our time", *PEERS.values(), "best", "worst"]
SCALING = ["serial", "under locks", *(f"{threads} threads, predicted" for threads in pages.PREDICTED_THREADS)]


def is_number(cell):
    return re.fullmatch(r"[\d.]+", cell)


def read(key):
    """A suite's cells, by heading."""
    text = pages.path(key).read_text()
    if not (queries := table_headed(text, "query")):
        return {"our time": "not measured"}
    means, _ = queries.pop("mean ratio"), queries.pop("peak MB", None)
    seconds = sum(float(row["pipewright"]) for row in queries.values() if is_number(row["pipewright"])) / 1e3
    covered = means["pipewright"] and f", for {means['pipewright'].removeprefix('of ')} of {len(queries)}"
    cells = {heading: means.get(peer, "") for peer, heading in PEERS.items()} | {"best": f"**{means['ratio']}**"}
    cells |= {"our time": f"{seconds:.2f} s{covered}", "worst": min((row["ratio"] for row in queries.values() if row["ratio"]), key=float, default="")}
    return cells | table_headed(text, "shares").get("median", {})


def replace_table(path, headings, suites):
    """Replaces the table whose first heading is `suite`."""
    links = {key: f"[{SUITES[key].title}]({pages.path(key).relative_to(path.parent)})" for key in suites}
    rows = [[links[key], *(cells.get(heading, "") for heading in headings)] for key, cells in suites.items()]
    text, count = re.subn(r"^\| suite \|.*\n(\|.*\n)*", lambda _: table(["suite", *headings], rows), path.read_text(), flags=re.M)
    assert count == 1, f"{path} must have one table of suites"
    path.write_text(text)


def rewrite():
    for key, suite in SUITES.items():
        if not pages.path(key).exists():
            pages.write(key, suite, "Not measured.\n")
    suites = {key: read(key) for key in SUITES}
    replace_table(ROOT / "docs/performance.md", RESULTS + SCALING, suites)
    replace_table(ROOT / "README.md", RESULTS, {key: cells for key, cells in suites.items() if SUITES[key].is_in_readme})
    bars = {key: {peer: float(cells[heading]) for peer, heading in PEERS.items() if cells.get(heading)} for key, cells in suites.items()}
    (ROOT / "docs/comparison.svg").write_text(chart.draw({SUITES[key].title: bars[key] for key in bars if bars[key] and SUITES[key].is_charted}))
