"""36 queries of TPC-DS. The others are left alone, to show whether what is gained on these is general.

These are not audited TPC results.
"""

import subprocess
import sys
from pathlib import Path

from engines import ROOT

from .suite import Suite

GENERATOR = ["duckdb==1.5.5", "duckdb-extension-tpcds==1.5.5"]


class Tpcds(Suite):
    tables = """call_center catalog_page catalog_returns catalog_sales customer customer_address customer_demographics
        date_dim household_demographics income_band inventory item promotion reason store store_returns store_sales
        time_dim warehouse web_page web_returns web_sales web_site""".split()
    names = "2 4 6 9 10 14 16 17 18 21 22 23 24 27 28 31 33 36 39 44 48 49 50 57 61 64 70 75 77 78 80 82 85 88 94 97".split()
    runner = "q{name}"
    may_fail = True
    # Our queries divide as DuckDB does, and many answers are ratios, of which a cent would be a large part.
    our_slack = 1e-9

    @property
    def title(self):
        return f"TPC-DS, scale {self.scale:g}"

    def targets(self, names):
        # Without any optimization, a debug build takes longer to load the tables than it saves.
        optimized = "--config=profile.dev.package.pipewright-tpcds.opt-level=1"
        return [optimized, "--package", "pipewright-tpcds", *(f"--bin=q{name}" for name in names)]

    def contenders(self, threads, peers):
        return super().contenders(threads, None if peers is None else ["duckdb", *peers])

    def generate(self, directory):
        # The generator is slow, so its files are kept.
        kept, environment = ROOT / f"target/tpcds/{self.scale:g}", ROOT / "target/tpcds-venv"
        if not all((kept / f"{name}.sql").exists() for name in self.names):
            kept.mkdir(parents=True, exist_ok=True)
            python, script = environment / "bin/python", Path(__file__).with_name("tpcds_generate.py")
            subprocess.run([sys.executable, "-m", "venv", environment], check=True)
            subprocess.run([python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *GENERATOR], check=True)
            subprocess.run([python, script, kept, str(self.scale), *self.names], check=True)
        for file in kept.iterdir():
            Path(directory, file.name).symlink_to(file)
        self.texts = {name: (kept / f"{name}.sql").read_text().strip().removesuffix(";") for name in self.names}

    def sql(self, name, _engine):
        return self.texts[name]

    def polars(self, name, frames):
        import polars as pl

        return pl.SQLContext(frames).execute(self.texts[name])
