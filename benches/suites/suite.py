import contextlib
import shutil

import pyarrow as pa
import pyarrow.parquet as pq

from answers import CENT
from engines import ROOT


class Suite:
    """Data, and queries in each engine's language. A suite's docstring is the text of its page."""

    # Ours are in the program that `runner` names, which knows each as `job`. Both may have the query's `{name}` in them.
    job = "{name}"
    scale = 1
    peers = ["duckdb", "hyper", "polars", "datafusion"]
    # What the peers read: their own "tables", the "files", or "arrow" in memory.
    source = "tables"
    # What they make: a few "rows"; a whole result in "any" form; their own "table"; or a "file" in the format that the query is named for.
    result = "rows"
    # The columns that DuckDB stores as ENUM, and Polars as Categorical.
    enums = categoricals = []
    # The columns that each peer holds both as plain text and with a dictionary, to take whichever is faster.
    dictionaries = []
    # The Parquet file with the types of the text files.
    typed_as = None
    # Whether Polars must leave decimals as they are, and whether a large result's fractions are all cents.
    keeps_decimals = is_in_cents = False
    # The queries whose large results must come in the same order.
    ordered = []
    # The queries whose timed work is not what `.profile()` runs, since that collects rows.
    unprofiled = []
    # How far our numbers, and those of the peers, may lie from the reference.
    our_slack = slack = CENT
    # Whether an engine may refuse a query, pass the timeout or, if it is a peer, answer otherwise than DuckDB.
    may_fail = False
    most_runs = 99
    is_charted = is_in_readme = True
    builds_alone = runs_alone = reports_memory = False
    # Whether its time goes to waiting for a server, so that its CPU time says nothing of a serial share.
    waits = False

    @property
    def is_large(self):
        """Large results are compared by digest."""
        return self.result != "rows"

    def targets(self, _names):
        """What Cargo must build for these queries."""
        return ["--package", "pipewright-benches", f"--bin={self.runner}"]

    def contenders(self, threads, peers):
        """The label, engine, suite and threads of each. The first is the one that ratios refer to."""
        kinds = ["pipewright", *(peer for peer in self.peers if peers is None or peer in peers)]
        return [(kind, kind, self, threads) for kind in kinds]

    def kept(self):
        """The directory of the data, which is generated once for all suites that name it."""
        directory = ROOT / f"target/data/{self.data}-{self.scale:g}"
        if not directory.exists():
            partial = directory.with_name(f"{directory.name}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            self.generate(partial)
            partial.rename(directory)
        return directory

    def served(self, directory):
        """A context that gives the place where the engines find the files of this directory."""
        return contextlib.nullcontext(directory)

    def files(self, directory):
        return {table: f"{directory}/{table}.parquet" for table in self.tables}

    def floor_jobs(self, _name):
        """Jobs of our runner, whose times add up to the least that this query can take."""
        return []

    def arranged(self, _name, rows):
        return rows


def write_table(directory, table, columns):
    pq.write_table(pa.table(columns), f"{directory}/{table}.parquet", row_group_size=1 << 17)
