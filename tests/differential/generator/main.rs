//! Writes the random queries that the tests include. Each depends only on its own seed.

mod clauses;
mod conditions;
mod expressions;
mod groups;
mod relation;
mod shapes;
mod sources;

use std::collections::BTreeSet;
use std::fmt::Write;

use relation::{Generator, Relation};

fn setting(name: &str, default: u64) -> u64 {
    println!("cargo::rerun-if-env-changed={name}");
    std::env::var(name).map_or(default, |value| value.parse().expect("the setting is a number"))
}

/// The queries of each test program that runs on a cluster. rustc takes one core for a program, and much memory.
const CLUSTER_BATCH: u64 = 250;
const CLUSTER_BATCHES: u64 = 4;

/// Other queries take their place. In 216, SQLite 3.50.2 misses a row of a nested subquery that names a window's result.
const WRONG_IN_SQLITE: [u64; 1] = [216];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Mixed,
    Partitioned,
    OnCluster,
}

fn main() {
    println!("cargo::rerun-if-changed=generator");
    let (first, count) = (setting("DIFFERENTIAL_SEED", 0), setting("DIFFERENTIAL_COUNT", 150));
    write(
        "cases",
        first..first + count,
        if setting("DIFFERENTIAL_PARTITIONED", 0) > 0 { Kind::Partitioned } else { Kind::Mixed },
    );
    for batch in 0..CLUSTER_BATCHES {
        let first = first + batch * CLUSTER_BATCH;
        write(&format!("cluster_{batch}"), first..first + CLUSTER_BATCH, Kind::OnCluster);
    }
}

/// Makes shards of about half of its sources.
fn sharded(rust: &str, seed: u64) -> String {
    let shard = |rust: String, table: u64| match (seed + table) % 2 {
        0 => rust.replace(&format!(" &db.rows[{table}]"), &format!(" shard(db.shard({table}))")),
        _ => rust.replace(&format!("Batches(&db.rows[{table}])"), &format!("shard(Batches(db.shard({table})))")),
    };
    (0..3).fold(rust.to_owned(), shard)
}

fn write(name: &str, seeds: std::ops::Range<u64>, kind: Kind) {
    let (mut code, mut cases) = (String::new(), String::new());
    for seed in seeds.map(|seed| if WRONG_IN_SQLITE.contains(&seed) { seed << 32 } else { seed }) {
        let mut generator = Generator::new(seed);
        let (Relation { rust, sql, columns, .. }, is_ordered) = generator.whole_query(shapes::of_seed(seed));
        let rust = if kind == Kind::OnCluster { sharded(&rust, seed) } else { rust };
        let cells: Vec<_> = columns.iter().map(|column| format!("row.{}.cell()", column.rust)).collect();
        let features: Vec<_> = BTreeSet::into_iter(generator.features).collect();
        let cells = cells.join(", ");
        let function = |name: &str, query: &str| {
            format!("pub fn {name}(db: &Db) -> Results {{ results({query}\n{rust}\n}}, |row| vec![{cells}]) }}\n")
        };
        let start = match kind {
            Kind::OnCluster => "pipewright::__private::query_in_stages! { pipewright partitioned",
            Kind::Mixed if seed % 6 != 1 => "query! {",
            _ => "query! { partitioned",
        };
        let (mut functions, mut as_written) = (function("run", start), "None".to_owned());
        // A second plan doubles the time that a query takes to build.
        if seed.is_multiple_of(3) && kind == Kind::Mixed {
            functions += &function("as_written", "pipewright::__private::query_as_written! { pipewright");
            as_written = format!("Some(case{seed}::as_written)");
        }
        writeln!(code, "mod case{seed} {{ use super::*; {functions} }}").unwrap();
        writeln!(cases, "Case {{ seed: {seed}, rust: {rust:?}, sql: {sql:?}, is_ordered: {is_ordered}, features: &{features:?}, run: case{seed}::run, as_written: {as_written} }},").unwrap();
    }
    let path = std::path::Path::new(&std::env::var_os("OUT_DIR").unwrap()).join(name).with_extension("rs");
    std::fs::write(path, format!("{code}\npub const CASES: &[Case] = &[\n{cases}];")).unwrap();
}
