"""Measures what each further query adds to a build, beside the same job written with iterators.

Each copy has its own structs and its own type of money, so that copies share little code, and is a function that the program calls. The figure is the
CPU time of a crate with many copies, less that of a crate with one, per added copy.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess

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

CRATE = ROOT / "target/build-time"


def cpu_millis(command, job, copies):
    modules = "".join(f"mod m{n} {{{(TYPES + JOBS[job]).replace('COPY', str(n))}}}}}\n" for n in range(copies))
    calls = "".join(f"println!(\"{{:?}}\", m{n}::top(b(&[]), b(&[]), b(&[]), b(1)));" for n in range(copies))
    (CRATE / "src/main.rs").write_text(f"#![allow(unused)] use std::hint::black_box as b;\n{modules}fn main() {{{calls}}}")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(["cargo", *command.split(), "--quiet"], cwd=CRATE, check=True, env=os.environ | {"CARGO_INCREMENTAL": "0"})
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1e3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=18, choices=range(1, 19), metavar="1..18")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()

    (CRATE / "src").mkdir(parents=True, exist_ok=True)
    dependency = f"pipewright = {{ path = {json.dumps(str(ROOT / 'runtime'))} }}"
    (CRATE / "Cargo.toml").write_text(f'[package]\nname = "copies"\nedition = "2024"\n[dependencies]\n{dependency}\n[workspace]\n')
    print("| build | `query!` | iterators | ratio |\n| --- | ---: | ---: | ---: |")
    for command in ["check", "build", "build --release"]:
        cpu_millis(command, "query!", 0)

        def marginal(job):
            return (cpu_millis(command, job, options.copies + 1) - cpu_millis(command, job, 1)) / options.copies

        ours, theirs = map(statistics.median, zip(*([marginal(job) for job in JOBS] for _ in range(options.runs))))
        print(f"| `cargo {command}` | {ours:.0f} ms | {theirs:.0f} ms | {ours / theirs:.1f} |", flush=True)


if __name__ == "__main__":
    main()
