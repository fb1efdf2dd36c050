"""36 queries of TPC-DS. These are not audited TPC results."""

import functools
import subprocess
import sys
from pathlib import Path

from engines import ROOT

from .suite import Suite

GENERATOR = ["duckdb==1.5.5", "duckdb-extension-tpcds==1.5.5"]


class Tpcds(Suite):
    """
    Thirty-six of its queries at scale 1, translated literally: with the SQL's tables, order, `with`s and conditions, and an
    `Option` for each nullable column. `in (select ..)` is `exists`, and quotients are `f64`, as in DuckDB. The planner was
    developed on these queries; the other 63 have not been translated, so that they can show whether its gains are general.
    The data and the SQL are those of DuckDB's `tpcds` extension, and every peer runs that SQL.
    """

    title = "36 queries of TPC-DS in `Table`s"
    tables = """call_center catalog_page catalog_returns catalog_sales customer customer_address customer_demographics
        date_dim household_demographics income_band inventory item promotion reason store store_returns store_sales
        time_dim warehouse web_page web_returns web_sales web_site""".split()
    names = "2 4 6 9 10 14 16 17 18 21 22 23 24 27 28 31 33 36 39 44 48 49 50 57 61 64 70 75 77 78 80 82 85 88 94 97".split()
    runner, data = "q{name}", "tpcds"
    most_runs = 3
    # The programs for tables and for files have the same names.
    builds_alone = may_fail = True
    # Our queries divide as DuckDB does, and many answers are ratios, of which a cent would be a large part.
    our_slack = 1e-9

    def targets(self, names):
        # Without any optimization, a debug build takes longer to load the tables than it saves.
        optimized = "--config=profile.dev.package.pipewright-tpcds.opt-level=1"
        return [optimized, "--package", "pipewright-tpcds", *(f"--bin=q{name}" for name in names)]

    def contenders(self, threads, peers):
        return super().contenders(threads, None if peers is None else ["duckdb", *peers])

    def generate(self, directory):
        environment = ROOT / "target/tpcds-venv"
        python, script = environment / "bin/python", Path(__file__).with_name("tpcds_generate.py")
        subprocess.run([sys.executable, "-m", "venv", environment.resolve()], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *GENERATOR], check=True)
        subprocess.run([python, script, directory, str(self.scale), *self.names], check=True)

    @functools.cached_property
    def texts(self):
        return {name: (self.kept() / f"{name}.sql").read_text().strip().removesuffix(";") for name in self.names}

    def sql(self, name, _engine):
        return self.texts[name]

    def polars(self, name, frames):
        import polars as pl

        return pl.SQLContext(frames).execute(self.texts[name])


class Parquet(Tpcds):
    """
    The same 36 queries of [TPC-DS](tpcds.md), unedited, where each run of each engine reads the files that DuckDB wrote,
    from the page cache.
    """

    title = "36 queries of TPC-DS from Parquet"
    source = "files"

    def targets(self, names):
        return [*super().targets(names), "--features=parquet"]
