//! Copies those query tests that have a `runs(query! { .. })`, and makes each such query `partitioned`.
//!
//! The copies keep their line numbers.

use std::fmt::Write;
use std::fs;
use std::path::Path;

const SOURCE: &str = "../tests/queries";
const RUNS: &str = "runs(query! {";

/// In these, a query whose text has the second part stays ordinary, since a type in it cannot cross an exchange.
const ORDINARY: &[(&str, &str)] = &[
    ("composing", "billable(&store, 90) group"),
    ("keyed", "t.team == team"),
    ("keyed", "Team(9)]"),
    ("maps", "key == id select n"),
    ("patterns", "let Status::Paid"),
    ("patterns", "from Id("),
    ("rewrites", "a.code == b.code"),
    ("windows", "limit 1 per k"),
];

/// They test what the manual says is different in a `partitioned` query, or count what one process does.
const DIFFERENT: &[&str] = &[
    // An address means nothing in another process.
    "an_unsafe_block_stays_behind_its_guards",
    // The other processes begin in the middle of the source, where a row fails.
    "the_outer_query_stops_and_limits_it",
    // A window's rows come in any order.
    "a_large_partition_is_shared_among_threads",
    "a_sort_leaves_out_the_last_keys_if_the_rows_come_in_their_order",
    "a_sum_with_a_question_mark_is_missing_without_values",
    "a_window_deals_only_rows_that_come_in_its_order",
    "any_aggregate_slides",
    "keys_of_words_are_packed_for_a_sort_as_far_as_they_fit",
    "keys_with_text_are_sorted_as_bytes",
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={SOURCE}");
    let (out, mut modules) = (std::env::var("OUT_DIR")?, String::new());
    let main = fs::read_to_string(Path::new(SOURCE).join("main.rs"))?;
    for name in main.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')) {
        let file = format!("{name}.rs");
        let (text, copy) = (fs::read_to_string(Path::new(SOURCE).join(&file))?, Path::new(&out).join(file));
        if text.contains(RUNS) {
            fs::write(&copy, text.split_inclusive("\n}\n").map(|item| copied(name, item)).collect::<String>())?;
            writeln!(modules, "#[path = {copy:?}] mod {name};")?;
        }
    }
    Ok(fs::write(Path::new(&out).join("modules.rs"), modules)?)
}

/// `item` ends with a function, or another item in braces.
fn copied(module: &str, item: &str) -> String {
    let (before, test) = item.split_once("#[test]").map_or((item, ""), |(before, test)| (before, test));
    if !test.contains(RUNS) || DIFFERENT.iter().any(|name| test.contains(&format!("fn {name}("))) {
        let kept = before.lines().map(|line| if !test.is_empty() && line.starts_with("///") { "" } else { line });
        return kept.flat_map(|line| [line, "\n"]).collect::<String>() + &"\n".repeat(test.matches('\n').count());
    }
    let mut parts = test.split(RUNS);
    let start = format!("{before}#[test] #[ignore = \"it runs in each process\"]{}", parts.next().unwrap_or_default());
    parts.fold(start, |text, rest| {
        let query = rest.split("})").next().unwrap_or(rest);
        let (moves, rest) = rest.trim_start().strip_prefix("move ").map_or(("", rest), |rest| ("move", rest));
        let is_ordinary = ORDINARY.iter().any(|&(own, words)| own == module && query.contains(words));
        format!("{text}{RUNS} {moves} {} {rest}", if is_ordinary { "" } else { "partitioned" })
    })
}
