//! Compares generated queries with SQLite.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Case, Cells, Db, Results};

/// Gives whether the query has rows on these tables.
fn compare(case: &Case, db: &Db) -> Result<bool, String> {
    let Some(as_written) = case.as_written else { return compare_plan(case, case.run, db) };
    match (compare_plan(case, case.run, db), compare_plan(case, as_written, db)) {
        (Err(difference), Ok(_)) => Err(format!("only with the rewrites, {difference}")),
        (Ok(_), Err(difference)) => Err(format!("only as written, {difference}")),
        (both, _) => both,
    }
}

fn compare_plan(case: &Case, run: fn(&Db) -> Results, db: &Db) -> Result<bool, String> {
    let arranged = |mut rows: Cells| {
        if !case.is_ordered {
            rows.sort();
        }
        rows
    };
    let expected = arranged(db.sql(case.sql).map_err(|error| format!("SQLite failed: {error}"))?);
    let results = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run(db))).map_err(|_| "it panicked")?;
    for result in results {
        let found = arranged(result.map_err(|error| error.to_string())?);
        if found != expected {
            let same = found.iter().zip(&expected).take_while(|(found, expected)| found == expected).count();
            let (rows, expected_rows, found, expected) =
                (found.len(), expected.len(), found.get(same), expected.get(same));
            return Err(format!(
                "{rows} rows, and SQLite has {expected_rows}. Row {same} is {found:?}, and SQLite's is {expected:?}"
            ));
        }
    }
    Ok(!expected.is_empty())
}

/// Asserts that each query gives the rows of SQLite.
pub fn check(cases: &[Case]) {
    let (mut failures, mut with_rows, mut pairs) = (Vec::new(), 0, BTreeMap::<_, BTreeSet<_>>::new());
    for case in cases {
        let tables = [
            ([12, 9, 5], 1, false),
            ([8, 10, 9], 1_000_003, false),
            ([9, 8, 10], 1, true),
            ([6, 0, 1], 1, false),
            ([0, 0, 0], 1, false),
        ];
        let outcomes =
            tables.map(|(sizes, spread, skew)| compare(case, &Db::new(case.seed, sizes, spread, skew).unwrap()));
        with_rows += usize::from(outcomes[0] == Ok(true));
        if let Some((tables, Err(difference))) = outcomes.iter().enumerate().find(|(_, outcome)| outcome.is_err()) {
            failures.push(format!("seed {}, tables {tables}: {difference}\n{}\n{}\n", case.seed, case.rust, case.sql));
        }
        for feature in case.features {
            pairs.entry(feature).or_default().extend(case.features.iter().filter(|other| *other > feature).copied());
        }
    }
    for (feature, others) in pairs.iter().filter(|(_, others)| !others.is_empty() && failures.is_empty()) {
        println!("{feature} with {}", Vec::from_iter(others.iter().copied()).join(", "));
    }
    let (queries, covered) = (cases.len(), pairs.values().map(BTreeSet::len).sum::<usize>());
    println!(
        "{queries} queries, {with_rows} with rows; {covered} of {} pairs of features",
        pairs.len() * pairs.len().saturating_sub(1) / 2
    );
    assert!(failures.is_empty(), "{} queries differ:\n\n{}", failures.len(), failures.join("\n"));
    assert!(queries < 100 || with_rows * 10 >= queries * 7, "too few queries have rows to prove much");
}
