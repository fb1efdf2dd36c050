//! Times each shape that the planner should see through beside its hand-tuned form, at two sizes ten times apart.
//!
//! Usage: `shapes [--rows N] [NAME ..]`. A name selects the shapes that start with it, and `N` replaces the smaller
//! size of each.

mod data;
mod measure;
mod queries;

use std::collections::BTreeMap;
use std::error::Error;

use data::Data;
use measure::{Outcome, TIMEOUT};
use queries::{SHAPES, Shape};

/// The smaller size, and then the larger.
type Outcomes = [Outcome; 2];

fn at_both_sizes(form: fn(&Data) -> Outcome, [small, large]: &[Data; 2]) -> Outcomes {
    let small = form(small);
    // Even linear growth would take a slower one past the timeout.
    let may_finish = small.as_ref().is_ok_and(|run| run.millis * 10.0 < TIMEOUT.as_secs_f64() * 1e3);
    let large = if may_finish { form(large) } else { Err("skipped") };
    [small, large]
}

fn cell(outcome: &Outcome) -> String {
    outcome.as_ref().map_or_else(|limit| (*limit).to_owned(), |run| format!("{:.1} ms, {}", run.millis, run.peak))
}

fn ratio(above: &Outcome, below: &Outcome) -> String {
    match (above, below) {
        (Ok(above), Ok(below)) => format!("{:.1}", above.millis / below.millis),
        _ => "-".to_owned(),
    }
}

fn report(shape: &Shape, rows: i64, data: &[Data; 2]) {
    let [written, tuned] = [shape.written, shape.tuned].map(|form| at_both_sizes(form, data));
    for pair in written.iter().zip(&tuned) {
        if let (Ok(written), Ok(tuned)) = pair {
            assert_eq!(written.answer, tuned.answer, "the forms of {} differ", shape.name);
        }
    }
    let cells = [&written[0], &tuned[0], &written[1], &tuned[1]].map(cell);
    let ratios = [ratio(&written[1], &tuned[1]), ratio(&written[1], &written[0]), ratio(&tuned[1], &tuned[0])];
    println!("| {} | {rows} | {} | {} |", shape.name, cells.join(" | "), ratios.join(" | "));
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut arguments, mut rows, mut names) = (std::env::args().skip(1), None, Vec::new());
    while let Some(argument) = arguments.next() {
        if argument == "--rows" {
            rows = Some(i64::from(arguments.next().ok_or("--rows needs a number")?.parse::<u32>()?));
        } else if SHAPES.iter().any(|shape| shape.name.starts_with(&argument)) {
            names.push(argument);
        } else {
            let known = Vec::from_iter(SHAPES.iter().map(|shape| shape.name)).join(", ");
            return Err(format!("no shape starts with {argument}; there are {known}").into());
        }
    }
    println!(
        "| shape | N | written, N | tuned, N | written, 10 N | tuned, 10 N | written / tuned \
         | growth, written | growth, tuned |"
    );
    println!("| --- |{}", " ---: |".repeat(8));
    let mut tables = BTreeMap::new();
    for shape in SHAPES.iter().filter(|shape| names.is_empty() || names.iter().any(|name| shape.name.starts_with(name)))
    {
        let rows = rows.unwrap_or(shape.rows);
        report(shape, rows, tables.entry(rows).or_insert_with(|| [rows, rows * 10].map(Data::new)));
    }
    Ok(())
}
