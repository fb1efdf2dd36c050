"""Measures the clean release build of a one-query program, beside the same program on Polars.

Polars gets only the one feature that the program needs. Downloads are not timed, and both programs must print the same.
"""

import argparse
import shutil
import subprocess
import time

from crates import PIPEWRIGHT, children_seconds, create
from engines import ROOT

PROGRAMS = {
    "pipewright": (
        PIPEWRIGHT,
        """
struct Order { customer: i64, total: i64 }
struct Customer { id: i64, name: String }
fn main() {
    let orders = [(1, 30), (2, 50), (1, 45)].map(|(customer, total)| Order { customer, total });
    let customers = [(1, "Ada"), (2, "Grace")].map(|(id, name)| Customer { id, name: name.into() });
    let top = pipewright::query! {
        from o in &orders
        join c in &customers on o.customer == c.id
        group by c.name
        let revenue = sum(o.total)
        select (name, revenue)
        order by revenue desc
        limit 10
    };
    for (name, revenue) in top.run().unwrap() {
        println!("{name} {revenue}");
    }
}
""",
    ),
    "polars": (
        'polars = { version = "=0.55.2", default-features = false, features = ["lazy"] }',
        """
use polars::prelude::*;
fn main() -> PolarsResult<()> {
    let orders = df!("customer" => [1_i64, 2, 1], "total" => [30_i64, 50, 45])?;
    let customers = df!("id" => [1_i64, 2], "name" => ["Ada", "Grace"])?;
    let top = orders
        .lazy()
        .inner_join(customers.lazy(), col("customer"), col("id"))
        .group_by([col("name")])
        .agg([col("total").sum().alias("revenue")])
        .sort(["revenue"], SortMultipleOptions::default().with_order_descending(true))
        .limit(10)
        .collect()?;
    let (names, revenues) = (top.column("name")?.str()?, top.column("revenue")?.i64()?);
    for row in 0..top.height() {
        println!("{} {}", names.get(row).unwrap(), revenues.get(row).unwrap());
    }
    Ok(())
}
""",
    ),
}


def measure(name):
    dependency, program = PROGRAMS[name]
    crate = ROOT / "target/clean-build" / name
    shutil.rmtree(crate, ignore_errors=True)
    create(crate, "top", dependency)
    (crate / "src/main.rs").write_text(program)
    subprocess.run(["cargo", "fetch", "--quiet"], cwd=crate, check=True)
    wall, cpu = time.perf_counter(), children_seconds()
    subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=crate, check=True)
    wall, cpu = time.perf_counter() - wall, children_seconds() - cpu
    binary = crate / "target/release/top"
    print(f"| {name} | {wall:.0f} s | {cpu:.0f} s | {binary.stat().st_size / 1e6:.1f} MB |", flush=True)
    assert subprocess.check_output([binary], text=True) == "Ada 75\nGrace 50\n", f"{name} gives another answer"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PROGRAMS, help="build one program; Polars takes many minutes")
    only = parser.parse_args().only
    print("| engine | build | CPU time | binary |\n| --- | ---: | ---: | ---: |")
    for name in [only] if only else PROGRAMS:
        measure(name)


if __name__ == "__main__":
    main()
