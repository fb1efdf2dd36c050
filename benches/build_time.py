"""Measures what each further query adds to a build, beside the same job written with iterators.

Each copy has its own structs and its own type of money, so that copies share little code, and is a function that the
program calls. The figure is the CPU time of a crate with many copies, less that of a crate with one, per added copy.
Two further tables show how the cost grows with the size of one query, and how much slower a debug build runs.
"""

import argparse
import os
import statistics
import subprocess

from crates import PIPEWRIGHT, children_seconds, create
from engines import ROOT

TYPES = """
type Money = pipewright::Decimal<COPY>;
type Total = pipewright::Decimal128<COPY>;
pub struct Line { pub order: i64, pub price: Money, pub quantity: i32 }
pub struct Order { pub id: i64, pub customer: i64, pub day: i32 }
pub struct Customer { pub id: i64, pub name: String }
pub fn top(lines: &[Line], orders: &[Order], customers: &[Customer], since: i32) -> Vec<(String, Total)> {
"""

JOBS = {
    "query!": """
    pipewright::query! {
        from l in lines
        join o in orders on o.id == l.order
        join c in customers on c.id == o.customer
        where o.day >= since && l.quantity > COPY
        group by c.name
        let revenue = sum(l.price * l.quantity as i64)
        select (name, revenue)
        order by revenue desc
        limit 10
    }
    .run()
    .unwrap()
    .into_vec()
""",
    "iterators": """
    use std::collections::HashMap;
    let customers: HashMap<_, _> = customers.iter().map(|c| (c.id, c)).collect();
    let orders: HashMap<_, _> = orders.iter().filter(|o| o.day >= since).map(|o| (o.id, o)).collect();
    let mut revenues = HashMap::<&str, Total>::new();
    lines
        .iter()
        .filter(|l| l.quantity > COPY)
        .filter_map(|l| Some((l, customers.get(&orders.get(&l.order)?.customer)?)))
        .for_each(|(l, c)| *revenues.entry(&c.name).or_default() += Total::from(l.price * l.quantity as i64));
    let mut rows: Vec<_> = revenues.into_iter().collect();
    rows.sort_by_key(|&(_, revenue)| std::cmp::Reverse(revenue));
    rows.into_iter().take(10).map(|(name, revenue)| (name.to_owned(), revenue)).collect()
""",
}

TIMED = """
let lines: Vec<_> = (0..2_000_000).map(|n| m0::Line { order: n / 4, price: pipewright::Decimal::from_units(n % 999), quantity: n as i32 % 9 }).collect();
let orders: Vec<_> = (0..500_000).map(|n| m0::Order { id: n, customer: n * 7 % 50_000, day: n as i32 % 100 }).collect();
let customers: Vec<_> = (0..50_000).map(|n| m0::Customer { id: n, name: format!("customer {n}") }).collect();
let run = |_| { let start = std::time::Instant::now(); assert_eq!(m0::top(&lines, &orders, &customers, 50).len(), 10); start.elapsed() };
println!("{}", (0..5).map(run).min().unwrap().as_millis());
"""

PROFILES = {
    "`--release`": ["--release"],
    "debug": [],
    "debug, with `pipewright` at `opt-level = 2`": ["--config", "profile.dev.package.pipewright.opt-level=2"],
    "and your crate at `opt-level = 1`": ["--config", "profile.dev.package.pipewright.opt-level=2", "--config", "profile.dev.package.copies.opt-level=1"],
}

CRATE = ROOT / "target/build-time"


def copies_of(job, copies):
    modules = "".join(f"mod m{n} {{{(TYPES + JOBS[job]).replace('COPY', str(n))}}}}}\n" for n in range(copies))
    calls = "".join(f"println!(\"{{:?}}\", m{n}::top(b(&[]), b(&[]), b(&[]), b(1)));" for n in range(copies))
    return f"{modules}fn main() {{{calls}}}"


def one_query(joins, columns):
    """Each table has a struct of its own, and each column is summed."""
    fields = "".join(f"c{n}: i64," for n in range(columns))
    structs = "".join(f"struct T{n} {{ id: i64, {fields} }}" for n in range(joins + 1))
    joined = "".join(f"join t{n} in b::<&[T{n}]>(&[]) on t{n}.id == t{n - 1}.c0 " for n in range(1, joins + 1))
    sums = ", ".join(f"s{n}: sum(t{joins}.c{n})" for n in range(columns))
    query = f"from t0 in b::<&[T0]>(&[]) {joined} group by t0.id select {sums}"
    return f'{structs} fn main() {{ println!("{{}}", pipewright::query! {{ {query} }}.run().unwrap()); }}'


def cpu_millis(command, program):
    (CRATE / "src/main.rs").write_text(f"#![allow(unused)] use std::hint::black_box as b;\n{program}")
    before = children_seconds()
    subprocess.run(["cargo", *command.split(), "--quiet"], cwd=CRATE, check=True, env=os.environ | {"CARGO_INCREMENTAL": "0"})
    return (children_seconds() - before) * 1e3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=18, choices=range(1, 19), metavar="1..18")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()

    create(CRATE, "copies", PIPEWRIGHT)
    print("| build | `query!` | iterators | ratio |\n| --- | ---: | ---: | ---: |")
    for command in ["check", "build", "build --release"]:
        cpu_millis(command, copies_of("query!", 0))

        def marginal(job):
            many, one = (cpu_millis(command, copies_of(job, copies)) for copies in [options.copies + 1, 1])
            return (many - one) / options.copies

        ours, theirs = map(statistics.median, zip(*([marginal(job) for job in JOBS] for _ in range(options.runs))))
        print(f"| `cargo {command}` | {ours:.0f} ms | {theirs:.0f} ms | {ours / theirs:.1f} |", flush=True)

    print("\n| joins | columns | `cargo check` | `cargo build --release` |\n| ---: | ---: | ---: | ---: |")
    for joins, columns in [(4, 1), (8, 1), (16, 1), (0, 25), (0, 50), (0, 100)]:
        check, release = (cpu_millis(command, one_query(joins, columns)) for command in ["check", "build --release"])
        print(f"| {joins} | {columns} | {check:.0f} ms | {release:.0f} ms |", flush=True)

    print("\n| profile | one run |\n| --- | ---: |")
    (CRATE / "src/main.rs").write_text(f"mod m0 {{{(TYPES + JOBS['query!']).replace('COPY', '0')}}}}} fn main() {{{TIMED}}}")
    for profile, flags in PROFILES.items():
        millis = subprocess.check_output(["cargo", "run", "--quiet", *flags], cwd=CRATE, text=True).strip()
        print(f"| {profile} | {millis} ms |", flush=True)


if __name__ == "__main__":
    main()
