//! Writes the random queries that `tests/sqlite.rs` includes. Each depends only on its own seed.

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

fn main() {
    println!("cargo::rerun-if-changed=generator");
    let (first, count) = (setting("DIFFERENTIAL_SEED", 0), setting("DIFFERENTIAL_COUNT", 150));
    let are_all_partitioned = setting("DIFFERENTIAL_PARTITIONED", 0) > 0;
    let (mut code, mut cases) = (String::new(), String::new());
    for seed in first..first + count {
        let mut generator = Generator::new(seed);
        let (Relation { rust, sql, columns, .. }, is_ordered) = generator.whole_query(shapes::of_seed(seed));
        let cells: Vec<_> = columns.iter().map(|column| format!("row.{}.cell()", column.rust)).collect();
        let features: Vec<_> = BTreeSet::into_iter(generator.features).collect();
        let cells = cells.join(", ");
        let function = |name: &str, query: &str| {
            format!("pub fn {name}(db: &Db) -> Results {{ results({query}\n{rust}\n}}, |row| vec![{cells}]) }}\n")
        };
        let start = if are_all_partitioned || seed % 6 == 1 { "query! { partitioned" } else { "query! {" };
        let (mut functions, mut as_written) = (function("run", start), "None".to_owned());
        // A second plan doubles the time that a query takes to build.
        if seed.is_multiple_of(3) && !are_all_partitioned {
            functions += &function("as_written", "pipewright::__private::query_as_written! { pipewright");
            as_written = format!("Some(case{seed}::as_written)");
        }
        writeln!(code, "mod case{seed} {{ use super::*; {functions} }}").unwrap();
        writeln!(cases, "Case {{ seed: {seed}, rust: {rust:?}, sql: {sql:?}, is_ordered: {is_ordered}, features: &{features:?}, run: case{seed}::run, as_written: {as_written} }},").unwrap();
    }
    let path = std::path::Path::new(&std::env::var_os("OUT_DIR").unwrap()).join("cases.rs");
    std::fs::write(path, format!("{code}\npub const CASES: &[Case] = &[\n{cases}];")).unwrap();
}
